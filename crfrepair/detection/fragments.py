"""Detection of word fragments, as distinct from whole words that end in a hyphen."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from crfrepair.language.token_view import (
    CAPITAL,
    COMMA,
    DASH,
    DIGITS,
    ELLIPSIS,
    END,
    LOWER,
    NONE,
    PERIOD,
    UPPER,
    TokenView,
)
from crfrepair.language.tokenizer import HEAD_MASK_BY_LENGTH
from crfrepair.language.word_classes import WordClass

_DASHES = frozenset("-–—")
_CONSONANT_ONSET = re.compile(r"[b-df-hj-np-tv-xz]{1,3}")
_MAX_RANK_RATIO = 8
"""A vocabulary entry is a fragment if its rank is this many times that of its most frequent completion."""
_MIN_LARGE_VOCABULARY = 20_000
"""In a smaller vocabulary, a missing entry is no evidence that a token is not a word."""
_MIN_RARE_RANK, _MAX_COMPLETION_RANK = 8000, 4000
_MAX_RETRACED_WORDS = 4
_MAX_FILLERS_IN_WORD = 2


class RankedVocabulary:
    """A model's vocabulary with frequency ranks, used to distinguish whole words from fragments."""

    def __init__(self, ranks: Mapping[str, int]) -> None:
        self.ranks = ranks
        self.is_large = len(ranks) >= _MIN_LARGE_VOCABULARY

    @cached_property
    def _sorted_words(self) -> list[str]:
        return sorted(self.ranks)

    def get_completions(self, form: str) -> list[str]:
        """Return the longer words that begin with `form`."""
        words = self._sorted_words
        return words[bisect_left(words, form + "\0") : bisect_left(words, form + "\uffff")]

    def is_whole_word(self, form: str) -> bool:
        """Return whether `form` is a word. Vocabularies also contain rare fragments, such as "wha"."""
        if len(form) < 3 or form not in self.ranks:
            return False
        completion_rank = min(
            map(self.ranks.__getitem__, self.get_completions(form)), default=len(self.ranks)
        )
        return self.ranks[form] < _MAX_RANK_RATIO * completion_rank

    def is_rare(self, form: str) -> bool:
        """Return whether `form` is rare or absent in a large vocabulary."""
        return self.is_large and self.ranks.get(form, _MIN_RARE_RANK) >= _MIN_RARE_RANK


def find_fragments(words: TokenView, vocabulary: RankedVocabulary) -> list[int]:
    """Return the token indices of the fragments, in order.

    A fragment without a final hyphen gets its `TokenTable.fragment` flag set, so that detectors recognise it.
    """
    tokens = words.tokens
    precedes_break = (tokens.punctuation == DASH) | (tokens.punctuation == ELLIPSIS)
    precedes_break &= tokens.class_flags == 0  # A word of the pack's lists is whole.
    fragments = [
        index
        for index in np.logical_or(tokens.fragment, precedes_break).nonzero()[0].tolist()
        if not words.class_flags[index] & WordClass.FILLER and _is_marked_fragment(words, index, vocabulary)
    ]
    if vocabulary.ranks and len(tokens) > 1:
        unmarked = [
            index
            for index, completion_index in _find_prefix_pairs(words).tolist()
            if _is_unmarked_fragment(words, index, completion_index, vocabulary)
        ]
        if unmarked:
            np.put(tokens.fragment, unmarked, 1)
            return sorted({*fragments, *unmarked})
    return fragments


def is_suspended(words: TokenView, index: int) -> bool:
    """Return whether a token's final hyphen is part of its spelling: "pre- and post-war", "an A-"."""
    class_flags, punctuation, shapes = words.class_flags, words.punctuation, words.shape
    form = words.get_form(index)
    is_letter = len(form) == 1 and shapes[index] == CAPITAL and not class_flags[index] & WordClass.CAPITALISED
    if is_letter and punctuation[index - 1] == NONE:
        return shapes[index - 1] != UPPER and not _is_completed(words, index, form, needs_capital=True)
    if punctuation[index] == END:
        return bool(shapes[index] == DIGITS)
    if class_flags[index] & WordClass.PREFIX and _find_stem(words, index) is not None:
        return not _is_completed(words, index, form)  # "non- GAAP"

    link = index + 1  # Skip fillers and the other items of a series: "one-, two- and three-year".
    while link < index + 5 and punctuation[link] != END:
        if not (
            class_flags[link] & WordClass.FILLER or (words.fragment[link] and punctuation[link - 1] == COMMA)
        ):
            break
        link += 1
    precedes_filler = punctuation[link] <= COMMA and class_flags[link + 1] & WordClass.FILLER
    is_attached = punctuation[link] == NONE or precedes_filler
    if not (class_flags[link] & WordClass.LINK and is_attached) or punctuation[link - 1] > COMMA:
        return shapes[index] == DIGITS and not _is_completed(words, index, form)
    if words.get_form(link).startswith(form):
        return False
    precedes_compound = any(
        "-" in words.get_form(other)
        for other in words.get_following_indices(link, 2, DASH if precedes_filler else COMMA)
    )
    if precedes_compound or shapes[index] == DIGITS:
        return True
    joins_nouns = class_flags[link] & WordClass.COORDINATOR and shapes[index] == shapes[link + 1] == CAPITAL
    if joins_nouns and len(form) > 2 and not words.get_form(link + 1).startswith(form):
        return True  # German writes the full compound without a hyphen: "Obst- und Gemüsehandel".
    is_prefix = bool(class_flags[index] & (WordClass.PREFIX | WordClass.NUMBER))
    return is_prefix and len(form) > 1 and punctuation[index] == NONE


