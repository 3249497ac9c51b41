"""Scores that decide the language of a span of tokens. All scores are natural logarithms of odds.

Vocabulary evidence costs one array look-up per word and decides nearly all speech. The fastText classifier
handles the remainder: used alone, it labels "um can you uh open the window" as Portuguese.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from math import inf, log

import numpy as np
from numpy.typing import NDArray

from crfrepair.cleaning.pipeline import DEFAULT_LANGUAGE, Pipeline
from crfrepair.language.codes import is_known_language
from crfrepair.language.identification import MIN_PROBABILITY, count_stopwords, identify_language
from crfrepair.language.pack import list_shipped_packs, load_pack
from crfrepair.language.token_view import CAPITAL, COMMA, DIGITS, ELLIPSIS, LOWER, NONE, PERIOD, TokenView
from crfrepair.language.tokenizer import TokenTable, hash_word, normalize_word
from crfrepair.language.word_classes import WordClass

_SHORT_TEXT_MARGIN = 2.0
"""An extra margin that another language needs, divided by the squared word count."""
_MIN_PLAUSIBLE_PROBABILITY = 10 * MIN_PROBABILITY
_STOPWORD_SCORE, _MAX_STOPWORD_COUNT = 3.0, 4
_RARE_LANGUAGE_SCORE = -2.0
"""The prior of a language that recognisers seldom support, such as Interlingua."""
_SHIPPED_LANGUAGE_SCORE = 1.0
"""The prior of a language with a shipped pack."""
_MAX_EFFECTIVE_WORDS = 8
"""The classifier's odds do not grow with text length, so vocabulary evidence is scaled to this many words."""
_RANK_BOUNDS, _RANK_WEIGHTS = (300, 2000, 6000), (1.6, 1.0, 0.3, -0.3)
"""The weight of a word, by its frequency rank in the model's vocabulary."""
_OUT_OF_VOCABULARY_WEIGHT, _NO_MODEL_WEIGHT, _NAME_WEIGHT = -1.2, -0.2, -0.3
_SHORT_WORD_PENALTY = 0.8
"""Words of one or two letters, such as "a", "in" and "no", occur in many languages."""
_FILLER_WEIGHT = 5.0
_HOMOGRAPH_IDS = {word: hash_word(word) for word in ("um", "er", "em", "eh")}
"""Fillers that are ordinary words in other languages."""
_MAX_CLASSIFIED_WORDS = 1500
_CONCLUSIVE_PROBABILITY = 0.75
_MAX_PHRASE_WORDS, _MIN_PHRASE_PROBABILITY = 2, 0.3
# Plain integers: with an enum member as an operand, NumPy first converts the array to 64 bits.
_FILLER, _RESPONSE = int(WordClass.FILLER), int(WordClass.RESPONSE)
_POSSIBLE_FILLERS = WordClass.FILLER | WordClass.AMBIGUOUS_FILLER
_CLOSED_CLASSES = WordClass.FUNCTION | WordClass.ANSWER | WordClass.NUMBER


def compute_word_weights(pipeline: Pipeline, tokens: TokenTable) -> NDArray[np.float32]:
    """Return the (words,) log-odds of each word being in the pipeline's language, against an unknown one."""
    weights = _compute_vocabulary_weights(pipeline).take(tokens.vocabulary_id)
    class_flags, punctuation, shape = tokens.class_flags, tokens.punctuation, tokens.shape
    is_listed = (
        (class_flags & _CLOSED_CLASSES > 0) & (tokens.length > 3) if pipeline.model else class_flags > 0
    )
    weights[is_listed & (weights < _RANK_WEIGHTS[1])] = _RANK_WEIGHTS[1]

    follows_sentence_end = np.empty(len(tokens) + 1, np.bool_)
    follows_sentence_end[1:] = punctuation >= PERIOD
    follows_sentence_end[tokens.turn_bounds] = False  # A turn's weights must not depend on the previous turn.
    has_positional_capital = follows_sentence_end[:-1] & (shape == CAPITAL)
    may_be_name = (shape != LOWER) & ~has_positional_capital
    weights[may_be_name & (weights < _NAME_WEIGHT)] = _NAME_WEIGHT
    weights[(tokens.fragment > 0) | (shape == DIGITS)] = 0

    filler_indices = np.not_equal(class_flags & _POSSIBLE_FILLERS, 0).nonzero()[0]
    if len(filler_indices):
        weights[filler_indices] = _compute_filler_weights(tokens, filler_indices)
    return weights


