"""Turns to tokens: the tokeniser, the language packs and the choice of language."""
