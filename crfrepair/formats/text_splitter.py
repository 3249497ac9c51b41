"""Splits text into turns, masking labels, timestamps and Markdown syntax without moving any position."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from sys import maxsize
from typing import ClassVar, NamedTuple

from crfrepair.formats.encoding import normalize_newlines
from crfrepair.formats.speaker_labels import CLOCK_TIME, LinePrefix, classify_label, read_line_prefixes
from crfrepair.formats.turns import is_discontinuous
from crfrepair.transcript import MASK, Timing, Turn, build_turn

_MIN_CHARACTERS_PER_SECOND = 4
"""About 45 words a minute. This bounds the duration of speech that has a start time but no end time."""
_MIN_RAGGED_LINE_COUNT = 8
_MIN_RAGGEDNESS = 0.35
"""The mean absolute deviation of line lengths, relative to their mean, from which text is not wrapped."""
_MAX_WRAP_WIDTH = 132

_PARAGRAPH = re.compile(r"\S.*+(?:\n[^\S\n]*+\S.*+)*+")
# The patterns that scan the whole text start with a literal, for which `re` has a fast search.
_POSSIBLY_PREFIXED_LINE = re.compile(
    r"\n((?:[-–—*+•>&#|=_\[(\d \t\xa0]|[QA][.\t ](?<!A (?! ))|[^\n:]{0,80}+:).*)"
)
_NON_SPEECH_LINE = re.compile(
    r" {0,3}(?:#{1,6}[ \t\xa0]|\[[^\]]+\]:[ \t]*<?\w+://|(?:[-=*_|:][ \t]*+){3,}+$)"
)
_CODE_FENCE = re.compile(r"\n {0,3}(`{3,}+(?!.*`)|~{3,}+).*")
_FRONT_MATTER = re.compile(r"\n---[ \t]*\r?\n(?:[\w-]+:.*\n)(?:.+\n){0,100}?---(?=\s)")
_INDENTED_CODE = re.compile(r"\n\r?\n(?:(?: {4}|\t).*\n?)+")
# A paragraph of one line with an underline. A line with a label or a list marker is speech above a rule.
_UNDERLINED_HEADING = re.compile(
    r"(?:\A|\n[^\S\n]*+)\n(?![-*+>|])[^\n:]++\n {0,3}(?:=++|--++)[ \t\r]*+(?![^\n])"
)
# By first character. A match is masked from its empty group on, or entirely if no group matched:
# a single emphasised word is a placeholder token.
_INLINE_MARKUP = {
    "]": re.compile(r"\]()\((?:[^()\n]|\([^()\n]{0,200}+\)){0,500}+\)"),
    "*": re.compile(r"\*(?:\*{0,2}+[^\s*]{1,40}+\*{1,3}+()|\**+)"),
    "|": re.compile(r"\|"),
    "(": re.compile(rf"\({CLOCK_TIME}\)"),
    "#": re.compile(rf"#{CLOCK_TIME}#"),
}
_MINUTES_AND_SECONDS = re.compile(r":\d\d:\d\d(?:[.,]\d+)?")
_LINE_CONTENT = re.compile(r"[^\r\n]+")
_TRIMMED_LINE = re.compile(r"\S(?:.*\S)?")
_NAME_LINE = re.compile(r"\n([^\r\n.:]{0,59}[^\s.,:])[ \t\r]*\n(?=\S)")
_KALDI_UTTERANCE = re.compile(r"\n[^\S\n]*+\S++[^\S\n]++(\S(?:.*\S)?)")


class _Timestamp(NamedTuple):
    position: int
    start_time: float
    end_time: float | None


@dataclass
class KaldiSplitter:
    """Splits Kaldi's `text` format part by part. Each line is an utterance id and an independent turn."""

    part_boundaries: ClassVar = (r"\n", r"\s")
    offset: int = 0

    def split(self, part: str) -> list[Turn]:
        """Return the turns of the next part of the text."""
        shift = self.offset - 1
        self.offset += len(part)
        utterances = _KALDI_UTTERANCE.finditer("\n" + normalize_newlines(part))
        return [build_turn(utterance[1], None, utterance.start(1) + shift) for utterance in utterances]


