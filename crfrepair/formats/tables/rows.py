"""The speech in a table: how its rows form turns, and how edits map back to its cells."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from crfrepair.errors import InputError
from crfrepair.formats.character_references import unescape_text
from crfrepair.formats.document import TimeMap
from crfrepair.formats.pieces import NEW_TURN, Piece, Speech, keep_margins
from crfrepair.formats.source_spelling import iterate_edited_sources
from crfrepair.formats.tables import columns
from crfrepair.formats.tables.columns import ColumnReader, find_column, normalize_name, parse_name
from crfrepair.formats.text import split_turns
from crfrepair.formats.time_values import (
    MAX_MEAN_SEGMENT_SECONDS,
    MAX_MEAN_WORD_SECONDS,
    MILLISECONDS,
    infer_units_per_second,
    parse_time,
    parse_times,
    retime_value,
    to_optional_floats,
)
from crfrepair.transcript import Edit, Splice, Turn, splice

MAX_ROWS = 1 << 20


def check_row_count(row_count: int) -> None:
    """Raise `InputError` if a table has more than `MAX_ROWS` rows."""
    if row_count > MAX_ROWS:
        raise InputError(f"has more than {MAX_ROWS:,} rows, which is the limit; split the file")


class TimeColumns:
    """The start, end and duration columns of a table, any of which may be absent.

    Attributes:
        has_word_times: Whether no row has more than one word.
    """

    def __init__(self, names: Sequence[str], read_column: ColumnReader, text_index: int) -> None:
        patterns = columns.START_NAME, columns.END_NAME, columns.DURATION_NAME
        self._indices = [find_column(names, pattern, text_index) for pattern in patterns]
        cells = read_column(text_index)
        self.has_word_times = all(len(cell.split(maxsplit=1)) < 2 for cell in cells if isinstance(cell, str))
        missing = [None] * len(cells)
        self._values = [missing if index is None else read_column(index) for index in self._indices]
        starts, ends, durations = self._values
        if any(
            normalize_name(names[index]).endswith("ms") for index in self._indices[:2] if index is not None
        ):
            self._units_per_second = MILLISECONDS
        else:
            bounds = (starts, ends) if self._indices[1] is not None else ([0] * len(missing), durations)
            max_mean_seconds = MAX_MEAN_WORD_SECONDS if self.has_word_times else MAX_MEAN_SEGMENT_SECONDS
            self._units_per_second = infer_units_per_second(*bounds, max_mean_seconds)

    def get_seconds(self) -> tuple[list[float | None], list[float | None]]:
        """Return the start and end time of each row."""
        starts, ends, durations = self._values
        start_times = parse_times(starts, self._units_per_second)
        if self._indices[1] is None:
            end_times = start_times + parse_times(durations, self._units_per_second)
        else:
            end_times = parse_times(ends, self._units_per_second)
        return to_optional_floats(start_times), to_optional_floats(end_times)

    def retime(self, map_time: TimeMap) -> Iterator[tuple[int, int, object]]:
        """Yield the row index, column index and new value of each cell that `map_time` changes."""
        for row_index, values in enumerate(zip(*self._values, strict=True)):
            origins = None, None, parse_time(values[0], self._units_per_second) or 0
            for column_index, value, origin in zip(self._indices, values, origins, strict=True):
                new_value = retime_value(value, map_time, self._units_per_second, origin)
                if column_index is not None and new_value is not value:
                    yield row_index, column_index, new_value


class TableSpeech:
    """The speech of a table.

    Rows continue a turn, as cues do, if the table has speakers or times and they belong to one recording.
    Otherwise each row is independent, as in a data set. A cell that holds a dialogue is split as plain text.

    Args:
        names: The column names.
        read_column: Returns a column's values.
        text_index: The index of the column that holds the speech.
    """

    def __init__(self, names: Sequence[str], read_column: ColumnReader, text_index: int) -> None:
        self._cells = [cell if isinstance(cell, str) else "" for cell in read_column(text_index)]
        self._piece_sources: list[tuple[int, int, int]] = []  # row index, and start and end in the cell

        def read_names(pattern: re.Pattern[str]) -> list[str | None]:
            index = find_column(names, pattern, text_index)
            return [None] * len(self._cells) if index is None else list(map(parse_name, read_column(index)))

        recording_index = find_column(names, columns.RECORDING_NAME, text_index)
        self.times = TimeColumns(names, read_column, text_index)
        is_word_list = self.times.has_word_times
        rows = zip(
            self._cells,
            _unify_spellings(read_names(columns.SPEAKER_NAME)),
            *self.times.get_seconds(),
            _unify_spellings(read_names(columns.LANGUAGE_NAME)),
            read_names(columns.CHANNEL_NAME),
            [None] * len(self._cells) if recording_index is None else read_column(recording_index),
            strict=True,
        )
        row_separator = " " if is_word_list else "\n"
        pieces = []
        previous_recording: object = None
        latest_starts: dict[str | None, float] = {}  # by channel
        for row_index, (cell, speaker, start, end, language, channel, recording) in enumerate(rows):
            if not cell.strip():
                continue
            is_continued = (
                (speaker or start is not None)
                and recording == previous_recording
                and (start or 0) >= latest_starts.get(channel, 0)
            )
            if not is_continued:
                latest_starts.clear()
            previous_recording, latest_starts[channel] = recording, start or 0
            separator = row_separator if is_continued else NEW_TURN
            for text, label, source_start, source_end in _split_cell(cell):
                pieces.append(
                    Piece(text, label or speaker, separator, start, end, is_word_list, language, channel)
                )
                self._piece_sources.append((row_index, source_start, source_end))
                separator = NEW_TURN
        # A table with one language may name it in only some rows.
        languages = {piece.language for piece in pieces} - {None}
        self._speech = Speech(pieces, languages.pop() if len(languages) == 1 else None)
        self.turns = self._speech.turns
        if find_column(names, columns.ACT_NAME, text_index) is not None:
            self.turns = self._add_acts(read_names(columns.ACT_NAME))

    def _add_acts(self, act_names: Sequence[str | None]) -> list[Turn]:
        """Return the turns, each with the dialogue acts of its rows."""
        sources = zip(self._speech.starts, self._piece_sources, strict=True)
        acts = sorted((start, act_names[row_index] or "") for start, (row_index, _, _) in sources)
        edges = [*(bisect_left(acts, (turn.offset,)) for turn in self.turns), len(acts)]
        return [
            replace(turn, acts=tuple(acts[first_index:end]))
            for turn, (first_index, end) in zip(self.turns, pairwise(edges), strict=True)
        ]

    def apply_edits(self, edits: Sequence[Edit]) -> dict[int, str]:
        """Return the new text cell of each row that changes, by row index, in order."""
        splices_by_row: dict[int, list[Splice]] = {}
        for piece_index, text in iterate_edited_sources(self._speech, edits, self._get_source):
            row_index, start, end = self._piece_sources[piece_index]
            splices_by_row.setdefault(row_index, []).append(Splice(start, end, text))
        return {
            row_index: keep_margins(self._cells[row_index], splice(self._cells[row_index], splices))
            for row_index, splices in splices_by_row.items()
        }

    def _get_source(self, piece_index: int) -> str:
        row_index, start, end = self._piece_sources[piece_index]
        return self._cells[row_index][start:end]


def _split_cell(cell: str) -> list[tuple[str, str | None, int, int]]:
    """Return the text, speaker label, and start and end in `cell` of each turn in it."""
    if ":" not in cell and "\n" not in cell:
        return [(unescape_text(cell).text if "&" in cell else cell, None, 0, len(cell))]
    unescaped = unescape_text(cell)
    get_index = unescaped.get_source_index
    return [
        (turn.text, turn.speaker, get_index(turn.offset), get_index(turn.offset + len(turn.text)))
        for turn in split_turns(unescaped.text)
    ]


def _unify_spellings(names: list[str | None]) -> list[str | None]:
    """Replace each name with its first spelling, so that "ANN" and "Ann." equal an earlier "Ann"."""
    keys = {name: name and unicodedata.normalize("NFKC", name).casefold().rstrip(".:") for name in set(names)}
    first_spellings: dict[str | None, str | None] = {}
    return [first_spellings.setdefault(keys[name], name) for name in names]
