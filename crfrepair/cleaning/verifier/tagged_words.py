"""The tokens as the verifier sees them: without fillers, and with parts of speech."""

from bisect import bisect_left, bisect_right
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from crfrepair.detection.labels import Detection
from crfrepair.language.lexicon import FIRST_PARADIGM_BIT, Tag
from crfrepair.language.pack import LanguagePack
from crfrepair.language.token_view import (
    CAPITAL,
    COLON,
    COMMA,
    DIGITS,
    NONE,
    PERIOD,
    UPPER,
    TokenView,
    view_array,
)
from crfrepair.language.tokenizer import TokenTable
from crfrepair.language.word_classes import WordClass

CONTENT = Tag.GUESSED << 1
"""A bit of `TaggedWords.get_tags`: a noun, name, number, adjective, main verb or member of a paradigm."""
NAME = Tag.GUESSED << 2
"""A bit of `TaggedWords.get_tags`: a proper name."""
PARADIGMS = -FIRST_PARADIGM_BIT | Tag.NUM | Tag.INTERROGATIVE | NAME
"""The bits of all closed sets of alternatives. Numbers, question words and names are each such a set."""

_OPEN_CLASSES = Tag.NOUN | Tag.PROPN | Tag.VERB | Tag.ADJ | Tag.NUM
_CLOSED_CLASSES = Tag.AUX | Tag.PRON | Tag.DET | Tag.ADP | Tag.CCONJ | Tag.SCONJ | Tag.PART
_CLAUSE_OPENERS = WordClass.COORDINATOR | WordClass.SUBORDINATOR | WordClass.CLAUSE_LINK
_PUNCTUATION_SEARCH_LENGTH = 40
_MAX_DISFLUENCY_DISTANCE = 30
_MIN_MARKER_PROBABILITY, _MIN_REPARANDUM_PROBABILITY = 0.5, 0.7
_MAX_FUNCTION_WORD_LENGTH = 4
_MAX_CACHED_WORDS = 1 << 16


@lru_cache(maxsize=16)
def _get_tag_cache(pack: LanguagePack) -> dict[int, int]:
    """Return the pack's cache of position-independent tags by word hash."""
    return {}


