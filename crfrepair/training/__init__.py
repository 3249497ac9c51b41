"""Labelled speech to models. Cleaning imports nothing from here."""
