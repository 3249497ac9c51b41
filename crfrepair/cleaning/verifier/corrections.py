"""Substitution checks for an attempt with a correction term: the repair must fill the reparandum's slot."""

from crfrepair.cleaning.verifier.alignment import (
    COMPATIBLE,
    SAME_CONTENT_WORD,
    SAME_FUNCTION_WORD,
    SAME_TAG,
    compute_similarity,
)
from crfrepair.cleaning.verifier.candidate import MAX_CONTEXT_LENGTH, Candidate, TermStrength
from crfrepair.cleaning.verifier.tagged_words import CONTENT, NAME, PARADIGMS, TaggedWords
from crfrepair.language.context_rules import matches_any_rule
from crfrepair.language.lexicon import Tag
from crfrepair.language.token_view import COLON, COMMA, QUESTION
from crfrepair.language.word_classes import WordClass

_CLAUSE_BREAKS = WordClass.COORDINATOR | WordClass.SUBORDINATOR | WordClass.CLAUSE_LINK | WordClass.SUBJECT
_MAX_VERB_OFFSET = 4
"""A clause's finite verb is expected among this many first words."""
_MAX_REPLACED_WORDS = 2
_MAX_CORRELATIVE_DISTANCE = 4
_MAX_REPORTING_DISTANCE = 2
_MIN_FRAME_LENGTH = 4
"""A clause of this many words that differs only in its final noun is a near copy."""


def is_term_literal(candidate: Candidate) -> bool:
    """Return whether the term has its ordinary meaning: "rather than", "he was sorry", "voted no"."""
    words, pack, attempt = candidate.words, candidate.words.pack, candidate.attempt
    first_term, last_term, resume = candidate.terms[0], candidate.terms[-1], candidate.continuation.start
    is_idiom = pack.idioms.match(words, last_term[-1]) and words.word[attempt.start] != words.word[resume]
    if is_idiom or _has_literal_copy(candidate):
        return True
    if candidate.restarts_question and words.get_tags(attempt.start) & Tag.INTERROGATIVE:
        return False
    if _opens_alternative(candidate) or (len(candidate.terms) == 1 and _is_relative_clause(candidate)):
        return True
    is_explicit = candidate.term_strength == TermStrength.EXPLICIT
    if is_explicit and candidate.onset_similarity >= SAME_FUNCTION_WORD:
        return False
    rules = pack.kept_corrections.get(words.word[first_term.start], ())
    if matches_any_rule(rules, words, first_term.start, first_term[-1]):
        return True
    if is_explicit:
        return False
    if not candidate.is_repetition:
        return candidate.has_modifier_term and _adds_degree(candidate)
    # A correction that changes nothing is insistence: "if I write noon, I mean noon".
    return bool(words.punctuation[resume + len(attempt) - 1] and words.get_tags(attempt[-1]) & CONTENT)


def _adds_degree(candidate: Candidate) -> bool:
    """Return whether an adjective recurs in another degree: "cheap, actually cheaper than gas"."""
    words, last, resume = candidate.words, candidate.attempt[-1], candidate.continuation.start
    if not words.get_tags(last) & Tag.ADJ or candidate.is_interrupted:
        return False
    form, next_form = words.get_form(last), words.get_form(resume)
    return len(next_form) > len(form) and next_form.startswith(form[:-1])


def _opens_alternative(candidate: Candidate) -> bool:
    """Return whether the term belongs to a comparison or a choice: "now, or rather later than never"."""
    words, term = candidate.words, candidate.terms[0]
    resume = term.stop
    partners = words.pack.correlatives.by_first.get(words.word[term[-1]])
    if not partners or words.punctuation[term[-1]]:
        return False
    phrase = words.get_following_indices(resume, _MAX_CORRELATIVE_DISTANCE, COMMA)
    if any((words.word[index],) in partners for index in phrase):
        return True
    if not words.class_flags[term.start] & WordClass.COORDINATOR or (
        candidate.lost_words and candidate.replaces_within_paradigms
    ):
        return False
    last = candidate.attempt[-1]
    if (
        words.get_tags(resume) & Tag.ADJ
        and not candidate.is_inside_question
        and not words.has_source_punctuation(last)
        and words.is_punctuated(last)
    ):
        return True  # an adverb of degree: "It was damp or rather cold."
    start = words.find_sentence_start(last, MAX_CONTEXT_LENGTH)
    is_question = words.get_tags(start) & Tag.AUX and words.class_flags[start + 1] & WordClass.SUBJECT
    return (
        bool(is_question)
        and candidate.onset_similarity != SAME_FUNCTION_WORD
        and words.ends_sentence(start - 1)
    )


