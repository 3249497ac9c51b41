"""The words and disfluencies of some turns, as arrays that are cheap to sum.

Shapes are in terms of n words and t turns. Filled pauses and cut-off words are among the n words.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crfrepair.cleaning.analysis import AnalyzedBlock
from crfrepair.cleaning.cleaner import Cleaner
from crfrepair.cleaning.levels import Disfluencies
from crfrepair.formats.chat.document import ChatDocument
from crfrepair.formats.document import Document
from crfrepair.language.tokenizer import TokenTable
from crfrepair.language.word_classes import WordClass
from crfrepair.reporting.annotations import analyze_annotated_blocks
from crfrepair.reporting.word_times import compute_word_times
from crfrepair.transcript import Turn

EVENT_KINDS = (
    "words",
    "filled_pauses",
    "cut_off_words",
    "repetitions",
    "substitutions",
    "restarts",
    "interruption_points",
    "loops",
)
"""The rows of `Events.counts`. Interruption points are counted for repetitions only."""
EVENT_ROWS = {kind: row for row, kind in enumerate(EVENT_KINDS)}

MAX_REPETITION_WORDS = 15
"""A loop of at most this many words counts as a repetition: speakers do say a word six times."""


@dataclass(frozen=True)
class Events:
    """The events of consecutive turns. A turn whose language has no pack has no words here."""

    first_turn: int
    turn_bounds: NDArray[np.int64]
    """(t + 1,) the index of each turn's first word."""
    word_ends: NDArray[np.int64]
    """(n,) the index in its turn's text at which each word ends."""
    counts: NDArray[np.int32]
    """(EVENT_KINDS, n) the number of events that start at each word."""
    word_times: NDArray[np.float64]
    """(n,) the start time of each word in seconds, or NaN."""
    speaking_seconds: NDArray[np.float64]
    """(t,)"""
    unsupported_word_count: int
    """The number of words in languages that have no pack."""


def find_events(cleaner: Cleaner, turns: Sequence[Turn]) -> list[Events]:
    """Return the events of `turns`, in order. Only repairs that pass the verifier are counted."""
    return list(map(_build_events, cleaner.analyze_blocks(turns, "standard")))


def find_document_events(cleaner: Cleaner, document: Document) -> list[Events]:
    """Return the events of `document`, including the repairs that a CHAT file's transcriber marked."""
    if isinstance(document, ChatDocument):
        return list(map(_build_events, analyze_annotated_blocks(cleaner, document)))
    return find_events(cleaner, document.turns)


def _build_events(block: AnalyzedBlock) -> Events:
    first_turn, turns, words, packs, disfluencies = block
    tokens = words.tokens
    counts = _count_events(len(tokens), disfluencies)
    is_omitted, unsupported_word_count = _flag_notes(tokens), 0
    if None in packs:
        is_unsupported = np.repeat([pack is None for pack in packs], np.diff(tokens.turn_bounds))  # (n,)
        unsupported_word_count = int((is_unsupported & ~is_omitted).sum())
        is_omitted |= is_unsupported
    if is_omitted.any():
        indices = np.flatnonzero(~is_omitted)
        tokens, counts = tokens.select_tokens(indices), counts.take(indices, axis=1)
    word_ends = tokens.end - tokens.turn_offsets.repeat(np.diff(tokens.turn_bounds))
    times = compute_word_times(tokens, turns)
    return Events(first_turn, tokens.turn_bounds, word_ends, counts, *times, unsupported_word_count)


def _flag_notes(tokens: TokenTable) -> NDArray[np.bool_]:
    """(n,) whether each token is a bracketed placeholder such as `[inaudible]`, which is not counted."""
    is_note: NDArray[np.bool_] = tokens.class_flags & WordClass.PLACEHOLDER > 0
    for index in np.flatnonzero(is_note).tolist():
        is_note[index] = tokens.get_spelling(index)[0] in "[<("
    return is_note


def _count_events(word_count: int, disfluencies: Disfluencies) -> NDArray[np.int32]:
    counts = np.zeros((len(EVENT_KINDS), word_count), np.int32)
    fillers, fragments = list(disfluencies.fillers), list(disfluencies.fragments)
    counts[EVENT_ROWS["words"]] = 1
    counts[EVENT_ROWS["words"], fillers + fragments] = 0
    counts[EVENT_ROWS["cut_off_words"], fragments] = 1
    counts[EVENT_ROWS["cut_off_words"], fillers] = 0
    counts[EVENT_ROWS["filled_pauses"], fillers] = 1
    for repair in disfluencies.repairs:
        start, kind = repair.reparandum.start, repair.kind
        if kind == "loop" and len(repair.reparandum) <= MAX_REPETITION_WORDS:
            kind = "repetition"
        if kind == "loop":  # Only the first copy was spoken.
            counts[:, repair.interruption_points[0] : repair.repair.stop] = 0
        elif kind == "repetition":
            counts[EVENT_ROWS["interruption_points"], start] = len(repair.interruption_points)
        counts[EVENT_ROWS[f"{kind}s"], start] = 1
    return counts
