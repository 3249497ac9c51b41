"""Fit the maximum-entropy model that combines the CRF, the network and the noisy channel."""

from collections.abc import Iterable

import numpy as np
from sklearn.linear_model import LogisticRegression

from crfrepair.detection.decoding import IN_REPARANDUM
from crfrepair.detection.model import Model
from crfrepair.detection.network import Network
from crfrepair.detection.noisy_channel import NoisyChannel
from crfrepair.detection.rescorer import (
    BLEND_FEATURE_INDEX,
    Gate,
    Rescorer,
    blend_marginals,
    extract_calibration_features,
    find_uncertain_words,
)
from crfrepair.recipes.samples import Block

_L2_PENALTY = 1000
"""Held-out repairs are few: a hidden layer or boosted trees fit them no better on dev."""


def train_rescorer(
    model: Model, network: Network, gate: Gate, noisy_channel: NoisyChannel, held_out: Iterable[Block]
) -> Rescorer:
    """Calibrate on `held_out`. A component that was trained on it would be overweighted."""
    input_blocks, label_blocks = [], []
    for block in (block for block in held_out if not block.is_sentence):
        features, marginals = model.compute_marginals(block.tokens)
        crf_probabilities = marginals @ IN_REPARANDUM
        blend_marginals(network, gate, features, marginals)
        indices = find_uncertain_words(marginals @ IN_REPARANDUM, gate)
        if len(indices := indices[block.weights[indices] == 1]):
            input_blocks.append(
                extract_calibration_features(noisy_channel, features, marginals, crf_probabilities, indices)
            )
            label_blocks.append(block.targets[indices] @ IN_REPARANDUM > 0)
    inputs = np.concatenate(input_blocks)
    means, scales = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    # The blend is almost unpenalised, so that the other features only correct it.
    scales[BLEND_FEATURE_INDEX] /= 20
    regression = LogisticRegression(alpha=_L2_PENALTY, max_iter=500)
    regression.fit((inputs - means) / scales, np.concatenate(label_blocks))
    weights = regression.coef_[0] / scales
    bias = regression.intercept_ - means @ weights
    return Rescorer(network, gate, noisy_channel, np.append(weights, bias).astype(np.float32))
