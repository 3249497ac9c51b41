"""The table of checks. A candidate that fails one is not deleted. The probability can only
reject more: `is_improbable` reads it, and so does a pack's rule with `below`.
"""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

from crfrepair.cleaning.verifier import boundaries, corrections, evidence, polarity, repeats, rewordings
from crfrepair.cleaning.verifier.alignment import SAME_FUNCTION_WORD
from crfrepair.cleaning.verifier.candidate import MAX_PHRASE_LENGTH, Candidate, CandidateKind


class Invariant(StrEnum):
    """What a check protects."""

    WHOLE_REPAIR = "whole repair"
    POLARITY = "polarity"
    SUBSTITUTION = "substitution"
    INTENTIONAL_REPEAT = "intentional repeat"


class Check(NamedTuple):
    """A predicate that is true of a candidate, of one of `kinds`, whose deletion would break `invariant`."""

    invariant: Invariant
    kinds: tuple[CandidateKind, ...]
    is_violated: Callable[[Candidate], bool]


def ends_in_intentional_repeat(candidate: Candidate) -> bool:
    """Return whether the attempt's last words and their copy are fluent: "it was very | very long"."""
    if candidate.interregnum or candidate.onset_similarity >= SAME_FUNCTION_WORD:
        return False
    word_ids, resume = candidate.words.word, candidate.continuation.start
    for start in candidate.attempt[1:][-MAX_PHRASE_LENGTH:]:
        if word_ids[start] == word_ids[resume]:
            failed_check = find_failed_check(candidate.move_start(start))
            if failed_check and failed_check.invariant == Invariant.INTENTIONAL_REPEAT:
                return True
    return False


_REPETITION, _REWORDING, _CUT_OFF, _CORRECTION = CandidateKind
_WHOLE_WORD_KINDS = _REPETITION, _REWORDING, _CORRECTION

CHECKS = (
    Check(Invariant.WHOLE_REPAIR, tuple(CandidateKind), boundaries.lacks_spoken_repair),
    Check(Invariant.WHOLE_REPAIR, (_REWORDING,), boundaries.splits_word),
    Check(Invariant.WHOLE_REPAIR, (_REWORDING, _CORRECTION), boundaries.leaves_partial_phrase),
    Check(Invariant.POLARITY, (_CORRECTION,), polarity.is_term_a_negation),
    Check(Invariant.POLARITY, (_REWORDING, _CUT_OFF, _CORRECTION), polarity.drops_negation),
    Check(Invariant.POLARITY, _WHOLE_WORD_KINDS, polarity.moves_negation),
    Check(Invariant.POLARITY, _WHOLE_WORD_KINDS, polarity.contrasts_with_negation),
    Check(Invariant.SUBSTITUTION, (_CORRECTION,), corrections.is_term_literal),
    Check(Invariant.SUBSTITUTION, (_CORRECTION,), corrections.corrects_distant_words),
    Check(Invariant.SUBSTITUTION, (_CORRECTION,), corrections.misses_slot),
    Check(Invariant.SUBSTITUTION, (_CORRECTION,), corrections.starts_new_statement),
    Check(Invariant.SUBSTITUTION, (_REWORDING,), rewordings.is_parallel_phrase),
    Check(Invariant.SUBSTITUTION, (_REWORDING,), rewordings.continues_fluently),
    Check(Invariant.SUBSTITUTION, _WHOLE_WORD_KINDS, rewordings.crosses_sentence_end),
    Check(Invariant.INTENTIONAL_REPEAT, (_REPETITION, _REWORDING), repeats.is_symbol_sequence),
    Check(Invariant.INTENTIONAL_REPEAT, (_REPETITION, _REWORDING), repeats.is_repeated_answer),
    Check(Invariant.INTENTIONAL_REPEAT, _WHOLE_WORD_KINDS, repeats.is_quoted),
    Check(Invariant.INTENTIONAL_REPEAT, (_REPETITION, _REWORDING), repeats.is_grammatical),
    Check(Invariant.INTENTIONAL_REPEAT, (_REPETITION, _REWORDING), repeats.is_linked_repeat),
    Check(Invariant.INTENTIONAL_REPEAT, (_REPETITION,), repeats.is_emphasis),
    Check(Invariant.INTENTIONAL_REPEAT, (_REPETITION,), repeats.is_repeated_name),
    Check(Invariant.INTENTIONAL_REPEAT, (_REWORDING,), ends_in_intentional_repeat),
    Check(Invariant.SUBSTITUTION, _WHOLE_WORD_KINDS, evidence.is_improbable),
)

_CHECKS_BY_KIND: Sequence[Sequence[Check]] = [
    [check for check in CHECKS if kind in check.kinds] for kind in CandidateKind
]


def find_failed_check(candidate: Candidate) -> Check | None:
    """Return the first check that `candidate` fails, or None."""
    for check in _CHECKS_BY_KIND[candidate.kind]:
        if check.is_violated(candidate):
            return check
    return None
