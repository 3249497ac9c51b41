"""Adjustment of the punctuation and whitespace around a deletion.

The *gaps* of a deletion are the text before its first word, between its words and after its last word. The
adjustment depends only on the gaps and a `DeletionContext`, so results are cached.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, Literal, NamedTuple, cast

from crfrepair.transcript import MASK

type _GapTokenKind = Literal[
    "space", "line_break", "mask", "open", "close", "separator", "terminator", "symbol", "deleted", "retained"
]
"""A separator is a comma, dash, colon, semicolon or ellipsis; a terminator ends a sentence. "deleted" and
"retained" stand for the words inside and beside the deletion."""

_GAP_TOKEN = re.compile(
    r"(?P<line_break>[\n\r\v\f\x85\u2028\u2029]+)|(?P<space>[^\S\n\r\v\f\x85\u2028\u2029]+)"
    rf"|(?P<mask>{MASK}+)|(?P<separator>\.{{2,}}|…+|[-‐‑–—]+|[,;:，、]+)|(?P<terminator>[.!?。！？]+)|(?P<symbol>.)"
)
_CLOSING_MARKS = dict(zip("([{“‘«‹„\"'¿¡*", ")]}”’»›“\"'?!*", strict=True))
_DASHES = tuple("-‐‑–—")
_WORD_KINDS = ("deleted", "retained")
_PUNCTUATION_KINDS = ("separator", "terminator")


class DeletionContext(NamedTuple):
    """What `compute_punctuation_edit` needs to know besides the gaps."""

    starts_turn: bool
    ends_turn: bool
    alternative_gap_index: int
    """The gap whose punctuation may replace that of gap 0, or 0. Other gaps only mark the interruption."""
    needs_separator: bool
    """The words on either side of the deletion need a comma or dash between them."""
    follows_abbreviation: bool
    """A period in gap 0 does not end a sentence."""
    is_tag_question: bool
    """A question mark after the deletion belongs to the deleted words: "it was hard, you know?"."""
    prefers_alternative: bool
    """The punctuation of gap 0 only introduces the deleted words, as it does between copies in a loop."""


class PunctuationEdit(NamedTuple):
    """The result of `compute_punctuation_edit`."""

    splices: tuple[tuple[int, int, int, int, str], ...]
    """Each is (start gap, offset in it, end gap, offset in it, replacement)."""
    starts_sentence: bool
    """The word after the deletion becomes the first of a sentence."""


@dataclass(slots=True)
class _GapToken:
    kind: _GapTokenKind
    text: str
    gap_index: int
    offset: int
    is_kept: bool = True
    replacement: str = ""


def compute_punctuation_edit(gaps: tuple[str, ...], *context_fields: Any) -> PunctuationEdit:
    """Decide which characters of `gaps` are deleted together with the words between them.

    `context_fields` are the fields of a `DeletionContext`, passed separately to make cache look-ups cheap.
    """
    context = DeletionContext(*context_fields)
    tokens = _tokenize_gaps(gaps, context)
    _delete_empty_pairs(tokens)
    starts_sentence = _select_punctuation(tokens, context)
    _select_spaces(tokens, context)
    splices = [
        (token.gap_index, token.offset, token.gap_index, token.offset + 1, token.replacement)
        for token in tokens
        if token.replacement
    ]
    run_start = None
    for token in tokens:
        if not token.is_kept and run_start is None:
            run_start = token
        elif token.is_kept and run_start is not None:
            splices.append((run_start.gap_index, run_start.offset, token.gap_index, token.offset, ""))
            run_start = None
    return PunctuationEdit(tuple(sorted(splices)), starts_sentence)


get_cached_punctuation_edit = lru_cache(maxsize=4096)(compute_punctuation_edit)


def _tokenize_gaps(gaps: tuple[str, ...], context: DeletionContext) -> list[_GapToken]:
    """Tokenise the deletion. The first and last token stand for the adjacent word or the turn's boundary."""
    tokens = [_GapToken("line_break" if context.starts_turn else "retained", "", 0, 0)]
    for gap_index, gap in enumerate(gaps):
        gap_tokens = [
            _GapToken(cast(_GapTokenKind, match.lastgroup), match[0], gap_index, match.start())
            for match in _GAP_TOKEN.finditer(gap)
        ]
        is_last_gap = gap_index == len(gaps) - 1
        end_kind: _GapTokenKind = "line_break" if context.ends_turn else "retained"
        gap_tokens.append(
            _GapToken(end_kind if is_last_gap else "deleted", "", gap_index, len(gap), is_last_gap)
        )
        is_attached = tokens[-1].kind != "line_break"
        for token, following in pairwise(gap_tokens):
            _refine_kind(token, tokens[-1], following, is_attached)
            is_attached = token.kind not in ("space", "line_break", "open") and (
                is_attached or token.kind != "mask"
            )
            tokens.append(token)
        tokens.append(gap_tokens[-1])
    starts_with_period = len(tokens) > 3 and tokens[1].text == "."
    if starts_with_period and (context.follows_abbreviation or tokens[2].kind in _PUNCTUATION_KINDS):
        tokens[1].kind = "retained"  # The period of an abbreviation is part of the word.
    return tokens


