"""Detection word by word, for live captions and dictation."""
