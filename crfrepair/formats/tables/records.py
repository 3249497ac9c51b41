"""JSON and JSON Lines: recogniser results, or else records that form a table."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

from crfrepair.errors import InputError
from crfrepair.formats.asr.document import AsrDocument, RecordGroup, read_groups
from crfrepair.formats.asr.paths import normalize_key
from crfrepair.formats.document import Document, TimeMap
from crfrepair.formats.encoding import decode_bytes
from crfrepair.formats.json_document import (
    COPY_SAMPLE_VALUES,
    JsonDocument,
    find_transcript_copies,
    iterate_string_fields,
)
from crfrepair.formats.json_spans import JsonChanges, JsonObject, JsonSource, get_handles, parse_json
from crfrepair.formats.tables.columns import TEXT_NAME, find_text_column, is_prose, normalize_name
from crfrepair.formats.tables.rows import TableSpeech, check_row_count
from crfrepair.transcript import Edit

_SAMPLE_RECORDS = 1000
_MAX_ENVELOPE_DEPTH = 4


def read_records(data: bytes, column: str | None) -> Document:
    """Read a JSON or JSON Lines file.

    Args:
        data: The file.
        column: The member that holds the speech. Unless it is part of a recogniser's transcript, the records
            are then read as a table.

    Raises:
        InputError: The JSON is invalid, or its speech cannot be identified.
    """
    source, values = parse_json(decode_bytes(data))
    records, is_list = _get_records(values)
    groups, records_read = _read_results(source, records, is_list)
    handled_paths = {path for group in groups for path in group.result.handled_paths}
    other_text = {normalize_key(name) for group in groups for name in group.result.layout.other_text}
    handled_names = {normalize_name(path[-1]) for path in handled_paths}
    if not groups or (column and normalize_name(column) not in handled_names):
        return RecordDocument(
            source, records, column, checks_copies=normalize_key(column or "") not in other_text
        )
    unhandled_fields = [
        field
        for field in iterate_string_fields(
            values, _get_envelope_handles(records_read, records), COPY_SAMPLE_VALUES
        )
        if field.keys not in handled_paths
        and other_text.isdisjoint(map(normalize_key, field.keys))
        and (field.is_list or column is None)
    ]
    transcript = groups[0].result.passages.text.text
    unknown_copies = [field.name for field in find_transcript_copies(unhandled_fields, transcript)]
    del values, records, records_read  # The parsed objects take several times the file's size.
    return AsrDocument(source, groups, unknown_copies)


def _get_records(values: list[Any]) -> tuple[list[JsonObject], bool]:
    """Return the top-level objects, and whether they form a list rather than a single value."""
    is_array = len(values) == 1 and isinstance(values[0], list)
    records: list[Any] = values[0] if is_array else values
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"record {number} is not a JSON object")
    return records, is_array or len(records) > 1


def _read_results(
    source: JsonSource, records: list[JsonObject], is_list: bool
) -> tuple[list[RecordGroup], list[JsonObject]]:
    """Return the results in `records`, or in envelopes such as `{"response": ...}`, and their objects."""
    for _ in range(_MAX_ENVELOPE_DEPTH + 1):
        if groups := read_groups(source, records, is_list):
            return groups, records
        if any(
            isinstance(value, str) and TEXT_NAME.fullmatch(normalize_name(key))
            for record in records[:_SAMPLE_RECORDS]
            for key, value in record.items()
        ):
            break
        records = [value for record in records for value in record.values() if isinstance(value, dict)]
        is_list = False
    return [], []


def _get_envelope_handles(records_read: list[JsonObject], records: list[JsonObject]) -> set[int]:
    return set() if records_read is records else set(map(id, records_read))


class RecordDocument(JsonDocument):
    """Objects read as the rows of a table. A record whose speech is deleted remains.

    Args:
        source: The file.
        records: Its objects.
        column: The member that holds the speech, or None to detect it.
        checks_copies: Whether cuts are refused if another field repeats the speech.

    Raises:
        InputError: The speech is ambiguous, not a string, or nested in an unknown layout.
    """

    def __init__(
        self, source: JsonSource, records: list[JsonObject], column: str | None, checks_copies: bool
    ) -> None:
        check_row_count(len(records))
        names = list(dict.fromkeys(chain.from_iterable(records[:_SAMPLE_RECORDS])))
        if column is None:
            _check_flat_speech(records)
            if len(records) == 1 and _is_empty_result(records[0]):
                names, records = [], []
        self._names, self._records = names or [""], records
        self._text_index = find_text_column(names, self._read_column, column) if names else 0
        self._handles = get_handles(records)
        key = self._names[self._text_index]
        for record in records:
            if not isinstance(record.get(key), str | None):
                raise source.create_error(
                    id(record), f"unknown recogniser layout, and {key!r} is not a string"
                )
        self._speech = TableSpeech(self._names, self._read_column, self._text_index)
        self.turns = self._speech.turns
        transcript = " ".join(turn.text for turn in self.turns[:_SAMPLE_RECORDS])
        fields = iterate_string_fields(records, max_values=COPY_SAMPLE_VALUES) if checks_copies else ()
        other_fields = (field for field in fields if field.keys != (key,) and (field.is_list or not column))
        unknown_copies = [field.name for field in find_transcript_copies(other_fields, transcript)]
        self._records = []
        super().__init__(source, unknown_copies)

    def write_edits(self, edits: Sequence[Edit], changes: JsonChanges) -> None:
        for row_index, text in self._speech.apply_edits(edits).items():
            changes.set_member(int(self._handles[row_index]), self._names[self._text_index], text)

    def retime(self, map_time: TimeMap) -> bytes:
        """Return the unedited file with each start, end and duration passed through `map_time`."""
        changes = JsonChanges(self.source)
        for row_index, column_index, value in self._speech.times.retime(map_time):
            changes.set_member(int(self._handles[row_index]), self._names[column_index], value)
        return changes.render()

    def _read_column(self, index: int) -> list[object]:
        return [record.get(self._names[index]) for record in self._records]


def _check_flat_speech(records: list[JsonObject]) -> None:
    """Refuse records whose only speech is nested, where `--column` cannot reach it."""
    speech_fields = [
        field
        for field in iterate_string_fields(records, max_values=_SAMPLE_RECORDS)
        if field.keys and (TEXT_NAME.fullmatch(normalize_name(field.keys[-1])) or is_prose(field.values))
    ]
    if speech_fields and all(field.is_list or len(field.keys) > 1 for field in speech_fields):
        names = ", ".join(field.name for field in islice(speech_fields, 5))
        raise InputError(
            f"unknown recogniser layout, with text in {names}; export the transcript as SRT, WebVTT or CSV,"
            ' or as JSON with a "segments" array'
        )


def _is_empty_result(record: JsonObject) -> bool:
    """Return whether `record` looks like the result for silent audio: an empty array, and no speech."""
    has_speech = any(
        isinstance(value, str) and (TEXT_NAME.fullmatch(normalize_name(key)) or len(value.split()) > 1)
        for key, value in record.items()
    )
    return not has_speech and any(value == [] for value in record.values())
