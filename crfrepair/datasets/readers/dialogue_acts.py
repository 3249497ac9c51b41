"""Conversations whose turns are labelled as requests for clarification or checks of understanding.

SwDA, MRDA and the Map Task corpus, or a user's own table. Turns keep the order of the transcript.
"""

import csv
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import nan
from pathlib import PurePosixPath

from crfrepair.clarification.quotes import DialogueTurn
from crfrepair.datasets.files import read_members
from crfrepair.errors import InputError
from crfrepair.formats.encoding import decode_bytes
from crfrepair.formats.tables.columns import normalize_name
from crfrepair.formats.time_values import parse_time

_SWDA_MARKUP = re.compile(r"\*.*|<+[^<>]*>+|\{[A-Z]\s|[\[\]{}+#/]|\(\(|\)\)|--|(?<!\S)-(?=[\s/]|$)")
_TAG_PARTS = re.compile(r"[\^|:.,;(@*]")
_MRDA_MARKUP = re.compile(r"@+|\||DIGIT_TASK|BLEEPED|(?<=\?)==")
_COLUMNS = {
    "speaker": ("speaker", "participant", "who", "role", "caller"),
    "text": ("text", "utterance", "turn", "transcript", "sentence"),
    "label": ("label", "act", "tag", "acttag", "code", "clarification"),
    "conversation": (
        "conversation",
        "conversationno",
        "conversationid",
        "dialogue",
        "call",
        "session",
        "file",
    ),
    "start": ("start", "starttime"),
    "end": ("end", "endtime"),
}
_LABELS = {
    "request": ("request", "clarification", "clarificationrequest", "br", "ntri", "cr", "1", "yes", "true"),
    "check": ("check", "bu"),
}
_MAX_TITLE_ROWS = 10


@dataclass(frozen=True)
class Conversation:
    """Turns with one dialogue act each. A turn whose act is None is only context, and is not scored."""

    name: str
    corpus: str
    turns: Sequence[DialogueTurn]
    acts: Sequence[str | None]
    """Either class, both as "request+check", or the corpus's own name for any other act."""
    classes: tuple[str, ...]
    """The classes that the corpus labels. For any other class, a turn's label is unknown."""

    def get_labels(self, name: str) -> list[bool | None]:
        """Return whether each turn is of the class `name`, or None where that is unknown."""
        is_labelled = name in self.classes
        return [name in act.split("+") if is_labelled and act is not None else None for act in self.acts]


def read_acts(path: str | os.PathLike[str], encoding: str | None = None) -> list[Conversation]:
    """Read the conversations of a zip file, directory or file. The corpus is recognised by file extension.

    Args:
        path: SwDA, MRDA, the Map Task corpus, or CSV or TSV tables.
        encoding: The encoding of the tables. By default it is detected.

    Raises:
        InputError: A file is malformed, or there are no labelled turns.
    """
    for read_conversations in (
        _read_swda,
        _read_mrda,
        partial(_read_tables, encoding=encoding),
        _read_map_task,
    ):
        if conversations := [conversation for conversation in read_conversations(path) if conversation.turns]:
            return conversations
    raise InputError("contains no labelled turns; expected a CSV of speaker, text and label", path)


def _read_swda(path: str | os.PathLike[str]) -> Iterator[Conversation]:
    for name, data in read_members(path, "*.utt.csv"):
        rows = [row for _, row in _read_rows(name, data)]
        turns = [
            DialogueTurn(row["speaker"], " ".join(_SWDA_MARKUP.sub(" ", row["text"]).split())) for row in rows
        ]
        tags = [_TAG_PARTS.split(row["label"]) for row in rows]
        # Declarative questions and echoes look most like requests, so they get acts of their own.
        acts = [
            "request" if "br" in tag else tag[0] + "d" * ("d" in tag) + "m" * ("m" in tag) for tag in tags
        ]
        yield Conversation(
            rows[0].get("conversation", name) if rows else name, "swda", turns, acts, ("request",)
        )


