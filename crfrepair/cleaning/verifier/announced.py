"""Corrections that an editing term announces, found by rule where the detector gave no valid repair."""

from collections.abc import Iterator
from typing import NamedTuple

from crfrepair.cleaning.verifier.alignment import SAME_FUNCTION_WORD, SAME_PARADIGM, SAME_TAG
from crfrepair.cleaning.verifier.candidate import MAX_CONTEXT_LENGTH, Candidate, TermStrength
from crfrepair.cleaning.verifier.checks import find_failed_check
from crfrepair.cleaning.verifier.corrections import corrects_distant_words, is_term_literal
from crfrepair.cleaning.verifier.polarity import is_term_a_negation
from crfrepair.cleaning.verifier.tagged_words import CONTENT, PARADIGMS, TaggedWords
from crfrepair.language.lexicon import Tag
from crfrepair.language.token_view import COLON, COMMA, END, PERIOD
from crfrepair.language.word_classes import WordClass

RULE_PROBABILITY = 0.9
"""The probability that is reported for a correction that was found by rule."""
_MAX_RETRACTED_LENGTH = 60
_MAX_FRAGMENT_LENGTH = 6
_MAX_COUNTERPART_OFFSET = 3


class AnnouncedCorrection(NamedTuple):
    """A correction found by rule. Unless `is_applicable`, it is only reported."""

    candidate: Candidate
    is_applicable: bool


def find_term_runs(words: TaggedWords) -> Iterator[range]:
    """Yield each run of terms that may correct earlier words of its turn, with a lead-in such as "or"."""
    punctuation, lead_in_ids = words.punctuation, words.pack.editing.by_first
    start = stop = 0
    for term in words.pack.corrections.find_all(words):
        if start < stop == term.start and punctuation[stop - 1] < PERIOD:
            stop = term.stop
            continue
        if start < stop and _may_announce_correction(words, start, stop):
            yield range(start, stop)
        start, stop = term.start, term.stop
        if punctuation[start - 1] < COLON and words.word[start - 1] in lead_in_ids:
            start -= words.pack.editing.match(words, start - 1) == 1
    if start < stop and _may_announce_correction(words, start, stop):
        yield range(start, stop)


def _may_announce_correction(words: TaggedWords, start: int, stop: int) -> bool:
    """Return False for the most frequent uses of a term: an ordinary "no" or "actually", "I mean, we..."."""
    flags, punctuation = words.class_flags, words.punctuation
    if punctuation[start - 1] == END:
        return False
    if stop == start + 1 and flags[start] & WordClass.MODIFIER and not punctuation[start]:
        return bool(flags[stop] & WordClass.NUMBER or words.get_tags(stop) & Tag.NUM)
    if punctuation[stop - 1] == END or not flags[stop] & WordClass.SUBJECT:
        return True
    is_one_term = words.pack.corrections.match(words, start) == stop - start
    return not is_one_term or words.pack.explicit_corrections.match(words, start) > 0


def find_retraction(words: TaggedWords, run: range) -> AnnouncedCorrection | None:
    """Return the correction if `run` is a sentence such as "Scratch that." that retracts the one before."""
    if not (words.punctuation[run[-1]] and words.pack.retractions.match_ending_at(words, run[-1])):
        return None
    if not words.ends_sentence(run.start - 1):
        return None
    if (candidate := _build_candidate(words, run)) and _is_replacement_fragment(candidate):
        return AnnouncedCorrection(candidate, _is_applicable(candidate))
    sentence = range(words.find_sentence_start(run.start - 1, _MAX_RETRACTED_LENGTH), run.start)
    is_applicable = words.ends_sentence(sentence.start - 1) and not words.has_class(
        sentence, WordClass.PLACEHOLDER
    )
    return AnnouncedCorrection(Candidate(words, sentence, run.stop, RULE_PROBABILITY), is_applicable)


