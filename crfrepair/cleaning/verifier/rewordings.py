"""Substitution checks for an attempt without a correction term: the uncut text must not be fluent."""

from crfrepair.cleaning.verifier.alignment import SAME_FUNCTION_WORD, SAME_TAG, compute_similarity
from crfrepair.cleaning.verifier.candidate import Candidate
from crfrepair.cleaning.verifier.tagged_words import CONTENT, NAME
from crfrepair.language.lexicon import FIRST_PARADIGM_BIT, Tag
from crfrepair.language.token_view import COLON, COMMA, DASH, PERIOD
from crfrepair.language.word_classes import WordClass

_FLUENT_TAG_PAIRS = (
    (Tag.DET | Tag.ADP | Tag.AUX, Tag.NOUN | Tag.ADJ | Tag.PROPN | Tag.NUM),
    (Tag.ADP | Tag.VERB, Tag.DET | Tag.PRON),
    (Tag.AUX | Tag.DET | Tag.PART | Tag.SCONJ, Tag.VERB),
    (Tag.PRON | Tag.NOUN | Tag.PROPN | Tag.ADV, Tag.VERB | Tag.AUX),
    (Tag.VERB, Tag.PART | Tag.ADP | Tag.CCONJ),
    (Tag.NOUN, Tag.NOUN),
    (Tag.PRON, Tag.ADP),
)
"""Parts of speech of a word, each with those that may directly follow it within a clause."""
_MIN_PROBABILITY_WITHOUT_LEXICON = 0.81
_CORRELATIVE = WordClass.COORDINATOR | WordClass.NEGATION
_MAX_INSERTED_WORDS = 3
_MAX_ASIDE_LENGTH = 3
_MAX_APPOSITION_LENGTH = 3
_MAX_DASH_PAIR_DISTANCE = 12
_MAX_QUESTION_ONSET_LENGTH = 2


def is_parallel_phrase(candidate: Candidate) -> bool:
    """Return whether the attempt is a complete phrase that carries information of its own.

    Such a phrase is a list item, an apposition or a parallel clause: "in the attic, in the cellar".
    """
    words, attempt, interregnum = candidate.words, candidate.attempt, candidate.interregnum
    last = attempt[-1]
    is_coordinated = len(interregnum) == 1 and words.has_class(interregnum, WordClass.COORDINATOR)
    if is_coordinated and (len(attempt) == 1 or _is_new_conjunct(candidate)):
        return True  # he or she
    if not words.pack.lexicon:
        return _is_uncertain_parallel(candidate)
    if words.class_flags[attempt.start] & _CORRELATIVE == _CORRELATIVE and words.has_tag(attempt, CONTENT):
        return True  # ni canta ni baila
    if _is_pronoun_with_apposition(candidate) or _is_expanded(candidate):
        return True
    is_subordinate = words.class_flags[candidate.continuation.start] & WordClass.SUBORDINATOR
    if (
        is_subordinate
        and len(attempt) > 1
        and words.punctuation[last]
        and not words.starts_clause(attempt.start)
    ):
        return words.has_tag(attempt[-1:], CONTENT)  # what you want, when you want
    if _has_parallel_ending(candidate):
        return True
    if candidate.is_unfinished:
        return False
    is_question_onset = len(attempt) <= _MAX_QUESTION_ONSET_LENGTH and not words.punctuation[last]
    if is_question_onset and candidate.restarts_question:
        return bool(words.class_flags[last] & WordClass.COORDINATOR)
    if "(" in words.get_gap(last) or _recurs_in_next_clause(candidate):
        return True
    if _lacks_list_punctuation(candidate):
        return False
    if candidate.lost_words:
        return not _is_marked_replacement(candidate)
    return _is_apposition(candidate) if words.get_tags(last) & CONTENT else _differs_in_pronoun(candidate)


def _is_new_conjunct(candidate: Candidate) -> bool:
    """Return whether a content word that retraces nothing follows the conjunction: "to sit out or | play"."""
    is_content = candidate.words.get_tags(candidate.continuation.start) & CONTENT
    return (
        bool(is_content) and candidate.onset_similarity < SAME_FUNCTION_WORD and not candidate.is_interrupted
    )


