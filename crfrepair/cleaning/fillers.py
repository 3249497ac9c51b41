"""Finds fillers, and protects the words that are only spelled like them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from crfrepair.language.context_rules import matches_any_rule
from crfrepair.language.lexicon import Tag
from crfrepair.language.pack import LanguagePack
from crfrepair.language.token_view import (
    CAPITAL,
    COMMA,
    DIGITS,
    ELLIPSIS,
    END,
    LOWER,
    NONE,
    PERIOD,
    QUESTION,
    UPPER,
    TokenView,
)
from crfrepair.language.tokenizer import hash_word, normalize_word
from crfrepair.language.word_classes import WordClass

_SYMBOL_CHARACTERS = frozenset("/\\@#$%&=+~^`|{}_")
_PLAIN_SPELLING = re.compile(r"(?<!\S)[a-z]+(?![^\s,.?!])")
"""A lower-case word between spaces or punctuation, which is no symbol, acronym, name or quotation."""
_DRAWN_OUT = re.compile(r"(?=.{4})\w*?(\w)\1\1")
_MAX_QUOTED_FILLERS = 4
_ACRONYM_CONTEXT_LENGTH = 3
_ANSWER_PARTS = WordClass.FILLER | WordClass.ANSWER


class _ContextCues(NamedTuple):
    """The word hashes without which no [[kept_fillers]] rule or `mentions` phrase can match a filler."""

    previous_ids: frozenset[int]
    """One of these, or a number in digits, directly precedes the filler."""
    filler_ids: frozenset[int]
    """The fillers that have a rule which needs no such word."""


@lru_cache(maxsize=16)
def _collect_context_cues(pack: LanguagePack) -> _ContextCues:
    previous_ids = {
        hash_word(normalize_word(text.split()[-1])) for text in pack.mentions.texts if text.split()
    }
    filler_ids = set()
    for word_id, rules in pack.kept_fillers.items():
        for rule in rules:
            if rule.after is not None and rule.after.has_only_words:
                previous_ids |= rule.after.word_ids
            else:
                filler_ids.add(word_id)
    return _ContextCues(frozenset(previous_ids), frozenset(filler_ids))


def find_fillers(words: TokenView, pack: LanguagePack) -> list[int]:
    """Return the indices of the fillers that may be deleted. Sound tags are not included."""
    flags, punctuation, word_ids, shapes = words.class_flags, words.punctuation, words.word, words.shape
    previous_ids, filler_ids = _collect_context_cues(pack)
    has_plain_spelling, text, starts = _PLAIN_SPELLING.match, words.text, words.start
    fillers: list[int] = []
    last_mention = -3
    is_filler = words.tokens.class_flags & (WordClass.FILLER | WordClass.AMBIGUOUS_FILLER) > 0
    for index in is_filler.nonzero()[0].tolist():
        word_flags, previous = flags[index], index - 1
        if word_flags != WordClass.FILLER and (
            word_flags & WordClass.SOUND
            or not (word_flags & WordClass.FILLER or _is_used_as_filler(words, pack, index))
        ):
            continue
        # Each guard runs only if its cue is present, because most fillers have none.
        follows_word = not punctuation[previous]
        has_word_cue = follows_word and (word_ids[previous] in previous_ids or shapes[previous] == DIGITS)
        has_spelling_cue = not has_plain_spelling(text, starts[index])
        if (index - last_mention <= 2 and _continues_mention(words, last_mention, index)) or (
            (has_word_cue or has_spelling_cue) and _is_mention(words, pack, index)
        ):
            last_mention = index
            continue
        if has_spelling_cue and (_is_symbol(words, index) or _is_acronym_or_name(words, pack, index)):
            continue
        if (has_word_cue or word_ids[index] in filler_ids) and _is_in_kept_context(words, pack, index):
            continue
        if (
            word_flags != WordClass.FILLER
            and flags[previous] & WordClass.FILLER
            and _is_delayed_unit(words, pack, index)
        ):
            continue
        has_answer_cue = (
            word_flags != WordClass.FILLER
            or (follows_word and flags[previous] & _ANSWER_PARTS)
            or (not punctuation[index] and flags[index + 1] & _ANSWER_PARTS)
        )
        if not (has_answer_cue and _is_answer(words, pack, index)):
            fillers.append(index)
    return fillers


def _continues_mention(words: TokenView, last_mention: int, index: int) -> bool:
    """Return whether a mention continues along a list: the words um, uh and er."""
    is_next_item = index == last_mention + 1 or words.class_flags[index - 1] & WordClass.COORDINATOR
    return bool(is_next_item) and words.punctuation[last_mention] <= COMMA


def clear_guarded_filler_flags(words: TokenView, pack: LanguagePack, fillers: Sequence[int]) -> None:
    """Update the token table in place, so that later stages skip `fillers` and read the others as words.

    Otherwise "in the ER until" would be read as "in the, er, until". Answers such as "uh huh" keep the class.
    """
    tokens = words.tokens
    is_guarded = tokens.class_flags & (WordClass.FILLER | WordClass.SOUND) == WordClass.FILLER
    is_guarded[fillers] = False
    if guarded_indices := [
        index for index in is_guarded.nonzero()[0].tolist() if not _is_answer(words, pack, index)
    ]:
        tokens.vocabulary_id[guarded_indices] = tokens.class_flags[guarded_indices] = 0
    if ambiguous_indices := [
        index for index in fillers if words.class_flags[index] & WordClass.AMBIGUOUS_FILLER
    ]:
        tokens.class_flags[ambiguous_indices] = WordClass.FILLER
        tokens.vocabulary_id[ambiguous_indices] = tokens.filler_id


def _is_used_as_filler(words: TokenView, pack: LanguagePack, index: int) -> bool:
    """Return whether a doubtful filler ("err") is between pauses, drawn out, or in a context of the pack."""
    if words.punctuation[index - 1] and COMMA <= words.punctuation[index] <= ELLIPSIS:
        return True
    rules = pack.found_fillers.get(words.word[index], ())
    return bool(_DRAWN_OUT.match(words.get_spelling(index))) or matches_any_rule(rules, words, index, index)


def _is_mention(words: TokenView, pack: LanguagePack, index: int) -> bool:
    """Return whether the filler is quoted, is an elided word ("get 'er done") or follows "the word"."""
    follows_word = words.punctuation[index - 1] == NONE
    if follows_word and pack.mentions.match_ending_at(words, index - 1):
        return True
    offset = words.start[index]
    previous_character = words.text[offset - 1 : offset].strip()
    if not previous_character:
        return False
    if follows_word and previous_character in "'’" and words.shape[index] == LOWER:
        return True
    for last in (index, *words.get_following_indices(index, _MAX_QUOTED_FILLERS, END)):
        if last > index and not words.class_flags[last] & WordClass.FILLER:
            break
        if words.is_quoted(index, last + 1):
            return True
    return False


def _is_symbol(words: TokenView, index: int) -> bool:
    """Return True for "#um", "/er/" and "Width (mm)"."""
    start, end = words.start[index], words.end[index]
    before, after = words.text[start - 1 : start], words.text[end : end + 1]
    return before in _SYMBOL_CHARACTERS or after in _SYMBOL_CHARACTERS or (before == "(" and after == ")")


def _is_acronym_or_name(words: TokenView, pack: LanguagePack, index: int) -> bool:
    """Return whether capitals show another word: "the ER", "10 uH", "Dr. Um", "Umm Qasr"."""
    punctuation, shape, flags = words.punctuation, words.shape, words.class_flags
    if shape[index] == LOWER:
        return words.text[words.end[index] - 1].isupper() and words.text[words.start[index]] != "%"
    if shape[index] == UPPER:
        follows_filler = COMMA <= punctuation[index - 1] < END and flags[index - 1] & WordClass.FILLER
        precedes_filler = (
            punctuation[index] == COMMA and punctuation[index - 1] and flags[index + 1] & WordClass.FILLER
        )
        if (follows_filler and punctuation[index]) or precedes_filler:
            return False
        nearby = (
            *words.get_preceding_indices(index, _ACRONYM_CONTEXT_LENGTH, END),
            *words.get_following_indices(index, _ACRONYM_CONTEXT_LENGTH, END),
        )
        return any(shape[other] != DIGITS and not words.get_spelling(other).isupper() for other in nearby)
    if punctuation[index - 1] >= PERIOD and _precedes_unknown_name(words, pack, index):
        return True
    if punctuation[index - 1] == END:
        return False
    gap = words.get_gap(index - 1)
    if flags[index - 1] & WordClass.ABBREVIATION and gap in (". ", " "):
        return True
    if gap != " " or flags[index - 1] & (WordClass.FILLER | WordClass.PLACEHOLDER):
        return False
    return bool(punctuation[index] != COMMA or shape[index - 1] in (CAPITAL, DIGITS))


def _precedes_unknown_name(words: TokenView, pack: LanguagePack, index: int) -> bool:
    if words.punctuation[index] or words.shape[index + 1] != CAPITAL or words.class_flags[index + 1]:
        return False
    return bool(pack.lexicon.get_tags(words.get_form(index + 1)) & Tag.GUESSED)


def _is_in_kept_context(words: TokenView, pack: LanguagePack, index: int) -> bool:
    """Return whether one of the pack's [[kept_fillers]] rules holds: "a 12 mm bolt"."""
    for rule in pack.kept_fillers.get(words.word[index], ()):
        if rule.matches_context(words, index, index):
            return True
    return False


