"""Words that end one clause or phrase, and that resemble the start of the next.

These functions take the indices of an attempt that is directly followed by its continuation, not a
`Candidate`, so that `screening` can call them.
"""

from crfrepair.cleaning.verifier.tagged_words import CONTENT, NAME, TaggedWords
from crfrepair.language.lexicon import FIRST_PARADIGM_BIT, Tag
from crfrepair.language.pack import ANY_VERB
from crfrepair.language.token_view import COMMA, NONE, PERIOD, QUESTION
from crfrepair.language.word_classes import WordClass

_MAX_OPENER_DISTANCE = 5
_MAX_MAIN_CLAUSE_LENGTH = 12
_OPENERS = WordClass.SUBORDINATOR | WordClass.QUESTION
_CONJUNCTIONS = WordClass.COORDINATOR | WordClass.CLAUSE_LINK
_VERBAL = Tag.VERB | Tag.AUX
_FINITE = Tag.FINITE | Tag.AUX
_CLAUSE_FINAL = _VERBAL | Tag.ADP | Tag.ADV | CONTENT


def is_grammatical_repeat(words: TaggedWords, attempt: range, probability: float) -> bool:
    """Return whether `attempt` and the exact copy after it each have a role in the sentence."""
    last = attempt[-1]
    has_rules = words.word[last] in words.pack.doubles
    if not has_rules and words.class_flags[last] & WordClass.INCOMPLETE:
        return False
    if words.punctuation[attempt.start - 1] and len(attempt) == 1:  # The word cannot end a phrase or clause.
        return has_rules and matches_double_rule(words, attempt, probability)
    return (
        matches_double_rule(words, attempt, probability)
        or ends_dependent_clause(words, attempt, is_repetition=True)
        or _resumes_noun_phrase(words, attempt)
        or _is_closed_by_comma(words, attempt)
    )


def matches_double_rule(words: TaggedWords, attempt: range, probability: float) -> bool:
    """Return whether a [[doubles]] rule holds for `attempt` and as many words after it: "had had"."""
    last, doubles = attempt[-1], words.pack.doubles
    rules = doubles.get(words.word[last], ()) if len(attempt) == 1 else ()
    if words.get_tags(last) & _VERBAL:
        rules += doubles.get(ANY_VERB, ())
    punctuation = words.punctuation[last]
    for rule in rules:
        allows_gap = rule.between is None and (punctuation == NONE or (punctuation == COMMA and rule.comma))
        if allows_gap and probability < rule.below and rule.matches_context(words, last, last + len(attempt)):
            return True
    return False


def ends_dependent_clause(words: TaggedWords, attempt: range, is_repetition: bool) -> bool:
    """Return whether `attempt` completes a dependent clause, and the main clause starts or resumes after it.

    Examples: "from what I saw, I agree", "if I pay, I pay cash", "whoever the owner is has to sign".
    """
    flags, last, resume = words.class_flags, attempt[-1], attempt.stop
    starts_with_subject = bool(flags[resume] & WordClass.SUBJECT)
    if flags[last] & WordClass.INCOMPLETE or not (starts_with_subject or words.get_tags(resume) & _FINITE):
        return False
    opener = _find_opener(words, attempt, is_repetition)
    if opener is None:
        return False
    is_pronoun = words.get_tags(opener) & Tag.PRON
    # A relative pronoun or question word stands for a complement, so any verb or preposition ends its clause.
    has_gap = is_pronoun or not flags[opener] & WordClass.SUBORDINATOR
    if has_gap and not starts_with_subject and opener + 1 == attempt.start:
        return is_repetition and _is_tautology(words, attempt)
    start = opener + 1
    if (
        has_gap
        and start < attempt.start
        and words.get_tags(start) & (Tag.ADJ | Tag.DET | Tag.PRON) == Tag.ADJ
    ):
        start += 1  # how old it is
    if not _is_complete_clause(words, range(start, resume), bool(has_gap)):
        return False
    if has_gap:
        return True
    omits_subject = words.pack.null_subject and words.has_source_punctuation(last)
    if not (words.starts_clause(opener) and (starts_with_subject or omits_subject)):
        return False
    if is_repetition:
        return _lacks_later_main_clause(words, resume + len(attempt) - 1)
    return not words.is_light_verb(last)


def _find_opener(words: TaggedWords, attempt: range, is_repetition: bool) -> int | None:
    """Return the index of the nearest conjunction, question word or relative pronoun before `attempt`."""
    # "that" after a noun also opens complete clauses, so it counts only if a comma closes the clause.
    allows_relative = not is_repetition and words.has_source_punctuation(attempt[-1])
    for index in words.get_preceding_indices(attempt.start, _MAX_OPENER_DISTANCE, COMMA):
        if words.class_flags[index] & _OPENERS:
            return index
        if allows_relative and words.get_tags(index) & Tag.SCONJ and words.get_tags(index) & Tag.PRON:
            follows_noun = words.get_tags(index - 1) & (Tag.NOUN | Tag.PRON) and not words.starts_clause(
                index
            )
            return index if follows_noun else None
    return None