def _is_expanded(candidate: Candidate) -> bool:
    """Return whether a noun phrase or adjective is said again with a modifier: "a plan, a real plan"."""
    words, attempt, resume = candidate.words, candidate.attempt, candidate.continuation.start
    first_tags, last_tags = words.get_tags(attempt.start), words.get_tags(attempt[-1])
    if not last_tags & CONTENT or candidate.is_interrupted or candidate.interregnum:
        return False
    if len(attempt) == 1:
        if not (last_tags & Tag.ADJ and words.class_flags[resume] & WordClass.EMPHASIS):
            return False
    elif not (first_tags & (Tag.DET | Tag.NUM) and last_tags & (Tag.NOUN | NAME | Tag.VERB)):
        return False
    phrase = candidate.continuation[: len(attempt) + _MAX_INSERTED_WORDS]
    remaining_ids = iter(words.word[phrase.start : phrase.stop])
    if not all(words.word[index] in remaining_ids for index in attempt):
        return False
    head = phrase.stop - 1 - len(list(remaining_ids))
    if len(attempt) > 1 and not words.get_tags(resume) & first_tags & (Tag.DET | Tag.NUM):
        return False
    return all(words.get_tags(index) & (CONTENT | Tag.DET | Tag.ADV) for index in range(resume, head))


def _recurs_in_next_clause(candidate: Candidate) -> bool:
    """Return whether a clause's final phrase recurs with a new verb: "above your head, put your head back".

    The verb may also follow the copy: "this is a recording | all recordings are free".
    """
    words, attempt, continuation = candidate.words, candidate.attempt, candidate.continuation
    if candidate.is_interrupted or len(attempt) == 1 or words.punctuation[attempt.start - 1]:
        return False
    last = attempt[-1]
    for index in continuation[:-1]:
        if words.word[index] == words.word[attempt.start]:
            has_verb = words.has_tag(range(continuation.start, index), Tag.FINITE)
            return has_verb and words.has_source_punctuation(last)
        if words.stem[index] == words.stem[last] and words.get_tags(last) & Tag.NOUN:
            return bool(words.get_tags(attempt.start - 1) & Tag.FINITE) and words.is_finite_verb(index + 1)
    return False


def _is_pronoun_with_apposition(candidate: Candidate) -> bool:
    """Return True for a pronoun and a noun phrase in apposition: "you, the buyer, must sign"."""
    words, first, resume = candidate.words, candidate.attempt.start, candidate.continuation.start
    if resume != first + 1 or not words.get_tags(resume) & (Tag.DET | NAME):
        return False
    if not words.punctuation[first] and words.pack.idioms.match(words, first):
        return True  # Without commas, only a listed onset counts: "we the jury".
    if words.get_tags(first) & (
        Tag.PRON | Tag.FINITE | Tag.DET
    ) != Tag.PRON or not words.has_source_punctuation(first):
        return False
    last = words.get_following_indices(resume, _MAX_APPOSITION_LENGTH, COMMA).stop - 1
    return bool(words.punctuation[last] == COMMA and words.get_tags(last) & (Tag.NOUN | NAME))


def _is_uncertain_parallel(candidate: Candidate) -> bool:
    """Return, for a language without a lexicon, whether an unmarked "de la casa | de" is probably fluent."""
    words, first, last = candidate.words, candidate.attempt.start, candidate.attempt[-1]
    is_marked = (
        candidate.is_interrupted or words.to_source[last] + 1 < words.to_source[candidate.continuation.start]
    )
    if is_marked or candidate.probability >= _MIN_PROBABILITY_WITHOUT_LEXICON:
        return False
    return bool(words.class_flags[first] & WordClass.FUNCTION) and last in candidate.lost_words


def _has_parallel_ending(candidate: Candidate) -> bool:
    """Return whether a clause of the same length ends like the attempt, which is therefore complete too.

    Examples: "turn it on, turn it off", "we kept some, we sold some".
    """
    words, attempt = candidate.words, candidate.attempt
    copy = candidate.continuation[: len(attempt)]
    if len(copy) < max(len(attempt), 2) or not words.punctuation[copy[-1]]:
        return False
    for index in (attempt[-1], copy[-1]):
        if not words.get_tags(index) & (Tag.ADP | Tag.DET) or words.class_flags[index] & WordClass.INCOMPLETE:
            return False
    is_same_frame = words.word[attempt.start : attempt[-1]] == words.word[copy.start : copy[-1]]
    return is_same_frame or words.has_tag(attempt, CONTENT)


def _differs_in_pronoun(candidate: Candidate) -> bool:
    """Return whether the attempt ends in an object or adverb that is not said again: "for you, for me"."""
    words, last = candidate.words, candidate.attempt[-1]
    if any(words.stem[index] == words.stem[last] for index in candidate.continuation):
        return False
    is_set_off_object = words.get_tags(last) & (Tag.PRON | Tag.DET) and words.has_source_punctuation(last)
    return bool(is_set_off_object or words.punctuation[candidate.continuation[: len(candidate.attempt)][-1]])


