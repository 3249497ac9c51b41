"""SRT and WebVTT subtitles built from a transcript's times."""

import html
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crfrepair.errors import InputError
from crfrepair.export.sanitizing import sanitize_line
from crfrepair.export.timing import TimingIndex, find_covering_timings
from crfrepair.formats.document import TimeMap
from crfrepair.transcript import Turn

_MAX_LINE_LENGTH = 42
_MAX_LINE_COUNT = 2
_MAX_CUE_SECONDS = 7.0
_MIN_CUE_SECONDS = 1.0
_MAX_PAUSE_SECONDS = 1.0
_SENTENCE_END = re.compile(r"""[.?!…。？！]["'”’»)]*\s*$""")
_OPENING_PUNCTUATION = "¿¡“‘«(["


class Cue(NamedTuple):
    """A subtitle, with times in seconds."""

    start_time: float
    end_time: float
    text: str
    speaker: str | None


def build_cues(turns: Sequence[Turn], map_time: TimeMap) -> list[Cue]:
    """Group a transcript's words into cues of at most two lines, one sentence and one speaker.

    Args:
        turns: The cleaned transcript.
        map_time: Applied to every time.

    Returns:
        The cues, sorted by start time.

    Raises:
        InputError: The transcript has no times.
    """
    if any(turn.text.strip() for turn in turns) and not any(turn.timings for turn in turns):
        raise InputError("has no times, which are required for subtitles")
    cues: list[Cue] = []
    for turn in turns:
        for index, unit in enumerate(_split_timed_units(turn, map_time, cues[-1].end_time if cues else 0)):
            if index and _can_extend(cues[-1], unit):
                cue = cues[-1]
                cues[-1] = cue._replace(end_time=max(cue.end_time, unit.end_time), text=cue.text + unit.text)
            else:
                cues.append(unit)
    cues = sorted((cue for cue in cues if sanitize_line(cue.text)), key=lambda cue: cue.start_time)
    # A short cue stays on screen longer, but not past the start of the next.
    for index, cue in enumerate(cues):
        readable_end = cue.start_time + _MIN_CUE_SECONDS
        next_start = cues[index + 1].start_time if index + 1 < len(cues) else cue.end_time
        cues[index] = cue._replace(
            end_time=max(cue.end_time, min(readable_end, next_start), cue.start_time + 0.001)
        )
    return cues


def format_srt(cues: Sequence[Cue]) -> str:
    """Return the cues as a SubRip file."""
    return "".join(
        f"{number}\n{_format_time_range(cue, ',')}\n{'\n'.join(_wrap_text(cue.text))}\n\n"
        for number, cue in enumerate(cues, 1)
    )


def format_vtt(cues: Sequence[Cue]) -> str:
    """Return the cues as a WebVTT file, with a voice tag for each known speaker."""
    blocks = ["WEBVTT\n"]
    for cue in cues:
        voice_tag = f"<v {html.escape(sanitize_line(cue.speaker), quote=False)}>" if cue.speaker else ""
        text = html.escape("\n".join(_wrap_text(cue.text)), quote=False)
        blocks.append(f"{_format_time_range(cue, '.')}\n{voice_tag}{text}\n")
    return "\n".join(blocks)


def _split_timed_units(turn: Turn, map_time: TimeMap, default_time: float) -> Iterator[Cue]:
    """Yield each timed word, or cue without word times, with the untimed text that follows it."""
    timing_index = TimingIndex(turn)
    cues_without_words = (
        cue for cue in timing_index.cues if not find_covering_timings(timing_index.words, cue.start, cue.end)
    )
    timings = sorted([*timing_index.words, *cues_without_words])
    if not timings:
        yield Cue(default_time, default_time, turn.text, turn.speaker)
    start = 0
    for index, timing in enumerate(timings, 1):
        end = timings[index].start - turn.offset if index < len(timings) else len(turn.text)
        text = turn.text[start:end].rstrip(_OPENING_PUNCTUATION if index < len(timings) else "")
        yield Cue(map_time(timing.start_time), map_time(timing.end_time), text, turn.speaker)
        start += len(text)


def _can_extend(cue: Cue, unit: Cue) -> bool:
    return (
        not _SENTENCE_END.search(cue.text)
        and unit.start_time - cue.end_time <= _MAX_PAUSE_SECONDS
        and unit.end_time - cue.start_time <= _MAX_CUE_SECONDS
        and _fits_in_cue(cue.text + unit.text)
    )


def _fits_in_cue(text: str) -> bool:
    return len(text) <= _MAX_LINE_LENGTH or len(_wrap_text(text)) <= _MAX_LINE_COUNT


def _wrap_text(text: str) -> list[str]:
    return textwrap.wrap(sanitize_line(text), _MAX_LINE_LENGTH, break_on_hyphens=False)


def _format_time_range(cue: Cue, decimal_separator: str) -> str:
    timestamps = []
    for time in cue.start_time, cue.end_time:
        seconds, milliseconds = divmod(max(round(time * 1000), 0), 1000)
        clock_time = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        timestamps.append(f"{clock_time}{decimal_separator}{milliseconds:03}")
    return " --> ".join(timestamps)