def _is_relative_clause(candidate: Candidate) -> bool:
    """Return whether punctuation attaches the term to the noun before it: "the one I meant, the other"."""
    words, term, last = candidate.words, candidate.terms[0], candidate.attempt[-1]
    if not (words.class_flags[term.start] & WordClass.SUBJECT and words.get_tags(term[-1]) & Tag.VERB):
        return False
    if words.has_source_punctuation(last) or not words.has_source_punctuation(term[-1]):
        return False
    return (
        bool(words.get_tags(last) & CONTENT) and not words.get_tags(candidate.continuation.start) & PARADIGMS
    )


def _has_literal_copy(candidate: Candidate) -> bool:
    """Return whether the term's last word also occurs as an ordinary word in a parallel phrase.

    Examples: "would you rather sit or rather stand", "a firm no, a very firm no".
    """
    words, attempt, last = candidate.words, candidate.attempt, candidate.terms[-1][-1]
    if candidate.previous or len(candidate.terms) > 1 or not candidate.has_modifier_term:
        return False
    if not words.punctuation[last] and not words.class_flags[last] & WordClass.NEGATION:
        clause = words.get_preceding_indices(attempt[-1], MAX_CONTEXT_LENGTH, COMMA)
        if any(words.word[index] == words.word[last] for index in clause):
            return True
    if words.punctuation[attempt[-1]] or len(candidate.interregnum) > 1:
        return False
    return any(
        words.word[index] == words.word[last]
        and not words.punctuation[index - 1]
        and (words.word[index - 1] == words.word[attempt[-1]] or words.ends_sentence(index))
        for index in candidate.continuation[1:]
    )


def corrects_distant_words(candidate: Candidate) -> bool:
    """Return whether the repair replaces words further back: "two cups of rice, sorry, three cups"."""
    if candidate.is_cut_off or candidate.restarts_question:
        return False
    words, alignment = candidate.words, candidate.distant_alignment
    if alignment is None:
        return False
    if alignment.start != candidate.attempt.start or not _restarts_clause(candidate):
        return True
    # A restarted clause replaces the whole attempt, unless it stops short of a final prepositional phrase.
    is_retraction = any(words.pack.retractions.match(words, term.start) for term in candidate.terms)
    stops_short = words.punctuation[alignment.target_stop - 1] and words.get_tags(alignment.stop) & Tag.ADP
    return bool(stops_short) and not is_retraction


def _restarts_clause(candidate: Candidate) -> bool:
    """Return whether the attempt starts a clause and the continuation starts the same clause again."""
    words, start = candidate.words, candidate.attempt.start
    is_subject = words.class_flags[start] & WordClass.SUBJECT
    if not (is_subject or words.starts_clause(start)) or candidate.onset_similarity < SAME_TAG:
        return False
    return words.has_tag(candidate.continuation[:_MAX_VERB_OFFSET], Tag.FINITE)


def misses_slot(candidate: Candidate) -> bool:
    """Return whether the words after the term are not clearly a replacement for the attempt.

    The weaker the term and the more content the attempt holds, the closer the match must be.
    """
    words, attempt, strength = candidate.words, candidate.attempt, candidate.term_strength
    if candidate.restarts_question or (not words.pack.lexicon and strength != TermStrength.AMBIGUOUS):
        return False
    if candidate.is_inside_question:
        return strength == TermStrength.AMBIGUOUS and candidate.slot_similarity < COMPATIBLE
    if strength == TermStrength.EXPLICIT:
        return not _fits_explicit_correction(candidate)
    if words.punctuation[attempt[-1]] == QUESTION:
        return True  # an answer to the speaker's own question
    if not candidate.lost_words:
        is_restart = candidate.is_unfinished and words.starts_clause(attempt.start)
        return candidate.onset_similarity < SAME_TAG and not (is_restart and strength == TermStrength.PLAIN)
    if candidate.slot_similarity < SAME_TAG:
        return strength == TermStrength.AMBIGUOUS or not _replaces_verb(candidate)
    is_sentence = words.punctuation[attempt[-1]] >= COLON and words.starts_clause(attempt.start)
    is_complete_clause = (candidate.is_clause or is_sentence) and not candidate.is_unfinished
    # A set-off noun such as "correction" cannot belong to either clause.
    is_noun_term = words.get_tags(candidate.terms[-1][-1]) & (Tag.NOUN | Tag.VERB | Tag.ADV) == Tag.NOUN
    may_join_clauses = is_complete_clause and candidate.has_modifier_term and not is_noun_term
    if strength == TermStrength.AMBIGUOUS or may_join_clauses:
        return not candidate.replaces_within_paradigms or _takes_object(candidate)
    return is_complete_clause and len(attempt) > 1 and not _is_near_copy(candidate)


