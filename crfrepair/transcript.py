"""The data types that the stages exchange: turns, tokens, repairs and edits.

A *position* is `turn.offset` plus an index into `turn.text`. In plain text that is the index in the source.
Times are seconds. Ranges include their start and exclude their end.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, make_dataclass
from typing import Any, Literal, NamedTuple, cast

MASK = "\ufffc"
"""Replaces, in a turn's text, each non-speech character that must be preserved, as in a timestamp."""

RepairKind = Literal["repetition", "substitution", "restart", "loop"]
EditKind = Literal[
    "repetition",
    "substitution",
    "restart",
    "loop",
    "filler",
    "fragment",
    "marker",
    "listed",
    "abandoned",
    "acknowledgement",
    "sound",
]
Role = Literal["word", "filler", "fragment", "marker", "editing"]


class Timing(NamedTuple):
    """The time span of the text between two positions: one word if `exact`, else a cue or segment."""

    start: int
    end: int
    start_time: float
    end_time: float
    exact: bool = True


@dataclass(frozen=True, slots=True)
class Turn:
    """One speaker's stretch of speech. No repair crosses turns; wrapped lines and cues are line breaks."""

    text: str
    speaker: str | None = None
    offset: int = 0
    timings: Sequence[Timing] = ()
    language: str | None = None
    """The language that the file declares, verbatim: "en-US", "spa", "english"."""
    acts: tuple[tuple[int, str], ...] = ()
    """The position at which each dialogue act starts, and the file's name for it."""


@dataclass(frozen=True, slots=True)
class Token:
    """A word, without the punctuation around it. A cut-off word keeps its hyphen."""

    text: str
    turn: int
    start: int
    end: int
    label: str = "O"
    role: Role = "word"
    speaker: str | None = None
    start_time: float | None = None
    end_time: float | None = None


@dataclass(frozen=True, slots=True)
class Repair:
    """One repair, as ranges of token indices. A flattened repetition has several interruption points."""

    reparandum: range
    interruption_points: tuple[int, ...]
    """The index just after each abandoned attempt; the last is `reparandum.stop`."""
    interregnum: range
    repair: range
    kind: RepairKind
    probability: float


@dataclass(frozen=True, slots=True)
class UnresolvedCorrection:
    """A correction that no deletion can apply, so its text is kept: "5 mg at bedtime, sorry, 10 mg".

    The fields are ranges of token indices, in text order and within one turn.
    """

    reparandum: range
    """The words that the speaker probably corrected ("5 mg"). Other words may follow them."""
    interregnum: range
    """The editing term ("sorry")."""
    repair: range
    """The replacement ("10 mg")."""


class Splice(NamedTuple):
    """Replaces the text between two positions with nothing, or with the same letter in another case.

    A comma may also become sentence-final punctuation, when the mark after the cut is deleted.
    A splice never covers a line break or a `MASK`.
    """

    start: int
    end: int
    replacement: str = ""


@dataclass(frozen=True, slots=True)
class Edit:
    """One run of deleted words with its punctuation changes. Edits never overlap, so each is optional."""

    turn: int
    start: int
    end: int
    text: str
    """From the first removed word to the last: the text between `start` and `end`."""
    kind: EditKind
    probability: float
    splices: tuple[Splice, ...]


@dataclass(frozen=True, slots=True)
class Analysis:
    """The result of analysing a transcript. `cleaned` is the text with `edits` applied."""

    turns: tuple[Turn, ...]
    tokens: tuple[Token, ...]
    repairs: tuple[Repair, ...]
    edits: tuple[Edit, ...]
    cleaned: str
    language: str
    unresolved: tuple[UnresolvedCorrection, ...] = ()
    """The corrections that were left in the text for a reviewer."""


def make_fast_constructor[**Fields, Record](
    record_type: Callable[Fields, Record],
) -> Callable[Fields, Record]:
    """Return an equivalent of `record_type`, a frozen dataclass with slots, for use in hot loops.

    A frozen `__init__` calls `object.__setattr__` for each field. Initialising a mutable class with the same
    slots, and then changing the object's class, takes a third of the time.
    """

    def freeze_record(record: Any) -> None:
        record.__class__ = record_type

    mutable_type = make_dataclass(
        f"Mutable{record_type.__name__}",
        [(field.name, Any, field.default) for field in fields(cast(Any, record_type))],
        namespace={"__post_init__": freeze_record},
        repr=False,
        eq=False,
        slots=True,
    )
    return cast(Callable[Fields, Record], mutable_type)


build_turn = make_fast_constructor(Turn)
build_token = make_fast_constructor(Token)
build_edit = make_fast_constructor(Edit)


def splice(text: str, splices: Iterable[Splice], offset: int = 0) -> str:
    """Apply ordered, disjoint splices to a text that starts at position `offset`.

    Args:
        text: The text to change.
        splices: The replacements, in ascending order of position.
        offset: The position of the first character of `text`.

    Returns:
        The changed text.
    """
    pieces: list[str] = []
    copied_end = 0
    for start, end, replacement in splices:
        pieces += text[copied_end : start - offset], replacement
        copied_end = end - offset
    pieces.append(text[copied_end:])
    return "".join(pieces)
