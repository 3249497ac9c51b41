"""Train a clarification model from labelled turns.

The rare classes are upweighted, as in Purver, Hough and Howes, and plain sentences are subsampled. The
intercepts are then fitted so that the scores are probabilities at the class rates of the training data.
"""

import logging
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from crfrepair.clarification.dialogue import Dialogue, Flags
from crfrepair.clarification.features import DIMENSIONS, HASH_BITS, Features, Lexicon
from crfrepair.clarification.model import (
    CLASSES,
    SENTENCE_WEIGHT,
    ClarificationModel,
    Weights,
    load_clarification_model,
)
from crfrepair.clarification.scoring import build_dialogue
from crfrepair.datasets.annotation import Utterance
from crfrepair.datasets.readers.dialogue_acts import Conversation, read_acts
from crfrepair.detection.quantization import Floats
from crfrepair.errors import InputError
from crfrepair.language.pack import load_pack
from crfrepair.language.tokenizer import Punctuation, hash_word

MIN_EXAMPLES = 5
_CLASS_WEIGHTS = (3, 2)
_MAX_PLAIN_SENTENCES = 27_000
"""The approximate number of a corpus's sentences to keep among those that do not resemble a request."""
_REGRESSION_PENALTIES = (1 / 0.3, 1 / 0.15)
_MAX_KEYS = 50_000
_MAX_ACTS = 60
_NETWORK_COUNT, _HIDDEN_SIZE, _EPOCHS, _BATCH_SIZE, _MIN_STEPS = 2, 23, 8, 128, 300
_WORD_DROPOUT, _UNIT_DROPOUT = 0.6, 0.2
_NUMERIC_WEIGHT = 0.1
"""Scales the numeric features for the regression, which regularises their weights more strongly."""

logger = logging.getLogger("crfrepair")


def train_clarification(
    paths: Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    language: str = "en",
    encoding: str | None = None,
    seed: int = 0,
) -> None:
    """Train a model on labelled turns, and write it.

    Args:
        paths: Corpora or tables of labelled turns.
        output: The model file to write.
        language: A language code or a pack file.
        encoding: The encoding of the tables. By default it is detected.
        seed: Seeds the sampling and the networks.

    Raises:
        InputError: A file is malformed, or no class has `MIN_EXAMPLES` examples.
    """
    conversations = [conversation for path in paths for conversation in read_acts(path, encoding)]
    counts = Counter(act for conversation in conversations for act in conversation.acts)
    class_counts = (
        f"{sum(conversation.get_labels(name).count(True) for conversation in conversations):,} {name}s"
        for name in CLASSES
    )
    logger.info(
        "%s turns in %s conversations: %s.",
        f"{counts.total():,}",
        len(conversations),
        " and ".join(class_counts),
    )
    language = load_pack(language).language
    lexicon = select_lexicon(language, conversations)
    model = ClarificationModel(
        language, lexicon, fit_weights(sample_examples(conversations, lexicon, seed), seed)
    )
    model.save(output)
    logger.info("The model scores %ss.", "s and ".join(model.classes))


def select_lexicon(language: str, conversations: Iterable[Conversation]) -> Lexicon:
    """Return the shipped model's lexicon if it is for `language`, else one built from `conversations`."""
    if (shipped := load_clarification_model()).language == language:
        return shipped.lexicon
    return build_lexicon(
        Utterance(tuple(turn.text.split())) for conversation in conversations for turn in conversation.turns
    )


def build_lexicon(utterances: Iterable[Utterance]) -> Lexicon:
    """Return the tags and quantised vectors of the words in `utterances`."""
    from crfrepair.training.vocabulary import build_vocabulary

    vocabulary = build_vocabulary(utterances, {})
    ids, rows = np.unique(
        np.array([hash_word(word) for word in vocabulary.words], np.int32), return_index=True
    )
    rows = np.append(rows, 0)
    vectors = vocabulary.vectors[rows, :DIMENSIONS].astype(float)
    vectors *= 127 / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)
    vectors[-1] = 0
    return Lexicon(ids, vocabulary.tags[rows], np.rint(vectors).astype(np.int8))