def _find_stem(words: TokenView, index: int) -> int | None:
    """Return the index of the content word that follows `index`, directly or after fillers, if any."""
    for other in words.get_following_indices(index, _MAX_FILLERS_IN_WORD + 1, DASH):
        if not words.class_flags[other] & WordClass.FILLER:
            is_content = not words.class_flags[other] & (WordClass.FUNCTION | WordClass.LINK)
            return other if is_content and (other > index + 1 or not words.punctuation[index]) else None
    return None


def _is_marked_fragment(words: TokenView, index: int, vocabulary: RankedVocabulary) -> bool:
    """Return whether a token before a hyphen, dash or ellipsis is a fragment."""
    if words.fragment[index]:
        return _is_hyphenated_fragment(words, index, vocabulary) and not is_suspended(words, index)
    if words.shape[index] == DIGITS or not vocabulary.ranks:
        return False
    # A dash or an ellipsis also follows whole words, so it needs further evidence.
    form = words.get_form(index)
    if words.text[words.end[index]] in _DASHES and _is_completed(words, index, form, needs_longer=True):
        return not vocabulary.is_whole_word(form)  # "lib— library"
    return _is_replaced_prefix(words, index, form, vocabulary)


def _is_hyphenated_fragment(words: TokenView, index: int, vocabulary: RankedVocabulary) -> bool:
    """A hyphen may also be a dash after a whole word, or divide a word at the end of a line."""
    form, class_flags = words.get_form(index), words.class_flags[index]
    if _is_completed(words, index, form, max_distance=1 if class_flags & WordClass.FUNCTION else 3):
        return not _is_repeated_in_new_phrase(words, index, vocabulary)
    if class_flags & ~(WordClass.PREFIX | WordClass.ABBREVIATION) or vocabulary.is_whole_word(form):
        return False
    stem = _find_stem(words, index)
    if stem is not None and len(form) > 1 and form + words.get_form(stem) in vocabulary.ranks:
        return False  # one word in two parts: "con- tinent"
    if words.get_gap(index)[:1] in ("\r", "\n"):
        next_form = words.get_form(index + 1)
        if form + next_form in vocabulary.ranks or next_form not in vocabulary.ranks:
            return False
    if len(form) <= 3 or vocabulary.get_completions(form):
        return True
    # A mispronounced start of the next word: "consto- construction".
    return (
        vocabulary.is_large
        and form not in vocabulary.ranks
        and _is_completed(words, index, form[:3], max_distance=1)
    )


def _is_repeated_in_new_phrase(words: TokenView, index: int, vocabulary: RankedVocabulary) -> bool:
    """Return whether a whole word recurs after a function word that is new: "new tyres- all tyres fit"."""
    following = words.get_following_indices(index, 2)
    if len(following) < 2 or words.word[following[1]] != words.word[index] or words.class_flags[index - 1]:
        return False
    is_function_word = words.class_flags[following[0]] & WordClass.FUNCTION
    return bool(is_function_word) and vocabulary.is_whole_word(words.get_form(index))


def _is_replaced_prefix(words: TokenView, index: int, form: str, vocabulary: RankedVocabulary) -> bool:
    """Match the start of a known word that is replaced after a filler: "a cardbo… uh, plastic box"."""
    following = words.get_following_indices(index, 2)
    return bool(
        vocabulary.is_large
        and form not in vocabulary.ranks
        and words.shape[index] == LOWER
        and len(following) == 2
        and words.class_flags[following[0]] & WordClass.FILLER
        and words.shape[following[1]] == LOWER
        and not words.class_flags[following[1]]
        and any(len(completion) > len(form) + 1 for completion in vocabulary.get_completions(form))
    )


