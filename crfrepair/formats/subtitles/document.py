"""SubRip, WebVTT, SBV and ASS documents. The visible text of the cues is speech."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from crfrepair.errors import InputError
from crfrepair.formats.document import Document, TimeMap
from crfrepair.formats.encoding import Decoded, decode_bytes, normalize_newlines
from crfrepair.formats.pieces import NEW_TURN, Piece, Speech
from crfrepair.formats.speaker_labels import NO_PREFIX
from crfrepair.formats.subtitles.lines import SubtitleLines
from crfrepair.formats.subtitles.markup import INLINE_TIME
from crfrepair.formats.subtitles.parser import SBV, SUBRIP, WEBVTT, CueList, parse_cues
from crfrepair.formats.subtitles.substation import parse_events
from crfrepair.formats.subtitles.writer import LineEdit, build_splices
from crfrepair.formats.timestamps import retime_range, retime_timestamp
from crfrepair.formats.timing_columns import attach_timings
from crfrepair.transcript import Edit, Splice, Turn, splice

_VOICE_OR_LANGUAGE_TAG = re.compile(r"<(/?)(v|lang)(?:\.[^\s>]*+)?(?:[ \t]++([^>]*+))?>")
_LANGUAGE_HEADER = re.compile(r"\s*+WEBVTT.*\n(?:[^\S\n]*+\S.*+\n){0,20}?Language: *([\w-]+)")
_SPEAKER_TURN_MARKER = "[SPEAKER_TURN]"
"""whisper.cpp's tinydiarize appends this to the last segment of a turn."""


def read_srt(data: bytes) -> Document:
    return SubtitleDocument(decode_bytes(data), partial(parse_cues, syntax=SUBRIP))


def read_sbv(data: bytes) -> Document:
    return SubtitleDocument(decode_bytes(data), partial(parse_cues, syntax=SBV))


def read_ass(data: bytes) -> Document:
    return SubtitleDocument(decode_bytes(data), parse_events)


def read_vtt(data: bytes) -> Document:
    source = decode_bytes(data)
    if source.text.strip() and not source.text.lstrip().startswith("WEBVTT"):
        raise InputError("a WebVTT file must start with WEBVTT", line=1)
    return SubtitleDocument(source, partial(parse_cues, syntax=WEBVTT))


class _VoiceSpan(NamedTuple):
    """The part of a line's visible text, up to `end`, that has one voice and one language."""

    end: int
    voice: str | None
    language: str | None


