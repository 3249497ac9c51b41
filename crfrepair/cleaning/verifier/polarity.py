"""Polarity checks: a deletion must not remove a negation or move it to other words."""

from crfrepair.cleaning.verifier.alignment import SAME_FUNCTION_WORD, SAME_PARADIGM
from crfrepair.cleaning.verifier.candidate import MAX_CONTEXT_LENGTH, Candidate, TermStrength
from crfrepair.cleaning.verifier.tagged_words import CONTENT, NAME, PARADIGMS
from crfrepair.language.lexicon import Tag
from crfrepair.language.token_view import COMMA, ELLIPSIS
from crfrepair.language.word_classes import WordClass

_MAX_NEGATION_DISTANCE = 6
_MAX_REPEATED_NEGATION_OFFSET = 3


def is_term_a_negation(candidate: Candidate) -> bool:
    """Return whether the term may negate the next words: "a sprain no fracture", "con agua, no con leche"."""
    words, interregnum = candidate.words, candidate.interregnum
    if not interregnum or not words.class_flags[interregnum[-1]] & WordClass.NEGATION:
        return False
    is_choice = words.class_flags[candidate.attempt[-1]] & WordClass.ANSWER and words.has_class(
        interregnum[:1], WordClass.COORDINATOR
    )
    if is_choice or _is_elliptical_answer(candidate):  # "a yes or no answer"
        return True
    if words.punctuation[interregnum[-1]] or len(candidate.terms[-1]) > 1:
        return False
    if not words.class_flags[interregnum[-1]] & WordClass.NEGATIVE_DETERMINER:
        return True
    next_tags, first_tags = words.get_tags(interregnum.stop), words.get_tags(candidate.attempt.start)
    if not next_tags & (CONTENT | Tag.ADJ):
        return False
    if next_tags & first_tags & PARADIGMS:
        return _modifies_new_noun(candidate)
    is_verb_for_verb = next_tags & first_tags & Tag.VERB and not next_tags & (Tag.NOUN | Tag.ADJ)
    return not (is_verb_for_verb or candidate.is_inside_question)


def _is_elliptical_answer(candidate: Candidate) -> bool:
    """Return whether the term is one of two answers in a verbless contrast: "cats, no, dogs, yes"."""
    words, attempt, continuation = candidate.words, candidate.attempt, candidate.continuation
    if len(candidate.terms) > 1 or candidate.is_clause or not words.starts_clause(attempt.start):
        return False
    for index in continuation[1 : len(attempt) + 2]:
        is_answer = words.class_flags[index] & WordClass.ANSWER and not words.get_tags(index) & CONTENT
        is_set_off_adverb = words.punctuation[index - 1] and words.get_tags(index) & Tag.ADV
        if words.punctuation[index] and (is_answer or is_set_off_adverb):
            return not words.pack.corrections.match(words, index)
    return False


def _modifies_new_noun(candidate: Candidate) -> bool:
    """Return whether a noun follows the repair but could not follow the attempt: "May no June flights"."""
    words, first, resume = candidate.words, candidate.attempt.start, candidate.continuation.start
    if len(candidate.attempt) > 1 or words.punctuation[resume] or words.get_tags(resume) & Tag.NUM:
        return False
    is_noun = words.get_tags(resume + 1) & (Tag.NOUN | Tag.ADV | NAME) == Tag.NOUN
    return is_noun and not words.get_tags(first - 1) & Tag.DET and not candidate.is_inside_question


def _affirms_negated_verb(candidate: Candidate) -> bool:
    """Return whether a term is the affirmative half of a contrast: "I don't mean you, I mean him"."""
    words, term, stop = candidate.words, candidate.terms[-1], candidate.attempt.stop
    verbs = [index for index in term if words.get_tags(index) & Tag.VERB]
    if not verbs or (candidate.previous and candidate.previous.terms):
        return False
    start = words.find_sentence_start(stop - 1, MAX_CONTEXT_LENGTH)
    negations = [index for index in range(start, stop) if words.class_flags[index] & WordClass.NEGATION]
    if not negations or any(words.punctuation[negations[-1] : stop - 1]):
        return False
    negated = range(negations[-1] + 1, stop - 1)
    for verb in verbs:
        form = words.get_form(verb)
        if any(
            words.get_tags(index) & Tag.VERB and form.startswith(words.get_form(index)) for index in negated
        ):
            return True
    if words.punctuation[term[-1]] or not words.class_flags[term.start] & WordClass.SUBJECT:
        return False
    if negations[-1] in candidate.attempt and (
        _is_restated_without_negation(candidate)
        or words.has_class(candidate.continuation, WordClass.NEGATION)
    ):
        return False  # The repair restates the clause: "I can't, I meant I can".
    # The negated verb may differ or be absent: "I never said red, I mean blue", "not you, I mean him".
    is_reported = words.has_class(negated[:1], WordClass.REPORTING) and not candidate.is_unfinished
    is_verbless = negations[-1] == start == candidate.attempt.start - 1
    return is_reported or is_verbless or bool(words.pack.explicit_corrections.match(words, term.start))


