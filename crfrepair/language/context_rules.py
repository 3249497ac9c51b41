"""Context rules: a pack's conditions under which a filler, marker, editing term or repeat is literal."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from crfrepair.language.token_view import COLON, DIGITS, PhraseMatcher, TokenView
from crfrepair.language.tokenizer import hash_word

_BOUNDARY_ID, _PAUSE_ID, _DIGITS_ID = map(hash_word, ".,#")
_MAX_OPENER_DISTANCE = 8


@dataclass(frozen=True, slots=True)
class WordSet:
    """A set of words, given by hash or by part of speech."""

    word_ids: frozenset[int]
    tags: int
    """A bit set of `Tag`. A word with any of these tags is in the set."""
    get_tags: Callable[[str], int]

    def __bool__(self) -> bool:
        return bool(self.word_ids or self.tags)

    @property
    def has_only_words(self) -> bool:
        """Whether the set holds no part of speech and no punctuation."""
        return not self.tags and self.word_ids.isdisjoint((_BOUNDARY_ID, _PAUSE_ID))

    def contains_word(self, words: TokenView, index: int) -> bool:
        """Return whether the token at `index` is in the set."""
        if words.word[index] in self.word_ids:
            return True
        return bool(self.tags and self.tags & self.get_tags(words.get_form(index)))

    def contains_neighbour(self, words: TokenView, index: int, punctuation: int) -> bool:
        """Return whether the set holds `punctuation` or, if that is NONE, the token at `index`."""
        if punctuation:
            return (_BOUNDARY_ID if punctuation >= COLON else _PAUSE_ID) in self.word_ids
        if words.shape[index] == DIGITS and not words.text.startswith("%", words.end[index]):
            return _DIGITS_ID in self.word_ids
        return self.contains_word(words, index)


@dataclass(frozen=True, slots=True)
class ContextRule:
    """Conditions on the words around a span, all of which must hold. None is no condition.

    The fields correspond to the rule keys in docs/language-packs.md.
    """

    after: WordSet | None
    not_after: WordSet | None
    before: WordSet | None
    not_before: WordSet | None
    between: WordSet | None
    """The word between two copies. None requires adjacent copies."""
    cue: WordSet | None
    """Holds one of the `max_distance` previous words of the sentence."""
    cue_after: WordSet | None
    """Holds the word before the cue."""
    opener: WordSet | None
    """Holds the first word of the sentence."""
    max_distance: int
    next_phrases: tuple[PhraseMatcher, PhraseMatcher] | None
    """One of these phrases follows, across any pause. Those of the second matcher must end at punctuation."""
    comma: bool
    """Whether a comma may separate two copies."""
    below: float
    """The rule applies only if the detector's probability is below this value."""

    def matches_context(self, words: TokenView, first_index: int, last_index: int) -> bool:
        """Return whether the tokens from `first_index` to `last_index`, inclusive, meet the conditions."""
        punctuation = words.punctuation[first_index - 1]
        if self.after is not None and not self.after.contains_neighbour(words, first_index - 1, punctuation):
            return False
        if self.not_after is not None and self.not_after.contains_neighbour(
            words, first_index - 1, punctuation
        ):
            return False
        punctuation = words.punctuation[last_index]
        if self.before is not None and not self.before.contains_neighbour(words, last_index + 1, punctuation):
            return False
        if self.not_before is not None and self.not_before.contains_neighbour(
            words, last_index + 1, punctuation
        ):
            return False
        if self.next_phrases and not _is_followed_by(words, last_index, *self.next_phrases):
            return False
        if self.opener is not None:
            preceding = words.get_preceding_indices(first_index, _MAX_OPENER_DISTANCE)
            if not 0 < len(preceding) < _MAX_OPENER_DISTANCE:
                return False
            if not self.opener.contains_word(words, preceding[-1]):
                return False
        if self.cue is None:
            return True
        for index in words.get_preceding_indices(first_index, self.max_distance):
            if self.cue.contains_word(words, index) and (
                self.cue_after is None
                or self.cue_after.contains_neighbour(words, index - 1, words.punctuation[index - 1])
            ):
                return True
        return False


type RuleIndex = Mapping[int, tuple[ContextRule, ...]]
"""Context rules by the hash of the word that they apply to."""


def matches_any_rule(
    rules: Iterable[ContextRule], words: TokenView, first_index: int, last_index: int
) -> bool:
    """Return whether the tokens from `first_index` to `last_index`, inclusive, meet one of `rules`."""
    return any(rule.matches_context(words, first_index, last_index) for rule in rules)


def _is_followed_by(
    words: TokenView, last_index: int, phrases: PhraseMatcher, final_phrases: PhraseMatcher
) -> bool:
    if words.punctuation[last_index] >= COLON:
        return False
    length = final_phrases.match(words, last_index + 1)
    return bool((length and words.punctuation[last_index + length]) or phrases.match(words, last_index + 1))