@dataclass(frozen=True)
class Examples:
    """One row for each of m sentences."""

    keys: Any
    """(m, 2 ** HASH_BITS), sparse."""
    numeric_features: Floats
    labels: Floats
    """(m, classes) 0, 1, or NaN for unknown."""
    acts: NDArray[np.intp]
    """The networks also learn the corpus's other acts, as an auxiliary task."""
    rates: Floats
    """The sampling rate of each sentence."""
    conversations: NDArray[np.intp]

    def select_rows(self, kept: Flags) -> Self:
        """Return the rows at which `kept` is true."""
        return type(self)(*(column[kept] for column in vars(self).values()))


def sample_examples(conversations: Sequence[Conversation], lexicon: Lexicon, seed: int = 0) -> Examples:
    """Encode every sentence that is or resembles a request or check, and a random sample of the others."""
    random, parts = np.random.default_rng(seed), []
    counts = Counter(
        (conversation.corpus, act)
        for conversation in conversations
        for act in conversation.acts
        if act is not None
    )
    corpus_sizes = Counter(corpus for corpus, _ in counts.elements())
    codes = {key: code for code, (key, _) in enumerate(counts.most_common(_MAX_ACTS), 1)}
    for conversation_index, conversation in enumerate(conversations):
        if not len(dialogue := build_dialogue(conversation.turns)):
            continue
        labels = np.array([conversation.get_labels(name) for name in CLASSES], np.float32).T[
            dialogue.turn_indices
        ]
        positive = (labels == 1).any(axis=1)
        # A label belongs to a whole turn: it is assigned to one sentence, and the others are excluded.
        labels[positive & ~_select_labelled_sentences(dialogue)] = np.nan
        rates = np.where(
            positive | _find_request_candidates(dialogue),
            1,
            min(1, _MAX_PLAIN_SENTENCES / max(corpus_sizes[conversation.corpus], 1)),
        ).astype(np.float32)
        acts = np.array([codes.get((conversation.corpus, act or ""), 0) for act in conversation.acts])[
            dialogue.turn_indices
        ]
        features = Features(dialogue, lexicon)
        all_examples = Examples(
            _build_key_matrix(features),
            features.compute_numeric(),
            labels,
            acts,
            rates,
            np.full(len(acts), conversation_index),
        )
        parts.append(
            vars(all_examples.select_rows(~np.isnan(labels).all(axis=1) & (random.random(len(acts)) < rates)))
        )
    if not parts:
        raise InputError("the labelled turns contain no words")
    keys, *columns = zip(*(part.values() for part in parts), strict=True)
    return Examples(sparse.vstack(keys, "csr"), *map(np.concatenate, columns))


def _find_questions(dialogue: Dialogue) -> Flags:
    flags: Flags = dialogue.tokens.punctuation[dialogue.last_words] == Punctuation.QUESTION
    return flags


def _find_request_candidates(dialogue: Dialogue) -> Flags:
    echoes = (
        dialogue.sum_by_sentence(dialogue.is_echo & ~dialogue.has_cue("backchannel"))
        > 0.6 * dialogue.word_counts
    )
    flags: Flags = _find_questions(dialogue) | (
        (dialogue.word_counts <= 7)
        & ((dialogue.sum_by_sentence(dialogue.has_cue("wh", "open")) > 0) | echoes)
    )
    return flags


def _select_labelled_sentences(dialogue: Dialogue) -> Flags:
    """Flag one sentence per turn: a question if there is one, else one that resembles a request."""
    order = np.lexsort(
        (~_find_request_candidates(dialogue), ~_find_questions(dialogue), dialogue.turn_indices)
    )
    flags = np.zeros(len(dialogue), bool)
    flags[order[np.diff(dialogue.turn_indices, prepend=-1) > 0]] = True
    return flags


def _build_key_matrix(features: Features) -> Any:
    dialogue, (words, sentences) = features.dialogue, features.compute_hashed()
    values = np.r_[
        np.tile(dialogue.word_counts[dialogue.sentence_indices] ** -0.5, len(words)),
        np.full(sentences.size, SENTENCE_WEIGHT),
    ]
    rows = np.r_[
        np.tile(dialogue.sentence_indices, len(words)), np.tile(np.arange(len(dialogue)), len(sentences))
    ]
    columns = np.r_[words.ravel(), sentences.ravel()]
    return sparse.csr_matrix((values, (rows, columns)), (len(dialogue), 1 << HASH_BITS), np.float32)