def _compute_filler_weights(tokens: TokenTable, indices: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return the weights of the fillers and doubtful fillers at `indices`."""
    class_flags, punctuation = tokens.class_flags[indices], tokens.punctuation[indices]
    may_be_word = (tokens.word[indices, None] == list(_HOMOGRAPH_IDS.values())).any(axis=1)
    may_be_word &= (punctuation == NONE) | (punctuation > ELLIPSIS)
    filler_weights = _FILLER_WEIGHT * (~may_be_word & (class_flags & _RESPONSE == 0))
    return np.where(class_flags & _FILLER, filler_weights, 2 * _OUT_OF_VOCABULARY_WEIGHT * may_be_word)


def _sum_spans(values: NDArray[np.float32 | np.bool_], bounds: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the (spans,) sums of (words,) `values` between consecutive (spans + 1,) `bounds`."""
    cumulative = np.zeros(len(values) + 1)
    values.cumsum(dtype=np.float64, out=cumulative[1:])
    return cumulative[bounds[1:]] - cumulative[bounds[:-1]]


def compute_evidence(weights: NDArray[np.float32], bounds: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the (spans,) vocabulary evidence from (words,) `weights` and (spans + 1,) `bounds`."""
    word_counts = bounds[1:] - bounds[:-1]
    return _sum_spans(weights, bounds) / np.maximum(word_counts / _MAX_EFFECTIVE_WORDS, 1)


def has_only_known_words(
    tokens: TokenTable, weights: NDArray[np.float32], bounds: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Return, for each span, whether it has no unknown lower-case word and no filler that may be a word."""
    is_unknown = (weights < _NAME_WEIGHT - 0.01) | ((weights == 0) & (tokens.class_flags & _FILLER > 0))
    return np.equal(_sum_spans(is_unknown, bounds), 0)


def classify_spans(
    tokens: TokenTable,
    spans: Sequence[range],
    expected_language: str,
    evidence: Sequence[float],
    margin: float,
    load_reader: Callable[[str], Pipeline],
) -> list[str]:
    """Return the language of each span of tokens.

    Args:
        tokens: The token table.
        spans: Ranges of indices into `tokens`.
        expected_language: A span's language, unless another one outscores it by `margin`.
        evidence: Each span's vocabulary evidence for `expected_language`.
        margin: The log-odds by which another language must lead.
        load_reader: Returns the pipeline whose vocabulary represents a shipped language.
    """
    words = TokenView(tokens)

    @cache
    def score_spans(language: str) -> list[float]:
        """Score all spans at once: for one short span, the overhead of NumPy would dominate."""
        samples = (span[:_MAX_CLASSIFIED_WORDS] for span in spans)
        texts = [
            words.text[words.start[sample[0]] : words.end[sample[-1]] + 1] if sample else ""
            for sample in samples
        ]
        return _compute_pack_scores(load_reader(language), texts)

    def get_pack_score(span_index: int, language: str) -> float:
        return score_spans(language)[span_index]

    return [
        _classify_span(
            words,
            span,
            expected_language,
            evidence[index],
            margin,
            load_reader,
            partial(get_pack_score, index),
        )
        for index, span in enumerate(spans)
    ]


def _classify_span(
    view: TokenView,
    span: range,
    expected_language: str,
    evidence: float,
    margin: float,
    load_reader: Callable[[str], Pipeline],
    get_pack_score: Callable[[str], float],
) -> str:
    """`get_pack_score` returns the span's score for a shipped language. See `classify_spans`."""
    sample = span[:_MAX_CLASSIFIED_WORDS]
    words = _get_distinct_words(view, sample)
    homographs = _HOMOGRAPH_IDS.keys() & words
    word_count = len(words) - len(homographs)
    if not word_count:
        return expected_language

    hidden_words: set[str] = set()
    if homographs:
        is_punctuated = word_count > 1 and view.tokens.punctuation[sample.start : sample.stop].max() >= PERIOD
        hidden_words = _choose_hidden_words(words, homographs, bool(is_punctuated), evidence)
    visible_words = [word for word in words if word not in hidden_words]
    probabilities, stopword_counts = (
        identify_language(" ".join(visible_words)),
        count_stopwords(visible_words),
    )
    if evidence >= 0 and probabilities.get(expected_language, 0) >= 0.5 and not stopword_counts:
        return expected_language
    min_score = (
        log(probabilities.pop(expected_language, MIN_PROBABILITY))
        + _STOPWORD_SCORE * stopword_counts.pop(expected_language, 0)
        + evidence
        + margin
        + _SHORT_TEXT_MARGIN / word_count**2
    )
    other_languages = [language for language in list_shipped_packs() if language != expected_language]
    # Bound each shipped language's score first: computing it requires the language's model.
    max_pack_score = _SHIPPED_LANGUAGE_SCORE + _FILLER_WEIGHT * (len(span) - len(words))
    max_pack_score += _RANK_WEIGHTS[0] * min(len(span), _MAX_EFFECTIVE_WORDS)
    max_pack_score += _FILLER_WEIGHT * len(homographs)
    pack_scores = {
        language: get_pack_score(language)
        for language in other_languages
        if (probability := probabilities.get(language, 0)) > _MIN_PLAUSIBLE_PROBABILITY
        and log(probability) + max_pack_score > min_score
    }
    if _find_best_language(probabilities, stopword_counts, pack_scores)[0] <= min_score:
        if evidence < _RANK_WEIGHTS[0]:  # The other words alone may indicate the homograph's language.
            for language in count_stopwords(hidden_words & homographs):
                if probabilities.get(language, 0) >= _CONCLUSIVE_PROBABILITY:
                    return language
        has_only_rare_words = (
            word_count <= _MAX_PHRASE_WORDS and evidence <= _RANK_WEIGHTS[-1] * word_count + 0.01
        )
        if homographs and has_only_rare_words and expected_language == DEFAULT_LANGUAGE:
            return _classify_phrase(words, homographs, load_reader)
        return expected_language

    if hidden_words & homographs:  # The homographs are words after all: "um" indicates Portuguese.
        full_probabilities, stopword_counts = identify_language(" ".join(words)), count_stopwords(words)
        stopword_counts.pop(expected_language, 0)
        probabilities = {
            language: (probability * full_probabilities.get(language, MIN_PROBABILITY)) ** 0.5
            for language, probability in probabilities.items()
        }
    for language in other_languages:
        if language not in pack_scores:
            pack_scores[language] = get_pack_score(language)
    return _find_best_language(probabilities, stopword_counts, pack_scores)[1]


def _classify_phrase(words: list[str], homographs: set[str], load_reader: Callable[[str], Pipeline]) -> str:
    """Return the language of a homograph with one or two words that are rare in English: "um segundo".

    The phrase is English unless those words belong to a language that has the homograph, or are frequent in
    another shipped language.
    """
    other_words = [word for word in words if word not in homographs]
    probabilities = identify_language(" ".join(other_words))
    min_probability = max(_MIN_PHRASE_PROBABILITY, 1.5 * probabilities.get(DEFAULT_LANGUAGE, 0))
    english_ranks = load_reader(DEFAULT_LANGUAGE).lexicon.ranks
    homograph_languages = count_stopwords(homographs)
    is_foreign = any(
        probabilities.get(language, 0) >= min_probability for language in homograph_languages
    ) or any(
        all(ranks.get(word, inf) < _RANK_BOUNDS[1] and word not in english_ranks for word in other_words)
        for language in list_shipped_packs()
        if language != DEFAULT_LANGUAGE and (ranks := load_reader(language).lexicon.ranks)
    )
    if not (is_foreign and homograph_languages):
        return DEFAULT_LANGUAGE
    probabilities = identify_language(" ".join(words))
    return max(sorted(homograph_languages), key=lambda language: probabilities.get(language, 0))


def _choose_hidden_words(
    words: list[str], homographs: set[str], is_punctuated: bool, evidence: float
) -> set[str]:
    """Return the words to withhold from the classifier, which labels any text with "um" as Portuguese.

    A homograph is shown only where a filler is improbable: after the first word of a text with negative
    `evidence`, or without a comma in punctuated text.
    """
    retained_words = {
        word for word in homographs if (is_punctuated and word != "um") or (evidence < 0 and word != words[0])
    }
    # "is" and "was" dominate the classifier's English score, but "er is" and "er was" are Dutch.
    shared_with_dutch = {"is", "was"} if "er" in retained_words and evidence < 2 else set()
    return (homographs - retained_words) | shared_with_dutch


def _compute_pack_scores(pipeline: Pipeline, texts: Sequence[str]) -> list[float]:
    tokens = pipeline.tokenizer.tokenize(texts)
    evidence = compute_evidence(compute_word_weights(pipeline, tokens), tokens.turn_bounds)
    scores: list[float] = (_SHIPPED_LANGUAGE_SCORE + evidence).tolist()
    return scores


def _find_best_language(
    probabilities: Mapping[str, float], stopword_counts: Mapping[str, int], pack_scores: Mapping[str, float]
) -> tuple[float, str]:
    """Return the highest score and its language. A language with stopwords or a pack is always scored."""
    best, listed_languages = (-inf, ""), {*stopword_counts, *pack_scores}
    for language in listed_languages:
        stopword_count = min(stopword_counts.get(language, 0), _MAX_STOPWORD_COUNT)
        stopword_score = _STOPWORD_SCORE * stopword_count if stopword_count else -inf
        probability = max(probabilities.get(language, 0), _MIN_PLAUSIBLE_PROBABILITY)
        best = max(best, (log(probability) + max(stopword_score, pack_scores.get(language, -inf)), language))
    for language, probability in probabilities.items():
        if (score := log(probability)) >= best[0] and language not in listed_languages:
            best = max(best, (score + _RARE_LANGUAGE_SCORE * (not is_known_language(language)), language))
    return best


def _get_distinct_words(view: TokenView, span: range) -> list[str]:
    """Return each normalised word once, without fragments, numbers and unambiguous fillers.

    Duplicates are dropped because the classifier counts a repetition as further evidence.
    """
    text, words = view.text, {}
    for index in span:
        if view.fragment[index] or view.shape[index] == DIGITS:
            continue
        start = view.start[index]
        has_inverted_mark = start > 0 and text[start - 1] in "¿¡"
        word = normalize_word(text[start - has_inverted_mark : view.end[index]][:60])
        if word in _HOMOGRAPH_IDS:
            is_filler = COMMA <= view.tokens.punctuation[index] <= ELLIPSIS
        else:
            is_filler = view.class_flags[index] & WordClass.FILLER
        if not is_filler:
            words[word] = True
    return list(words)


@lru_cache(maxsize=8)
def _compute_vocabulary_weights(pipeline: Pipeline) -> NDArray[np.float32]:
    """Return the (entries,) weight of each vocabulary entry. Entries are in order of decreasing frequency."""
    if pipeline.model is None:
        return np.array([_NO_MODEL_WEIGHT], np.float32)
    vocabulary = pipeline.model.vocabulary
    spellings = vocabulary.spellings  # (bytes,) one entry per line
    offsets = np.append(0, (spellings == ord("\n")).nonzero()[0] + 1)  # (entries,)
    rank_bands = np.searchsorted(_RANK_BOUNDS, np.arange(len(offsets)))
    weights = np.take(np.array(_RANK_WEIGHTS, np.float32), rank_bands)
    byte_counts = np.diff(offsets, append=len(spellings) + 1) - 1
    weights[byte_counts <= 2] -= _SHORT_WORD_PENALTY
    is_suffix_entry = spellings[offsets] == ord("-")
    weights[0] = weights[is_suffix_entry] = _OUT_OF_VOCABULARY_WEIGHT
    if pipeline.pack.language != DEFAULT_LANGUAGE:  # Bilingual training corpora contain English words.
        for word, class_flags in load_pack(DEFAULT_LANGUAGE).class_flags.items():
            if class_flags & WordClass.FUNCTION and word not in pipeline.pack.class_flags:
                weights[vocabulary.word_ids.get(word, 0)] = _OUT_OF_VOCABULARY_WEIGHT
    return weights
