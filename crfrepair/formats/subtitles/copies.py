"""Finds subtitle lines that display speech again: rolling captions, word highlighting and ASS layers."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from crfrepair.formats.subtitles.markup import Markup
from crfrepair.formats.subtitles.parser import Cue
from crfrepair.formats.turns import is_discontinuous

_MAX_ROLLING_LINES = 3
_MAX_TRANSITION_SECONDS = 0.05
"""YouTube separates rolling cues with cues of 10 ms."""


class Highlight(NamedTuple):
    """A word, as a span of the visible text of the line that first shows it, and the cue's times."""

    line: int
    start: int
    end: int
    start_time: float
    end_time: float


def find_rolling_copies(cues: Sequence[Cue], texts: Sequence[str], timed_lines: set[int]) -> dict[int, int]:
    """Map each line that a rolling caption carries over from the previous cue to its first occurrence.

    A cue that equals the previous one is normally speech, so the pattern must be frequent in the file.

    Args:
        cues: The cues.
        texts: The visible text of each line.
        timed_lines: The lines that have inline times, which are never copies.
    """
    originals: dict[int, int] = {}
    rolling_score = 0
    texts = [text.strip() for text in texts]
    for previous_cue, cue in pairwise(cues):
        lines = cue.lines
        first_line = lines.start
        # The previous cue's lines end at `first_line`, so copies equal the `count` lines before it.
        for count in range(min(len(previous_cue.lines), len(lines), _MAX_ROLLING_LINES), 0, -1):
            if texts[first_line] != texts[first_line - count] or first_line in timed_lines:
                continue
            if count == 1 or (
                texts[first_line : first_line + count] == texts[first_line - count : first_line]
                and timed_lines.isdisjoint(lines[:count])
            ):
                for line in range(first_line, first_line + count):
                    originals[line] = originals.get(line - count, line - count)
                is_certain = (
                    first_line - 1 in timed_lines or cue.end_time - cue.start_time < _MAX_TRANSITION_SECONDS
                )
                rolling_score += 2 if is_certain else count < len(lines)
                break
    return originals if rolling_score >= max(2, len(cues) // 4) else {}


def find_repeated_cues(
    cues: Sequence[Cue], raw_lines: Sequence[str], texts: Sequence[str], markup: Markup
) -> tuple[dict[int, int], list[Highlight]]:
    """Find consecutive cues with the same text that highlight successive words or are ASS layers.

    Returns:
        The first occurrence of each repeated line, and the highlighted words.
    """
    originals: dict[int, int] = {}
    highlights: list[Highlight] = []
    for run in _find_equal_runs(cues, texts):
        distinct_events = {(cue.start_time, cue.end_time, cue.speaker) for cue in run}
        is_layered = run[0].style is not None and len(distinct_events) == 1
        groups = [(run, [])] if is_layered else _split_at_restarts(run, raw_lines, markup)
        for group, group_highlights in groups:
            if is_layered or len(group_highlights) > 1:
                highlights += group_highlights
                for cue in group[1:]:
                    originals.update(zip(cue.lines, group[0].lines, strict=True))
    return originals, highlights


def _find_equal_runs(cues: Sequence[Cue], texts: Sequence[str]) -> Iterator[list[Cue]]:
    """Yield each run of two or more continuous cues with the same visible text."""
    run: list[Cue] = []
    for previous_cue, cue in pairwise(cues):
        lines = cue.lines
        is_equal = texts[previous_cue.lines.start : lines.start] == texts[lines.start : lines.stop]
        if is_equal and not is_discontinuous(previous_cue.start_time, previous_cue.end_time, cue.start_time):
            run += [cue] if run else [previous_cue, cue]
        elif run:
            yield run
            run = []
    if run:
        yield run


def _split_at_restarts(
    run: Sequence[Cue], raw_lines: Sequence[str], markup: Markup
) -> list[tuple[list[Cue], list[Highlight]]]:
    """Group the cues with their highlights. A highlight that does not advance means that a line recurs."""
    elements = [
        {
            (line_offset, *span)
            for line_offset, line in enumerate(cue.lines)
            for span in markup.find_single_word_elements(raw_lines[line])
        }
        for cue in run
    ]
    constant_elements = set.intersection(*elements)  # Such as a word in italics.
    groups: list[tuple[list[Cue], list[Highlight]]] = [([], [])]
    previous_word = None
    for cue, cue_elements in zip(run, elements, strict=True):
        word = max(cue_elements - constant_elements, default=None)
        if word and previous_word and word <= previous_word:
            groups.append(([], []))
        group, highlights = groups[-1]
        group.append(cue)
        if word:
            line_offset, start, end = previous_word = word
            highlights.append(Highlight(group[0].lines[line_offset], start, end, *cue[2:4]))
    return groups
