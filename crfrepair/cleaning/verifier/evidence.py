"""The probability that a deletion needs if a fluent reading is possible, but no other check finds one."""

from crfrepair.cleaning.verifier.alignment import SAME_FUNCTION_WORD
from crfrepair.cleaning.verifier.candidate import Candidate, TermStrength
from crfrepair.cleaning.verifier.rewordings import has_nearby_dash, may_continue_phrase
from crfrepair.cleaning.verifier.tagged_words import CONTENT
from crfrepair.language.lexicon import Tag
from crfrepair.language.token_view import COMMA
from crfrepair.language.word_classes import WordClass

_LOW, _MEDIUM, _HIGH, _VERY_HIGH = 0.6, 0.7, 0.8, 0.95
"""The minimum probabilities."""


def is_improbable(candidate: Candidate) -> bool:
    """Return whether the detector's probability is too low for how well the text reads without the cut."""
    words, probability = candidate.words, candidate.probability
    if probability >= _VERY_HIGH or candidate.previous:
        return False
    if candidate.is_repetition and not candidate.terms:
        return probability < _get_min_repetition_probability(candidate)
    if _has_clear_term(candidate):
        is_anchored = candidate.is_inside_question or candidate.replaces_within_paradigms
        return probability < _MEDIUM and not is_anchored
    if not (candidate.terms or candidate.is_interrupted) and words.pack.has_function_words:
        if probability < _LOW and candidate.slot_similarity < SAME_FUNCTION_WORD:
            return True
        if probability < _MEDIUM and may_continue_phrase(candidate):
            return True
    if not words.pack.lexicon or probability >= _get_min_isolated_probability(candidate):
        return False
    return words.is_in_fluent_context(range(candidate.attempt.start, candidate.continuation.start))


def _get_min_repetition_probability(candidate: Candidate) -> float:
    """Return 0 unless the repetition has only content words, or a bare term between its copies."""
    words, attempt = candidate.words, candidate.attempt
    if candidate.is_interrupted:
        return 0.0
    if candidate.interregnum:  # Without commas, the term may be an ordinary word: "I like I".
        return 0.0 if words.has_source_punctuation(attempt[-1]) else _HIGH
    if not all(words.get_tags(index) & CONTENT for index in attempt):
        return 0.0
    return _HIGH if words.punctuation[attempt[-1]] else _LOW


def _has_clear_term(candidate: Candidate) -> bool:
    """Return whether a correction term is unambiguous, set off by punctuation or inside a question."""
    if not candidate.terms:
        return False
    is_set_off = candidate.words.punctuation[candidate.interregnum[-1]]
    return (
        candidate.term_strength > TermStrength.AMBIGUOUS or bool(is_set_off) or candidate.is_inside_question
    )


def _get_min_isolated_probability(candidate: Candidate) -> float:
    """Return the probability that `candidate` needs in fluent context: less, the clearer its own evidence.

    Rewordings are rare in writing and prepared speech, so most proposals there are false positives.
    """
    words, attempt, last = candidate.words, candidate.attempt, candidate.attempt[-1]
    is_incomplete = words.class_flags[last] & WordClass.INCOMPLETE
    if candidate.is_interrupted and is_incomplete and not has_nearby_dash(candidate):
        return 0.0
    first, resume = attempt.start, candidate.continuation.start
    is_function_word = words.class_flags[first] & WordClass.FUNCTION
    is_retraced = words.word[first] == words.word[resume] or (
        is_function_word and words.stem[first] == words.stem[resume]
    )
    if len(attempt) > 1 and candidate.restarts_question and words.begins_question(first):
        return _LOW
    if candidate.terms:
        return _HIGH
    if (is_retraced and candidate.is_unfinished) or (len(attempt) > 1 and candidate.is_stub(last)):
        return _MEDIUM
    if is_retraced or is_incomplete or candidate.is_interrupted:
        return _HIGH
    # A comma is ordinary punctuation after a content word, and so is none before another phrase.
    may_end_phrase = words.punctuation[last] == COMMA and not candidate.is_clause
    is_new_phrase = words.get_tags(first) & words.get_tags(resume) & Tag.ADP and len(attempt) > 1
    return _VERY_HIGH if may_end_phrase or is_new_phrase else _HIGH
