"""Accepts the plain repetitions of a whole block at once, so that most repairs need no `Candidate`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crfrepair.cleaning.verifier.clauses import is_grammatical_repeat
from crfrepair.cleaning.verifier.repeats import QUOTE
from crfrepair.cleaning.verifier.tagged_words import TaggedWords
from crfrepair.language.token_view import COLON, DASH, DIGITS, NONE, OPENING_QUOTES
from crfrepair.language.word_classes import WordClass
from crfrepair.transcript import Repair

_OFFSETS = np.arange(12)
"""The positions, from a repair's first word, that all copies of a plain repetition must lie within."""
_MIN_REPAIR_COUNT = 12
"""For fewer repairs, the checks take less time than the array operations."""
_NEGATION_OFFSETS = np.arange(-3, 0)
_SYMBOL_CLASSES = WordClass.ANSWER | WordClass.NUMBER

type _Indices = NDArray[np.int64]
type _Mask = NDArray[np.bool_]


def find_plain_repetitions(words: TaggedWords, repairs: Sequence[Repair]) -> list[bool]:
    """Return, for each repair, whether it is a repetition that passes the checks: "we, uh, we".

    False means only that the checks must decide.
    """
    is_plain = [False] * len(repairs)
    if len(repairs) < _MIN_REPAIR_COUNT or not len(words.word):
        return is_plain
    tokens, ranks = words.tokens, np.asarray(words.from_source)
    starts = ranks[[repair.reparandum.start for repair in repairs]]  # (repairs,) as are the arrays below
    resumes = ranks[[repair.interregnum.stop for repair in repairs]]
    periods = (resumes - starts) // np.array([len(repair.interruption_points) for repair in repairs])
    is_interrupted = (tokens.punctuation[resumes - 1] >= DASH) | (tokens.fragment[resumes - 1] > 0)
    is_candidate = _is_exact_copy(words, starts, resumes, periods)
    is_candidate &= ~_may_be_intended(words, starts, resumes, periods, is_interrupted)
    rows = is_candidate.nonzero()[0]  # (candidates,)
    starts, resumes = starts[rows], resumes[rows]
    needs_grammar = ~is_interrupted[rows] | (resumes - starts > periods[rows])
    columns = (
        rows,
        starts,
        resumes,
        periods[rows],
        needs_grammar,
        tokens.start[starts] - 1,
        tokens.start[resumes],
    )
    text, find_quote = words.text, QUOTE.search
    for row, start, resume, period, is_checked, offset, end in zip(
        *map(np.ndarray.tolist, columns), strict=True
    ):
        if text[offset] in OPENING_QUOTES or find_quote(text, offset, end):
            continue
        if period > 1 and (
            words.pack.corrections.match(words, start) or words.pack.commands.match(words, start)
        ):
            continue
        for stop in range(start + period, resume + 1, period) if is_checked else ():
            if is_grammatical_repeat(words, range(stop - period, stop), repairs[row].probability):
                break
        else:
            is_plain[row] = True
    return is_plain


def _take(column: NDArray[np.int32], indices: _Indices) -> NDArray[np.int32]:
    """Index `column`. An index past either end gives the nearest item."""
    return column.take(indices, mode="clip")


def _is_exact_copy(words: TaggedWords, starts: _Indices, resumes: _Indices, periods: _Indices) -> _Mask:
    """Return whether each span has only copies of the `periods` words from `resumes` on, in one sentence.

    A span must also lack placeholders and one-word correction terms. All arguments have the shape (repairs,).
    """
    tokens, stops = words.tokens, resumes + periods
    indices = starts + _OFFSETS[:, None]  # (offsets, repairs) as are the next three arrays
    is_excluded = _take(tokens.word, indices) != _take(tokens.word, indices + periods)
    is_excluded |= _take(tokens.class_flags, indices) & (WordClass.PLACEHOLDER | WordClass.MODIFIER) > 0
    crosses_sentence = (_take(np.asarray(words.punctuation), indices) >= COLON) & (indices < stops)
    is_copy: _Mask = ~(is_excluded & (indices < resumes) | crosses_sentence).any(axis=0)
    return is_copy & (periods > 0) & (stops - starts <= len(_OFFSETS))


def _may_be_intended(
    words: TaggedWords, starts: _Indices, resumes: _Indices, periods: _Indices, is_interrupted: _Mask
) -> _Mask:
    """Return whether each repetition has a sign that some check other than `is_grammatical` looks for."""
    flags, shapes, punctuation = words.tokens.class_flags, words.tokens.shape, np.asarray(words.punctuation)
    stops = resumes + periods
    first_flags, last_flags = _take(flags, starts), _take(flags, resumes - 1)
    first_shapes, copy_shapes = _take(shapes, starts), _take(shapes, resumes)
    is_capital = (first_shapes + copy_shapes > 0) & (first_flags & WordClass.CAPITALISED == 0)
    is_emphasis_or_name = (first_flags & WordClass.FUNCTION == 0) & (is_capital | ~is_interrupted)
    is_emphasis_or_name |= (periods == 1) & (first_shapes != copy_shapes) & (punctuation[starts - 1] == NONE)

    neighbours = np.stack([resumes - 1, starts - 1, stops])  # (3, repairs) as is the next array
    is_symbol = (_take(flags, neighbours) & WordClass.NUMBER > 0) | (_take(shapes, neighbours) == DIGITS)
    is_symbol |= _take(words.tokens.length, neighbours) == 1
    is_spelled = is_symbol[0] & (
        is_capital | is_symbol[1] | is_symbol[2] | (first_flags & WordClass.FUNCTION == 0)
    )

    outer_flags = np.bitwise_or.reduce(_take(flags, starts + _NEGATION_OFFSETS[:, None])) | _take(
        flags, stops
    )
    is_contrast = (outer_flags & WordClass.NEGATION > 0) & (last_flags & WordClass.INCOMPLETE == 0)
    is_linked = (periods == 2) & ((first_flags | last_flags) & WordClass.LINK > 0)
    is_phrase = (periods > 1) & (is_contrast | is_linked | (_take(punctuation, stops - 1) != NONE))
    result: _Mask = is_emphasis_or_name | is_spelled | is_phrase | (first_flags & _SYMBOL_CLASSES > 0)
    return result
