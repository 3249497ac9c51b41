"""Analysed blocks of turns, and the labels and `Token` objects of their words. `clean` needs none."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from crfrepair.cleaning.blocks import Block
from crfrepair.cleaning.levels import Disfluencies
from crfrepair.detection.labels import make_span_labels
from crfrepair.language.pack import LanguagePack
from crfrepair.language.token_view import TokenView, view_array
from crfrepair.language.tokenizer import merge_token_tables
from crfrepair.language.word_classes import WordClass
from crfrepair.transcript import Repair, Role, Timing, Token, Turn, UnresolvedCorrection, build_token


class AnalyzedBlock(NamedTuple):
    """Consecutive turns, with their tokens and disfluencies."""

    first_turn: int
    turns: Sequence[Turn]
    words: TokenView
    packs: Sequence[LanguagePack | None]
    """The pack of each turn that has tokens, or None if its language has no pack."""
    disfluencies: Disfluencies


def merge_blocks(blocks: Sequence[Block], results: Sequence[Disfluencies]) -> AnalyzedBlock:
    """Combine the `blocks` of one batch, one per language, and the disfluencies of each."""
    first_turn, turns, words, _ = blocks[0]
    packs = [blocks[0].pack] * len(turns)
    if len(blocks) == 1:
        return AnalyzedBlock(first_turn, turns, words, packs, results[0])
    tokens = merge_token_tables([block.words.tokens for block in blocks])
    fillers: list[int] = []
    fragments: list[int] = []
    repairs: list[Repair] = []
    markers: list[tuple[range, float]] = []
    unresolved: list[UnresolvedCorrection] = []
    for block, result in zip(blocks, results, strict=True):
        table, pack = block.words.tokens, block.pack
        for turn_index in np.diff(table.turn_bounds).nonzero()[0].tolist():
            packs[turn_index] = pack
        turn_shifts = (tokens.turn_bounds - table.turn_bounds)[:-1]
        shifts = view_array(turn_shifts.repeat(np.diff(table.turn_bounds)))  # (tokens of `block`,)
        fillers += [index + shifts[index] for index in result.fillers]
        fragments += [index + shifts[index] for index in result.fragments]
        repairs += [shift_repair(repair, shifts[repair.reparandum.start]) for repair in result.repairs]
        markers += [(_shift_range(span, shifts[span.start]), score) for span, score in result.markers]
        unresolved += [shift_unresolved(item, shifts[item.reparandum.start]) for item in result.unresolved]
    disfluencies = Disfluencies(
        sorted(fillers),
        sorted(fragments),
        sorted(repairs, key=attrgetter("reparandum.start")),
        sorted(markers, key=lambda marker: marker[0].start),
        sorted(unresolved, key=attrgetter("reparandum.start")),
    )
    return AnalyzedBlock(first_turn, turns, TokenView(tokens), packs, disfluencies)


def label_tokens(block: AnalyzedBlock) -> list[str]:
    """Return the label of each token."""
    labels = ["O"] * len(block.words.tokens)
    for repair, _, start, stop in _iterate_attempts(block):
        labels[start:stop] = make_span_labels(stop - start, repair.kind in ("repetition", "loop"))
    return labels


def find_roles(block: AnalyzedBlock) -> dict[int, Role]:
    """Return the role of each token that is not an ordinary word, by token index."""
    disfluencies = block.disfluencies
    editing_spans = [repair.interregnum for repair in disfluencies.repairs]
    editing_spans += [range(gap_start, start) for _, gap_start, start, _ in _iterate_attempts(block)]
    roles: dict[int, Role] = {index: "marker" for phrase, _ in disfluencies.markers for index in phrase}
    roles |= dict.fromkeys(chain.from_iterable(editing_spans), "editing")
    roles |= dict.fromkeys(disfluencies.fragments, "fragment")
    roles |= dict.fromkeys(disfluencies.fillers, "filler")
    return roles


def list_roles(block: AnalyzedBlock) -> list[Role]:
    """Return the role of each token."""
    roles: list[Role] = ["word"] * len(block.words.tokens)
    for index, role in find_roles(block).items():
        roles[index] = role
    return roles


def build_tokens(block: AnalyzedBlock) -> list[Token]:
    """Return a `Token` for each word of `block`."""
    first_turn, turns, words, *_ = block
    labels, roles = label_tokens(block), list_roles(block)
    turn_bounds, turn_offsets = words.tokens.turn_bounds.tolist(), words.tokens.turn_offsets.tolist()
    starts, ends = words.start.tolist(), words.end.tolist()
    tokens = []
    for turn_index, turn in enumerate(turns):
        shift, turn_number = turn.offset - turn_offsets[turn_index], first_turn + turn_index
        timing_starts = [timing.start for timing in turn.timings]
        for index in range(turn_bounds[turn_index], turn_bounds[turn_index + 1]):
            start, end = starts[index] + shift, ends[index] + shift
            times = get_word_times(turn.timings, timing_starts, start, end) if timing_starts else ()
            text = words.text[starts[index] : ends[index]]
            tokens.append(
                build_token(text, turn_number, start, end, labels[index], roles[index], turn.speaker, *times)
            )
    return tokens


def _iterate_attempts(block: AnalyzedBlock) -> Iterator[tuple[Repair, int, int, int]]:
    """Yield (repair, gap start, start, stop) for each abandoned attempt.

    The gap holds the fillers and editing terms between the previous attempt and this one.
    """
    turn_bounds = block.words.tokens.turn_bounds.tolist()
    for repair in block.disfluencies.repairs:
        gap_start = repair.reparandum.start
        for stop in repair.interruption_points:
            start = gap_start
            is_later_attempt = start > repair.reparandum.start and repair.kind != "loop"
            if is_later_attempt and (pack := block.packs[bisect_right(turn_bounds, start) - 1]):
                start = _find_attempt_start(block.words, pack, repair, start, stop)
            yield repair, gap_start, start, stop
            gap_start = stop


def _find_attempt_start(words: TokenView, pack: LanguagePack, repair: Repair, start: int, stop: int) -> int:
    """Return the first index in `range(start, stop)` after the previous attempt's fillers and terms."""
    first_index = repair.reparandum.start
    while True:
        length = 1 if words.class_flags[start] & WordClass.FILLER else pack.editing.match(words, start)
        is_copy = words.word[start : start + length] == words.word[first_index : first_index + length]
        if not length or is_copy or start + length >= stop:
            return start
        start += length


