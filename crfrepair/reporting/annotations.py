"""Combines the disfluencies that a CHAT file's transcriber marked with those detected in the other words."""

from bisect import bisect_left
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import cast, get_args

import numpy as np

from crfrepair.cleaning.analysis import AnalyzedBlock
from crfrepair.cleaning.cleaner import Cleaner
from crfrepair.cleaning.levels import Disfluencies
from crfrepair.formats.chat.document import ChatDocument
from crfrepair.transcript import Edit, Repair, RepairKind


def analyze_annotated_blocks(cleaner: Cleaner, document: ChatDocument) -> Iterator[AnalyzedBlock]:
    """Yield the blocks of `Cleaner.analyze_blocks`, with the file's own marks among their disfluencies.

    As in `clean`, the marks are final, and the detector sees only the words that have none.
    """
    repairs = _find_repairs_by_position(cleaner, document)
    marked_words = list(document.find_annotated_edits(include_retraces=False))
    for block in cleaner.analyze_blocks(document.turns, "fillers"):
        positions, (*_, disfluencies) = _get_token_positions(block), block
        get_token_index = partial(bisect_left, positions)
        start, end = block.turns[0].offset, block.turns[-1].offset + len(block.turns[-1].text)
        fillers, fragments = set(disfluencies.fillers), set(disfluencies.fragments)
        for edit in _slice_by_position(marked_words, lambda edit: edit.start, start, end):
            indices = range(get_token_index(edit.start), get_token_index(edit.end))
            (fillers if edit.kind == "filler" else fragments).update(indices)
        block_repairs = [
            _map_repair(repair, get_token_index)
            for repair in _slice_by_position(repairs, lambda repair: repair.reparandum.start, start, end)
        ]
        separators = set(block.words.tokens.turn_bounds.tolist())
        merged_repairs = _merge_attempts(block_repairs, fillers | fragments, separators)
        yield AnalyzedBlock(*block[:4], Disfluencies(sorted(fillers), sorted(fragments), merged_repairs))


def _find_repairs_by_position(cleaner: Cleaner, document: ChatDocument) -> list[Repair]:
    """Return the marked and detected repairs in order, with positions in place of token indices."""
    marked_edits = list(document.find_annotated_edits())
    repairs = [_convert_retrace(edit) for edit in marked_edits if edit.kind in get_args(RepairKind)]
    for block in cleaner.analyze_blocks(document.mask_edits(marked_edits), "standard"):
        positions, (*_, disfluencies) = _get_token_positions(block), block
        repairs += [_convert_detected(repair, positions) for repair in disfluencies.repairs]
    return sorted(repairs, key=lambda repair: repair.reparandum.start)


def _get_token_positions(block: AnalyzedBlock) -> list[int]:
    tokens = block.words.tokens
    shifts = np.array([turn.offset for turn in block.turns]) - tokens.turn_offsets  # (turns,)
    positions: list[int] = (tokens.start + shifts.repeat(np.diff(tokens.turn_bounds))).tolist()
    return positions


def _slice_by_position[T](
    items: Sequence[T], get_position: Callable[[T], int], start: int, end: int
) -> Sequence[T]:
    return items[bisect_left(items, start, key=get_position) : bisect_left(items, end, key=get_position)]


def _convert_retrace(edit: Edit) -> Repair:
    empty = range(edit.end, edit.end)
    return Repair(range(edit.start, edit.end), (edit.end,), empty, empty, cast(RepairKind, edit.kind), 1.0)


def _convert_detected(repair: Repair, positions: Sequence[int]) -> Repair:
    """An end maps to a position inside the last token, so that it covers no masked word after that."""
    converted = _map_repair(repair, lambda index: positions[index - 1] + 1)
    return replace(converted, reparandum=range(positions[repair.reparandum.start], converted.reparandum.stop))


def _map_repair(repair: Repair, convert: Callable[[int], int]) -> Repair:
    reparandum, interregnum, replacement = (
        range(convert(span.start), convert(span.stop))
        for span in (repair.reparandum, repair.interregnum, repair.repair)
    )
    interruption_points = tuple(map(convert, repair.interruption_points))
    return Repair(reparandum, interruption_points, interregnum, replacement, repair.kind, repair.probability)


def _merge_attempts(
    repairs: Sequence[Repair], hesitations: Container[int], turn_starts: Container[int]
) -> list[Repair]:
    """Merge the repairs of a turn that only `hesitations` separate: CHAT marks each attempt separately."""
    merged: list[Repair] = []
    for repair in repairs:
        if not repair.reparandum:
            continue
        if merged and "loop" not in (repair.kind, merged[-1].kind):
            previous_repair, start = merged[-1], repair.reparandum.start
            gap = range(previous_repair.interregnum.stop, start)
            crosses_turns = any(index in turn_starts for index in range(gap.start, start + 1))
            if not crosses_turns and all(index in hesitations for index in gap):
                merged.pop()
                interruption_points = tuple(
                    sorted({*previous_repair.interruption_points, *repair.interruption_points})
                )
                repair = replace(
                    repair,
                    reparandum=range(previous_repair.reparandum.start, interruption_points[-1]),
                    interruption_points=interruption_points,
                    kind=previous_repair.kind if repair.kind == "repetition" else repair.kind,
                )
        merged.append(repair)
    return merged
