"""Intentional-repeat checks: fluent speech that says a word or phrase again."""

import re

from crfrepair.cleaning.verifier.candidate import Candidate
from crfrepair.cleaning.verifier.clauses import (
    ends_dependent_clause,
    is_grammatical_repeat,
    matches_double_rule,
)
from crfrepair.cleaning.verifier.tagged_words import CONTENT, TaggedWords
from crfrepair.language.lexicon import Tag
from crfrepair.language.token_view import (
    CAPITAL,
    COLON,
    COMMA,
    DIGITS,
    NONE,
    OPENING_QUOTES,
    PERIOD,
)
from crfrepair.language.word_classes import WordClass

QUOTE = re.compile(r"""["“”«»„]|(?<=\w\ws)['’](?!\w)""")
"""A quotation mark, or the apostrophe of a possessive plural."""
_MAX_LETTER_DISTANCE = 4
_MIN_NAME_LENGTH = 3


def is_symbol_sequence(candidate: Candidate) -> bool:
    """Return whether the attempt is digits, spelled letters or a dictation command, whose repeats count."""
    words, attempt, resume = candidate.words, candidate.attempt, candidate.continuation.start
    first = attempt.start
    if candidate.is_repetition and words.pack.commands.match(words, first):
        return True
    if not words.is_number(first):
        if words.get_length(first) > 1:
            return False
        # At a sentence start, "A, a man" is more often a stutter.
        has_onset = words.punctuation[first - 1] == COMMA or not candidate.is_repetition
        is_label = has_onset and words.punctuation[first - 1] and words.punctuation[first] == COMMA
        if is_label and len(attempt) == 1 and _is_capital_letter(words, first):
            return True  # we need, A, a van
        if words.get_length(resume) > 1 and not words.is_number(resume):
            return False
    return all(words.is_number(index) or _is_letter(words, index) for index in attempt)


def _is_capital_letter(words: TaggedWords, index: int) -> bool:
    is_capital = words.shape[index] == CAPITAL and not words.class_flags[index] & WordClass.CAPITALISED
    return is_capital and words.pack.has_function_words


def _is_letter(words: TaggedWords, index: int) -> bool:
    """Return whether the word is a spelled letter. "I" and "a" are letters only in a run of letters."""
    if words.get_length(index) > 1:
        return False
    if words.pack.has_function_words and not words.class_flags[index] & WordClass.FUNCTION:
        return True
    if _is_capital_letter(words, index) and not words.punctuation[index - 1]:
        return True
    if _is_beside_digits(words, index):
        return True
    for get_neighbours in (words.get_preceding_indices, words.get_following_indices):
        for other in get_neighbours(index, _MAX_LETTER_DISTANCE):
            if words.get_length(other) > 1:
                break
            is_other_letter = (
                words.word[other] != words.word[index] and not words.class_flags[other] & WordClass.FUNCTION
            )
            if is_other_letter and words.shape[other] == words.shape[index]:
                return True
    return False


def _is_beside_digits(words: TaggedWords, index: int) -> bool:
    """Return whether a doubled letter is part of a code: "a a seven seven", "nine e e three", "a a nine."."""
    if words.word[index] != words.word[index + 1] or words.punctuation[index + 1] > COMMA:
        return False
    following = index + 2
    if not words.is_number(following):
        return False
    if (
        not words.get_tags(following) & Tag.NUM
        or words.pack.lexicon.get_tags(words.get_form(following)) & Tag.GUESSED
        and words.shape[following] != DIGITS
    ):
        return True  # the name of a letter: "e e eme"
    if words.punctuation[following] >= COLON or (
        words.punctuation[index - 1] <= COMMA and words.is_number(index - 1)
    ):
        return True
    return words.is_number(following + 1) or words.get_length(following + 1) == 1


def is_repeated_answer(candidate: Candidate) -> bool:
    """Return True for "no, no, I didn't"; False inside a phrase, as in "I have no, no idea"."""
    attempt, resume = candidate.attempt, candidate.continuation.start
    flags, punctuation = candidate.words.class_flags, candidate.words.punctuation
    first = attempt.start
    if not flags[first] & WordClass.ANSWER or not all(flags[index] & WordClass.ANSWER for index in attempt):
        return False
    if not flags[resume] & WordClass.ANSWER:
        return bool(punctuation[attempt[-1]])
    if len(attempt) > 1 or punctuation[first - 1] or punctuation[resume]:
        return True
    if flags[resume + 1] & (WordClass.FUNCTION | WordClass.ANSWER | WordClass.NUMBER):
        return True
    return punctuation[first] == NONE or not flags[first - 1] & WordClass.FUNCTION


