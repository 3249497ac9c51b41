"""Timings stored as arrays, so that cleaning does not pay for a `Timing` object for each word."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfrepair.formats.pieces import build_timings
from crfrepair.transcript import Timing, Turn


class TimingColumns(Sequence[Timing]):
    """Rows `start` to `stop` of one array for each field of `Timing`. Compares equal to the tuple of them."""

    def __init__(self, columns: Sequence[NDArray[Any]], start: int, stop: int) -> None:
        self._columns, self._start, self._stop = columns, start, stop

    @cached_property
    def _timings(self) -> tuple[Timing, ...]:
        return tuple(
            filter(
                None, build_timings(*(column[self._start : self._stop].tolist() for column in self._columns))
            )
        )

    def __len__(self) -> int:
        return self._stop - self._start

    def __getitem__(self, index: Any) -> Any:
        return self._timings[index]

    def __iter__(self) -> Iterator[Timing]:
        return iter(self._timings)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | TimingColumns) and self._timings == tuple(other)

    def __hash__(self) -> int:
        return hash(self._timings)

    def __repr__(self) -> str:
        return repr(self._timings)


def attach_timings(
    turns: Sequence[Turn], timings: Sequence[Timing], columns: Sequence[NDArray[Any]]
) -> list[Turn]:
    """Return `turns`, each with those of `timings` and of the rows of `columns` that start inside it."""
    if timings:
        columns = list(map(np.append, zip(*timings, strict=True), columns, strict=True))
    order = np.lexsort((columns[1], columns[0]))
    columns = [column[order] for column in columns]
    stops = columns[0].searchsorted([turn.offset + len(turn.text) for turn in turns]).tolist()
    return [
        Turn(
            turn.text,
            turn.speaker,
            turn.offset,
            TimingColumns(columns, start, stop),
            turn.language,
            turn.acts,
        )
        for turn, (start, stop) in zip(turns, pairwise([0, *stops]), strict=True)
    ]
