"""The hashed features that a CRF is trained on, and the export of their weights."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crfrepair.detection.crf import SLOT_BITS, Crf
from crfrepair.detection.features import FeatureTable
from crfrepair.detection.templates import Templates
from crfrepair.training.examples import Examples

_SLOT_SHIFT = 32 - SLOT_BITS


class FeatureIndex:
    """Numbers the features that occur at least `cutoff` times, from the most frequent to the least.

    The tagger's hash table has one feature per slot, so a collision keeps only the more frequent feature.

    Attributes:
        templates: The feature templates.
        keys: (features,) each feature's hash.
        counts: (features,) each feature's frequency in the training data.
    """

    def __init__(self, batches: Sequence[Examples], templates: Sequence[str], cutoff: int) -> None:
        self.templates = Templates(templates)
        tiles = (tile for batch in batches for tile in self.templates.hash_features(batch.feature_table))
        occurrences = np.concatenate([tile.ravel() for tile in tiles])
        occurrences.sort()
        run_starts = np.append(True, occurrences[1:] != occurrences[:-1]).nonzero()[0]
        keys, counts = occurrences[run_starts], np.diff(run_starts, append=len(occurrences))

        frequent = (-counts).argsort(kind="stable")[: np.count_nonzero(counts >= cutoff)]
        slots, first_in_slot = np.unique(keys[frequent] >> _SLOT_SHIFT, return_index=True)
        selected = frequent[first_in_slot[slots > 0]]  # Slot 0 is reserved, since an empty slot has key 0.
        selected = selected[(-counts[selected]).argsort(kind="stable")]
        self.keys: NDArray[np.uint32] = keys[selected]
        self.counts: NDArray[np.int64] = counts[selected]

        self._keys_by_slot = np.zeros(1 << SLOT_BITS, np.uint32)
        self._keys_by_slot[self.keys >> _SLOT_SHIFT] = self.keys
        self._ids_by_slot = np.zeros(1 << SLOT_BITS, np.int32)
        self._ids_by_slot[self.keys >> _SLOT_SHIFT] = np.arange(len(self.keys))

    def __len__(self) -> int:
        return len(self.keys)

    def lookup_ids(self, feature_table: FeatureTable) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Return the ids of all words' known features in one array, and the (words + 1,) offsets into it."""
        feature_ids, counts = [], [np.zeros(1, np.int64)]
        for tile in self.templates.hash_features(feature_table):
            keys = np.ascontiguousarray(tile.T)  # (words, templates)
            slots = keys >> _SLOT_SHIFT
            is_known = (self._keys_by_slot.take(slots) == keys) & (slots > 0)
            feature_ids.append(self._ids_by_slot.take(slots[is_known]))
            counts.append(is_known.sum(axis=1))
        return np.concatenate(feature_ids), np.concatenate(counts).cumsum(dtype=np.int32)

    def build_crf(
        self, weights: NDArray[np.float32], transitions: NDArray[np.float32], max_features: int
    ) -> Crf:
        """Quantise the `max_features` most important rows of (features, STATES) `weights`."""
        importance = np.ptp(weights, axis=1) * self.counts**0.25
        kept_count = min(max_features, np.count_nonzero(importance))
        by_slot = (self.keys >> _SLOT_SHIFT).argsort()  # Ties are resolved in slot order.
        kept = by_slot[(-importance[by_slot]).argsort(kind="stable")[:kept_count]]
        kept = kept[(-self.counts[kept]).argsort(kind="stable")]  # Frequent rows then share cache lines.
        template_text = np.frombuffer("\n".join(self.templates.texts).encode(), np.uint8)
        return Crf(template_text, self.keys[kept], *quantize_crf(weights[kept]), transitions)


def quantize_crf(weights: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return `weights` as 8-bit integers, and the scale that converts them back."""
    scale = np.float32(np.abs(weights).max(initial=1e-6) / 127)
    return np.rint(weights / scale).astype(np.int8), np.array(scale)
