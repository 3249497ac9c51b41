"""The edit list: versioned JSON that a reviewer can change and then apply to the same input."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import PurePath
from typing import Any, get_args

from crfrepair.errors import InputError
from crfrepair.export.span_locator import SpanLocator
from crfrepair.export.timing import TimingIndex
from crfrepair.formats.encoding import decode_bytes
from crfrepair.transcript import MASK, Edit, EditKind, Splice, Turn

FORMAT = "crfrepair-edits"
VERSION = 1

_REQUIRED_FIELDS = {"start": int, "end": int, "text": str}
_SENTENCE_FINAL_MARKS = frozenset(".!?。！？")
_TRAILING_COMMA = re.compile(r",(\s*+\]\s*+\}\s*+)\Z")  # Remains after the last edit's line is deleted.
_DELETABLE_RUN = re.compile(rf"[^\r\n{MASK}]+")
_ALPHANUMERIC = re.compile(r"[^\W_]")


def serialize_edits(edits: Sequence[Edit], turns: Sequence[Turn], data: bytes, name: str) -> dict[str, Any]:
    """Return the edit list as a JSON-serializable object.

    Args:
        edits: The edits of `turns`.
        turns: The input's turns.
        data: The input's content, whose hash is stored.
        name: The input's path. Only its last component is stored.
    """
    get_timing_index = cache(lambda turn_index: TimingIndex(turns[turn_index]))
    records = []
    for edit in edits:
        start_time, end_time = get_timing_index(edit.turn).get_times(edit.start, edit.end)
        records.append(
            {
                "text": edit.text,
                "kind": edit.kind,
                "probability": round(edit.probability, 3),
                "speaker": turns[edit.turn].speaker,
                "start_time": start_time,
                "end_time": end_time,
                "turn": edit.turn,
                "start": edit.start,
                "end": edit.end,
                "splices": edit.splices,
            }
        )
    source = {"name": PurePath(name).name, "sha256": sha256(data).hexdigest()}
    return {"format": FORMAT, "version": VERSION, "input": source, "edits": records}


def dump_edits(edit_list: dict[str, Any]) -> str:
    """Format an edit list as JSON with one edit per line, so that deleting a line restores its words."""
    header = json.dumps({**edit_list, "edits": []}, ensure_ascii=False).removesuffix("]}")
    lines = ("\n  " + json.dumps(record, ensure_ascii=False) for record in edit_list["edits"])
    return header + ",".join(lines) + "\n]}\n"


def load_edits(list_data: bytes, name: str, turns: Sequence[Turn], input_data: bytes) -> list[Edit]:
    """Parse an edit list and validate it against its input.

    An edit requires only `start`, `end` and `text`. Without `splices` it deletes the text and one space.

    Args:
        list_data: The content of the edit list.
        name: Its name in error messages.
        turns: The input's turns.
        input_data: The input's content.

    Returns:
        The edits in order, whatever their order in the list.

    Raises:
        InputError: The list is malformed or was made for another input, or an edit does not match the text,
            overlaps another edit, or does more than delete words and adjust their punctuation and case.
    """
    locator = SpanLocator(turns)
    numbered_edits: list[tuple[Edit, int]] = []
    for number, record in enumerate(_parse_records(list_data, name, input_data), 1):
        try:
            numbered_edits += [(edit, number) for edit in _parse_record(record, turns, locator)]
        except InputError as error:
            raise InputError(f"edit {number} {error.cause}", name) from None
    numbered_edits.sort(key=lambda pair: (pair[0].turn, pair[0].start))
    edits: list[Edit] = []
    previous_end = (0, 0)  # The turn index and the position at which the last splice ends.
    for index, (edit, number) in enumerate(numbered_edits):
        if not edit.splices:
            turn = turns[edit.turn]
            min_position = previous_end[1] if previous_end[0] == edit.turn else turn.offset
            max_position = turn.offset + len(turn.text)
            for next_edit, _ in numbered_edits[index + 1 : index + 2]:
                if next_edit.turn == edit.turn:
                    max_position = next_edit.splices[0].start if next_edit.splices else next_edit.start
            edit = replace(edit, splices=_build_default_splices(edit, turn, min_position, max_position))
        for start, end, _ in edit.splices:
            if (edit.turn, start) < previous_end:
                raise InputError(f"edit {number} overlaps another edit", name)
            previous_end = edit.turn, end
        edits.append(edit)
    return edits


def _parse_records(list_data: bytes, name: str, input_data: bytes) -> list[object]:
    """Check the list's format, version and input hash, and return its edit records."""
    text = decode_bytes(list_data, name).text
    try:
        edit_list = json.loads(_TRAILING_COMMA.sub(r"\1", text))
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON: {error.msg}", name, error.lineno) from None
    except RecursionError, ValueError:
        edit_list = None
    match edit_list:
        case {"format": "crfrepair-edits", "version": version} if version != VERSION:
            raise InputError(f"edit list version {version!r}; this crfrepair reads version {VERSION}", name)
        case {"format": "crfrepair-edits", "version": _, "input": dict(source), "edits": list(records)}:
            if source.get("sha256") != sha256(input_data).hexdigest():
                raise InputError(
                    f"made for another input ({source.get('name')}), or the input has changed", name
                )
            return records
    raise InputError("not an edit list: write one with clean --edits", name)


