"""The time ranges to remove from a recording, and the mapping of times that their removal causes.

All times are in seconds. A list of cuts is sorted and disjoint.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from crfrepair.errors import InputError
from crfrepair.export.sanitizing import sanitize_line
from crfrepair.export.timing import TimingIndex, find_covering_timings
from crfrepair.transcript import MASK, Edit, Turn

AUDIO_EXTENSIONS = frozenset(
    {".aac", ".ac3", ".aif", ".aiff", ".caf", ".flac", ".m4a", ".m4b"}
    | {".mka", ".mp3", ".oga", ".ogg", ".opus", ".w64", ".wav", ".wma"}
)
VIDEO_EXTENSIONS = frozenset(
    {".avi", ".flv", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mxf", ".ogv", ".webm", ".wmv"}
)

CROSSFADE_SECONDS = 0.02
"""The length of the crossfade at a join in a rendered recording."""
NATURAL_PAUSE_SECONDS = 0.16
"""Padding does not shorten the pause at a join in a rendered recording below this length."""

_MAX_LABEL_LENGTH = 200
_MIN_CUT_SECONDS = 0.01
_TIME_TOLERANCE = 1e-6
_UNTIMED_WORD_SECONDS = 1.0  # The time reserved for untimed words at the start or end of a turn.
_ALPHANUMERIC = re.compile(r"[^\W_]")


class Cut(NamedTuple):
    """A time range in a recording. `label` describes what is removed."""

    start: float
    end: float
    label: str = ""


def find_cuts(turns: Sequence[Turn], edits: Sequence[Edit], pad: float, min_pause: float = 0) -> list[Cut]:
    """Convert edits to time ranges that overlap no kept word of any speaker.

    Args:
        turns: The transcript.
        edits: The edits of `turns`, in order.
        pad: The maximum silence to remove on each side of the deleted words.
        min_pause: Padding stops at half of this distance from a kept word.

    Returns:
        The cuts, each labelled with the kind and text of its edits.

    Raises:
        InputError: The transcript has no word times.
    """
    removed_ranges, kept_ranges = _classify_time_ranges(turns, edits)
    # The sentinels give every range a kept neighbour on both sides.
    kept_ranges = [Cut(-math.inf, -math.inf), *kept_ranges, Cut(math.inf, math.inf)]
    cuts = []
    for start, end, label in _merge_ranges(removed_ranges):
        first_index = bisect_right(kept_ranges, start, key=lambda kept: kept.start) - 1
        last_index = bisect_left(kept_ranges, end, first_index + 1, key=lambda kept: kept.end)
        for previous_range, next_range in pairwise(kept_ranges[first_index : last_index + 1]):
            cut_start = max(
                0, previous_range.end, start - pad, min(previous_range.end + min_pause / 2, start)
            )
            cut_end = min(next_range.start, end + pad, max(next_range.start - min_pause / 2, end))
            if cut_start < cut_end and cut_start <= end and cut_end >= start:
                cuts.append(Cut(cut_start, cut_end, label))
    return [cut for cut in _merge_ranges(cuts) if cut.end - cut.start >= _MIN_CUT_SECONDS]


def reserve_crossfades(cuts: Iterable[Cut]) -> list[Cut]:
    """Shrink each cut so that a crossfade centred on its join changes no sample outside the original cut."""
    margin = CROSSFADE_SECONDS / 2
    return [
        Cut(start + margin, end - margin, label)
        for start, end, label in cuts
        if end - start >= CROSSFADE_SECONDS + _MIN_CUT_SECONDS
    ]


def shorten_pauses(
    turns: Sequence[Turn], edits: Sequence[Edit], cuts: Sequence[Cut], max_pause: float
) -> list[Cut]:
    """Add a cut in the middle of each pause between kept words that would exceed `max_pause`.

    Args:
        turns: The transcript.
        edits: The edits of `turns`, in order.
        cuts: The cuts for `edits`.
        max_pause: The maximum length of a pause in the cut recording.

    Returns:
        The union of `cuts` and the new cuts.
    """
    _, kept_ranges = _classify_time_ranges(turns, edits)
    timeline, pause_cuts = Timeline(cuts), []
    for previous_range, next_range in pairwise(kept_ranges):
        new_start = timeline.map_time(previous_range.end) + max_pause / 2
        new_end = timeline.map_time(next_range.start) - max_pause / 2
        if new_end - new_start >= _MIN_CUT_SECONDS:
            pause_cuts.append(Cut(timeline.unmap_time(new_start), timeline.unmap_time(new_end), "pause"))
    return _merge_ranges([*cuts, *pause_cuts])


class Timeline:
    """Converts between times in the original recording and times after `cuts` are removed."""

    def __init__(self, cuts: Sequence[Cut]) -> None:
        self._cuts = cuts
        self._starts = [cut.start for cut in cuts]
        self.offsets = list(accumulate((cut.end - cut.start for cut in cuts), initial=0.0))
        """`offsets[i]` is the total length of the first `i` cuts."""
        self._join_times = [start - offset for start, offset in zip(self._starts, self.offsets, strict=False)]

    def map_time(self, time: float) -> float:
        """Return the new time for an original time. A time inside a cut maps to that cut's join."""
        if not (cut_count := bisect_right(self._starts, time)):
            return time
        return max(time, self._cuts[cut_count - 1].end) - self.offsets[cut_count]

    def unmap_time(self, new_time: float) -> float:
        """Return the original time for a new time. A join maps to the end of its cut."""
        return new_time + self.offsets[bisect_right(self._join_times, new_time)]