def _find_prefix_pairs(words: TokenView) -> NDArray[np.int64]:
    """Return (pairs, 2) token indices: an unlisted word, and a longer word that shares its first bytes.

    The longer word follows directly ("th think"), or after a retrace ("it was abo it was about").
    """
    tokens = words.tokens
    is_candidate = (tokens.class_flags == 0) & (tokens.punctuation <= COMMA) & (tokens.fragment == 0)
    # Every comparison is of two shifted slices, which is much faster than indexing.
    has_same_initial = (tokens.head[:-1] ^ tokens.head[1:]) & 0xFF == 0
    prefixes_by_length = [(is_candidate[:-1] & has_same_initial).nonzero()[0]]
    for length in range(1, _MAX_RETRACED_WORDS + 1):
        is_retraced = tokens.word[: -length - 1] == tokens.word[length + 1 :]
        prefixes_by_length.append((is_retraced & is_candidate[length:-1]).nonzero()[0] + length)
    prefixes = np.concatenate(prefixes_by_length)  # (pairs,)
    lengths = np.arange(_MAX_RETRACED_WORDS + 1).repeat(list(map(len, prefixes_by_length)))
    completions = np.minimum(prefixes + 1 + lengths, len(tokens) - 1)
    masks = HEAD_MASK_BY_LENGTH[np.minimum(tokens.length[prefixes], 4)]
    is_prefix = tokens.head[completions] & masks == tokens.head[prefixes]
    is_prefix &= tokens.length[completions] > tokens.length[prefixes]
    return np.column_stack([prefixes[is_prefix], completions[is_prefix]])


def _is_unmarked_fragment(
    words: TokenView, index: int, completion_index: int, vocabulary: RankedVocabulary
) -> bool:
    form, completion = words.get_form(index), words.get_form(completion_index)
    retrace_start = index - (completion_index - index - 1)
    if (
        retrace_start < 0
        or max(words.punctuation[retrace_start:completion_index]) >= PERIOD
        or words.word[retrace_start:index] != words.word[index + 1 : completion_index]
        or not completion.startswith(form)
        or not completion[len(form)].isalpha()
        or vocabulary.ranks.get(completion, _MAX_COMPLETION_RANK) >= _MAX_COMPLETION_RANK
    ):
        return False
    starts_sentence = words.punctuation[index - 1] >= PERIOD
    if words.shape[index] != LOWER and not (starts_sentence and words.shape[index] == CAPITAL):
        return False
    previous_flags = 0 if starts_sentence else words.class_flags[index - 1]
    if len(form) == 1:  # A letter may be a variable or a label, but not directly after a subject.
        is_subject = previous_flags & WordClass.SUBJECT and (
            previous_flags & WordClass.INCOMPLETE
            and previous_flags & WordClass.VERB_LEAD
            or words.class_flags[index - 2] & WordClass.VERB_LEAD
            and not words.punctuation[index - 2]
        )
        return bool(is_subject and _CONSONANT_ONSET.fullmatch(form))
    # After a determiner, number or content word, the token may be a rare noun or an abbreviation.
    is_determiner = previous_flags & WordClass.INCOMPLETE and not previous_flags & (
        WordClass.SUBJECT | WordClass.COORDINATOR
    )
    follows_function_word = starts_sentence or previous_flags & (WordClass.FUNCTION | WordClass.FILLER)
    if _CONSONANT_ONSET.fullmatch(form):
        return bool(follows_function_word and not is_determiner)
    is_non_word = (
        vocabulary.is_rare(form) and not vocabulary.is_whole_word(form) and len(completion) > len(form) + 1
    )
    return bool(is_non_word and (retrace_start < index or (follows_function_word and not is_determiner)))


def _is_completed(
    words: TokenView,
    index: int,
    form: str,
    max_distance: int = 4,
    needs_capital: bool = False,
    needs_longer: bool = False,
) -> bool:
    """Return whether one of the next `max_distance` words, not counting fillers, begins with `form`."""
    for other in words.get_following_indices(index, max_distance + 2):
        if words.class_flags[other] & WordClass.FILLER:
            continue
        other_form = words.get_form(other)
        if (
            other_form.startswith(form)
            and (words.shape[other] != LOWER or not needs_capital)
            and (other_form != form or not needs_longer)
        ):
            return True
        if not (max_distance := max_distance - 1):
            break
    return False
