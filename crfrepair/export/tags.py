"""The output formats of `crfrepair tag`: brackets, CoNLL and JSON.

The writers read the columns of each `AnalyzedBlock`, because building a `Token` for each word would take
longer than detection.
"""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from json.encoder import encode_basestring
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from crfrepair.cleaning.analysis import AnalyzedBlock, find_roles, get_word_times, label_tokens, list_roles
from crfrepair.formats.bracket_notation import build_bracket_marks, position_closing_mark
from crfrepair.language.token_view import view_array
from crfrepair.transcript import MASK, Role, splice

FORMAT = "crfrepair-tags"
VERSION = 1

_HEEMAN_TYPES = {"restart": "fresh start", "hesitation": "abridged"}
"""Heeman's repair types, as Moreno and Pineda use them. Every other kind is a modification."""
_BRACKET_SYNTAX = re.compile(r"[\[\]{}\\+](?:(?<!\+)|(?<!\S\+)(?!\S))")
"""A bracket, brace or backslash, or a plus sign between white space."""


def format_brackets(blocks: Iterable[AnalyzedBlock]) -> Iterator[str]:
    """Yield Switchboard bracket notation, one line per turn. The text's own brackets are escaped."""
    for block in blocks:
        turn_bounds = block.words.tokens.turn_bounds.tolist()
        starts, ends = map(view_array, _get_character_ranges(block))
        marks = build_bracket_marks(
            _find_role_runs(find_roles(block), turn_bounds), block.disfluencies.repairs
        )
        insertions: defaultdict[int, list[tuple[int, int, str]]] = defaultdict(list)
        for token_index, opening_marks, closing_marks in marks:
            turn_index = bisect_right(turn_bounds, token_index) - 1
            if opening_marks:
                insertions[turn_index].append((starts[token_index], starts[token_index], opening_marks))
            if closing_marks:
                end, closing_marks = position_closing_mark(
                    block.turns[turn_index].text, ends[token_index], closing_marks
                )
                insertions[turn_index].append((end, end, closing_marks))
        lines = []
        for turn_index, turn in enumerate(block.turns):
            splices = insertions[turn_index]
            if escapes := [
                (match.start(), match.start(), "\\") for match in _BRACKET_SYNTAX.finditer(turn.text)
            ]:
                splices = sorted(splices + escapes, key=itemgetter(0))
            if text := _collapse_whitespace(splice(turn.text, splices)):  # type: ignore[arg-type]
                lines.append(
                    f"{_collapse_whitespace(turn.speaker)}: {text}\n" if turn.speaker else f"{text}\n"
                )
        yield "".join(lines)


def format_conll(blocks: Iterable[AnalyzedBlock]) -> Iterator[str]:
    """Yield one line per token with its label, and a blank line after each turn."""
    for block in blocks:
        labels = label_tokens(block)
        # A placeholder such as "[music teacher]" contains spaces, which CoNLL readers split on.
        rows = [
            f"{text}\t{label}\n" for text, label in zip(_get_token_texts(block, "_"), labels, strict=True)
        ]
        chunks = []
        for turn, (first_token, stop) in zip(
            block.turns, pairwise(block.words.tokens.turn_bounds.tolist()), strict=True
        ):
            if first_token < stop:
                heading = f"# speaker = {_collapse_whitespace(turn.speaker)}\n" if turn.speaker else ""
                chunks.append(f"{heading}{''.join(rows[first_token:stop])}\n")
        yield "".join(chunks)


def format_json(blocks: Iterable[AnalyzedBlock], language: str) -> Iterator[str]:
    """Yield one JSON object with one turn per line. Character and token indices are relative to the turn."""
    yield json.dumps({"format": FORMAT, "version": VERSION, "language": language})[:-1] + ', "turns": ['
    separator = "\n  "
    for block in blocks:
        if block.turns:
            yield separator + ",\n  ".join(_format_json_turns(block))
            separator = ",\n  "
    yield "\n]}\n"


def _format_json_turns(block: AnalyzedBlock) -> Iterator[str]:
    turn_bounds = block.words.tokens.turn_bounds.tolist()
    start_array, end_array = _get_character_ranges(block)
    starts, ends = view_array(start_array), view_array(end_array)
    columns = zip(
        map(encode_basestring, _get_token_texts(block)),
        label_tokens(block),
        list_roles(block),
        _format_integers(start_array),
        _format_integers(end_array),
        strict=True,
    )
    token_fields = [
        f'"text": {text}, "label": "{label}", "role": "{role}", "start": {start}, "end": {end}'
        for text, label, role, start, end in columns
    ]
    repairs = _format_json_repairs(block, turn_bounds)
    unresolved: defaultdict[int, list[str]] = defaultdict(list)
    for correction in block.disfluencies.unresolved:
        turn_index = bisect_right(turn_bounds, correction.reparandum.start) - 1
        spans = _format_spans(
            correction.reparandum, correction.interregnum, correction.repair, turn_bounds[turn_index]
        )
        unresolved[turn_index].append(f"{{{spans}}}")

    for turn_index, (turn, (first_token, stop)) in enumerate(
        zip(block.turns, pairwise(turn_bounds), strict=True)
    ):
        if timing_starts := [timing.start for timing in turn.timings]:
            for index in range(first_token, stop):
                start, end = turn.offset + starts[index], turn.offset + ends[index]
                if times := get_word_times(turn.timings, timing_starts, start, end):
                    token_fields[index] += f', "start_time": {times[0]}, "end_time": {times[1]}'
        speaker = "null" if turn.speaker is None else encode_basestring(turn.speaker)
        tokens = "{" + "}, {".join(token_fields[first_token:stop]) + "}" if first_token < stop else ""
        yield (
            f'{{"speaker": {speaker}, "text": {encode_basestring(turn.text.replace(MASK, " "))}, '
            f'"tokens": [{tokens}], "repairs": [{", ".join(repairs[turn_index])}], '
            f'"unresolved": [{", ".join(unresolved[turn_index])}]}}'
        )