def _parse_record(record: object, turns: Sequence[Turn], locator: SpanLocator) -> Iterator[Edit]:
    """Validate one record, and yield an edit for each turn that it overlaps.

    The edits have no splices if the record has no `splices` field.
    """
    if not isinstance(record, dict):
        raise InputError("is not an object")
    for key, expected_type in _REQUIRED_FIELDS.items():
        if type(record.get(key)) is not expected_type:
            raise InputError(f"has no valid {key!r}")
    text, kind, probability = record["text"], record.get("kind", "listed"), record.get("probability", 1.0)
    if kind not in get_args(EditKind):
        raise InputError(f"has the unknown kind {kind!r}")
    if type(probability) not in (int, float) or not 0 <= probability <= 1:
        raise InputError("has no valid 'probability'")
    start = locator.locate_text(text, record["start"], record.get("start_time"), record.get("turn"))
    if start is None or record["end"] - record["start"] != len(text):
        raise InputError(
            "does not match the text from 'start' to 'end'; "
            "use the --format, --column and --encoding that the list was made with"
        )
    end = start + len(text)
    splices_by_turn = defaultdict(list)
    if "splices" in record:
        for splice_start, splice_end, replacement in _parse_splices(
            record["splices"], start - record["start"]
        ):
            spans = locator.split_by_turn(splice_start, splice_end)
            # A splice of one character may cover only the separator of two turns.
            if not spans and splice_end - splice_start != 1:
                raise InputError("has a splice that is outside the speech")
            for span in spans:
                splice = Splice(span.start, span.end, replacement)
                _validate_splice(splice, turns[span.turn], start, end)
                splices_by_turn[span.turn].append(splice)
    elif not _ALPHANUMERIC.search(text):
        raise InputError("contains no word")
    for span in locator.split_by_turn(start, end):
        if splices_by_turn[span.turn] or "splices" not in record:
            span_text, splices = text[span.start - start : span.end - start], splices_by_turn[span.turn]
            yield Edit(span.turn, span.start, span.end, span_text, kind, probability, tuple(sorted(splices)))


def _parse_splices(entries: object, shift: int) -> Iterator[Splice]:
    """Yield the splices of a record, moved by `shift` positions."""
    for entry in entries if isinstance(entries, list) and entries else [None]:
        match entry:
            case [int(start), int(end), str(replacement)] if start < end:
                yield Splice(start + shift, end + shift, replacement)
            case _:
                raise InputError("has a splice that is not [start, end, replacement]")


def _validate_splice(splice: Splice, turn: Turn, edit_start: int, edit_end: int) -> None:
    """Check that a splice only deletes the words from `edit_start` to `edit_end`, or adjusts a character."""
    start, end, new_text = splice
    old_text = _get_text(turn, start, end)
    case_variants = old_text.upper(), old_text.lower(), old_text.title()
    if new_text and new_text not in (_SENTENCE_FINAL_MARKS if old_text == "," else case_variants):
        raise InputError("rewrites text, but an edit may only delete, change case or end a sentence")
    if not _DELETABLE_RUN.fullmatch(old_text):
        raise InputError("deletes a line break, a speaker label or markup")
    text_outside = _get_text(turn, start, min(end, edit_start)) + _get_text(turn, max(start, edit_end), end)
    if not new_text and _ALPHANUMERIC.search(text_outside):
        raise InputError("has a splice that deletes words outside its 'text'; correct or omit 'splices'")


def _build_default_splices(
    edit: Edit, turn: Turn, min_position: int, max_position: int
) -> tuple[Splice, ...]:
    """Delete the edit's text and one adjacent space within the bounds, except line breaks and markup."""
    start, end = edit.start, edit.end
    if (
        end < max_position
        and _get_text(turn, end, end + 1) == " "
        and not _get_text(turn, start - 1, start).isalnum()
    ):
        end += 1
    elif (
        start > min_position
        and _get_text(turn, start - 1, start) == " "
        and not _get_text(turn, end, end + 1).isalnum()
    ):
        start -= 1
    runs = _DELETABLE_RUN.finditer(_get_text(turn, start, end))
    return tuple(Splice(start + run.start(), start + run.end()) for run in runs)


def _get_text(turn: Turn, start: int, end: int) -> str:
    """Return the text between two positions, or "" unless both are within the turn."""
    is_within_turn = turn.offset <= start < end <= turn.offset + len(turn.text)
    return turn.text[start - turn.offset : end - turn.offset] if is_within_turn else ""
