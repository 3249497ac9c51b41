"""How each shipped model is built. corpora/build.py runs them."""