def _is_apposition(candidate: Candidate) -> bool:
    """Return whether the attempt's last word recurs in an apposition, or only in an unrelated phrase."""
    words, last, resume = candidate.words, candidate.attempt[-1], candidate.continuation.start
    phrase = range(resume, words.get_following_indices(resume, len(candidate.attempt) + 1, COMMA).stop)
    is_nominal = words.get_tags(last - 1) & (Tag.DET | Tag.ADJ) or not words.get_tags(last) & Tag.VERB
    if is_nominal and words.has_source_punctuation(last):
        for index in phrase:  # my son, my only son, left
            is_set_off = words.has_source_punctuation(index)
            if is_set_off and words.word[index] == words.word[last]:
                return True
    if candidate.onset_similarity >= SAME_FUNCTION_WORD:
        return False
    return not any(compute_similarity(words, last, index) >= SAME_FUNCTION_WORD for index in phrase)


def _lacks_list_punctuation(candidate: Candidate) -> bool:
    """Return whether punctuated text lacks the comma or conjunction that parallel phrases would need."""
    words, first, last = candidate.words, candidate.attempt.start, candidate.attempt[-1]
    if words.has_source_punctuation(last) or not words.is_punctuated(last):
        return False
    junction = range(last, candidate.continuation.start + 1)
    if words.has_class(junction, WordClass.COORDINATOR | WordClass.CLAUSE_LINK):
        return False
    if any(words.get_tags(index) >= FIRST_PARADIGM_BIT for index in candidate.lost_words):
        return False
    if last in candidate.lost_words and words.get_tags(last) & (Tag.NOUN | Tag.PROPN):
        # Two prepositional phrases, or the two objects of "give", need no comma.
        follows_verb = (
            words.class_flags[first - 1] & WordClass.LIGHT_VERB and not words.punctuation[first - 1]
        )
        if words.get_tags(first) & (Tag.ADP | (Tag.DET | Tag.PROPN if follows_verb else 0)):
            return False
    return candidate.slot_similarity >= SAME_TAG


def _is_marked_replacement(candidate: Candidate) -> bool:
    """Return whether a single dash interrupts a phrase that starts again: "the red -- the blue van"."""
    words, attempt = candidate.words, candidate.attempt
    if not candidate.is_interrupted or candidate.onset_similarity < SAME_FUNCTION_WORD:
        return False
    if words.get_tags(attempt.start) & NAME:
        return False  # A dash between names is usually an apposition or a route.
    if len(candidate.lost_words) > 1 or has_nearby_dash(candidate):
        return False
    return bool(words.get_tags(attempt[-1]) & (Tag.ADJ | Tag.VERB)) or candidate.replaces_within_paradigms


def has_nearby_dash(candidate: Candidate) -> bool:
    """Return whether the sentence has another dash near the attempt. A pair of dashes encloses an aside."""
    words, attempt = candidate.words, candidate.attempt
    nearby = (
        *words.get_following_indices(attempt[-1], _MAX_DASH_PAIR_DISTANCE),
        *words.get_preceding_indices(attempt.start, _MAX_DASH_PAIR_DISTANCE),
    )
    return any(words.punctuation[index] == DASH for index in nearby)


def continues_fluently(candidate: Candidate) -> bool:
    """Return whether the next words continue the attempt's phrase or clause."""
    words, attempt, resume = candidate.words, candidate.attempt, candidate.continuation.start
    last = attempt[-1]
    if candidate.interregnum or candidate.previous or not words.pack.has_function_words:
        return False
    if _precedes_aside(candidate):
        return True
    if candidate.is_interrupted or words.punctuation[last]:
        return False
    if _reports_next_clause(candidate):
        return True
    last_tags = words.get_tags(last)
    if len(attempt) == 1:
        if words.class_flags[resume] & WordClass.SUBJECT:  # "what we need", "told you we left"
            is_relative = last_tags & (Tag.INTERROGATIVE | Tag.FINITE) == Tag.INTERROGATIVE
            if is_relative or _is_pronoun_after_verb(candidate):
                return True
        elif _recurs_in_next_phrase(candidate):
            return True
    next_tags = words.get_tags(resume)
    if last_tags & Tag.FINITE and next_tags & Tag.PRON and words.tokens.punctuation[resume] >= PERIOD:
        return True  # a complement that ends the sentence: "That's | that."
    is_particle = last_tags & Tag.PRON and next_tags & Tag.ADP and len(attempt) > 1
    if not (next_tags & (CONTENT | Tag.AUX) or is_particle):
        return bool(candidate.lost_words or _recurs_later(candidate)) and may_continue_phrase(candidate)
    # If the attempt recurs further on, the words between are no repair: "some birds | sing, some birds fly".
    recurs = words.word[last] in words.word[resume + 1 : candidate.continuation.stop]
    is_determiner = last_tags & Tag.DET and next_tags & (Tag.NOUN | Tag.ADJ) and not next_tags & Tag.NUM
    # Without its subject, modal verb or preposition, a phrase says something else: "we should | leave".
    is_infinitive = last_tags & (Tag.AUX | Tag.PART | Tag.SCONJ) and next_tags & Tag.VERB
    is_subject = (
        len(attempt) == 1
        and last_tags & (Tag.PRON | Tag.FINITE) == Tag.PRON
        and next_tags & (Tag.FINITE | Tag.AUX)
    )
    is_complement = is_infinitive or is_subject or last_tags & Tag.ADP
    return bool(recurs or is_determiner or is_complement or candidate.lost_words) and may_continue_phrase(
        candidate
    )


