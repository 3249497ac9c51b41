"""Scores of a model against labelled speech."""
