"""The second stage: the network and the noisy channel rescore the words that the CRF is uncertain about."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from crfrepair.detection.decoding import IN_REPARANDUM
from crfrepair.detection.features import CONTEXT_WINDOW, FeatureTable
from crfrepair.detection.labels import CrfState
from crfrepair.detection.network import Network
from crfrepair.detection.noisy_channel import NoisyChannel
from crfrepair.detection.quantization import Floats
from crfrepair.detection.serialization import stored_as
from crfrepair.detection.windows import Indices, merge_contexts


class WindowModel(Protocol):
    """The network, or a recipe's teacher."""

    def compute_marginals(
        self, features: FeatureTable, starts: Indices, ends: Indices
    ) -> Iterator[tuple[Indices, Floats]]:
        """Yield batches of word indices and their (words, STATES) marginals, for disjoint word ranges."""


@dataclass(frozen=True)
class Gate:
    """Selects the windows that a neural model reads. A wider gate gains accuracy and costs time."""

    min_probability: float = stored_as("min_probability")
    min_probability_before_editing_term: float = stored_as("min_probability_before_editing_term")
    max_probability: float = stored_as("max_probability")
    words_before: int = stored_as("words_before")
    words_after: int = stored_as("words_after")
    weight: float = stored_as("weight")
    """The model's weight in the blend with the earlier marginals."""


BLEND_FEATURE_INDEX = 2
"""The index of the blend's log odds among the calibration features."""

_CONFIDENT_WORD_WEIGHT = np.float32(0.5)
"""Replaces `Gate.weight` for a word above `Gate.max_probability`, which is in a window only as context."""
_MIN_CALIBRATED_PROBABILITY = 0.1
_CALIBRATION_BATCH_WORDS = 4096
_SPAN_PROBABILITY_RATIO = 0.75
"""A word's candidate reparandum extends over neighbours with at least this fraction of its probability."""
_MAX_INTERREGNUM_LENGTH = 6
_OFFSETS = np.arange(-CONTEXT_WINDOW, CONTEXT_WINDOW + 1)[:, None]


@dataclass(frozen=True)
class Rescorer:
    network: Network = stored_as("network")
    gate: Gate = stored_as("gate")
    noisy_channel: NoisyChannel = stored_as("noisy_channel")
    calibration_weights: Floats = stored_as("judge")
    """(features + 1,) the weights of a maximum-entropy model, the bias last."""

    def rescore(self, features: FeatureTable, marginals: Floats, calibrate: bool = True) -> Floats:
        """Blend the network into `marginals` in place. Return each word's reparandum probability."""
        crf_probabilities: Floats = marginals @ IN_REPARANDUM
        if not blend_marginals(self.network, self.gate, features, marginals):
            return crf_probabilities
        probabilities: Floats = marginals @ IN_REPARANDUM
        # Sentences are only labelled, and calibration would double the latency without changing F.
        if not calibrate or features.is_sentence:
            return probabilities
        uncertain_words = find_uncertain_words(probabilities, self.gate)
        for start in range(0, len(uncertain_words), _CALIBRATION_BATCH_WORDS):
            indices = uncertain_words[start : start + _CALIBRATION_BATCH_WORDS]
            inputs = extract_calibration_features(
                self.noisy_channel, features, marginals, crf_probabilities, indices
            )
            log_odds = inputs @ self.calibration_weights[:-1] + self.calibration_weights[-1]
            probabilities[indices] = np.tanh(log_odds / 2) / 2 + 0.5
        return probabilities

    def validate_shapes(self, features: FeatureTable) -> None:
        """Run every component on `features`. Inconsistent arrays raise ValueError or IndexError."""
        marginals = np.full((len(features), len(IN_REPARANDUM)), 1 / len(IN_REPARANDUM), np.float32)
        probabilities, indices = marginals @ IN_REPARANDUM, np.arange(len(features))
        inputs = extract_calibration_features(self.noisy_channel, features, marginals, probabilities, indices)
        np.dot(inputs, self.calibration_weights[:-1])
        blend_marginals(self.network, self.gate, features, marginals)


def blend_marginals(model: WindowModel, gate: Gate, features: FeatureTable, marginals: Floats) -> bool:
    """Update (words, STATES) `marginals` in the windows that `gate` selects. Return whether there are any."""
    probabilities, term_distances = marginals @ IN_REPARANDUM, features["to_editing"]
    minimum = np.where(term_distances, gate.min_probability_before_editing_term, gate.min_probability)
    centers = ((probabilities > minimum) & (probabilities < gate.max_probability)).nonzero()[0]
    if not len(centers):
        return False
    # A window extends past the next editing term, so that it includes the correction.
    words_after = term_distances[centers].astype(np.int64) + gate.words_after
    starts, ends = merge_contexts(centers, gate.words_before, words_after, features.turn_bounds)
    weights: Floats = np.where(
        probabilities < gate.max_probability, np.float32(gate.weight), _CONFIDENT_WORD_WEIGHT
    )
    for indices, predicted in model.compute_marginals(features, starts, ends):
        marginals[indices] += weights[indices, None] * (predicted - marginals[indices])
    return True


def find_uncertain_words(probabilities: Floats, gate: Gate) -> Indices:
    """Return the indices of the words whose probability the maximum-entropy model decides.

    Their range lies within `gate`, so a word is calibrated only if the network has read it, in any batch.
    """
    minimum = max(gate.min_probability, _MIN_CALIBRATED_PROBABILITY)
    return ((probabilities > minimum) & (probabilities < gate.max_probability)).nonzero()[0]


def extract_calibration_features(
    noisy_channel: NoisyChannel,
    features: FeatureTable,
    marginals: Floats,
    crf_probabilities: Floats,
    indices: Indices,
) -> Floats:
    """Return (len(indices), features) for these words and the shortest likely deletion that contains each."""
    probabilities = marginals @ IN_REPARANDUM
    candidate_probabilities = probabilities[indices]
    neighbor_probabilities = probabilities.take(indices + _OFFSETS, mode="clip")  # (offsets, words)
    in_span = neighbor_probabilities >= _SPAN_PROBABILITY_RATIO * candidate_probabilities
    in_span &= features.same_turn[:, indices]
    starts = indices + 1 - _count_leading(in_span[CONTEXT_WINDOW::-1])
    interruptions = indices + _count_leading(in_span[CONTEXT_WINDOW:])

    turn_lasts = features.turn_bounds[features.turn_bounds.searchsorted(indices, "right")] - 1
    following_indices = np.minimum(
        interruptions + _OFFSETS[CONTEXT_WINDOW:][:_MAX_INTERREGNUM_LENGTH], turn_lasts
    )
    is_editing_term = marginals[following_indices, CrfState.EDITING] > 0.5 * candidate_probabilities
    onsets = np.minimum(interruptions + _count_leading(is_editing_term), turn_lasts)

    predictions = np.array(
        [
            crf_probabilities[indices],
            probabilities[starts],
            candidate_probabilities,
            probabilities[interruptions - 1],
        ]
    )
    log_odds = np.log((predictions + 1e-3) / (1.001 - predictions))
    return np.concatenate(
        [log_odds, noisy_channel.extract_features(features, starts, interruptions, onsets)]
    ).T


def _count_leading(flags: NDArray[np.bool_]) -> Indices:
    """Count the True values in each column before its first False."""
    counts: Indices = np.logical_and.accumulate(flags).sum(axis=0)
    return counts