def _replaces_verb(candidate: Candidate) -> bool:
    """Return whether position shows two verbs, whatever their tags: "to copy, I mean, archive the log"."""
    words, verb, resume = candidate.words, candidate.attempt.start, candidate.continuation.start
    if len(candidate.attempt) > 1 or words.punctuation[verb - 1] or words.punctuation[resume]:
        return False
    if not (words.class_flags[verb - 1] & WordClass.VERB_LEAD and words.get_tags(verb) & Tag.VERB):
        return False
    is_common_word = words.get_tags(resume) & (CONTENT | NAME | Tag.NUM) == CONTENT
    return is_common_word and words.get_tags(resume + 1) & (Tag.DET | Tag.FINITE) == Tag.DET


def _fits_explicit_correction(candidate: Candidate) -> bool:
    """Return whether the repair is compatible with the attempt, or restarts a sentence that had no verb."""
    words, attempt, resume = candidate.words, candidate.attempt, candidate.continuation.start
    first_tags = words.get_tags(attempt.start)
    if (
        first_tags & NAME
        and words.shape[attempt.start]
        and words.get_tags(resume) & (CONTENT | PARADIGMS) == CONTENT
    ):
        return False  # A bare common noun does not replace a name.
    # Only a number, or a word that is the whole repair ("six, no wait, noon"), replaces a number.
    min_similarity = SAME_TAG if first_tags & Tag.NUM and not words.punctuation[resume] else COMPATIBLE
    if candidate.is_unfinished or candidate.slot_similarity >= min_similarity:
        return True
    return words.starts_clause(attempt.start) and not (
        candidate.is_clause or words.ends_sentence(attempt[-1])
    )


def _takes_object(candidate: Candidate) -> bool:
    """Return whether the term may be a verb whose object follows: "stir two minutes wait five minutes"."""
    words, term, phrase = candidate.words, candidate.terms[-1], candidate.continuation[:2]
    if len(term) > 1 or words.punctuation[term.start] or not words.get_tags(term.start) & Tag.VERB:
        return False
    return bool(words.get_tags(phrase[0]) & Tag.NUM and words.get_tags(phrase[-1]) & Tag.NOUN)


def _is_near_copy(candidate: Candidate) -> bool:
    """Return whether the continuation repeats the attempt's clause with a few words replaced."""
    if candidate.replaces_within_paradigms:
        return True
    words, attempt = candidate.words, candidate.attempt
    counterpart = candidate.continuation[: len(attempt) + 1]
    has_contraction = "'" in words.get_form(attempt.start)
    if (
        len(attempt) + has_contraction >= _MIN_FRAME_LENGTH
        and len(counterpart) >= len(attempt)
        and words.get_tags(attempt[-1]) & Tag.NOUN
    ):
        frame_stop = counterpart.start + len(attempt) - 1
        if words.word[attempt.start : attempt[-1]] == words.word[counterpart.start : frame_stop]:
            return bool(words.get_tags(frame_stop) & Tag.NOUN)  # "he is a pilot, I mean, he is a sailor"
    return len(candidate.lost_words) <= _MAX_REPLACED_WORDS and any(
        compute_similarity(candidate.words, index, other) == SAME_CONTENT_WORD
        for index in candidate.attempt
        for other in counterpart
    )


