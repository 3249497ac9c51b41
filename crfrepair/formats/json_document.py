"""What all JSON documents share: checks on the fields that cleaning does not rewrite."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any, NamedTuple

from crfrepair.errors import InputError
from crfrepair.formats.document import Document, EditProvider
from crfrepair.formats.encoding import Decoded
from crfrepair.formats.json_spans import JsonChanges, JsonObject, JsonSource, parse_json
from crfrepair.formats.residual_phrases import warn_of_residual_phrases
from crfrepair.transcript import Edit

COPY_SAMPLE_VALUES = 800
"""The number of values at each path that suffices for `find_transcript_copies`."""

_SAMPLE_LETTERS = 400
_NGRAM_LETTERS = 6
_MIN_COPY_OVERLAP = 0.7
_MAX_NAMED_FIELDS = 5
_NON_LETTER = re.compile(r"[\W\d_]+")
_WORD_LIST_KEYS = frozenset({"words", "tokens"})


class JsonDocument(Document):
    """A JSON file that refuses cuts which would leave a copy of the transcript inconsistent."""

    def __init__(self, source: JsonSource, unknown_copies: Sequence[str]) -> None:
        self.source = source
        self._unknown_copies = unknown_copies

    @abstractmethod
    def write_edits(self, edits: Sequence[Edit], changes: JsonChanges) -> None:
        """Record the changes that apply `edits`."""

    def render(self, edits: Sequence[Edit]) -> bytes:
        """Return the file with the sorted `edits` applied.

        Raises:
            InputError: There are edits, and a field that repeats the transcript cannot follow them.
        """
        if edits and self._unknown_copies:
            names = ", ".join(self._unknown_copies[:_MAX_NAMED_FIELDS])
            raise InputError(
                f"cannot apply the cuts to {names}, which repeats the transcript in an unsupported layout;"
                " delete that field or, if it is a plain string that may stay, name the field to clean"
                " with --column"
            )
        changes = JsonChanges(self.source)
        self.write_edits(edits, changes)
        return changes.render()

    def find_edits(self, editor: EditProvider) -> list[Edit]:
        """Return the edits of `editor`, and log the fields in which a phrase that it removes would remain."""
        edits = editor.edits(self.turns)
        if editor.remove:
            changes = JsonChanges(self.source)
            self.write_edits(edits, changes)
            _, values = parse_json(Decoded(changes.render_text()))
            fields = ((field.name, field.values) for field in iterate_string_fields(values))
            warn_of_residual_phrases(editor.remove, fields)
        return edits


class StringField(NamedTuple):
    """The strings at one path."""

    name: str
    """The path from the top level, such as `results[].text`."""
    keys: tuple[str, ...]
    """The member names from the enclosing record."""
    values: list[str]
    is_list: bool
    """Whether the path passes through an array inside the record."""


def iterate_string_fields(
    values: list[Any], record_handles: Collection[int] = (), max_values: int | None = None
) -> Iterator[StringField]:
    """Yield the strings of parsed JSON by path, taking at most `max_values` values at each path.

    A record is an object at the top level, or one whose handle is in `record_handles`.
    """
    stack: list[tuple[str, tuple[str, ...], bool, list[Any]]] = [("", (), False, values)]
    while stack:
        name, keys, is_list, column = stack.pop()
        strings, arrays, objects = _group_by_type(column[:max_values])
        elements = list(islice(chain.from_iterable(arrays), max_values))
        if record_handles and any(id(value) in record_handles for value in objects):
            keys, is_list = (), False
        if strings:
            yield StringField(name, keys, strings, is_list)
        for key, children in reversed(_collect_members(objects).items()):
            stack.append((f"{name[-200:]}.{key}" if name else key, (*keys[-20:], key), is_list, children))
        if elements:
            stack.append((f"{name[-200:]}[]" if name else "", keys, bool(keys), elements))


def _group_by_type(values: list[Any]) -> list[list[Any]]:
    """Return the strings, the arrays and the objects among `values`."""
    types = set(map(type, values))
    return [
        [value for value in values if type(value) is json_type] if json_type in types else []
        for json_type in (str, list, dict)
    ]


def _collect_members(objects: list[JsonObject]) -> dict[str, list[Any]]:
    """Return the values of `objects` by key."""
    keys = dict.fromkeys(chain.from_iterable(objects))
    if len(keys) * len(objects) == sum(map(len, objects)):  # All have the same keys, as is usual.
        return {key: list(map(dict.get, objects, repeat(key))) for key in keys}
    members: dict[str, list[Any]] = {key: [] for key in keys}
    for key, value in chain.from_iterable(map(dict.items, objects)):
        members[key].append(value)
    return members


def find_transcript_copies(fields: Iterable[StringField], transcript: str) -> Iterator[StringField]:
    """Yield those of `fields` that are named like word lists or contain the beginning of `transcript`."""
    letters = _get_letters(transcript[: 4 * _SAMPLE_LETTERS])[:_SAMPLE_LETTERS]
    size = min(_NGRAM_LETTERS, len(letters))
    ngrams = {letters[start : start + size] for start in range(len(letters) - size + 1)} if letters else set()
    min_count = max(_MIN_COPY_OVERLAP * len(ngrams), 1)
    for field in fields:
        if field.is_list and _WORD_LIST_KEYS.intersection(field.keys[-1:]):
            yield field
            continue
        sample = "".join(value[: 20 * _SAMPLE_LETTERS] for value in islice(field.values, 2 * _SAMPLE_LETTERS))
        sample = _get_letters(sample[: 20 * _SAMPLE_LETTERS])
        if size < _NGRAM_LETTERS:
            is_copy = sample == letters != ""
        else:
            is_copy = len(sample) >= min_count and sum(ngram in sample for ngram in ngrams) >= min_count
        if is_copy:
            yield field


def _get_letters(text: str) -> str:
    return _NON_LETTER.sub("", text).lower()
