"""Tokens to repairs. Detection finds structure and deletes nothing."""
