"""Locates the cues of SubRip, WebVTT and SBV files, which are blocks with a timing line and text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from crfrepair.errors import InputError
from crfrepair.formats.encoding import get_line_number
from crfrepair.formats.subtitles.markup import SUBRIP_MARKUP, WEBVTT_MARKUP, Markup
from crfrepair.formats.timestamps import parse_timestamps

Span = tuple[int, int]

TIMESTAMP = r"\d{1,9}:\d\d?(?::\d\d?)?(?:[.,]\d{1,6})?"
_ARROW_TIMING = rf"[ \t\f]*+({TIMESTAMP})[ \t\f]*+-->[ \t\f]*+({TIMESTAMP})(?!\S)"
_SBV_TIMESTAMP = r"\d{1,9}:\d\d?:\d\d?\.\d{1,6}"
_SBV_TIMING = rf"[ \t]*+({_SBV_TIMESTAMP}) ?, ?({_SBV_TIMESTAMP})(?!\S)"
_BLANK_LINE = r"\n[^\S\n]*+\n"
_EMPTY_LINE = r"\n\r?\n"
_NON_CUE_KEYWORD = r"(?:NOTE|STYLE|REGION)(?!\S)"
_NON_CUE_BLOCK = re.compile(rf"{_BLANK_LINE}(?={_NON_CUE_KEYWORD})")
_TRIMMED_LINE = re.compile(r"\S(?:.*\S)?")
_TRUNCATED_IDENTIFIER = r"(?=[\w/-]{0,80}\d[\w/-]*+(?:\s++\d[\d:]*+)?\s*+\Z)"


class Cue(NamedTuple):
    start: int
    end: int
    """The start of the next block."""
    start_time: float
    end_time: float
    lines: range
    """Indices into `CueList.line_spans`."""
    speaker: str | None = None
    style: str | None = None
    """The style of an ASS event, and None in other formats."""


@dataclass(frozen=True)
class CueList:
    """The structure of a subtitle file. Spans are indices into its text."""

    markup: Markup
    cues: list[Cue]
    line_spans: list[Span]
    """The non-blank lines of all cue text."""
    time_spans: Iterable[tuple[Span, Span]]
    """The start and end timestamps of each timed block. It may be a one-shot iterator."""


class BlockSyntax(NamedTuple):
    """The patterns of one format."""

    timing: str
    malformed_timing: str
    """Matches up to a malformed timing line, which must not be read as speech."""
    separator: str
    markup: Markup
    example: str


def _build_malformed_pattern(timing: str, separator: str, partial_line: str) -> str:
    partial_block = rf"(?!{_NON_CUE_KEYWORD})(?:\S++[^\S\n]*+\n)?(?=\d++:\d)(?!{timing}|.*\n{timing})"
    return rf"\n(?![^\s\d]|{timing})(?=[ \t]*+{partial_line})|{separator}(?!{timing}){partial_block}"


SUBRIP = BlockSyntax(
    _ARROW_TIMING,
    _build_malformed_pattern(
        _ARROW_TIMING, _BLANK_LINE, r"\d(?:[\d:.,]*+[ \t]*+-->|\d*:\d+:[\d:.,]++ *+[-–—]>)"
    ),
    _BLANK_LINE,
    SUBRIP_MARKUP,
    "a number, then times such as 00:00:01,000 --> 00:00:02,500",
)
# In WebVTT a line of spaces is cue text, and only "-->" is reserved.
WEBVTT = BlockSyntax(
    _ARROW_TIMING,
    _build_malformed_pattern(_ARROW_TIMING, _EMPTY_LINE, r"\d[\d:.,]*+[ \t]*+-->"),
    _EMPTY_LINE,
    WEBVTT_MARKUP,
    "",
)
SBV = BlockSyntax(
    _SBV_TIMING,
    _build_malformed_pattern(_SBV_TIMING, _BLANK_LINE, rf"{_SBV_TIMESTAMP},\d"),
    _BLANK_LINE,
    SUBRIP_MARKUP,
    "times such as 0:00:01.000,0:00:02.500",
)


def parse_cues(source: str, syntax: BlockSyntax) -> CueList:
    """Parse a file whose lines end in LF or CRLF.

    Raises:
        InputError: A timing line is malformed or truncated, or a format that needs a cue has none.
    """
    text = "\n" + source  # Indices into `text` are one higher than those into `source`.
    timings = list(re.finditer(rf"\n{syntax.timing}.*", text))
    if not timings and syntax.example and text.strip():
        raise InputError(f"expected a cue: {syntax.example}", line=1)
    _reject_malformed_timings(text, timings, syntax)
    starts = [_find_cue_start(text, timing.start(), syntax) for timing in timings]
    start_times = parse_timestamps([timing[1] for timing in timings])
    end_times = parse_timestamps([timing[2] for timing in timings])
    has_other_blocks = syntax is WEBVTT and _NON_CUE_BLOCK.search(text)
    line_break = syntax.markup.line_break
    has_markup_breaks = line_break and re.search(line_break, source)
    cues: list[Cue] = []
    line_spans: list[Span] = []
    rows = zip(timings, pairwise([*starts, len(text)]), start_times, end_times, strict=True)
    for timing, (start, end), start_time, end_time in rows:
        if has_other_blocks and (other_block := _NON_CUE_BLOCK.search(text, timing.end(), end)):
            end = other_block.end()
        first_line = len(line_spans)
        if has_markup_breaks:
            line_spans += find_line_spans(source, timing.end() - 1, end - 1, syntax.markup)
        else:
            line_spans += map(re.Match.span, _TRIMMED_LINE.finditer(source, timing.end() - 1, end - 1))
        lines = range(first_line, len(line_spans))
        # `tuple.__new__` avoids a Python-level call for each cue.
        cues.append(tuple.__new__(Cue, (start - 1, end - 1, start_time, end_time, lines, None, None)))
    time_spans = (
        ((timing.start(1) - 1, timing.end(1) - 1), (timing.start(2) - 1, timing.end(2) - 1))
        for timing in timings
    )
    return CueList(syntax.markup, cues, line_spans, time_spans)


def find_line_spans(source: str, start: int, end: int, markup: Markup) -> Iterator[Span]:
    """Yield the non-blank lines of `source[start:end]`, splitting at the line breaks of `markup` too."""
    assert markup.line_break
    for line_break in re.compile(markup.line_break).finditer(source, start, end):
        yield from map(re.Match.span, _TRIMMED_LINE.finditer(source, start, line_break.start()))
        start = line_break.end()
    yield from map(re.Match.span, _TRIMMED_LINE.finditer(source, start, end))


def _find_cue_start(text: str, timing_start: int, syntax: BlockSyntax) -> int:
    """Return the index of the cue's number or identifier if it has one, else of its timing line."""
    if text[timing_start - 1] == "\n":
        return timing_start + 1
    line_start = text.rfind("\n", 0, timing_start) + 1
    line = text[line_start:timing_start].strip()
    is_identifier = syntax is not SBV and line.isdigit()
    if syntax is WEBVTT and line and not is_identifier and "-->" not in line and line_start > 1:
        is_identifier = text[text.rfind("\n", 0, line_start - 1) + 1 : line_start].isspace()
    return line_start if is_identifier else timing_start + 1


def _reject_malformed_timings(text: str, timings: list[re.Match[str]], syntax: BlockSyntax) -> None:
    last_block_start = timings[-1].end() if timings else 0
    malformed_match = re.search(syntax.malformed_timing, text) or re.compile(
        syntax.separator + _TRUNCATED_IDENTIFIER
    ).search(text, last_block_start)
    if not malformed_match and syntax is not SBV and text.count("-->") > len(timings):
        malformed_match = re.search(rf"\n(?!{syntax.timing})(?=.*--> *+\d++:\d[\d:]*+[.,]\d{{3}})", text)
    is_truncated = False
    if timings and timings[-1].end(2) == len(text):
        start_tail, end_tail = (timestamp.rpartition(":")[2] for timestamp in timings[-1].groups())
        is_truncated = len(end_tail) < len(start_tail)
    if malformed_match or is_truncated:
        line_number = get_line_number(text, malformed_match.end() if malformed_match else len(text)) - 1
        raise InputError("a cue's timing line is malformed or truncated", line=line_number)
