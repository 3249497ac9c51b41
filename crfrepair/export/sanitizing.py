"""Removal of the characters in a transcript that a terminal or a line-based file would interpret."""

import re

from crfrepair.transcript import MASK

_CONTROL_CHARACTER = re.compile(r"\r\n|[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Lone surrogates, and the private-use characters in which `formats.encoding` holds invalid bytes.
_NON_TEXT_CHARACTER = re.compile(rf"[{MASK}\ud800-\udfff\U0010fe80-\U0010feff]")


def sanitize_text(text: str) -> str:
    """Replace each line break, control character and bidirectional override with a space."""
    return _CONTROL_CHARACTER.sub(" ", text)


def sanitize_line(text: str) -> str:
    """Like `sanitize_text`, but also remove masks and invalid characters, and collapse white space."""
    return " ".join(_NON_TEXT_CHARACTER.sub(" ", sanitize_text(text)).split())