def _is_complete_clause(words: TaggedWords, clause: range, has_gap: bool) -> bool:
    """Return whether `clause` has one subject and a finite verb, and may end where it does."""
    flags, first, last = words.class_flags, clause.start, clause[-1]
    has_subject = flags[first] & WordClass.SUBJECT or words.get_tags(first) & (Tag.DET | NAME)
    if not (has_subject or (words.pack.null_subject and not has_gap)):
        return False
    if words.has_class(clause[1:-1], WordClass.SUBJECT | _CONJUNCTIONS) or not words.has_tag(clause, _FINITE):
        return False
    tags = words.get_tags(last)
    if tags & (Tag.PRON | Tag.DET):
        is_object = len(clause) > 2 and words.get_tags(last - 1) & (_VERBAL | Tag.ADP) in (Tag.VERB, Tag.ADP)
        return is_object and not has_gap and words.has_source_punctuation(last)
    if words.is_modifying_adverb(last) or not (has_gap or tags & _VERBAL or not flags[last] & WordClass.LINK):
        return False
    return bool(tags & _CLAUSE_FINAL)


def _lacks_later_main_clause(words: TaggedWords, index: int) -> bool:
    """Return whether the sentence ends, or embeds a clause, soon after `index` and before any new subject."""
    following = words.get_following_indices(index, _MAX_MAIN_CLAUSE_LENGTH, COMMA)
    for other in following:
        if words.class_flags[other] & (WordClass.SUBJECT | _OPENERS):
            return not words.class_flags[other] & WordClass.SUBJECT
    return words.ends_sentence(following.stop - 1)


def _is_tautology(words: TaggedWords, attempt: range) -> bool:
    """Return whether a free relative is the subject of its own predicate: "what is lost is lost"."""
    copy_last = attempt[-1] + len(attempt)
    if words.tokens.punctuation[copy_last] == QUESTION or words.has_class(attempt, WordClass.SUBJECT):
        return False
    ends_clause = words.punctuation[copy_last] or words.class_flags[copy_last + 1] & _CONJUNCTIONS
    return bool(ends_clause) and words.starts_clause(attempt.start - 1)


def _resumes_noun_phrase(words: TaggedWords, attempt: range) -> bool:
    """Return whether a noun phrase is said again to qualify it, or as the subject of the next clause.

    Examples: "it is a gift, a gift of time", "I gave it to Ann, Ann lost it".
    """
    first, last, following = attempt.start, attempt[-1], attempt.stop + len(attempt)
    if not words.get_tags(last) & (Tag.NOUN | NAME) or words.punctuation[following - 1]:
        return False
    has_determiner = first < last and words.get_tags(first) & (Tag.DET | Tag.NUM)
    next_tags, next_flags = words.get_tags(following), words.class_flags[following]
    other_tags = Tag.VERB | Tag.ADV | Tag.DET | (0 if next_tags >= FIRST_PARADIGM_BIT else Tag.NOUN)
    if has_determiner and next_tags & (Tag.ADJ | other_tags) == Tag.ADJ:
        return True  # mi casa mi casa nueva
    if words.starts_clause(first) or not (has_determiner or first == last):
        return False
    previous_tags, has_comma = words.get_tags(first - 1), words.has_source_punctuation(last)
    if not (previous_tags & (_VERBAL | Tag.FINITE | Tag.ADP) and (has_comma or has_determiner)):
        return False
    if next_tags & (Tag.FINITE | Tag.NOUN) == Tag.FINITE or next_flags & WordClass.QUESTION:
        return True
    is_qualified = next_tags & (Tag.ADP | Tag.SCONJ | Tag.ADJ | Tag.GUESSED) or next_flags & WordClass.SUBJECT
    return bool(is_qualified and has_comma and has_determiner and not previous_tags & Tag.ADP)


def _is_closed_by_comma(words: TaggedWords, attempt: range) -> bool:
    """Return whether a comma ends a short clause or opens an aside: "here it is, it is", "of, of course"."""
    first, last, resume = attempt.start, attempt[-1], attempt.stop
    if words.punctuation[first - 1] or not words.has_source_punctuation(last):
        return False
    if first == last:
        length = words.pack.asides.match(words, resume)
        return length > 1 and bool(words.get_tags(first) & Tag.ADP and words.punctuation[resume + length - 1])
    if len(attempt) > 2 or not (
        words.class_flags[first] & WordClass.SUBJECT and words.get_tags(last) & Tag.AUX
    ):
        return False
    flags, tags = words.class_flags[first - 1], words.get_tags(first - 1)
    is_fronted = flags & WordClass.ANSWER or (
        tags & Tag.ADV and not flags & (WordClass.INTRODUCTION | _OPENERS)
    )
    return bool(is_fronted) and words.punctuation[first - 2] >= PERIOD