class SubtitleDocument(Document):
    """A piece is a line, or the part of a line that has one voice and language. Copies are read once."""

    def __init__(self, source: Decoded, parse: Callable[[str], CueList]) -> None:
        self.source = source
        text = normalize_newlines(source.text)
        self._parse = parse
        self.lines = SubtitleLines(text, parse(text))
        self.locations: list[tuple[int, int]] = []  # The line of each piece, and its start in the line.
        language = _LANGUAGE_HEADER.match(text[:2000])
        self.speech = Speech(self._read_pieces(), language[1] if language else None)
        self.turns = self.speech.turns
        if len(self.lines.word_times.lines) and self.locations:
            self.turns = self._attach_word_timings()

    def _read_pieces(self) -> list[Piece]:
        """A label applies until the next label or speaker change; a voice tag, until the end of its cue."""
        lines, pieces = self.lines, []
        has_word_times = bool(lines.originals)
        label, separator = None, "\n"
        for cue in lines.cues:
            voice: str | None = cue.speaker
            languages: list[str] = []
            for line in cue.lines:
                if line in lines.originals:
                    continue
                raw, text, prefix = lines.raw[line], lines.texts[line], lines.prefixes[line]
                if prefix.speaker and (voice or "<v" in raw):  # With a voice, an apparent label is speech.
                    prefix = lines.prefixes[line] = NO_PREFIX
                if prefix.starts_turn or prefix.speaker:
                    label, separator = prefix.speaker, NEW_TURN if prefix.starts_turn else separator
                if languages or "<v" in raw or "</v" in raw or "<lang" in raw:
                    spans = list(self._split_by_voice(raw, voice, languages))
                    voice = spans[-1].voice
                else:
                    spans = [_VoiceSpan(len(text), voice, None)]
                start = prefix.end
                for end, span_voice, language in spans:
                    if start >= end:
                        continue
                    speech = text[start:end]
                    # Among timed words, a line of one word has no time of its own but has the cue's.
                    is_exact = has_word_times and " " not in speech
                    times = cue.start_time, cue.end_time
                    pieces.append(
                        Piece(speech, span_voice or label, separator, *times, is_exact, language, cue.style)
                    )
                    self.locations.append((line, start))
                    start, separator = end, ""
                separator = NEW_TURN if _SPEAKER_TURN_MARKER in text else separator or "\n"
        return pieces

    def _split_by_voice(self, raw: str, voice: str | None, languages: list[str]) -> Iterator[_VoiceSpan]:
        """Split a line at its `<v>` and `<lang>` tags. `languages` is the stack of open `<lang>` tags."""
        end = 0
        for part, text in zip(*self.lines.markup.split_line(raw), strict=True):
            for closing, name, value in () if text else _VOICE_OR_LANGUAGE_TAG.findall(part):
                yield _VoiceSpan(end, voice, languages[-1] if languages else None)
                if name == "v":
                    voice = " ".join(html.unescape(value).split()) or None
                elif not closing:
                    languages.append(value.strip())
                elif languages:
                    languages.pop()
            end += len(text)
        yield _VoiceSpan(end, voice, languages[-1] if languages else None)

    def _attach_word_timings(self) -> list[Turn]:
        """Return the turns with the timings of the timed words, and cue timings for pieces that have none."""
        words, speech = self.lines.word_times, self.speech
        piece_lines, piece_offsets = np.array(self.locations).T  # (pieces,) each
        # A word belongs to the last piece that starts before its end, if that is on the same line.
        line_width = max(map(len, self.lines.texts)) + 1
        piece_keys = piece_lines * line_width + piece_offsets
        pieces = piece_keys.searchsorted(words.lines * line_width + words.ends) - 1  # (words,)
        piece_starts, piece_ends = np.array(speech.starts)[pieces], np.array(speech.ends)[pieces]
        shifts = piece_starts - piece_offsets[pieces]
        starts = np.maximum(words.starts + shifts, piece_starts)
        ends = np.minimum(words.ends + shifts, piece_ends)
        is_valid = (pieces >= 0) & (piece_lines[pieces] == words.lines) & (starts < ends)
        columns = starts, ends, words.start_times, words.end_times, words.is_single_word
        timed_starts = set(piece_starts[is_valid].tolist())
        cue_timings = [
            timing for turn in speech.turns for timing in turn.timings if timing.start not in timed_starts
        ]
        return attach_timings(speech.turns, cue_timings, [column[is_valid] for column in columns])

    def render(self, edits: Sequence[Edit]) -> bytes:
        speech = self.speech
        piece_splices, new_texts = speech.apply_edits(edits)
        line_edits: dict[int, LineEdit] = {}
        for index, new_text in sorted(new_texts.items()):
            line, start = self.locations[index]
            line_edit = line_edits.setdefault(line, LineEdit([], []))
            line_edit.replacements.append(Splice(start, start + len(speech.pieces[index].text), new_text))
            splices = piece_splices.get(index, [])
            if start:
                splices = [
                    Splice(start + first, start + stop, replacement) for first, stop, replacement in splices
                ]
            line_edit.splices.extend(splices)
        return self.source.encode(splice(self.source.text, build_splices(self.lines, line_edits)))

    def retime(self, map_time: TimeMap) -> bytes:
        """Return the file with cue times and inline times passed through `map_time`."""
        text, splices = self.source.text, []
        for start_span, end_span in self._parse(normalize_newlines(text)).time_spans:
            start, end = retime_range(text[slice(*start_span)], text[slice(*end_span)], map_time)
            splices += [Splice(*start_span, start), Splice(*end_span, end)]
        for line_span in self.lines.spans:
            for time in INLINE_TIME.finditer(text, *line_span):
                splices.append(Splice(*time.span(1), retime_timestamp(time[1], map_time)))
        return self.source.encode(splice(text, sorted(splices)))