def drops_negation(candidate: Candidate) -> bool:
    """Return whether the attempt has a negation that is neither repeated nor unambiguously corrected."""
    words = candidate.words
    if not words.has_class(candidate.attempt, WordClass.NEGATION):
        return False
    last, resume = candidate.attempt[-1], candidate.continuation.start
    if _is_negation_a_word_onset(candidate):
        return False
    negates_next_word = (
        words.class_flags[last] & WordClass.NEGATION and not words.punctuation[last] and resume == last + 1
    )
    if (negates_next_word and words.get_tags(resume) & CONTENT) or _is_short_answer(candidate):
        return True
    # A negation in an unrelated sentence after a complete one is no repeat: "You can't... there is no key".
    is_new_sentence = (
        words.punctuation[candidate.attempt[-1]] >= ELLIPSIS
        and candidate.onset_similarity < SAME_FUNCTION_WORD
    )
    if words.has_class(candidate.continuation, WordClass.NEGATION) and not is_new_sentence:
        return False
    if candidate.term_strength == TermStrength.EXPLICIT or candidate.restarts_question:
        return False
    is_announced = candidate.term_strength == TermStrength.PLAIN and not candidate.has_modifier_term
    return not ((is_announced or candidate.is_cut_off) and _is_restated_without_negation(candidate))


def _is_negation_a_word_onset(candidate: Candidate) -> bool:
    """Return whether the only negation is a fragment that the repair completes: "a no- a notebook"."""
    words, attempt = candidate.words, candidate.attempt
    counterpart = candidate.continuation.start + len(attempt) - 1
    if not words.fragment[attempt[-1]] or counterpart not in candidate.continuation or len(attempt) == 1:
        return False
    is_retraced = (
        words.word[attempt.start : attempt[-1]] == words.word[candidate.continuation.start : counterpart]
    )
    return is_retraced and words.get_form(counterpart).startswith(words.get_form(attempt[-1]))


def _is_short_answer(candidate: Candidate) -> bool:
    """Return whether the attempt completes a negative answer: "No, we can't, we don't have time"."""
    words, first, last = candidate.words, candidate.attempt.start, candidate.attempt[-1]
    if words.punctuation[first - 1] != COMMA or not words.has_source_punctuation(last) or candidate.terms:
        return False
    follows_answer = words.class_flags[first - 1] & WordClass.ANSWER
    return bool(
        follows_answer and words.class_flags[first - 1] & words.class_flags[last] & WordClass.NEGATION
    )


def _is_restated_without_negation(candidate: Candidate) -> bool:
    """Return whether the continuation starts with the attempt's words, but for negations and auxiliaries."""
    words = candidate.words
    attempt_stems, next_stems = (
        [
            words.stem[index]
            for index in indices
            if not (
                words.class_flags[index] & WordClass.NEGATION
                or words.get_tags(index) & Tag.AUX
                or words.fragment[index]
            )
        ]
        for indices in (candidate.attempt, candidate.continuation)
    )
    return next_stems[: len(attempt_stems)] == attempt_stems


def moves_negation(candidate: Candidate) -> bool:
    """Return whether a negation before the attempt would come to negate the repair.

    Examples: "don't boil it, instead warm it", "no lo firmó, lo firmó su socio".
    """
    words, attempt = candidate.words, candidate.attempt
    if candidate.previous and candidate.previous.terms:
        return False  # A "no" before this attempt is an editing term.
    for negation in words.get_preceding_indices(attempt.start, _MAX_NEGATION_DISTANCE, COMMA):
        if words.class_flags[negation] & WordClass.NEGATION:
            break
    else:
        return False
    if candidate.is_unfinished:
        return False
    if candidate.terms and candidate.has_modifier_term and candidate.term_strength < TermStrength.EXPLICIT:
        return not candidate.is_inside_question  # "not on Monday, rather on Tuesday" is a contrast.
    if words.has_tag(range(negation + 1, attempt.start), CONTENT | Tag.VERB):
        return False
    if candidate.terms:  # The repair may restate the predicate without the negation, unless it is one word.
        return len(attempt) > 1 or (
            candidate.has_modifier_term and candidate.onset_similarity < SAME_PARADIGM
        )
    if words.has_class(candidate.continuation[:_MAX_REPEATED_NEGATION_OFFSET], WordClass.NEGATION):
        return False
    if len(attempt) > 1:
        return words.has_tag(attempt, CONTENT)
    return bool(candidate.lost_words) and words.has_source_punctuation(attempt.start)


def contrasts_with_negation(candidate: Candidate) -> bool:
    """Return whether the attempt is one half of a contrast: "some passed, some didn't pass"."""
    words, attempt = candidate.words, candidate.attempt
    if candidate.terms and _affirms_negated_verb(candidate):
        return True
    if not words.has_class(candidate.continuation[: len(attempt) + 1], WordClass.NEGATION):
        return False
    if candidate.terms:  # "we take cards, sorry, no coins" adds a statement; it does not replace "cards".
        return bool(
            words.class_flags[candidate.continuation.start] & WordClass.NEGATION and candidate.lost_words
        )
    if len(candidate.interregnum) == 1 and words.has_class(candidate.interregnum, WordClass.COORDINATOR):
        return not words.has_class(attempt, WordClass.NEGATION)  # may or may not
    if candidate.is_repetition and not (len(attempt) > 1 and words.has_source_punctuation(attempt[-1])):
        return False  # Only a set-off clause contrasts with its copy: "ça marche, ça marche pas".
    return not (
        candidate.is_interrupted or words.has_class(attempt, WordClass.NEGATION) or candidate.is_unfinished
    )
