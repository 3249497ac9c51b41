"""Whole-repair checks: a deletion must not cover a placeholder or part of a word, number or phrase."""

from crfrepair.cleaning.verifier.alignment import SAME_FUNCTION_WORD, SAME_TAG
from crfrepair.cleaning.verifier.candidate import MAX_PHRASE_LENGTH, Candidate
from crfrepair.cleaning.verifier.tagged_words import CONTENT, NAME
from crfrepair.detection.fragments import is_suspended
from crfrepair.language.lexicon import Tag
from crfrepair.language.token_view import COLON, COMMA, PERIOD
from crfrepair.language.word_classes import WordClass


def lacks_spoken_repair(candidate: Candidate) -> bool:
    """Return whether the turn ends after the attempt, or a placeholder is in the cut or right after it."""
    span = range(candidate.attempt.start, candidate.continuation.start + 1)
    return not candidate.continuation or candidate.words.has_class(span, WordClass.PLACEHOLDER)


def splits_word(candidate: Candidate) -> bool:
    """Return whether the attempt ends in part of a word: "pre- and post-war", "long- term", "un… safe"."""
    words, attempt, resume = candidate.words, candidate.attempt, candidate.continuation.start
    last = attempt[-1]
    if words.class_flags[last] & WordClass.PREFIX and words.get_tags(resume) & CONTENT:
        is_bound = candidate.is_interrupted or not words.class_flags[last] & WordClass.FUNCTION
        is_retraced = candidate.onset_similarity >= SAME_FUNCTION_WORD or candidate.interregnum
        if is_bound and not is_retraced and not words.get_form(resume).startswith(words.get_form(last)):
            return words.get_length(last) > 1
    if not any(words.fragment[attempt.start : attempt.stop]):
        return False
    if len(attempt) == 1 and words.get_tags(last) & CONTENT:
        return True
    return any(words.fragment[index] and is_suspended(words, index) for index in attempt)


def leaves_partial_phrase(candidate: Candidate) -> bool:
    """Return whether the reparandum really starts earlier, so that "the red | the black" would remain."""
    words, first, resume = candidate.words, candidate.attempt.start, candidate.continuation.start
    if _leaves_abandoned_clause(candidate):
        return True
    if candidate.previous or candidate.is_cut_off:
        return False
    if words.punctuation[first - 1]:
        return _leaves_earlier_attempt(candidate)
    if candidate.terms and words.get_tags(first - 1) & words.get_tags(first) & Tag.NUM:
        return True  # the second half of "six thirty"
    if candidate.onset_similarity >= SAME_FUNCTION_WORD:
        return False
    if words.word[resume] == words.word[first - 1]:
        return True
    # A determiner before the attempt must not come to precede another determiner, or a name for a noun.
    follows_determiner = words.get_tags(first - 1) & (Tag.DET | Tag.SCONJ) == Tag.DET
    if follows_determiner and words.get_tags(first) & CONTENT:
        is_name = words.get_tags(resume) & NAME and words.punctuation[resume] >= PERIOD
        if is_name or (words.get_tags(resume) & (Tag.DET | Tag.ADP) and not words.get_tags(resume) & CONTENT):
            return True
    if candidate.onset_similarity >= SAME_TAG:
        return False
    preceding = words.get_preceding_indices(first, MAX_PHRASE_LENGTH, COMMA)
    return any(words.word[index] == words.word[resume] for index in preceding)


def _leaves_abandoned_clause(candidate: Candidate) -> bool:
    """Return whether the attempt is only the end of an abandoned clause: "we took a -- I left"."""
    words, resume = candidate.words, candidate.continuation.start
    if not words.class_flags[resume] & WordClass.SUBJECT or candidate.terms:
        return False
    if not words.has_source_punctuation(candidate.attempt[-1]):
        return False
    first_candidate = candidate
    while first_candidate.previous:
        first_candidate = first_candidate.previous
    first = first_candidate.attempt.start
    if words.starts_clause(first) or words.has_class(range(first, resume), WordClass.SUBJECT):
        return False
    if not words.get_tags(first) & (Tag.DET | Tag.ADP | Tag.PART | Tag.VERB | Tag.AUX):
        return False
    # A copula or a complementiser may take the new clause: "the trouble is a -- we left".
    if words.get_tags(first - 1) & (Tag.SCONJ | Tag.ADP) == Tag.SCONJ or words.get_tags(first - 1) & Tag.AUX:
        return bool(words.class_flags[first - 1] & WordClass.NEGATION)
    return True


def _leaves_earlier_attempt(candidate: Candidate) -> bool:
    """Return whether an abandoned attempt retraces an unfinished one that would remain: "we can't, we..."."""
    words, first = candidate.words, candidate.attempt.start
    if words.punctuation[first - 1] >= COLON or not words.get_tags(first - 1) & Tag.AUX:
        return False
    if not candidate.is_interrupted or candidate.onset_similarity >= SAME_TAG:
        return False
    preceding = words.get_preceding_indices(first - 1, MAX_PHRASE_LENGTH, COMMA)
    return any(words.word[index] == words.word[first] for index in preceding)
