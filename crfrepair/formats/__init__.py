"""Files to turns, and edits back into the same files."""