def _read_mrda(path: str | os.PathLike[str]) -> Iterator[Conversation]:
    """Read acts and times from the `.dadb` files, and punctuated text from the `.trans` files."""
    texts = {}
    for name, data in read_members(path, "*.trans"):
        rows = (line.split(",") for line in decode_bytes(data, name).text.splitlines())
        texts.update({row[0]: row[1] for row in rows if len(row) > 1})
    for name, data in read_members(path, "*.dadb"):
        turns, acts = [], []
        for line_number, line in enumerate(decode_bytes(data, name).text.splitlines(), 1):
            if not line.strip():
                continue
            if len(row := line.split(",")) < 8 or row[2] not in texts:
                raise InputError(
                    "not a row of MRDA's database with its text in a .trans file", name, line_number
                )
            text = " ".join(_MRDA_MARKUP.sub("", texts[row[2]]).replace("==", "--").split())
            turns.append(DialogueTurn(row[7], text, _parse_time_or_nan(row[0]), _parse_time_or_nan(row[1])))
            tag = _TAG_PARTS.split(row[5])
            classes = [kind for kind, code in (("request", "br"), ("check", "bu")) if code in tag]
            acts.append("+".join(classes) or tag[0] + "d" * ("d" in tag) + "m" * ("m" in tag))
        yield Conversation(PurePosixPath(name).stem, "mrda", turns, acts, ("request", "check"))


def _read_map_task(path: str | os.PathLike[str]) -> Iterator[Conversation]:
    """Read lines of `speaker|text|move`. A dialogue that is in two published splits is read once."""
    seen_stems = set()
    for name, data in read_members(path, "*.txt"):
        rows = [line.split("|") for line in decode_bytes(data, name).text.splitlines() if line.strip()]
        stem = PurePosixPath(name).stem
        if stem not in seen_stems and rows and all(len(row) == 3 and row[0] in ("f", "g") for row in rows):
            seen_stems.add(stem)
            turns, acts = [DialogueTurn(row[0], row[1]) for row in rows], [row[2].strip() for row in rows]
            yield Conversation(stem, "maptask", turns, acts, ("check",))


def _read_tables(path: str | os.PathLike[str], encoding: str | None) -> Iterator[Conversation]:
    """Read a user's tables. A file is one conversation, unless it has a conversation column."""
    groups: defaultdict[str, list[tuple[DialogueTurn, str]]] = defaultdict(list)
    for name, data in read_members(path, "*.[ct]sv"):
        for line, row in _read_rows(name, data, encoding):
            if not row["text"]:
                continue
            if not row["speaker"]:
                raise InputError("this turn has no speaker", name, line)
            turn = DialogueTurn(
                row["speaker"],
                row["text"],
                _parse_time_or_nan(row.get("start")),
                _parse_time_or_nan(row.get("end")),
            )
            groups[f"{name}:{row.get('conversation', '')}"].append((turn, _parse_act(row["label"])))
    used_labels = {part for group in groups.values() for _, act in group for part in act.split("+")}
    classes = tuple(name for name in _LABELS if name in used_labels)
    for name, group in groups.items():
        turns, acts = zip(*group, strict=True)
        yield Conversation(name, "table", turns, acts, classes)


def _parse_act(label: str) -> str:
    parts = [normalize_name(part) for part in re.split(r"[+,;|^]", label.removesuffix(".0"))]
    return "+".join(name for name, spellings in _LABELS.items() if set(parts) & set(spellings)) or parts[0]


def _parse_time_or_nan(cell: str | None) -> float:
    return nan if (time := parse_time(cell)) is None else time


def _read_rows(name: str, data: bytes, encoding: str | None = None) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the line number and the known cells of each non-empty row."""
    lines = io.StringIO(decode_bytes(data, name, encoding).text, newline="").readlines()
    header_line, delimiter, column_count, column_indices = _find_header(name, lines)
    reader = csv.reader(lines[header_line:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if any(map(str.strip, cells[column_count:])):
                raise csv.Error(f"more cells than the header has; is a {delimiter!r} unquoted?")
            if any(map(str.strip, cells)):
                cells += [""] * column_count
                yield (
                    header_line + reader.line_num,
                    {key: cells[index].strip() for key, index in column_indices.items()},
                )
    except csv.Error as error:
        raise InputError(str(error), name, header_line + reader.line_num) from None


def _find_header(name: str, lines: Sequence[str]) -> tuple[int, str, int, dict[str, int]]:
    """Return the header's line number, delimiter and column count, and the index of each known column."""
    for (line_number, line), delimiter in product(enumerate(lines[:_MAX_TITLE_ROWS], 1), ",;\t"):
        names = [normalize_name(cell) for cell in next(csv.reader([line[:10_000]], delimiter=delimiter), [])]
        candidates = ((key, alias) for key, aliases in _COLUMNS.items() for alias in reversed(aliases))
        column_indices = {key: names.index(alias) for key, alias in candidates if alias in names}
        if column_indices.keys() >= {"speaker", "text", "label"}:
            return line_number, delimiter, len(names), column_indices
    raise InputError("no header names the columns speaker, text and label", name)
