"""Distil a teacher's probabilities, which CRFsuite cannot train on, into a CRF, and prune it."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from crfrepair.detection.crf import Crf
from crfrepair.detection.features import FeatureTable, extract_features
from crfrepair.detection.vocabulary import Vocabulary
from crfrepair.recipes.samples import Block
from crfrepair.training.feature_index import quantize_crf

_LEARNING_RATE, _INITIAL_ACCUMULATOR = 0.08, 5.0
_WEIGHT_RETENTION = 0.5
"""Each round starts from this fraction of the previous weights, which discards much of their noise."""
_SLOT_BITS, _MAX_FEATURES = 18, 65_000
_PRUNING_ROUNDS, _PRUNING_BLOCKS, _MAX_BLOCKS = 3, 500, 4500


def distill_crf(
    crf: Crf, blocks: Sequence[Block], vocabulary: Vocabulary, template_count: int, seed: int
) -> Crf:
    """Alternate short fits with pruning down to `template_count` templates, then fit what remains."""
    random = Random(seed)
    counts = np.geomspace(len(crf.templates.texts), template_count, _PRUNING_ROUNDS + 1).round().astype(int)
    for count in counts[1:].tolist():
        sample = random.sample(blocks, min(len(blocks), _PRUNING_BLOCKS))
        crf = _prune_templates(_fit_weights(crf, sample, vocabulary), sample[::4], vocabulary, count)
    sample = random.sample(blocks, min(len(blocks), _MAX_BLOCKS))
    return _fit_weights(_prune_features(crf, sample[::10], vocabulary), sample, vocabulary)


def _lookup_rows(crf: Crf, features: FeatureTable) -> NDArray[np.uint32]:
    """Return the (words, templates) rows of the weights, with `len(crf.keys)` for an unknown feature."""
    return np.concatenate(list(crf.lookup_feature_rows(features)), axis=1).T.clip(max=len(crf.keys))


def _fit_weights(crf: Crf, blocks: Sequence[Block], vocabulary: Vocabulary) -> Crf:
    """Run one pass of Adagrad on the likelihood. The transitions do not change."""
    weights = np.pad(crf.weights * crf.scale * np.float32(_WEIGHT_RETENTION), ((0, 1), (0, 0)))
    accumulators, column_of_row = (
        np.full_like(weights, _INITIAL_ACCUMULATOR),
        np.zeros(len(weights), np.int32),
    )
    for step, block in enumerate(blocks):
        features = extract_features(block.tokens, vocabulary)
        rows = _lookup_rows(crf, features).ravel()
        active_rows = np.bincount(rows).nonzero()[0]
        column_of_row[active_rows] = np.arange(len(active_rows))
        word_bounds = np.arange(0, len(rows) + 1, len(crf.templates.texts))
        design = csr_matrix(((rows < len(crf.keys)).astype(np.float32), column_of_row[rows], word_bounds))
        active_weights = weights.take(active_rows, axis=0)
        marginals = crf.compute_marginals((design @ active_weights).astype(np.float64), features.turn_bounds)
        gradient = design.T @ (marginals - block.targets)
        accumulators[active_rows] = squares = accumulators.take(active_rows, axis=0) + gradient**2
        learning_rate = _LEARNING_RATE * min(1, 2 - 2 * step / len(blocks))
        weights[active_rows] = active_weights - learning_rate * gradient / np.sqrt(squares)
    return Crf(crf.template_text, crf.keys, *quantize_crf(weights[:-1]), crf.transitions)


def _count_features(
    crf: Crf, blocks: Sequence[Block], vocabulary: Vocabulary
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return each feature's frequency, and the number of its template or -1 if it does not occur."""
    counts, template_numbers = np.zeros(len(crf.keys) + 1), np.full(len(crf.keys) + 1, -1)
    for block in blocks:
        rows = _lookup_rows(crf, extract_features(block.tokens, vocabulary))
        counts += np.bincount(rows.ravel(), minlength=len(counts))
        template_numbers[rows] = np.arange(rows.shape[1])
    return counts[:-1], template_numbers[:-1]


def _prune_templates(crf: Crf, blocks: Sequence[Block], vocabulary: Vocabulary, template_count: int) -> Crf:
    """Keep the templates whose scores vary most from word to word."""
    counts, template_numbers = _count_features(crf, blocks, vocabulary)
    weights = crf.weights - crf.weights.mean(axis=1, keepdims=True)
    word_count, variances = sum(len(block.word_ids) for block in blocks), []
    for number in range(len(crf.templates.texts)):
        rows = template_numbers == number
        frequencies = counts[rows] / word_count
        variances.append((frequencies @ weights[rows] ** 2 - (frequencies @ weights[rows]) ** 2).sum())
    kept_templates = np.sort(np.argsort(variances)[-template_count:])
    text = "\n".join(crf.templates.texts[number] for number in kept_templates)
    return replace(crf, template_text=np.frombuffer(text.encode(), np.uint8))


def _prune_features(crf: Crf, blocks: Sequence[Block], vocabulary: Vocabulary) -> Crf:
    """Keep the features that change the scores most, one for each slot of a small table, by frequency."""
    counts, _ = _count_features(crf, blocks, vocabulary)
    importance = np.ptp(crf.weights.astype(np.float64), axis=1) ** 2 * counts
    rows = (-importance).argsort(kind="stable")[: min(_MAX_FEATURES, np.count_nonzero(importance))]
    rows = rows[np.unique(crf.keys[rows] >> (32 - _SLOT_BITS), return_index=True)[1]]
    rows = rows[(-counts[rows]).argsort(kind="stable")]
    return replace(crf, keys=crf.keys[rows], weights=crf.weights[rows])