def _is_delayed_unit(words: TokenView, pack: LanguagePack, index: int) -> bool:
    """Return whether a rule would keep the filler after a number, but for a filler between: "4, um, mm"."""
    number = index - 2
    if (
        number < 0
        or max(words.punctuation[number:index]) > COMMA
        or words.word[index - 1] == words.word[index]
    ):
        return False
    if not (words.shape[number] == DIGITS or words.class_flags[number] & WordClass.NUMBER):
        return False
    return any(
        rule.before is None
        and rule.not_before is None
        and rule.after
        and rule.after.contains_neighbour(words, number, NONE)
        for rule in pack.kept_fillers.get(words.word[index], ())
    )


def _is_answer(words: TokenView, pack: LanguagePack, index: int) -> bool:
    """Return True for either word of "uh huh", for "Hmm?", and for "Mm." as a whole turn."""
    punctuation, flags = words.punctuation, words.class_flags
    if punctuation[index] == NONE and flags[index + 1] & _ANSWER_PARTS and _starts_answer(words, pack, index):
        return True
    if (
        punctuation[index - 1] == NONE
        and flags[index - 1] & _ANSWER_PARTS
        and _starts_answer(words, pack, index - 1)
    ):
        return True
    if not flags[index] & WordClass.RESPONSE:
        return False
    return bool(
        punctuation[index - 1] == punctuation[index] == END or words.tokens.punctuation[index] == QUESTION
    )


def _starts_answer(words: TokenView, pack: LanguagePack, index: int) -> bool:
    """Return True for "uh huh" anywhere, but for "uh uh" only at a sentence start and before punctuation."""
    if not pack.answers.match(words, index):
        return False
    if words.word[index] != words.word[index + 1]:
        return True
    following = words.punctuation[index + 1]
    return bool(words.punctuation[index - 1] >= PERIOD and (following == COMMA or following >= PERIOD))