def _refine_kind(token: _GapToken, previous: _GapToken, following: _GapToken, is_attached: bool) -> None:
    """Distinguish opening from closing marks, and identify signs that belong to a word.

    `is_attached` is True if no whitespace separates `token` from the preceding word.
    """
    text = token.text
    if token.kind == "symbol":
        if text in "\"'“":
            precedes_word = following.kind in _WORD_KINDS and previous.kind not in _WORD_KINDS
            token.kind = "close" if is_attached and not precedes_word else "open"
        elif text == "*":  # Markdown emphasis, in a format that does not mask it.
            if is_attached or following.kind in _WORD_KINDS or following.text == "*":
                token.kind = "close" if is_attached else "open"
        elif text in _CLOSING_MARKS:
            token.kind = "open"
        elif text in _CLOSING_MARKS.values():
            token.kind = "close"
        elif text in "%°#@+−_" or unicodedata.category(text) == "Sc":
            token.is_kept = "deleted" not in (previous.kind, following.kind)
    elif text in ("-", ".") and not is_attached and following.kind == "retained":
        token.kind = "retained" if previous.gap_index == token.gap_index else token.kind  # -5, .5
    if text == "-" and not is_attached and following.kind == "deleted" and previous.kind == "space":
        token.kind, token.is_kept = "symbol", False


def _delete_empty_pairs(tokens: list[_GapToken]) -> None:
    """Delete quotation marks and brackets that enclose only deleted words, and duplicate opening marks."""
    open_marks: list[_GapToken] = []
    for token in tokens:
        if token.kind == "open":
            if (
                open_marks
                and open_marks[-1].text == token.text
                and open_marks[-1].gap_index < token.gap_index
            ):
                token.is_kept = False
            else:
                open_marks.append(token)
        elif (
            token.kind in ("close", "terminator")
            and open_marks
            and _CLOSING_MARKS[open_marks[-1].text] in token.text
        ):
            open_mark = open_marks.pop()
            token.is_kept = open_mark.is_kept = open_mark.gap_index == token.gap_index