def _recurs_later(candidate: Candidate) -> bool:
    """Return whether the whole attempt recurs after its phrase: "a cup for | her aunt a cup for me"."""
    word_ids, attempt = candidate.words.word, candidate.attempt
    attempt_ids = word_ids[attempt.start : attempt.stop]
    return len(attempt) > 1 and any(
        word_ids[index : index + len(attempt)] == attempt_ids for index in candidate.continuation[2:]
    )


def _precedes_aside(candidate: Candidate) -> bool:
    """Return whether a set-off comment follows, after which the sentence goes on: "we are, I think, late"."""
    words, resume = candidate.words, candidate.continuation.start
    if not words.has_source_punctuation(candidate.attempt[-1]):
        return False
    last = words.get_following_indices(resume, _MAX_ASIDE_LENGTH - 1, COMMA).stop - 1
    if not COMMA <= words.punctuation[last] <= DASH:
        return False
    is_comment = (
        words.class_flags[resume] & WordClass.SUBJECT and words.class_flags[last] & WordClass.REPORTING
    )
    if not (is_comment or 1 < words.pack.asides.match(words, resume) == last + 1 - resume):
        return False
    is_restarted = words.class_flags[last + 1] & WordClass.SUBJECT
    return not is_restarted and words.word[last + 1] != words.word[candidate.attempt.start]


def _reports_next_clause(candidate: Candidate) -> bool:
    """Return whether the attempt ends in a verb that takes the next clause: "I thought | I was late"."""
    words, attempt, continuation = candidate.words, candidate.attempt, candidate.continuation
    verb = attempt[-1]
    if words.get_tags(verb) & Tag.SCONJ and len(attempt) > 1:
        verb -= 1
    if not words.class_flags[verb] & WordClass.REPORTING:
        return False
    counterpart = continuation[: verb + 1 - attempt.start][-1]
    if words.stem[verb] == words.stem[counterpart]:
        return False
    if words.word[verb] in words.word[continuation.start : continuation.stop]:
        return False
    return bool(words.class_flags[continuation.start] & WordClass.SUBJECT) or words.pack.null_subject


def _recurs_in_next_phrase(candidate: Candidate) -> bool:
    """Return whether the copy of a single word belongs to another phrase: "start it, then start again"."""
    words, index, continuation = candidate.words, candidate.attempt.start, candidate.continuation
    tags, next_tags = words.get_tags(index), words.get_tags(continuation.start)
    later_ids = words.word[continuation.start + 1 : continuation.stop]
    if words.word[index] not in later_ids:
        return False
    if later_ids[0] == words.word[index]:  # "day after day", "that is what is wrong"
        is_copula = tags & Tag.AUX and next_tags & Tag.INTERROGATIVE and not words.starts_clause(index)
        return bool(is_copula or (next_tags & Tag.ADP and tags & (CONTENT | Tag.VERB)))
    return bool(tags & next_tags & CONTENT) and not candidate.is_unfinished


