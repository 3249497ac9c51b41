"""Conversion of cuts to edits: runs of deleted words, each with its punctuation and letter-case changes."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfrepair.cleaning.capitalization import adjust_initial
from crfrepair.cleaning.commas import needs_comma
from crfrepair.cleaning.punctuation import (
    PunctuationEdit,
    compute_punctuation_edit,
    get_cached_punctuation_edit,
)
from crfrepair.language.pack import LanguagePack
from crfrepair.language.token_view import CAPITAL, COMMA, DASH, ELLIPSIS, END, LOWER, NONE, PERIOD, TokenView
from crfrepair.language.word_classes import WordClass
from crfrepair.transcript import Edit, EditKind, Splice, Turn, build_edit

type Cut = tuple[int, int, EditKind, float]
"""The start and stop token index of words to delete, their kind, and their probability."""
type _Indices = NDArray[np.intp]
type _Flags = NDArray[np.bool_]

_KIND_PRIORITY = {
    "acknowledgement": 4,
    "abandoned": 3,
    "repetition": 2,
    "substitution": 2,
    "restart": 2,
    "loop": 2,
}
"""Merged cuts take the kind with the highest priority, or else that of the first cut."""
_INTERRUPTED_KINDS = frozenset(("repetition", "substitution", "restart", "abandoned"))
"""The punctuation after a cut of these kinds marks only the interruption."""
_PRESERVABLE_CHARACTER = re.compile(r"[^\w ,.-](?!(?<=\w['’])\w)")
_MAX_CACHED_CHARACTERS = 100
_new_tuple = tuple.__new__  # A third of the cost of calling a NamedTuple class.


class _Deletions(NamedTuple):
    """The runs of `_merge_cuts` as columns of shape (deletions,). The first three hold token indices."""

    start: _Indices
    stop: _Indices
    alternative: _Indices
    kinds: Sequence[EditKind]
    starts_turn: _Flags
    ends_turn: _Flags
    punctuation_before: NDArray[np.int32]
    """The value of `TokenView.punctuation` before `start`."""
    punctuation_after: NDArray[np.int32]
    """Its value after `alternative`, if there is one."""


class _Gaps(NamedTuple):
    """The gaps of each deletion, as `compute_punctuation_edit` defines them. Lists are by deletion."""

    texts: list[tuple[str, ...]]
    offsets: list[tuple[int, ...]]
    """The offset of each gap in the text of the token table."""
    alternative_indices: list[int]
    """The gap that follows the token `alternative`, or 0."""


def make_edits(
    words: TokenView, pack: LanguagePack, cuts: list[Cut], turns: Sequence[Turn], first_turn: int
) -> list[Edit]:
    """Build one edit for each run of adjacent or overlapping cuts.

    Each step handles all runs at once, and applies its scalar rules only to the runs that need them.

    Args:
        words: The tokens of `turns`.
        pack: The language pack.
        cuts: The words to delete, in any order.
        turns: The turns of one block.
        first_turn: The index of `turns[0]` in its document.

    Returns:
        The edits in text order.
    """
    if not cuts:
        return []
    tokens = words.tokens
    *index_columns, kinds, probabilities = zip(*_merge_cuts(words, cuts), strict=True)
    start, stop, alternative = np.array(index_columns)
    turn_indices = tokens.turn_bounds.searchsorted(start, "right") - 1
    punctuation = np.asarray(words.punctuation)
    starts_turn, ends_turn = punctuation[start - 1] == END, punctuation[stop - 1] == END
    marks = punctuation[start - 1], punctuation[alternative]
    deletions = _Deletions(start, stop, alternative, kinds, starts_turn, ends_turn, *marks)

    # Offsets in `tokens.text`: the deleted words, and the same with the gap on either side.
    edit_turns = [turns[index] for index in turn_indices.tolist()]
    turn_start = tokens.turn_offsets[turn_indices]
    turn_end = turn_start + [len(turn.text) for turn in edit_turns]
    cut_start, cut_end = tokens.start[start], tokens.end[stop - 1]
    outer_start = np.where(starts_turn, turn_start, tokens.end[start - 1])
    outer_end = np.where(ends_turn, turn_end, tokens.start.take(stop, mode="clip"))
    shift = [turn.offset for turn in edit_turns] - turn_start  # from an offset to a position

    gaps = _find_gaps(words, deletions, outer_start, outer_end)
    preceding_marks = _find_preceding_marks(words, deletions, gaps)
    needs_separator = _flag_needed_separators(words, pack, deletions, preceding_marks)
    is_cacheable = outer_end - outer_start < _MAX_CACHED_CHARACTERS
    results = _edit_punctuation(words, deletions, gaps, needs_separator, is_cacheable)
    splices = list(map(_locate_splices, results, gaps.offsets, shift.tolist(), strict=True))
    initial_positions = (outer_end + shift).tolist()
    for row, initial in _adjust_initials(words, pack, deletions, results, preceding_marks, needs_separator):
        splices[row] += (_new_tuple(Splice, (initial_positions[row], initial_positions[row] + 1, initial)),)

    start_positions, end_positions = (cut_start + shift).tolist(), (cut_end + shift).tolist()
    texts = [
        turn.text[start - turn.offset : end - turn.offset]
        for turn, start, end in zip(edit_turns, start_positions, end_positions, strict=True)
    ]
    turn_numbers = (turn_indices + first_turn).tolist()
    columns = turn_numbers, start_positions, end_positions, texts, kinds, probabilities, splices
    return list(map(build_edit, *columns, strict=True))


def _iterate_rows(is_selected: _Flags, *columns: NDArray[Any]) -> Iterator[tuple[int, ...]]:
    """Yield the index of each selected row, followed by its value in each of `columns`."""
    rows = is_selected.nonzero()[0]
    if not len(rows):
        return iter(())
    return zip(rows.tolist(), *[column[rows].tolist() for column in columns], strict=True)


def _find_gaps(words: TokenView, deletions: _Deletions, outer_start: _Indices, outer_end: _Indices) -> _Gaps:
    """Return the gaps around each deletion, and those inside it that matter.

    An inner gap matters only if it follows `alternative` or has a character that may be preserved.
    """
    text, tokens = words.text, words.tokens
    start, stop, alternative, *_ = deletions
    cut_start, cut_end = tokens.start[start], tokens.end[stop - 1]
    left_starts, right_starts = outer_start.tolist(), cut_end.tolist()
    spans = zip(left_starts, cut_start.tolist(), right_starts, outer_end.tolist(), strict=True)
    gaps = _Gaps(
        [
            (text[left_start:left_end], text[right_start:right_end])
            for left_start, left_end, right_start, right_end in spans
        ],
        list(zip(left_starts, right_starts, strict=True)),
        (alternative >= 0).astype(int).tolist(),
    )
    for row, first, last, chosen in _iterate_rows(stop - start > 1, start, stop - 1, alternative):
        if _PRESERVABLE_CHARACTER.search(text, words.start[first], right_starts[row]):
            inner = range(first, last)
        elif first <= chosen < last:
            inner = range(chosen, chosen + 1)
        else:
            continue
        (left, right), inner_texts = (
            gaps.texts[row],
            [text[words.end[index] : words.start[index + 1]] for index in inner],
        )
        gaps.texts[row] = left, *inner_texts, right
        gaps.offsets[row] = left_starts[row], *[words.end[index] for index in inner], right_starts[row]
        if chosen >= 0:
            gaps.alternative_indices[row] = chosen + 1 - inner.start
    return gaps


def _find_preceding_marks(words: TokenView, deletions: _Deletions, gaps: _Gaps) -> NDArray[np.int32]:
    """Return the punctuation before each deletion. That of "etc.," is a comma."""
    marks: NDArray[np.int32] = deletions.punctuation_before.copy()
    for row in (marks == PERIOD).nonzero()[0].tolist():
        if gaps.texts[row][0].startswith(".,"):
            marks[row] = COMMA
    return marks


def _flag_needed_separators(
    words: TokenView, pack: LanguagePack, deletions: _Deletions, preceding_marks: NDArray[np.int32]
) -> _Flags:
    """Apply `_needs_separator` to each deletion inside a sentence that has a mark to choose."""
    start, stop, alternative, kinds, _, ends_turn, *_ = deletions
    following_marks = deletions.punctuation_after
    has_mark = (preceding_marks > NONE) | ((following_marks >= COMMA) & (following_marks <= ELLIPSIS))
    is_needed = has_mark & (alternative >= 0) & ~ends_turn & (preceding_marks <= DASH)
    is_needed[is_needed] = [
        _needs_separator(words, pack, first, end, preceding_mark, following_mark, kinds[row])
        for row, first, end, preceding_mark, following_mark in _iterate_rows(
            is_needed, start, stop, preceding_marks, following_marks
        )
    ]
    return is_needed


def _edit_punctuation(
    words: TokenView, deletions: _Deletions, gaps: _Gaps, needs_separator: _Flags, is_cacheable: _Flags
) -> list[PunctuationEdit]:
    """Call `compute_punctuation_edit` for each deletion, with the fields of its `DeletionContext`."""
    start, _, alternative, kinds, starts_turn, ends_turn, *_ = deletions
    class_flags, kind_array = words.tokens.class_flags, np.array(kinds, object)
    follows_period = deletions.punctuation_before == PERIOD
    follows_abbreviation = follows_period & (class_flags[start - 1] & int(WordClass.ABBREVIATION) > 0)
    is_tag_question = [False] * len(start)
    for row, flags in _iterate_rows(kind_array == "marker", class_flags[start]):
        has_question_mark = "?" in gaps.texts[row][gaps.alternative_indices[row]]
        is_tag_question[row] = has_question_mark and flags & WordClass.SUBJECT > 0
    prefers_alternative = (kind_array == "loop") & (alternative >= 0) & ~starts_turn
    rows = zip(
        gaps.texts,
        starts_turn.tolist(),
        ends_turn.tolist(),
        gaps.alternative_indices,
        needs_separator.tolist(),
        follows_abbreviation.tolist(),
        is_tag_question,
        prefers_alternative.tolist(),
        strict=True,
    )
    return [
        get_cached_punctuation_edit(*row) if uses_cache else compute_punctuation_edit(*row)
        for row, uses_cache in zip(rows, is_cacheable.tolist(), strict=True)
    ]


def _locate_splices(result: PunctuationEdit, gap_offsets: Sequence[int], shift: int) -> tuple[Splice, ...]:
    """Convert the splices of `result`, which are relative to the gaps, to positions."""
    splices = []
    for start_gap, start, end_gap, end, replacement in result.splices:
        span = gap_offsets[start_gap] + start + shift, gap_offsets[end_gap] + end + shift, replacement
        splices.append(_new_tuple(Splice, span))
    return tuple(splices)


def _adjust_initials(
    words: TokenView,
    pack: LanguagePack,
    deletions: _Deletions,
    results: Sequence[PunctuationEdit],
    preceding_marks: NDArray[np.int32],
    needs_separator: _Flags,
) -> Iterator[tuple[int, str]]:
    """Yield the index of each deletion that changes the case of the next word, and the new first letter."""
    start, stop, alternative, kinds, _, ends_turn, *_ = deletions
    tokens, starts_sentence = words.tokens, np.array([result.starts_sentence for result in results])
    precedes_capital = tokens.shape.take(stop, mode="clip") == CAPITAL
    may_change = ~ends_turn & ((starts_sentence | (tokens.shape[start] != LOWER)) != precedes_capital)
    # After a retained ellipsis, a capital starts a new sentence.
    retains_following = needs_separator & (deletions.punctuation_after == ELLIPSIS)
    follows_ellipsis = precedes_capital & ((preceding_marks == ELLIPSIS) | retains_following)
    for row, first, end, keeps_capital in _iterate_rows(may_change, start, stop, follows_ellipsis):
        if keeps_capital and kinds[row] not in _INTERRUPTED_KINDS:
            continue
        if initial := adjust_initial(words, pack, first, end, results[row].starts_sentence, kinds[row]):
            yield row, initial


def _merge_cuts(words: TokenView, cuts: list[Cut]) -> Iterator[tuple[int, int, int, EditKind, float]]:
    """Yield (start, stop, alternative, kind, probability) for each run of adjacent or overlapping cuts.

    `alternative` is the deleted token whose trailing punctuation may belong to the sentence, or -1. That of a
    filler may; that of a reparandum or fragment marks only the interruption.
    """
    punctuation = words.punctuation
    kind: EditKind
    start, stop, alternative, kind, probability = -1, -1, -1, "filler", 0.0
    for cut_start, cut_stop, cut_kind, cut_probability in sorted(cuts):
        is_interrupted = cut_kind in _INTERRUPTED_KINDS
        is_alternative = not is_interrupted and (
            cut_kind != "fragment" or _ends_sentence(words, cut_stop - 1)
        )
        if cut_start > stop or (cut_start == stop and punctuation[stop - 1] == END):
            if start >= 0:
                yield start, stop, alternative, kind, probability
            start, stop, kind, probability = cut_start, cut_stop, cut_kind, cut_probability
            alternative = stop - 1 if is_alternative else -1
            continue
        if _KIND_PRIORITY.get(cut_kind, 0) > _KIND_PRIORITY.get(kind, 0):
            kind = cut_kind
        if is_interrupted and alternative >= cut_start:
            alternative = -1
        if cut_stop > stop:
            stop, probability = cut_stop, min(probability, cut_probability)
            if is_alternative and (alternative < 0 or punctuation[stop - 1] >= punctuation[alternative]):
                alternative = stop - 1
    yield start, stop, alternative, kind, probability


def _ends_sentence(words: TokenView, fragment_index: int) -> bool:
    if words.punctuation[fragment_index] == END:
        return True
    next_index = fragment_index + 1
    if words.punctuation[fragment_index] < ELLIPSIS or words.shape[next_index] != CAPITAL:
        return False
    if words.punctuation[fragment_index] == ELLIPSIS and words.class_flags[next_index] & WordClass.FILLER:
        return False
    return not words.get_form(next_index).startswith(words.get_form(fragment_index))


def _needs_separator(
    words: TokenView,
    pack: LanguagePack,
    start: int,
    stop: int,
    preceding_mark: int,
    following_mark: int,
    kind: str,
) -> bool:
    """Return whether a comma, dash or ellipsis must remain when the tokens `start:stop` are deleted.

    A pair of marks may only set off the deleted words. An unpaired mark more often belongs to the sentence.
    """
    left_flags = words.class_flags[start - 1]
    if left_flags & WordClass.PLACEHOLDER and preceding_mark == NONE:
        return False
    if (
        kind == "sound" and words.class_flags[stop - 1] & WordClass.SOUND
    ):  # A tag needs no punctuation of its own.
        return True
    precedes_capital = words.shape[stop] == CAPITAL and not words.class_flags[stop] & WordClass.CAPITALISED
    if following_mark == ELLIPSIS and precedes_capital:
        return True  # The sentence is unfinished, and a new one follows.
    if needs_comma(words, pack, start - 1, stop):
        return True
    if following_mark == NONE:
        return not left_flags & (WordClass.INCOMPLETE | WordClass.FILLER)
    return following_mark == DASH and preceding_mark != DASH and not left_flags & WordClass.FUNCTION