def fit_weights(examples: Examples, seed: int = 0, high_level: bool = False) -> Weights:
    """Fit an ensemble of a logistic regression and small networks.

    Args:
        examples: The result of `sample_examples`.
        seed: Seeds the solvers.
        high_level: Whether to use no word outside the cue lists, as in the paper's high-level feature set.

    Raises:
        InputError: No class has `MIN_EXAMPLES` positive and negative examples.
    """
    labels = examples.labels.copy()
    is_trainable = np.minimum((labels == 1).sum(axis=0), (labels == 0).sum(axis=0)) >= MIN_EXAMPLES
    if not is_trainable.any():
        requirement = f"at least {MIN_EXAMPLES} turns labelled request or check, and as many others"
        raise InputError(f"training needs {requirement}")
    labels[:, ~is_trainable] = np.nan
    key_counts = np.bincount(examples.keys.indices, minlength=1 << HASH_BITS)
    # If there are more than `_MAX_KEYS` keys, those that occur with the rare classes are preferred.
    importance = key_counts + 2 * np.bincount(
        examples.keys[(labels == 1).any(axis=1)].indices, minlength=len(key_counts)
    )
    frequent_keys = np.flatnonzero((key_counts > 2) & (not high_level))
    kept = frequent_keys[np.argsort(-importance[frequent_keys], kind="stable")[:_MAX_KEYS]]
    keys = examples.keys[:, kept]
    mean, scale = examples.numeric_features.mean(axis=0), 1 / (examples.numeric_features.std(axis=0) + 0.1)
    scale[-DIMENSIONS:] *= not high_level
    numeric_features = (examples.numeric_features - mean) * scale
    # The square root corrects the sampling only partly, so that no plain sentence outweighs a batch.
    costs = np.where(labels == 1, _CLASS_WEIGHTS, labels == 0) / np.sqrt(examples.rates)[:, None]
    data = _TrainingData(
        keys, numeric_features, np.nan_to_num(labels), costs.astype(np.float32), examples.acts
    )
    layers = [
        _fit_regression(data),
        *(_fit_network(data, seed * _NETWORK_COUNT + index) for index in range(_NETWORK_COUNT)),
    ]
    hashed, dense, biases = (np.concatenate(part, axis=-1) for part in list(zip(*layers, strict=True))[:3])
    outputs = np.vstack([layers[0][3] / 2, *(layer[3] / (2 * _NETWORK_COUNT) for layer in layers[1:])])

    units = keys @ hashed + numeric_features @ dense + biases
    units[:, len(CLASSES) :] = units[:, len(CLASSES) :].clip(0)
    intercepts = [
        _fit_intercept(*pair, examples.rates) for pair in zip((units @ outputs).T, labels.T, strict=True)
    ]
    slots = np.zeros(1 << HASH_BITS, np.uint16)
    slots[kept] = np.arange(1, len(kept) + 1)
    scales = np.abs(hashed).max(axis=0, initial=1e-6) / 127
    dense = dense * scale[:, None]
    return Weights(
        slots,
        np.rint(np.vstack([np.zeros_like(scales), hashed / scales])).astype(np.int8),
        *(
            np.asarray(part, np.float32)
            for part in (scales, dense, biases - mean @ dense, outputs, intercepts)
        ),
    )


def _fit_intercept(logits: Floats, labels: Floats, rates: Floats) -> float:
    """Return the intercept at which the scores sum to the positive count, corrected for subsampling."""
    if not (is_labelled := ~np.isnan(labels)).any():
        return np.nan
    return float(
        brentq(lambda intercept: ((expit(logits + intercept) - labels) / rates)[is_labelled].sum(), -100, 100)
    )


@dataclass(frozen=True)
class _TrainingData:
    keys: Any
    numeric_features: Floats
    targets: Floats
    costs: Floats
    """(m, classes) 0 where the label is unknown."""
    acts: NDArray[np.intp]


_Layer = tuple[Floats, Floats, Floats, Floats]
"""Weights of the keys and of the numeric features, the units' biases, and their output weights."""