def may_continue_phrase(candidate: Candidate) -> bool:
    """Return whether the next word's part of speech can follow the attempt, as a noun follows an article."""
    words, last, resume = candidate.words, candidate.attempt[-1], candidate.continuation.start
    if candidate.interregnum or words.punctuation[last] or words.fragment[resume]:
        return False
    if words.begins_question(resume) or _repeats_attempt_end(candidate) or candidate.is_stub(last):
        return False
    last_tags, next_tags = words.get_tags(last), words.get_tags(resume)
    if words.class_flags[resume] & WordClass.SUBJECT:  # Only an object such as "it" continues a main verb.
        may_be_object = not words.class_flags[resume] & WordClass.INCOMPLETE and not next_tags & Tag.FINITE
        is_verb = last_tags & Tag.VERB and last_tags & CONTENT and not words.is_light_verb(last)
        return bool(may_be_object and is_verb) and candidate.onset_similarity < SAME_TAG
    is_single_word = len(candidate.attempt) == 1
    if is_single_word and last_tags & (Tag.DET | Tag.PRON) == Tag.DET and next_tags & CONTENT:
        return True
    if is_single_word and not candidate.is_unfinished and candidate.lost_words:
        return bool(last_tags & (Tag.NOUN | Tag.ADJ) and next_tags & Tag.NOUN)  # a compound
    if (
        is_single_word
        and words.class_flags[last] & WordClass.SUBJECT
        and not next_tags & (Tag.VERB | Tag.AUX)
    ):
        return False
    if last_tags & Tag.AUX and next_tags & (Tag.AUX | Tag.FINITE) == Tag.AUX:
        return candidate.onset_similarity < SAME_FUNCTION_WORD  # will be, has been
    if last_tags & Tag.DET and next_tags & Tag.NUM and not is_single_word:
        return bool(words.word[candidate.attempt.start] != words.word[resume])  # 4 kilos after my | 1st visit
    if candidate.onset_similarity >= (SAME_TAG if is_single_word else SAME_FUNCTION_WORD):
        return False
    if words.get_form(resume).startswith(words.get_form(last)):
        return False
    is_modifier = not next_tags & (Tag.NOUN | Tag.ADP | Tag.VERB | Tag.AUX)
    if is_modifier and candidate.slot_similarity >= SAME_FUNCTION_WORD:
        return False  # The repair inserts a modifier before its copy of the attempt.
    return any(last_tags & first and next_tags & second for first, second in _FLUENT_TAG_PAIRS)


def _is_pronoun_after_verb(candidate: Candidate) -> bool:
    """Return whether a pronoun belongs to the verb before it: "told you | we left", "was he | there"."""
    words, pronoun, resume = candidate.words, candidate.attempt.start, candidate.continuation.start
    verb_tags = 0 if words.punctuation[pronoun - 1] else words.get_tags(pronoun - 1)
    if words.get_tags(pronoun) & (Tag.PRON | Tag.FINITE) != Tag.PRON or not verb_tags & (Tag.VERB | Tag.AUX):
        return False
    if words.get_tags(resume) & Tag.ADV:
        return bool(words.punctuation[resume] or not words.get_tags(resume + 1) & Tag.AUX)
    if words.class_flags[pronoun] & WordClass.INCOMPLETE or words.stem[pronoun] == words.stem[resume]:
        return False
    return not (verb_tags & Tag.AUX or words.class_flags[pronoun - 1] & WordClass.REPORTING)


def _repeats_attempt_end(candidate: Candidate) -> bool:
    """Return whether the continuation is a near copy of the attempt, up to its end: "was my | is my"."""
    words, attempt, continuation = candidate.words, candidate.attempt, candidate.continuation
    last, counterpart = attempt[-1], continuation.start + len(attempt) - 1
    if counterpart + 1 not in continuation:
        return False
    is_copied = words.word[last] in words.word[counterpart : counterpart + 2]
    if len(attempt) == 1:  # an inserted preposition: "my | in my"
        is_incomplete = words.class_flags[last] & WordClass.INCOMPLETE
        return bool(is_copied and is_incomplete and words.get_tags(counterpart) & Tag.ADP)
    if is_copied and candidate.is_unfinished and candidate.slot_similarity >= SAME_TAG:
        return True
    has_same_predecessor = words.word[counterpart - 1] == words.word[last - 1]
    return has_same_predecessor and words.get_form(counterpart).startswith(words.get_form(last))


def crosses_sentence_end(candidate: Candidate) -> bool:
    """Return whether the attempt spans two sentences or, without a term, is or ends a sentence."""
    words, attempt, punctuation = candidate.words, candidate.attempt, candidate.words.punctuation
    last = attempt[-1]
    if len(attempt) > 1 and not candidate.is_repetition and max(punctuation[attempt.start : last]) >= PERIOD:
        for index in attempt[:-1]:
            if words.ends_sentence(index) and words.get_tags(index) & CONTENT and not words.fragment[index]:
                return True
    if punctuation[last] < COLON or candidate.terms or words.class_flags[last] & WordClass.INCOMPLETE:
        return False
    if not (words.pack.has_function_words or words.get_tags(last) & CONTENT):
        return False
    if punctuation[attempt.start - 1] < PERIOD:
        return True
    if candidate.is_repetition:
        return bool(punctuation[candidate.continuation.start + len(attempt) - 1])
    return bool(words.get_tags(last) & CONTENT)
