"""Parses Praat's long and short TextGrid text formats.

To Praat, both are a sequence of free-standing numbers, strings and flags, and all other text is comment.
"""

import re
from dataclasses import dataclass, field
from itertools import islice, takewhile
from operator import attrgetter, itemgetter
from typing import NamedTuple

from crfrepair.errors import InputError
from crfrepair.formats.encoding import Decoded, decode_bytes, get_line_number
from crfrepair.formats.tiered.tier import Tier, check_tier_count

Span = tuple[int, int]

_STRING = r'"(?:[^"]++|"")*+"'
_VALUE = re.compile(
    r'(?:[\s=]++|!.*+|[^\s="<+\d-][^\s="]*+)*+'
    rf"(?:(?P<string>{_STRING})|(?P<number>[-+\d]\S*+)|(?P<flag><\w+>)|(?P<nothing>))"
)
# Nearly all of a file is intervals in Praat's own layout, which one match reads much faster.
# The empty alternative keeps `finditer` from searching past any other layout.
_STANDARD_INTERVAL = re.compile(
    r"\s*+(?:intervals \[\d++\]:\s++xmin = )?+(\d{1,9}+(?:\.\d++)?+)\s++(?:xmax = )?+(\d{1,9}+(?:\.\d++)?+)"
    r'\s++(?:text = )?+"([^"]*+(?:""[^"]*+)*+)"|',
    re.ASCII,
)
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?(?![\d.,])")
_MAX_MAGNITUDE = 1e9


class TierLayout(NamedTuple):
    """Where a tier is in the file's text."""

    start: int
    """The end of the tier's name, which its times follow."""
    start_time: float
    end_time: float
    cell_boundaries: list[int]
    """The end of the tier's size, then the end of each cell, which is the end of its quoted label."""


@dataclass
class TextGrid:
    source: Decoded
    header_end: int = 0
    """The end of the object class, which the grid's times follow."""
    tier_count_span: Span = (0, 0)
    layouts: dict[Tier, TierLayout] = field(default_factory=dict)
    end: int = 0


class ValueScanner:
    """Reads values one by one from `position`. `span` is the span of the last value read."""

    def __init__(self, text: str, position: int = 0) -> None:
        self.text, self.span = text, (position, position)

    def read_value(self, kind: str, description: str) -> str:
        match = _VALUE.match(self.text, self.span[1])
        assert match and match.lastgroup  # The last alternative is empty.
        self.span = match.span(match.lastgroup)
        if match.lastgroup == kind:
            return match[kind]
        if match.lastgroup == "nothing" and self.text[match.end() : match.end() + 1] in ("", '"'):
            raise self.build_error(f"the file ends before {description}")
        raise self.build_error(f"expected {description}, a {kind}")

    def read_string(self, description: str) -> str:
        return self.read_value("string", description)[1:-1].replace('""', '"')

    def read_number(self, description: str) -> float:
        literal = self.read_value("number", description)
        if not (match := _NUMBER.match(literal)) or abs(value := float(match[0])) >= _MAX_MAGNITUDE:
            raise self.build_error(f"{literal[:20]!r} is not a time or size in Praat's notation")
        return value

    def build_error(self, cause: str) -> InputError:
        return InputError(cause, line=get_line_number(self.text, self.span[0]))


def parse_textgrid(data: bytes) -> TextGrid:
    """Parse a TextGrid file.

    Raises:
        InputError: The file is binary, malformed or truncated.
    """
    if data.startswith(b"ooBinaryFile"):
        raise InputError('a binary TextGrid is not read; use "Save as text file" in Praat')
    grid = TextGrid(decode_bytes(data))
    scanner = ValueScanner(grid.source.text)
    file_type = scanner.read_string("the file type")
    if not file_type.startswith("ooTextFile") or scanner.read_string("the class") != "TextGrid":
        raise scanner.build_error("not a TextGrid in Praat's long or short text format")
    grid.header_end = scanner.span[1]
    scanner.read_number("the start time")
    scanner.read_number("the end time")
    has_tiers = scanner.read_value("flag", "<exists>") == "<exists>"
    tier_count = int(scanner.read_number("the number of tiers")) if has_tiers else 0
    check_tier_count(tier_count)
    grid.tier_count_span = scanner.span
    grid.layouts.update(_parse_tier(scanner) for _ in range(tier_count))
    grid.end = scanner.span[1]
    return grid


def _parse_tier(scanner: ValueScanner) -> tuple[Tier, TierLayout]:
    tier_class = scanner.read_string("a tier's class")
    if tier_class not in ("IntervalTier", "TextTier"):
        raise scanner.build_error("expected IntervalTier or TextTier; check the size of the previous tier")
    tier = Tier(scanner.read_string("the tier's name"), is_coded=tier_class == "TextTier")
    start = scanner.span[1]
    start_time, end_time = (
        scanner.read_number("the tier's start time"),
        scanner.read_number("the tier's end time"),
    )
    cell_count = int(scanner.read_number("the tier's size"))
    boundaries = [scanner.span[1]]
    while len(tier.texts) < cell_count:
        if tier.is_coded:
            time = scanner.read_number("a time")
            tier.add_cell(scanner.read_string("a label"), time, time)
        elif _read_standard_intervals(scanner, tier, boundaries, cell_count - len(tier.texts)):
            continue
        else:
            times = scanner.read_number("a start time"), scanner.read_number("an end time")
            tier.add_cell(scanner.read_string("a label"), *times)
        boundaries.append(scanner.span[1])
    return tier, TierLayout(start, start_time, end_time, boundaries)


def _read_standard_intervals(
    scanner: ValueScanner, tier: Tier, boundaries: list[int], max_count: int
) -> bool:
    """Append up to `max_count` consecutive intervals in Praat's layout. Return whether there were any."""
    candidates = islice(_STANDARD_INTERVAL.finditer(scanner.text, scanner.span[1]), max_count)
    matches = list(takewhile(attrgetter("lastindex"), candidates))
    if not matches:
        return False
    boundaries += map(re.Match.end, matches)
    scanner.span = boundaries[-1], boundaries[-1]
    tier.start_times += map(float, map(itemgetter(1), matches))
    tier.end_times += map(float, map(itemgetter(2), matches))
    labels = list(map(itemgetter(3), matches))
    tier.texts += [label.replace('""', '"') for label in labels] if '"' in "".join(labels) else labels
    return True