def _format_integers(values: NDArray[np.int64]) -> list[str]:
    """Return the decimal form of each non-negative value. Each distinct value is formatted once."""
    is_used = np.bincount(values) > 0  # (maximum + 1,)
    texts = np.empty(len(is_used), object)
    texts[is_used] = list(map(str, is_used.nonzero()[0].tolist()))
    decimals: list[str] = texts.take(values).tolist()
    return decimals


def _format_json_repairs(block: AnalyzedBlock, turn_bounds: list[int]) -> defaultdict[int, list[str]]:
    """Return the JSON objects of the repairs and hesitations of each turn, in order."""
    rows: list[tuple[int, str, float, range, range, range, Sequence[int]]] = [
        (
            repair.reparandum.start,
            repair.kind,
            repair.probability,
            repair.reparandum,
            repair.interregnum,
            repair.repair,
            repair.interruption_points,
        )
        for repair in block.disfluencies.repairs
    ]
    rows += [
        (start, "hesitation", 1.0, range(start, start), range(start, stop), range(stop, stop), (start,))
        for start, stop in _find_hesitations(block, turn_bounds)
    ]
    rows.sort(key=itemgetter(0))
    objects_by_turn = defaultdict(list)
    for start, kind, probability, reparandum, interregnum, repair_span, interruption_points in rows:
        turn_index = bisect_right(turn_bounds, start) - 1
        first_token = turn_bounds[turn_index]
        spans = _format_spans(reparandum, interregnum, repair_span, first_token)
        objects_by_turn[turn_index].append(
            f'{{"type": "{_HEEMAN_TYPES.get(kind, "modification")}", "kind": "{kind}", '
            f'"probability": {round(probability, 3)}, {spans}, '
            f'"interruption_points": {[int(point) - first_token for point in interruption_points]}}}'
        )
    return objects_by_turn


def _format_spans(reparandum: range, interregnum: range, repair: range, first_index: int) -> str:
    return (
        f'"reparandum": [{reparandum.start - first_index}, {reparandum.stop - first_index}], '
        f'"interregnum": [{interregnum.start - first_index}, {interregnum.stop - first_index}], '
        f'"repair": [{repair.start - first_index}, {repair.stop - first_index}]'
    )


def _find_hesitations(block: AnalyzedBlock, turn_bounds: list[int]) -> list[list[int]]:
    """Return the start and stop of each run of fillers and fragments that is not part of a repair."""
    indices = {*block.disfluencies.fillers, *block.disfluencies.fragments}
    for repair in block.disfluencies.repairs:
        indices.difference_update(range(repair.reparandum.start, repair.interregnum.stop))
    turn_starts = set(turn_bounds)
    runs: list[list[int]] = []
    for index in sorted(indices):
        if runs and runs[-1][1] == index and index not in turn_starts:
            runs[-1][1] += 1
        else:
            runs.append([index, index + 1])
    return runs


def _find_role_runs(roles: Mapping[int, Role], turn_bounds: list[int]) -> list[tuple[Role, int, int]]:
    """Return the role, start and stop of each run of equal roles within a turn."""
    turn_starts = set(turn_bounds)
    runs: list[tuple[Role, int, int]] = []
    for index in sorted(roles):
        role = roles[index]
        continues_run = index not in turn_starts and roles.get(index - 1) == role
        runs.append((role, runs.pop()[1] if continues_run else index, index + 1))
    return runs


def _get_character_ranges(block: AnalyzedBlock) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the start and the end of each token, as indices into the text of its turn."""
    tokens = block.words.tokens
    turn_offsets = np.repeat(tokens.turn_offsets, np.diff(tokens.turn_bounds))  # (tokens,)
    return tokens.start - turn_offsets, tokens.end - turn_offsets


def _get_token_texts(block: AnalyzedBlock, space: str = " ") -> list[str]:
    """Return the text of each token, with `space` in place of each space within it."""
    tokens = block.words.tokens
    text = tokens.text.replace(" ", space)
    return [text[start:end] for start, end in zip(tokens.start.tolist(), tokens.end.tolist(), strict=True)]


def _collapse_whitespace(text: str) -> str:
    text = text.replace(MASK, "")
    has_single_spaces = text.isprintable() and "  " not in text  # No other white space is printable.
    return text.strip() if has_single_spaces else " ".join(text.split())
