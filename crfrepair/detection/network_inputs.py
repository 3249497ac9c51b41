"""The binary features that the neural models read beside each word's id."""

import numpy as np
from numpy.typing import NDArray

from crfrepair.detection.features import COLUMN_INDEX, CONTEXT_WINDOW, FeatureTable
from crfrepair.detection.windows import Indices

_MATCH_FLAG_COUNT = 4 * (2 * CONTEXT_WINDOW + 1)
"""Whether the word, stem, tag or prefix at each offset matches."""
_CATEGORY_VALUES = {"stop": range(1, 7), "shape": range(1, 4), "cue": (1, 2), "pause": (1,), "fragment": (1,)}
_CATEGORY_ROWS = np.array([[COLUMN_INDEX[name]] for name, values in _CATEGORY_VALUES.items() for _ in values])
_CATEGORIES = np.array([[value] for values in _CATEGORY_VALUES.values() for value in values], np.int32)
_TURN_EDGE_ROWS = CONTEXT_WINDOW + np.array([[-2], [-1], [1], [2]])

INPUT_COUNT = _MATCH_FLAG_COUNT + len(_CATEGORIES) + len(_TURN_EDGE_ROWS) + 1


def extract_network_inputs(features: FeatureTable, indices: Indices) -> NDArray[np.bool_]:
    """Return the (INPUT_COUNT, len(indices)) flags: matches, categories, turn edges and the sentence flag."""
    return np.concatenate(
        [
            features.copies.reshape(-1, len(features))[:_MATCH_FLAG_COUNT].take(indices, axis=1),
            features.padded[_CATEGORY_ROWS, indices + CONTEXT_WINDOW] == _CATEGORIES,
            ~features.same_turn[_TURN_EDGE_ROWS, indices],
            np.full((1, len(indices)), features.is_sentence),
        ]
    )