def starts_new_statement(candidate: Candidate) -> bool:
    """Return whether a second statement follows the term, so that a cut would splice it into the first.

    Examples: "tea is off, sorry, coffee is free", "Shut the gate. No, wait. The van is coming."
    """
    words, attempt, resume = candidate.words, candidate.attempt, candidate.continuation.start
    if _contradicts_reported_clause(candidate):
        return True
    has_same_onset = words.stem[attempt.start] == words.stem[resume]
    if words.ends_sentence(attempt[-1]):
        if words.starts_clause(attempt.start):
            # A shared determiner alone does not relate two sentences.
            is_restart = has_same_onset and (
                not words.get_tags(attempt.start) & Tag.DET or _is_near_copy(candidate)
            )
            return candidate.is_clause and not (is_restart or candidate.restarts_question)
        if not has_same_onset and any(map(words.is_finite_verb, candidate.continuation)):
            return True
        is_phrase = not any(map(words.is_finite_verb, attempt))
    else:
        is_phrase = not candidate.restarts_question and _follows_main_verb(candidate)
    return is_phrase and _has_subject_and_verb(candidate)


def _contradicts_reported_clause(candidate: Candidate) -> bool:
    """Return whether a main clause contradicts a reported one: "they say it's new; actually, it's old"."""
    words, first, last = candidate.words, candidate.attempt.start, candidate.attempt[-1]
    if candidate.term_strength == TermStrength.EXPLICIT or not candidate.has_modifier_term:
        return False
    if candidate.is_unfinished or not (candidate.is_clause or words.class_flags[first] & WordClass.SUBJECT):
        return False
    term_index = candidate.terms[-1][-1]
    is_adverb = (
        words.get_tags(term_index) & Tag.ADV and not words.class_flags[term_index] & WordClass.NEGATION
    )
    if not is_adverb and words.punctuation[last] < COLON:
        return False
    # A complementiser or an indirect object may separate the reporting verb from its clause.
    preceding = words.get_preceding_indices(first, _MAX_REPORTING_DISTANCE, COMMA)
    return any(words.class_flags[index] & WordClass.REPORTING for index in preceding)


def _has_subject_and_verb(candidate: Candidate) -> bool:
    """Return whether the continuation is a clause: a noun, then a finite verb that the attempt lacks."""
    words, attempt, continuation = candidate.words, candidate.attempt, candidate.continuation
    is_sentence = words.ends_sentence(attempt[-1])
    for index in continuation[1:]:
        tags, previous_tags = words.get_tags(index), words.get_tags(index - 1)
        if words.punctuation[index - 1] or words.class_flags[index] & _CLAUSE_BREAKS:
            break
        if tags & (Tag.SCONJ | Tag.PART | Tag.INTERROGATIVE):
            break
        if words.is_finite_verb(index) and not tags & Tag.GUESSED:
            return True
        if words.word[index] in words.word[attempt.start : attempt.stop]:
            continue
        if is_sentence and words.get_form(index - 1).endswith("'s"):
            return True  # a contracted verb
        # A verb that may also be a noun counts after a name or day ("Friday works"), or in a new sentence.
        follows_name = previous_tags & PARADIGMS & ~Tag.NUM and index >= continuation.start + len(attempt)
        follows_noun = is_sentence and previous_tags & (Tag.NOUN | NAME) and index > continuation[1]
        if (follows_name or follows_noun) and tags & (Tag.FINITE | Tag.GUESSED) == Tag.FINITE:
            return True
    return False


def _follows_main_verb(candidate: Candidate) -> bool:
    """Return whether the attempt is a verbless phrase in a statement that already has its verb."""
    words, attempt = candidate.words, candidate.attempt
    if any(words.get_tags(index) & (Tag.FINITE | Tag.NOUN) == Tag.FINITE for index in attempt):
        return False
    clause = range(words.find_clause_start(attempt.start, MAX_CONTEXT_LENGTH), attempt.start)

    if words.get_tags(clause.start) & Tag.AUX or words.has_tag(clause, Tag.INTERROGATIVE):
        return False
    is_embedded = any(words.get_tags(index) & (Tag.SCONJ | Tag.ADP) == Tag.SCONJ for index in clause)
    return not is_embedded and (any(map(words.is_finite_verb, clause)) or _is_imperative(words, clause))


def _is_imperative(words: TaggedWords, clause: range) -> bool:
    """Return whether `clause` starts with a verb that a determiner follows: "close the"."""
    if not clause or words.get_tags(clause.start) & (Tag.VERB | Tag.GUESSED | Tag.ADP) != Tag.VERB:
        return False
    return bool(words.get_tags(clause.start + 1) & Tag.DET)