def find_correction(words: TaggedWords, run: range) -> AnnouncedCorrection | None:
    """Return the correction that the terms `run` announce, or None if they probably announce none."""
    if not (candidate := _build_candidate(words, run)):
        return None
    if candidate.term_strength == TermStrength.EXPLICIT:
        if _is_applicable(candidate):
            return AnnouncedCorrection(candidate, True)
        # Two weak terms that open a sentence are usually a reply: "No, sorry, we are full."
        is_listed = any(words.pack.explicit_corrections.match(words, term.start) for term in candidate.terms)
        if is_listed or candidate.has_modifier_term or not words.ends_sentence(run.start - 1):
            return AnnouncedCorrection(candidate, False)
    is_unresolved = corrects_distant_words(candidate) and not candidate.is_clause
    return AnnouncedCorrection(candidate, False) if is_unresolved else None


def _build_candidate(words: TaggedWords, run: range) -> Candidate | None:
    """Return a candidate for the span that the words after `run` match best, unless the terms are literal."""
    if words.punctuation[run[-1]] == END:
        return None
    candidate = Candidate(words, range(run.start - 1, run.start), run.stop, RULE_PROBABILITY)
    if candidate.term_strength != TermStrength.EXPLICIT:
        is_weak = words.pack.weak_corrections.match(words, candidate.terms[0].start)
        if is_weak or words.class_flags[run.stop] & WordClass.SUBJECT or not _has_counterpart(candidate):
            return None
    start = candidate.find_restarted_clause()
    if start is None:
        start = (candidate.distant_alignment or candidate.alignments.best_adjacent).start
    candidate = candidate.move_start(start)
    return None if is_term_literal(candidate) or is_term_a_negation(candidate) else candidate


def _has_counterpart(candidate: Candidate) -> bool:
    """Return whether one of the repair's first words equals, or shares a paradigm with, an earlier word."""
    words, stop = candidate.words, candidate.attempt.stop
    earlier = range(words.find_sentence_start(stop - 1, MAX_CONTEXT_LENGTH), stop)
    for index in candidate.continuation[:_MAX_COUNTERPART_OFFSET]:
        tags = words.get_tags(index)
        if tags & CONTENT and words.word[index] in words.word[earlier.start : stop]:
            return True
        if tags & CONTENT and tags & PARADIGMS and words.has_tag(earlier, tags & PARADIGMS):
            return True
    return False


def _is_applicable(candidate: Candidate) -> bool:
    """Return whether the alignment is evidence enough without the detector, and every check passes."""
    is_close = (
        candidate.alignments.best.score >= SAME_PARADIGM and candidate.onset_similarity >= SAME_FUNCTION_WORD
    )
    return (is_close or _replaces_one_word(candidate)) and find_failed_check(candidate) is None


def _replaces_one_word(candidate: Candidate) -> bool:
    """Return whether a set-off term stands between two words with the same tag: "fry, or rather, bake"."""
    words, attempt, interregnum = candidate.words, candidate.attempt, candidate.interregnum
    is_set_off = words.punctuation[attempt[-1]] == COMMA == words.punctuation[interregnum[-1]]
    if len(attempt) > 1 or not is_set_off or words.has_class(interregnum, WordClass.ANSWER):
        return False
    return candidate.onset_similarity >= SAME_TAG and bool(words.get_tags(attempt.start) & CONTENT)


def _is_replacement_fragment(candidate: Candidate) -> bool:
    """Return whether the continuation is a short verbless sentence that matches part of the one before."""
    words, resume = candidate.words, candidate.continuation.start
    sentence = range(resume, words.get_following_indices(resume, _MAX_FRAGMENT_LENGTH).stop)
    if words.punctuation[sentence[-1]] < PERIOD or words.ends_sentence(candidate.attempt.start - 1):
        return False
    return candidate.alignments.best.score >= SAME_FUNCTION_WORD and not any(
        map(words.is_finite_verb, sentence)
    )