@dataclass
class TextSplitter:
    """Splits plain text or Markdown part by part, carrying over the speaker and any open code fence."""

    # In order of preference: a blank line, a label, a sentence, a line, a word.
    part_boundaries: ClassVar = (r"\n[^\S\n]*\n", r"\n(?=[^\n:]{1,40}: )", r"[.?!]\s+", r"\n", r"\s")
    is_markdown: bool = False
    offset: int = 0
    speaker: str | None = None
    open_fence: str = ""

    def split(self, part: str) -> list[Turn]:
        """Return the turns of the next part of the text."""
        # The added line feed lets the patterns match the first line like any other.
        text = self._blank_markdown_blocks("\n" + normalize_newlines(part))
        shift = self.offset - 1
        self.offset += len(part)
        text, turn_starts, timestamps = self._mask_prefixes(text)
        for first_character, pattern in _INLINE_MARKUP.items():
            if first_character in text:
                text = pattern.sub(_mask_inline_markup, text)
        if ":" in text:
            text = _mask_long_timestamps(text)
        turns = []
        for (start, speaker), (end, _) in pairwise([*turn_starts, (len(text), None)]):
            for match in _PARAGRAPH.finditer(text, start, end):
                paragraph, position = match[0], match.start() + shift
                if "\n" not in paragraph:
                    turns.append(build_turn(paragraph.rstrip(), speaker, position))
                    continue
                for first, stop in _find_utterance_spans(paragraph):
                    turns.append(build_turn(paragraph[first:stop].rstrip(), speaker, position + first))
        return _attach_timings(turns, timestamps, shift) if timestamps else turns

    def _blank_markdown_blocks(self, text: str) -> str:
        """Replace code blocks, front matter and underlined headings with spaces."""
        if not self.offset and (front_matter := _FRONT_MATTER.match(text)):
            text = _blank_lines(front_matter[0]) + text[front_matter.end() :]
        if self.open_fence or "`" in text or "~" in text:
            chunks, copied_end = [], 0
            for fence in _CODE_FENCE.finditer(text):
                if not self.open_fence:
                    chunks.append(text[copied_end : fence.start()])
                    self.open_fence, copied_end = fence[1], fence.start()
                elif fence[1].startswith(self.open_fence) and fence[0].strip() == fence[1]:
                    chunks.append(_blank_lines(text[copied_end : fence.end()]))
                    self.open_fence, copied_end = "", fence.end()
            remainder = text[copied_end:]
            text = "".join(chunks) + (_blank_lines(remainder) if self.open_fence else remainder)
        if self.is_markdown:
            for pattern in _INDENTED_CODE, _UNDERLINED_HEADING:
                text = pattern.sub(lambda match: _blank_lines(match[0]), text)
        return text

    def _mask_prefixes(self, text: str) -> tuple[str, list[tuple[int, str | None]], list[_Timestamp]]:
        """Return the text with line prefixes hidden, each (turn start, speaker), and the timestamps."""
        turn_starts = [(0, self.speaker)]
        timestamps: list[_Timestamp] = []
        chunks: list[str] = []
        copied_end = blanked_end = 0
        matches = list(_POSSIBLY_PREFIXED_LINE.finditer(text))
        lines = [match[1].rstrip() for match in matches]
        for match, line, prefix in zip(matches, lines, read_line_prefixes(lines), strict=True):
            start, length, speaker = match.start(1), prefix.end, prefix.speaker
            if start < copied_end:
                continue
            # Teams puts the speaker's name on the line after the time range.
            name = _NAME_LINE.match(text, match.end()) if "-->" in line and length == len(line) else None
            if name and classify_label(name[1]):
                length, speaker = name.end(1) - start, name[1]
            prefix_text = text[start : start + length]
            if _NON_SPEECH_LINE.match(line):
                length, replacement = len(line), " " * len(line)
            elif (
                prefix.starts_turn
                or line[:1] == "|"
                or speaker not in (None, self.speaker)
                or (timestamps and _follows_silence(timestamps[-1], start, prefix))
            ):
                is_anonymous_change = ">>" in prefix_text or "&gt;" in prefix_text
                self.speaker = speaker or (None if is_anonymous_change else self.speaker)
                turn_starts.append((start + length, self.speaker))
                replacement = _blank_lines(prefix_text)
            elif prefix_text.strip():
                # Inside a turn the prefix is masked; at the start of a turn it is excluded.
                is_inside_turn = text[max(blanked_end, text.rfind("\n", 0, start - 1)) : start].strip()
                replacement = _mask_lines(prefix_text) if is_inside_turn else _blank_lines(prefix_text)
            else:
                continue
            if replacement.isspace():
                blanked_end = start + length
            if prefix.start_time is not None:
                timestamps.append(_Timestamp(start, prefix.start_time, prefix.end_time))
            chunks += text[copied_end:start], replacement
            copied_end = start + length
        return "".join(chunks) + text[copied_end:], turn_starts, timestamps