def _select_punctuation(tokens: list[_GapToken], context: DeletionContext) -> bool:
    """Keep the separators and terminators of at most one gap. Return whether a sentence starts afterwards."""
    marks = [token for token in tokens if token.kind in _PUNCTUATION_KINDS and token.is_kept]
    left = [mark for mark in marks if mark.gap_index == 0]
    right = [mark for mark in marks if mark.gap_index == context.alternative_gap_index > 0]
    follows_open_mark = any(
        token.kind == "open" and token.gap_index == 0 and token.is_kept for token in tokens
    )
    precedes_close_mark = any(
        token.kind == "close" and token.gap_index > 0 and token.is_kept for token in tokens
    )
    starts_sentence = context.starts_turn or any(mark.kind == "terminator" for mark in left)
    if context.starts_turn and context.ends_turn:
        kept = []
    elif context.prefers_alternative and not (right and _follows_line_break(tokens, right[0])):
        kept, starts_sentence = right or (left if context.ends_turn and starts_sentence else []), False
    elif starts_sentence or follows_open_mark or not context.alternative_gap_index:
        kept = left
    else:
        kept = _choose_marks(left, right, context.needs_separator, context.ends_turn or precedes_close_mark)
        has_whitespace = any(token.kind in ("space", "line_break") for token in tokens)
        if not (kept or context.ends_turn or has_whitespace):
            kept = left or right  # Nothing else would separate the adjacent words.
        follows_comma = bool(left) and left[0].text == ","
        drops_tag = context.is_tag_question and follows_comma
        if kept is right and right and (drops_tag or _follows_line_break(tokens, right[0])):
            kept, starts_sentence = left, right[0].kind == "terminator"
            if follows_comma and starts_sentence:
                left[0].replacement = "." if context.is_tag_question else right[0].text[0]
    for mark in marks:
        mark.is_kept = bool(kept) and mark.gap_index == kept[0].gap_index
    return starts_sentence or any(mark.kind == "terminator" for mark in kept)


def _choose_marks(
    left: list[_GapToken], right: list[_GapToken], needs_separator: bool, is_final: bool
) -> list[_GapToken]:
    """Return `left`, `right` or an empty list. `is_final` means that a turn or quotation ends here."""
    left_text, right_text = ("".join(mark.text for mark in side) for side in (left, right))
    if any(mark.kind == "terminator" for mark in right):
        return right
    if ":" in left_text or ";" in left_text:
        return left
    if ":" in right_text or ";" in right_text or is_final:
        return right if not left_text.strip(",") or not right_text else left
    if left_text and not left_text.startswith((",", *_DASHES)):  # an ellipsis
        return left
    if left_text.startswith(_DASHES):
        return left if needs_separator or not right_text.startswith(_DASHES) else []
    if needs_separator and right_text and right_text[0] != ",":
        return right
    return (left or right) if needs_separator else []


def _follows_line_break(tokens: list[_GapToken], mark: _GapToken) -> bool:
    """Return whether `mark`, if kept, would be on a different line from the word that it follows."""
    return any(token.kind == "line_break" and token.gap_index < mark.gap_index for token in tokens[1:])


def _select_spaces(tokens: list[_GapToken], context: DeletionContext) -> None:
    """Keep at most one run of spaces between two kept tokens that have a deletion between them."""
    kept_indices = [index for index, token in enumerate(tokens) if token.is_kept and token.kind != "space"]
    is_separated = context.starts_turn
    for left_index, right_index in pairwise(kept_indices):
        left, right, inner_tokens = (
            tokens[left_index],
            tokens[right_index],
            tokens[left_index + 1 : right_index],
        )
        spaces = [token for token in inner_tokens if token.kind == "space"]
        is_separated = is_separated or left.kind == "line_break" or left.text.startswith(_DASHES)
        if len(spaces) == len(inner_tokens):
            is_separated = is_separated or bool(spaces)
            continue
        leading = inner_tokens[0] if inner_tokens[0].kind == "space" else None
        trailing = inner_tokens[-1] if inner_tokens[-1].kind == "space" else None
        touches_deletion = (
            is_separated and left.kind in ("mask", "separator") and inner_tokens[0].kind == "deleted"
        )
        is_closing_tag = right.kind == "mask" and not trailing and tokens[right_index + 1].kind != "retained"
        if left.kind in ("line_break", "open") or touches_deletion:
            kept_space = leading if right.kind != "line_break" else None
        elif right.kind in ("line_break", "close", *_PUNCTUATION_KINDS):
            kept_space = trailing if right.kind != "line_break" or right.text else None
        elif is_closing_tag:
            kept_space = None
        else:
            kept_space = leading or trailing or next(iter(spaces), None)
        for space in spaces:
            space.is_kept = space is kept_space
        is_separated = is_separated or kept_space is not None
