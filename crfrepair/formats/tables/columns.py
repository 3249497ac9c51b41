"""Identifies the columns of a table from their names and contents."""

import re
from collections.abc import Callable, Sequence

from crfrepair.errors import InputError

# Patterns for names that have been through `normalize_name`.
TEXT_NAME = re.compile(
    r"text|texto|transcript(?:ion)?|transcripci[oó]n|sentence|utterance|speech|dialog(?:ue)?"
)
WORD_NAME = "word"
SPEAKER_NAME = re.compile(r"speaker(?:name|label|id)?|spk|hablante|participant|who|role|name")
START_NAME = re.compile(r"(?:start|begin)(?:time)?(?:s|secs?|seconds|ms)?|inicio")
END_NAME = re.compile(r"(?:end|stop)(?:time)?(?:s|secs?|seconds|ms)?|fin")
DURATION_NAME = re.compile(r"dur(?:ation|aci[oó]n)?(?:s|secs?|seconds|ms)?")
CHANNEL_NAME = re.compile(r"channel(?:id|index|label)?")
LANGUAGE_NAME = re.compile(r"lang(?:uage)?(?:code)?|locale|idioma")
ACT_NAME = re.compile(r"(?:dialog(?:ue)?|speech)?act(?:tag)?|da")
RECORDING_NAME = re.compile(
    r"(?:audio|wav|file|path|recording|conversation|session|meeting|call|episode|dialog(?:ue)?)"
    r"(?:id|name|path|file|filepath)?"
)

_AMBIGUOUS_SPEAKER_NAMES = ("name", "role")
_WORD_START = re.compile(r"(?<!\S)[^\W\d]")
_PROSE_SAMPLE_SIZE = 200
_MIN_PROSE_WORDS = 2.5
_MAX_LISTED_COLUMNS = 30

ColumnReader = Callable[[int], Sequence[object]]
"""Returns the value in each row of the column with an index."""


def normalize_name(name: str) -> str:
    """Return a column name in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", name).lower()


def parse_name(value: object) -> str | None:
    """Convert a cell or JSON value to the name of a speaker, channel or language, if it is one."""
    if isinstance(value, float) and value.is_integer():  # pandas saves integer columns with gaps as floats.
        value = int(value)
    return str(value).strip() or None if isinstance(value, (str, int)) else None


def find_column(names: Sequence[str], pattern: re.Pattern[str], text_index: int) -> int | None:
    """Return the index of the first column other than the text whose name matches `pattern`."""
    matches = [
        (normalized in _AMBIGUOUS_SPEAKER_NAMES, index)
        for index, normalized in enumerate(map(normalize_name, names))
        if index != text_index and pattern.fullmatch(normalized)
    ]
    return min(matches)[1] if matches else None


def is_prose(values: Sequence[object]) -> bool:
    """Return whether the first strings among `values` average several words."""
    strings = [value for value in values[:_PROSE_SAMPLE_SIZE] if isinstance(value, str) and value.strip()]
    word_count = sum(len(_WORD_START.findall(value[:_PROSE_SAMPLE_SIZE])) for value in strings)
    return word_count > _MIN_PROSE_WORDS * len(strings)


def find_text_column(names: Sequence[str], read_column: ColumnReader, requested_column: str | None) -> int:
    """Return the index of the column that holds the speech.

    Args:
        names: The column names.
        read_column: Returns a column's values.
        requested_column: A name, or a number from 1. If None, the result is the only column that is named
            like speech or, failing that, contains prose or, failing that, is named "word".

    Raises:
        InputError: No column qualifies, or several do.
    """
    listed = ", ".join(repr(name.strip()[:40]) for name in names[:_MAX_LISTED_COLUMNS])
    normalized_names = list(map(normalize_name, names))
    if requested_column is not None:
        indices = (
            [index for index, name in enumerate(names) if name == requested_column]
            or [
                index
                for index, name in enumerate(normalized_names)
                if name == normalize_name(requested_column)
            ]
            or [index for index in range(len(names)) if str(index + 1) == requested_column]
        )
        if len(indices) != 1:
            count = len(indices) or "no"
            raise InputError(f"{count} columns are named {requested_column!r}; the columns are {listed}")
        return indices[0]
    indices = [index for index, name in enumerate(normalized_names) if TEXT_NAME.fullmatch(name)]
    if len(indices) != 1:  # For example, "utterance" may hold numbers beside "text".
        candidates = indices or range(len(names))
        indices = [index for index in candidates if len(names) == 1 or is_prose(read_column(index))]
    indices = indices or [index for index, name in enumerate(normalized_names) if name == WORD_NAME]
    if len(indices) != 1:
        raise InputError(f"cannot tell which column holds the speech; choose one with --column from {listed}")
    return indices[0]