def is_quoted(candidate: Candidate) -> bool:
    """Return whether a quotation holds just the two copies, or starts or ends at the interruption point."""
    words, attempt = candidate.words, candidate.attempt
    offset, gap = words.start[attempt.start], words.get_gap(attempt[-1])
    is_opened = words.text[offset - 1 : offset] in OPENING_QUOTES
    if candidate.terms:
        return gap[-1:] in OPENING_QUOTES  # The term is quoted, and the attempt is not.
    gap_start = words.end[attempt[-1]]
    if gap != " " and QUOTE.search(words.text, gap_start, gap_start + len(gap)):
        return not (is_opened and gap[-1] in OPENING_QUOTES)  # A speaker may reopen the quotation.
    return is_opened and words.is_quoted(attempt.start, candidate.continuation[: len(attempt)].stop)


def is_grammatical(candidate: Candidate) -> bool:
    """Return whether the attempt has a role of its own in the sentence: "had had", "if I pay, I pay cash"."""
    if candidate.interregnum or candidate.is_interrupted:
        return False
    words, attempt, resume = candidate.words, candidate.attempt, candidate.continuation.start
    if candidate.is_repetition:
        return is_grammatical_repeat(words, attempt, candidate.probability)
    last = attempt[-1]
    # The rules for verbs also cover a different main verb after a free relative: "what it does is".
    precedes_verb = words.get_tags(resume) & Tag.AUX and words.get_tags(last) & Tag.VERB
    is_near_copy = precedes_verb or (len(attempt) == 1 and words.stem[last] == words.stem[resume])
    if is_near_copy and matches_double_rule(words, attempt[-1:], candidate.probability):
        return True
    if len(attempt) <= 3 and (_is_separated_double(words, attempt.start) or _is_concessive_repeat(candidate)):
        return True
    if _is_equation(candidate):
        return True
    return not candidate.previous and ends_dependent_clause(words, attempt, is_repetition=False)


def _is_equation(candidate: Candidate) -> bool:
    """Return whether an auxiliary links a noun phrase to its copy: "rules are rules", "a deal is a deal"."""
    words, attempt, resume = candidate.words, candidate.attempt, candidate.continuation.start
    if not words.get_tags(attempt[-1]) & Tag.AUX or words.has_source_punctuation(attempt[-1]):
        return False
    length = 0
    while (
        length < len(candidate.continuation) - 1
        and words.word[attempt.start + length] == words.word[resume + length]
    ):
        length += 1
    verbs = attempt[length:]
    if not (length and verbs and all(words.get_tags(index) & Tag.AUX for index in verbs)):
        return False
    return bool(words.get_tags(attempt.start + length - 1) & CONTENT)


def _is_separated_double(words: TaggedWords, first: int) -> bool:
    """Return whether a rule with `between` holds for the word at `first` and a copy two words later."""
    if words.punctuation[first] or words.punctuation[first + 1] or words.word[first] != words.word[first + 2]:
        return False
    return any(
        rule.between is not None
        and rule.between.contains_word(words, first + 1)
        and rule.matches_context(words, first, first + 2)
        for rule in words.pack.doubles.get(words.word[first], ())
    )


def _is_concessive_repeat(candidate: Candidate) -> bool:
    """Return whether a two-word relative joins two copies of a verb: "pase lo que pase"."""
    words, attempt = candidate.words, candidate.attempt
    if len(attempt) != 3:
        return False
    verb, article, relative = attempt
    if words.word[verb] != words.word[candidate.continuation.start]:
        return False
    if any(words.punctuation[verb : attempt.stop]):
        return False
    return bool(
        words.get_tags(verb) & (Tag.VERB | Tag.FINITE | Tag.GUESSED)
        and words.get_tags(article) & Tag.DET
        and words.get_tags(relative) & (Tag.SCONJ | Tag.ADP) == Tag.SCONJ
    )


def is_linked_repeat(candidate: Candidate) -> bool:
    """Return whether the attempt is part of "longer and longer", "step by step" or "on and on"."""
    words, attempt = candidate.words, candidate.attempt
    flags, word_ids, punctuation, start = words.class_flags, words.word, words.punctuation, attempt.start
    if len(attempt) > 2 or punctuation[start] or not (flags[start] | flags[start + 1]) & WordClass.LINK:
        return False
    if (
        candidate.is_repetition
        and flags[start] & WordClass.COORDINATOR
        and len(attempt) == 2
        and not punctuation[start + 1]
    ):
        is_list_end = words.has_source_punctuation(start + 3) and not flags[start + 1] & WordClass.INCOMPLETE
        if is_list_end or flags[start + 1] & WordClass.LINK:  # "and this and this," or "and on and on"
            return True
    link = (
        start if flags[start] & WordClass.LINK and word_ids[start - 1] == word_ids[start + 1] else start + 1
    )
    if not flags[link] & WordClass.LINK or punctuation[link - 1] or punctuation[link]:
        return False
    if word_ids[link - 1] != word_ids[link + 1] or flags[link + 1] & WordClass.COORDINATOR:
        return False
    if word_ids[link] == word_ids[link + 1]:
        return False  # to to to
    is_verb = words.get_tags(link + 1) & (Tag.VERB | Tag.NOUN) == Tag.VERB or words.is_light_verb(link + 1)
    if is_verb and not flags[link] & WordClass.COORDINATOR:
        return False  # used to used to
    is_particle = flags[link + 1] & (WordClass.PREFIX | WordClass.LINK | WordClass.EMPHASIS)
    return bool(is_particle or not flags[link + 1] & WordClass.FUNCTION)