def get_word_times(
    timings: Sequence[Timing], timing_starts: list[int], start: int, end: int
) -> tuple[float, float] | tuple[()]:
    """Return the start and end time of the word between two positions, or () if only its cue has times.

    `timing_starts` holds the start position of each of `timings`.
    """
    first_index, last_index = bisect_right(timing_starts, start) - 1, bisect_right(timing_starts, end - 1) - 1
    if first_index < 0 or not timings[first_index].exact or start >= timings[first_index].end:
        return ()
    return timings[first_index].start_time, timings[last_index].end_time


def shift_repair(repair: Repair, offset: int) -> Repair:
    """Return `repair` with `offset` added to its token indices."""
    if not offset:
        return repair
    return Repair(
        _shift_range(repair.reparandum, offset),
        tuple([point + offset for point in repair.interruption_points]),
        _shift_range(repair.interregnum, offset),
        _shift_range(repair.repair, offset),
        repair.kind,
        repair.probability,
    )


def shift_unresolved(correction: UnresolvedCorrection, offset: int) -> UnresolvedCorrection:
    """Return `correction` with `offset` added to its token indices."""
    spans = correction.reparandum, correction.interregnum, correction.repair
    return UnresolvedCorrection(*(_shift_range(span, offset) for span in spans))


def _shift_range(indices: range, offset: int) -> range:
    return range(indices.start + offset, indices.stop + offset)
