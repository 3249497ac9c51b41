"""A word diff of the edits, for a terminal or a pipe."""

from collections.abc import Iterator, Sequence

from crfrepair.export.passages import Change, build_passages
from crfrepair.export.sanitizing import sanitize_text
from crfrepair.formats.document import Document
from crfrepair.transcript import Edit

_DIM, _STRIKETHROUGH, _RED, _GREEN, _YELLOW, _MAGENTA, _CYAN = "2", "9", "31", "32", "33", "35", "36"
_KIND_COLORS = {
    **dict.fromkeys(("filler", "fragment", "sound"), _YELLOW),
    **dict.fromkeys(("repetition", "loop"), _CYAN),
    **dict.fromkeys(("marker", "listed", "acknowledgement"), _MAGENTA),
}


def format_diff(document: Document, edits: Sequence[Edit], use_color: bool) -> Iterator[str]:
    """Yield one line for each turn that has an edit.

    Args:
        document: The input.
        edits: Its edits, in order.
        use_color: Whether to use ANSI styles instead of git's notation, `[-um, -][-s-]{+S+}o`.
    """

    def format_part(part: str | Change) -> str:
        if isinstance(part, str):
            return sanitize_text(part)
        old_text, new_text = sanitize_text(part.old), sanitize_text(part.new)
        if not use_color:
            return f"[-{old_text}-]{{+{new_text}+}}" if new_text else f"[-{old_text}-]"
        if new_text:
            return _apply_style(new_text, _GREEN)
        return _apply_style(
            old_text, f"{_STRIKETHROUGH};{_KIND_COLORS.get(edits[part.edit_index].kind, _RED)}"
        )

    for speaker, time, parts in build_passages(document, edits):
        if len(parts) > 1:
            prefix = sanitize_text(" ".join(filter(None, (time, speaker and speaker + ":"))))
            if prefix:
                prefix = (_apply_style(prefix, _DIM) if use_color else prefix) + " "
            yield prefix + "".join(map(format_part, parts)) + "\n"


def _apply_style(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m"
