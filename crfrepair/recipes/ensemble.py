"""The teacher: the mean prediction of a CRF and some networks, and a transformer where they are uncertain."""

from collections.abc import Sequence

import numpy as np

from crfrepair.detection.features import FeatureTable
from crfrepair.detection.labels import STATES
from crfrepair.detection.model import Model
from crfrepair.detection.network import Network
from crfrepair.detection.quantization import Floats
from crfrepair.detection.rescorer import Gate, WindowModel, blend_marginals
from crfrepair.recipes.samples import Block

_TRANSFORMER_GATE = Gate(0.06, 0.03, 0.8, 4, 6, 0.6)


def label_with_ensemble(
    block: Block, crf_model: Model, networks: Sequence[Network], transformer: WindowModel | None
) -> Block:
    """Mix the ensemble's probabilities into the block's targets."""
    features, total = crf_model.compute_marginals(block.tokens, block.is_sentence)
    for network in networks:
        total += compute_network_marginals(network, features)
    marginals = total / (len(networks) + 1)
    if transformer:
        blend_marginals(transformer, _TRANSFORMER_GATE, features, marginals)
    return block.mix_targets(marginals)


def compute_network_marginals(network: Network, features: FeatureTable) -> Floats:
    """Return the (words, STATES) marginals of every word."""
    marginals = np.empty((len(features), len(STATES)), np.float32)
    turn_bounds = np.unique(features.turn_bounds)
    for indices, predicted in network.compute_marginals(features, turn_bounds[:-1], turn_bounds[1:]):
        marginals[indices] = predicted
    return marginals
