"""Text to edits: the choice of language, and the stages run in order."""
