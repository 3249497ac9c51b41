"""Uncertainty sampling: train a slow model only on the windows that a fast model finds difficult."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from crfrepair.detection.decoding import IN_REPARANDUM
from crfrepair.detection.features import extract_features
from crfrepair.detection.network import Network
from crfrepair.detection.vocabulary import Vocabulary
from crfrepair.detection.windows import concatenate_ranges, merge_contexts
from crfrepair.recipes.ensemble import compute_network_marginals
from crfrepair.recipes.samples import Block

_UNCERTAINTY_EXPONENT = 0.75
"""Below 1, it favours the repairs to which the network gives a small probability."""
_LABEL_WEIGHT = 0.8
"""The rest of a target is the network's prediction, which smooths the annotators' noise."""
_WORDS_BEFORE, _WORDS_AFTER = (5, 10), (7, 12)


def sample_uncertain_windows(
    blocks: Iterable[Block], network: Network, vocabulary: Vocabulary, rate: float, seed: int
) -> list[Block]:
    """Return blocks whose turns are windows around words that are drawn by the network's uncertainty.

    A word with reparandum probability p is drawn with probability `rate * (p * (1 - p)) ** 0.75`. The draw
    ignores the labels, so a model that is trained on the windows stays calibrated.
    """
    generator, sampled_blocks = np.random.default_rng(seed), []
    for block in blocks:
        features = extract_features(block.tokens, vocabulary, block.is_sentence)
        marginals = compute_network_marginals(network, features)
        probabilities = (marginals @ IN_REPARANDUM).clip(0, 1)
        draw_rates = rate * (probabilities * (1 - probabilities)) ** _UNCERTAINTY_EXPONENT
        centers = (generator.random(len(features)) < draw_rates).nonzero()[0]
        if not len(centers):
            continue
        words_after = features["to_editing"][centers] + generator.integers(*_WORDS_AFTER, len(centers))
        words_before = int(generator.integers(*_WORDS_BEFORE))
        starts, ends = merge_contexts(centers, words_before, words_after, features.turn_bounds)
        indices = concatenate_ranges(starts, ends - starts)
        mixed = replace(block, label_weight=_LABEL_WEIGHT).mix_targets(marginals)
        sampled_blocks.append(
            replace(
                mixed,
                turn_lengths=ends - starts,
                word_ids=mixed.word_ids[indices],
                packed_inputs=mixed.packed_inputs[indices],
                targets=mixed.targets[indices],
                weights=mixed.weights[indices],
            )
        )
    return sampled_blocks