def _fit_regression(data: _TrainingData) -> _Layer:
    matrix = sparse.hstack(
        [data.keys, data.numeric_features[:, :-DIMENSIONS] * _NUMERIC_WEIGHT], "csr", float
    )
    weights = np.zeros((data.keys.shape[1] + data.numeric_features.shape[1], len(CLASSES)), np.float32)
    for column, (targets, costs) in enumerate(zip(data.targets.T, data.costs.T, strict=True)):
        if (is_labelled := costs > 0).any():
            regression = LogisticRegression(alpha=_REGRESSION_PENALTIES[column], max_iter=100)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                regression.fit(matrix[is_labelled], targets[is_labelled], costs[is_labelled])
            weights[:-DIMENSIONS, column] = regression.coef_[0]
    hashed, dense = np.split(weights, [data.keys.shape[1]])
    return (
        hashed,
        dense * _NUMERIC_WEIGHT,
        np.zeros(len(CLASSES), np.float32),
        np.eye(len(CLASSES), dtype="f"),
    )


def _fit_network(data: _TrainingData, seed: int) -> _Layer:
    """Fit one hidden layer by AdaGrad with dropout. Its outputs are the classes and then the acts."""
    random, example_count, classes = np.random.default_rng(seed), len(data.acts), len(CLASSES)

    def sample_normal(scale: float, *shape: int) -> Floats:
        return random.standard_normal(shape, np.float32) * np.float32(scale)

    def sample_dropout_mask(rate: float, *shape: int) -> Floats:
        return (random.random(shape, np.float32) > rate).astype(np.float32) / np.float32(1 - rate)

    hashed, squared_key_gradients = (
        sample_normal(0.01, data.keys.shape[1], _HIDDEN_SIZE),
        np.full(data.keys.shape[1], 0.1, np.float32),
    )
    priors = np.r_[(data.targets * data.costs).sum(axis=0), np.bincount(data.acts)] / example_count + 1e-5
    dense, biases = (
        sample_normal(0.03, data.numeric_features.shape[1], _HIDDEN_SIZE),
        sample_normal(0, _HIDDEN_SIZE),
    )
    outputs, offsets = sample_normal(0.2, _HIDDEN_SIZE, len(priors)), np.log(priors, dtype=np.float32)
    parameters = dense, biases, outputs, offsets
    squares = [np.ones_like(parameter) for parameter in parameters]
    for _ in range(max(_EPOCHS, min(_MIN_STEPS * _BATCH_SIZE // example_count, 60))):
        order = random.permutation(example_count)
        shuffled = data.keys[order]
        shuffled.data *= sample_dropout_mask(_WORD_DROPOUT, shuffled.nnz)
        shuffled.eliminate_zeros()
        for start in range(0, example_count, _BATCH_SIZE):
            rows, ends = order[start : start + _BATCH_SIZE], shuffled.indptr[start : start + _BATCH_SIZE + 1]
            active_keys, columns = np.unique(shuffled.indices[ends[0] : ends[-1]], return_inverse=True)
            values = shuffled.data[ends[0] : ends[-1]]
            batch = sparse.csr_matrix((values, columns, ends - ends[0]), (len(rows), len(active_keys)))
            numeric_features, weights = data.numeric_features[rows], hashed[active_keys]
            units = batch @ weights + numeric_features @ dense + biases  # (batch, units)
            gate = (units > 0) * sample_dropout_mask(_UNIT_DROPOUT, *units.shape)
            units *= gate
            errors = units @ outputs + offsets  # (batch, classes + acts)
            errors[:, :classes] = (expit(errors[:, :classes]) - data.targets[rows]) * data.costs[rows]
            errors[:, classes:] = softmax(errors[:, classes:], axis=1)
            errors[np.arange(len(rows)), classes + data.acts[rows]] -= 1
            hidden_gradient = errors @ outputs.T * gate
            step = batch.T @ hidden_gradient
            squared_key_gradients[active_keys] += np.einsum("ku,ku->k", step, step) / _HIDDEN_SIZE
            hashed[active_keys] = (
                weights - (0.035 / np.sqrt(squared_key_gradients[active_keys]))[:, None] * step
            )
            gradients = (
                numeric_features.T @ hidden_gradient,
                hidden_gradient.sum(axis=0),
                units.T @ errors,
                errors.sum(axis=0),
            )
            for parameter, square, gradient in zip(parameters, squares, gradients, strict=True):
                square += gradient * gradient
                parameter -= 0.05 * gradient / np.sqrt(square)
    return hashed, dense, biases, outputs[:, :classes]