def _follows_silence(previous: _Timestamp, position: int, prefix: LinePrefix) -> bool:
    latest_end = previous.start_time + (position - previous.position) / _MIN_CHARACTERS_PER_SECOND
    return is_discontinuous(previous.start_time, previous.end_time or latest_end, prefix.start_time)


def _mask_inline_markup(match: re.Match[str]) -> str:
    kept_text = match.string[match.start() : match.end(1)] if match.lastindex else ""
    return kept_text.ljust(len(match[0]), MASK)


def _mask_lines(text: str) -> str:
    return _TRIMMED_LINE.sub(lambda line: MASK * len(line[0]), text)


def _blank_lines(text: str) -> str:
    if "\n" not in text and "\r" not in text:
        return " " * len(text)
    return _LINE_CONTENT.sub(lambda line: " " * len(line[0]), text)


def _mask_long_timestamps(text: str) -> str:
    """Mask times with hours, minutes and seconds. A shorter time, as in "at 3:30", is speech."""
    chunks: list[str] = []
    copied_end = 0
    for match in _MINUTES_AND_SECONDS.finditer(text):
        preceding = text[max(copied_end, match.start() - 3) : match.start()]
        hour_digit_count = len(preceding) - len(preceding.rstrip("0123456789"))
        start = match.start() - hour_digit_count
        chunks += text[copied_end:start], MASK * (match.end() - start)
        copied_end = match.end()
    return "".join(chunks) + text[copied_end:]


def _find_utterance_spans(paragraph: str) -> Iterable[tuple[int, int]]:
    """Return one span for a wrapped paragraph, or one for each utterance if it has an utterance per line.

    Wrapped lines have similar lengths. Among ragged lines, a line ends an utterance if the next word would
    have fitted on it and, in punctuated text, it ends with sentence-final punctuation.
    """
    if paragraph.count("\n") + 1 < _MIN_RAGGED_LINE_COUNT:
        return [(0, len(paragraph))]
    lines = paragraph.split("\n")
    widths = [len(line.rstrip()) for line in lines]
    mean_width, max_width = sum(widths) / len(widths), max(widths)
    if sum(abs(width - mean_width) for width in widths) < _MIN_RAGGEDNESS * sum(widths):
        return [(0, len(paragraph))]
    sentence_ends = [line.rstrip().endswith((".", "?", "!")) for line in lines]
    is_unpunctuated = sum(sentence_ends) * 10 < len(lines)
    boundaries, position = [0], 0
    for line, width, ends_sentence, next_line in zip(lines, widths, sentence_ends, lines[1:], strict=False):
        position += len(line) + 1
        next_word_fits = max_width > _MAX_WRAP_WIDTH or width + len(next_line.split(None, 1)[0]) < max_width
        if next_word_fits and (ends_sentence or (is_unpunctuated and line[width - 1].isalnum())):
            boundaries.append(position)
    return pairwise([*boundaries, len(paragraph)])


def _attach_timings(turns: list[Turn], timestamps: list[_Timestamp], shift: int) -> list[Turn]:
    """Time the text after each timestamp until its end time, or else until the next timestamp."""
    spans = [
        Timing(
            current.position + shift,
            following.position + shift,
            current.start_time,
            max(current.start_time, current.end_time or following.start_time),
        )
        for current, following in pairwise([*timestamps, _Timestamp(maxsize, 0.0, None)])
    ]
    first = 0
    for turn_index, turn in enumerate(turns):
        start, end = turn.offset, turn.offset + len(turn.text)
        while spans[first].end <= start:
            first += 1
        timings = []
        for span_index in range(first, len(spans)):
            span = spans[span_index]
            if span.start >= end:
                break
            timings.append(Timing(max(start, span.start), min(end, span.end), *span[2:4], exact=False))
        turns[turn_index] = build_turn(turn.text, turn.speaker, turn.offset, tuple(timings))
    return turns