def _classify_time_ranges(turns: Sequence[Turn], edits: Sequence[Edit]) -> tuple[list[Cut], list[Cut]]:
    """Return the time ranges of the deleted words, and the merged time ranges of the kept words."""
    if turns and not any(timing.exact for turn in turns for timing in turn.timings):
        raise InputError("has no word times, which are required to cut audio or video")
    edits_by_turn = defaultdict(list)
    for edit in edits:
        edits_by_turn[edit.turn].append(edit)
    removed_ranges: list[Cut] = []
    kept_ranges: list[Cut] = []
    for turn_index, turn in enumerate(turns):
        for time_range in _find_word_ranges(turn, edits_by_turn[turn_index]):
            (removed_ranges if time_range.label else kept_ranges).append(time_range)
    return removed_ranges, _merge_ranges(kept_ranges)


def _find_word_ranges(turn: Turn, edits: Sequence[Edit]) -> Iterator[Cut]:
    """Yield the time ranges of a turn's words. Only the ranges of deleted words have a label."""
    kept_text, timing_index = _blank_deletions(turn, edits), TimingIndex(turn)

    def has_word(text: str, start: int, end: int) -> bool:
        return bool(_ALPHANUMERIC.search(text, start - turn.offset, end - turn.offset))

    for start, end, start_time, end_time, _ in timing_index.words:
        end_time = max(start_time, end_time)
        if has_word(kept_text, start, end):
            yield Cut(start_time, end_time)
        elif has_word(turn.text, start, end):
            edit = edits[min(bisect_right(edits, start, key=lambda edit: edit.end), len(edits) - 1)]
            yield Cut(start_time, end_time, f"{edit.kind}: {sanitize_line(edit.text[:_MAX_LABEL_LENGTH])}")
        elif MASK in kept_text[start - turn.offset : end - turn.offset]:  # A timed event, such as laughter.
            yield Cut(start_time, end_time)

    # A kept word without times may lie anywhere between its timed neighbours, within its cue.
    for previous_word, next_word in pairwise([None, *timing_index.words, None]):
        start = previous_word.end if previous_word else turn.offset
        end = next_word.start if next_word else turn.offset + len(kept_text)
        if not has_word(kept_text, start, end):
            continue
        earliest = previous_word.end_time if previous_word else -math.inf
        latest = next_word.start_time if next_word else math.inf
        time_ranges = [
            Cut(max(cue.start_time, earliest), min(cue.end_time, latest))
            for cue in find_covering_timings(timing_index.cues, start, end)
            if has_word(kept_text, max(cue.start, start), min(cue.end, end))
        ]
        if not time_ranges and (previous_word or next_word):
            start_time = earliest if previous_word else latest - _UNTIMED_WORD_SECONDS
            time_ranges = [Cut(start_time, latest if next_word else earliest + _UNTIMED_WORD_SECONDS)]
        yield from (time_range for time_range in time_ranges if time_range.start <= time_range.end)


def _blank_deletions(turn: Turn, edits: Sequence[Edit]) -> str:
    """Return the turn's text with spaces in place of deleted characters, so that positions still apply."""
    characters = list(turn.text)
    for edit in edits:
        for start, end, replacement in edit.splices:
            if not replacement:
                characters[start - turn.offset : end - turn.offset] = " " * (end - start)
    return "".join(characters)


def _merge_ranges(time_ranges: Iterable[Cut]) -> list[Cut]:
    """Sort time ranges, and merge those that overlap or touch."""
    groups: list[list[Cut]] = []
    group_ends: list[float] = []
    for time_range in sorted(time_ranges):
        if not groups or time_range.start > group_ends[-1] + _TIME_TOLERANCE:
            groups.append([])
            group_ends.append(time_range.end)
        groups[-1].append(time_range)
        group_ends[-1] = max(group_ends[-1], time_range.end)
    merged_ranges = []
    for group, end in zip(groups, group_ends, strict=True):
        labels = (label for label, _ in groupby(time_range.label for time_range in group))
        merged_ranges.append(Cut(group[0].start, end, "; ".join(labels)[:_MAX_LABEL_LENGTH]))
    return merged_ranges