class TaggedWords(TokenView):
    """A view of the tokens that are not fillers. Its indices differ from those of the source view.

    Commas on both sides of a filler are dropped, since they may only set off the filler.

    Args:
        source: All tokens.
        pack: The pack of their language.
        detection: The detector's output for `source`.
    """

    __slots__ = (
        "_disfluent_indices",
        "_detection",
        "_source",
        "_tag_cache",
        "from_source",
        "pack",
        "to_source",
    )

    def __init__(self, source: TokenView, pack: LanguagePack, detection: Detection) -> None:
        tokens = source.tokens
        is_word = tokens.class_flags & WordClass.FILLER == 0  # (source tokens,)
        source_indices = is_word.nonzero()[0]  # (words,)
        ranks = np.concatenate([[0], is_word.cumsum()])  # (source tokens + 1,)
        if len(source_indices) < len(tokens):
            tokens = _remove_fillers(tokens, source_indices, ranks)
        super().__init__(tokens)
        self.pack, self._source, self._detection = pack, source, detection
        self._disfluent_indices: list[int] | None = None
        self.to_source = view_array(np.append(source_indices, len(is_word)))
        """The source index of each word, and then the number of source tokens."""
        self.from_source = view_array(ranks)
        """For each source index, the index of the first word at or after it."""
        self._tag_cache = _get_tag_cache(pack)
        if len(self._tag_cache) > _MAX_CACHED_WORDS:
            self._tag_cache.clear()

    def get_tags(self, index: int) -> int:
        """Return the `Tag` bits, paradigm bits, CONTENT and NAME of the word at `index`."""
        tags = self._tag_cache.get(self.word[index])
        if tags is None:
            tags = self._tag_cache[self.word[index]] = self._compute_tags(index)
        if not tags & CONTENT:
            return tags
        if CAPITAL <= self.shape[index] <= UPPER and tags < FIRST_PARADIGM_BIT:
            if self.punctuation[index - 1] >= COLON:
                return tags | NAME if tags & (Tag.PROPN | Tag.GUESSED) else tags
            return NAME | CONTENT | Tag.PROPN | (tags & (Tag.NOUN | Tag.ADJ | Tag.NUM))
        if tags & NAME and self.shape[self.find_sentence_start(index, _PUNCTUATION_SEARCH_LENGTH)] == CAPITAL:
            return CONTENT | Tag.NOUN  # In a text with capitals, a lower-case word is no name.
        return tags

    def _compute_tags(self, index: int) -> int:
        flags, form, lexicon = self.class_flags[index], self.get_form(index), self.pack.lexicon
        is_spelled_number = "-" in form and all(
            self.pack.class_flags.get(part, 0) & WordClass.NUMBER for part in form.split("-")
        )
        tags = lexicon.get_tags(form)
        # A pack's numbers include words such as "hotel" and "point", which the lexicon knows better.
        is_listed_number = flags & (WordClass.NUMBER | WordClass.ANSWER) == WordClass.NUMBER
        is_number = is_listed_number and (tags & (Tag.NUM | Tag.GUESSED) or not lexicon)
        if self.shape[index] == DIGITS or is_number or is_spelled_number:
            return CONTENT | Tag.NUM | tags & -FIRST_PARADIGM_BIT
        if tags >= FIRST_PARADIGM_BIT and not tags & Tag.AUX:
            return CONTENT | Tag.ADJ | tags
        if flags & (WordClass.FUNCTION | WordClass.NEGATION) or tags & _CLOSED_CLASSES:
            return tags & ~(Tag.GUESSED | Tag.NOUN)
        if not (lexicon or self.pack.has_function_words) and len(form) <= _MAX_FUNCTION_WORD_LENGTH:
            return tags  # Without word lists, length is the only sign of a function word.
        if flags & WordClass.ANSWER and not tags & Tag.ADJ:
            return Tag.INTJ
        if tags == Tag.PROPN:
            return CONTENT | NAME | tags
        is_adverb = tags & Tag.ADV and not tags & (Tag.ADJ | Tag.VERB) and tags & Tag.GUESSED
        return CONTENT | tags if (tags & _OPEN_CLASSES and not is_adverb) or not lexicon else tags

    def has_tag(self, indices: range, tags: int) -> bool:
        """Return whether a word at one of `indices` has any of the bits `tags`."""
        for index in indices:  # noqa: SIM110 (twice as fast as any)
            if self.get_tags(index) & tags:
                return True
        return False

    def get_length(self, index: int) -> int:
        """Return the number of characters of the word at `index`."""
        length: int = self.end[index] - self.start[index]
        return length

    def is_number(self, index: int) -> bool:
        """Return whether the word at `index` is a number, or a word such as "oh" that can stand in one."""
        return bool(self.class_flags[index] & WordClass.NUMBER or self.get_tags(index) & Tag.NUM)

    def begins_question(self, index: int) -> bool:
        """Return whether a question word stands at `index`, possibly after a preposition."""
        tags = self.get_tags(index)
        if tags & Tag.ADP and not self.punctuation[index]:
            tags = self.get_tags(index + 1)
        return bool(tags & Tag.INTERROGATIVE)

    def is_finite_verb(self, index: int) -> bool:
        """Return whether the word at `index` is almost certainly a finite verb."""
        tags = self.get_tags(index)
        if not tags & Tag.FINITE or tags >= FIRST_PARADIGM_BIT:
            return False
        if self.punctuation[index - 1]:
            return not tags & Tag.NOUN
        if self.class_flags[index - 1] & (WordClass.SUBJECT | WordClass.VERB_LEAD):
            return True
        return not tags & Tag.NOUN and not (tags & CONTENT and self.get_tags(index - 1) & (Tag.DET | Tag.ADP))

    def is_light_verb(self, index: int) -> bool:
        """Return whether the word at `index` is a verb that says little without its complement."""
        if not self.class_flags[index] & (WordClass.LIGHT_VERB | WordClass.REPORTING):
            return False
        return (
            bool(self.punctuation[index - 1])
            or self.get_tags(index - 1) & (Tag.DET | Tag.SCONJ) != Tag.DET
            or not self.get_tags(index) & Tag.NOUN
        )

    def is_modifying_adverb(self, index: int) -> bool:
        """Return True for an adverb that leads into more words ("really", "just"); False for "away"."""
        if self.get_tags(index) & (Tag.ADV | CONTENT | Tag.ADP) != Tag.ADV:
            return False
        return bool(self.class_flags[index]) or self.get_form(index).endswith(self.pack.emphasis_endings)

    def starts_clause(self, index: int) -> bool:
        """Return whether punctuation, a conjunction or a reporting verb precedes the word at `index`."""
        flags = _CLAUSE_OPENERS | WordClass.REPORTING | WordClass.INTRODUCTION
        return bool(self.punctuation[index - 1] or self.class_flags[index - 1] & flags)

    def find_clause_start(self, index: int, max_count: int) -> int:
        """Return the first index, at most `max_count` before `index`, of the clause that holds `index`."""
        start, limit = index, max(index - max_count, 0)
        while start > limit and not self.starts_clause(start):
            start -= 1
        return start

    def find_sentence_start(self, index: int, max_count: int) -> int:
        """Return the first index, at most `max_count` before `index`, of the sentence that holds `index`."""
        start, limit = index, max(index - max_count, 0)
        while start > limit and not self.ends_sentence(start - 1):
            start -= 1
        return start

    def ends_sentence(self, index: int) -> bool:
        """Return whether a sentence ends after the word at `index`. The period of "Dr." or "J." ends none."""
        punctuation = self.punctuation[index]
        if punctuation != PERIOD:
            return bool(punctuation > PERIOD)
        is_initial = self.shape[index] == CAPITAL and self.get_length(index) == 1
        return not (is_initial or self.class_flags[index] & WordClass.ABBREVIATION)

    def is_punctuated(self, index: int) -> bool:
        """Return whether the turn has punctuation soon after the word at `index`."""
        last = self.get_following_indices(index, _PUNCTUATION_SEARCH_LENGTH, COMMA).stop - 1
        return bool(self.tokens.punctuation[last])

    def has_source_punctuation(self, index: int) -> bool:
        """Return whether punctuation follows the word at `index` or one of the fillers after it."""
        return any(self._source.punctuation[self.to_source[index] : self.to_source[index + 1]])

    def is_in_fluent_context(self, span: range) -> bool:
        """Return whether the turn is punctuated, and has no other sign of spontaneous speech near `span`.

        The signs are fragments, discourse markers and probable reparanda. A filler is none, because it must
        not decide whether other words are deleted.
        """
        if self._disfluent_indices is None:
            detection = self._detection
            is_disfluent = detection.marker - detection.editing >= _MIN_MARKER_PROBABILITY  # (source tokens,)
            is_disfluent |= detection.probability >= _MIN_REPARANDUM_PROBABILITY
            is_disfluent |= self._source.tokens.fragment > 0
            self._disfluent_indices = is_disfluent[np.asarray(self.to_source)[:-1]].nonzero()[0].tolist()
        turn_bounds = view_array(self.tokens.turn_bounds)
        turn = bisect_right(turn_bounds, span.start)
        start = max(turn_bounds[turn - 1], span.start - _MAX_DISFLUENCY_DISTANCE)
        stop = min(turn_bounds[turn], span.stop + _MAX_DISFLUENCY_DISTANCE)
        count_before = partial(bisect_left, self._disfluent_indices)
        if count_before(start) < count_before(span.start) or count_before(span.stop) < count_before(stop):
            return False
        return any(view_array(self.tokens.punctuation)[start:stop])

    def has_class(self, indices: range, flags: int) -> bool:
        """Return whether a word at one of `indices`, which ascend, has any of the `WordClass` `flags`."""
        for word_flags in self.class_flags[indices.start : indices.stop]:  # noqa: SIM110 (twice as fast as any)
            if word_flags & flags:
                return True
        return False


def _remove_fillers(
    tokens: TokenTable, word_indices: NDArray[np.int64], ranks: NDArray[np.int64]
) -> TokenTable:
    """Return the tokens at `word_indices`, each with the punctuation of the fillers after it merged in.

    `ranks` (tokens + 1,) counts the words before each token.
    """
    words = tokens.select_tokens(word_indices)
    fillers = ((tokens.class_flags & WordClass.FILLER > 0) & (tokens.punctuation > 0)).nonzero()[0]
    turn_starts = tokens.turn_bounds[tokens.turn_bounds.searchsorted(fillers, "right") - 1]
    fillers = fillers[ranks[fillers] > ranks[turn_starts]]  # (punctuated fillers after a word of their turn,)
    previous_words, marks = ranks[fillers] - 1, tokens.punctuation[fillers]
    has_comma = words.punctuation[previous_words] == COMMA
    words.punctuation[previous_words[has_comma]] = NONE
    np.maximum.at(words.punctuation, previous_words, marks * (marks >= COLON))
    return words