def is_emphasis(candidate: Candidate) -> bool:
    """Return whether a repetition is emphatic or a set phrase: "very, very", "thank you, thank you"."""
    if candidate.is_interrupted:
        return False
    words, pack, attempt = candidate.words, candidate.words.pack, candidate.attempt
    copy = candidate.continuation[: len(attempt)]
    final_mark = words.punctuation[copy[-1]]
    if final_mark and len(copy) > 1 and pack.formulas.match(words, copy.start) == len(copy):
        return True
    is_whole_sentence = final_mark >= PERIOD and words.punctuation[attempt.start - 1]
    if is_whole_sentence and not words.class_flags[copy[-1]] & WordClass.INCOMPLETE:
        return True
    if words.has_class(copy, WordClass.FUNCTION):
        return False
    has_third_copy = final_mark < PERIOD and words.word[copy.stop] == words.word[copy.start]
    if (
        has_third_copy
        and pack.has_function_words
        and words.get_tags(copy.start) & CONTENT
        and (words.has_source_punctuation(copy[-1]) or words.ends_sentence(attempt.start - 1))
    ):
        return True  # location, location, location
    return all(
        words.class_flags[index] & (WordClass.EMPHASIS | WordClass.REDUPLICATION)
        or (words.get_form(index).endswith(pack.emphasis_endings) and _may_be_modifier(words, index))
        for index in copy
    )


def _may_be_modifier(words: TaggedWords, index: int) -> bool:
    """Return False for a listed verb or noun that only ends like an adjective or adverb: "give", "rest"."""
    return not words.pack.lexicon or bool(words.get_tags(index) & (Tag.ADJ | Tag.ADV | Tag.GUESSED))


def is_repeated_name(candidate: Candidate) -> bool:
    """Return whether capitals show a name: "Pago Pago", "the bill Bill paid", "tell us US policy"."""
    words, attempt, resume = candidate.words, candidate.attempt, candidate.continuation.start
    first, shape = attempt.start, words.shape
    if words.class_flags[first] & WordClass.CAPITALISED:
        return False
    if not (shape[first] or shape[resume]):
        return _is_lower_case_name(candidate)
    copy = candidate.continuation[: len(attempt)]
    if all(shape[index] == CAPITAL for index in (first, *copy)):
        has_spaced_hyphen = words.get_gap(attempt[-1]) == " - "
        # Inside a sentence, the capital shows a name whatever tags the lexicon has for the word.
        is_name = all(words.get_tags(index) & CONTENT for index in copy) or (
            words.pack.has_function_words
            and NONE in (words.punctuation[first - 1], words.punctuation[attempt[-1]])
            and not words.has_class(copy, WordClass.FUNCTION)
        )
        return is_name and (has_spaced_hyphen or not candidate.is_interrupted)
    if candidate.is_interrupted or len(attempt) > 1 or words.punctuation[first] >= COLON:
        return False
    if shape[first] == CAPITAL:  # a capital that neither a sentence start nor a quotation explains
        is_mid_sentence = words.punctuation[first - 1] == NONE and words.text[words.start[first] - 1] == " "
        return bool(is_mid_sentence and words.get_tags(first) & (CONTENT | Tag.AUX))
    return shape[first] != shape[resume] and bool(shape[resume] != CAPITAL or words.get_tags(first) & CONTENT)


def _is_lower_case_name(candidate: Candidate) -> bool:
    """Return whether a doubled word is unlisted, a listed name, or a whole noun phrase in bare text."""
    words, first, resume = candidate.words, candidate.attempt.start, candidate.continuation.start
    if resume != first + 1 or words.punctuation[first] or words.fragment[first] or not words.pack.lexicon:
        return False
    if not words.get_tags(first) & CONTENT or words.get_length(first) < _MIN_NAME_LENGTH:
        return False
    tags = words.pack.lexicon.get_tags(words.get_form(first))
    if tags == Tag.PROPN or tags & (Tag.GUESSED | Tag.FINITE | Tag.ADV) == Tag.GUESSED:
        return True
    if words.punctuation[first - 1] or words.is_punctuated(first):
        return False
    is_object = words.get_tags(first - 1) & (Tag.VERB | Tag.ADP) and not words.is_light_verb(first)
    return bool(
        is_object and (words.punctuation[resume] or words.get_tags(resume + 1) & (Tag.ADP | Tag.CCONJ))
    )
