"""The CRF at tagging time: hashed, quantised weights, and forward-backward over many turns at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfrepair.detection.features import FeatureTable
from crfrepair.detection.labels import LEGAL_TRANSITIONS, STATES, CrfState
from crfrepair.detection.packed_sequences import PackedSequences
from crfrepair.detection.quantization import Floats
from crfrepair.detection.serialization import stored_as
from crfrepair.detection.templates import Templates
from crfrepair.detection.windows import Indices

SLOT_BITS = 20
"""A feature's slot in the hash table is at most this many of its key's highest bits. No two share a slot."""

_MAX_WINDOW_LENGTH, _WINDOW_OVERLAP = 128, 14
_ROW_WIDTH = 16
"""Weight rows are padded to 16 bytes, which NumPy copies in one instruction."""
_MIN_RELATIVE_SCORE, _NORMALIZATION_INTERVAL = np.array(-18, np.float32), 3
"""With scores this close to each word's best, this many steps cannot underflow float32."""
_SMALLEST_DIVISOR = np.array(1e-30, np.float32)
_EDGE_MESSAGES = np.array(
    [LEGAL_TRANSITIONS[0], LEGAL_TRANSITIONS[:, 0] | LEGAL_TRANSITIONS[:, CrfState.ONSET]], np.float32
).ravel() + np.float32(1e-9)
"""(2 * STATES,) the states that can start a turn, then those that can end one. The floor lets a window that
begins or ends inside a reparandum satisfy a constraint there."""
_STATE_SUM = np.ones((len(STATES), len(STATES)), np.float32)
_LANE_SUM = np.kron(np.eye(2, dtype=np.float32), _STATE_SUM)
"""A product with these gives each state the sum of its word or lane. A sum along a short axis is slower."""
_SCALED_STATE_SUM = _STATE_SUM * np.float32(1e-12)
"""Scales messages up, so that their products are not subnormal numbers, on which arithmetic is slow."""


class _HashTable(NamedTuple):
    slot_shift: NDArray[np.uint32]
    """A scalar: shifting a key right by this gives its slot."""
    remainder_shift: NDArray[np.uint32]
    """A scalar: shifting a key left by this gives the rest of the key."""
    slots: NDArray[np.uint32]
    """Each holds the rest of its key in the high bits and the number of its row in the low bits."""
    rows: NDArray[np.int8]
    """(features + 1, _ROW_WIDTH); the last row is zero and serves unknown features."""


@dataclass(frozen=True)
class Crf:
    template_text: NDArray[np.uint8] = stored_as("template_text")
    """UTF-8, one template a line."""
    keys: NDArray[np.uint32] = stored_as("keys")
    weights: NDArray[np.int8] = stored_as("weights")
    """(keys, STATES), in units of `scale`."""
    scale: Floats = stored_as("scale")
    transitions: Floats = stored_as("transitions")
    """(previous state, next state)"""

    @cached_property
    def templates(self) -> Templates:
        return Templates(self.template_text.tobytes().decode().split("\n"))

    @cached_property
    def _hash_table(self) -> _HashTable:
        """The smallest collision-free table, so that it stays in the processor's cache."""
        sorted_keys = np.sort(self.keys)
        smallest_difference = int((sorted_keys[1:] ^ sorted_keys[:-1]).min(initial=1 << 31))
        slot_bits = min(max(33 - smallest_difference.bit_length(), len(self.keys).bit_length()), SLOT_BITS)
        slots = np.full(1 << slot_bits, (1 << slot_bits) - 1, np.uint32)
        slots[self.keys >> (32 - slot_bits)] = self.keys << slot_bits | np.arange(
            len(self.keys), dtype=np.uint32
        )
        rows = np.zeros((len(self.keys) + 1, _ROW_WIDTH), np.int8)
        rows[:-1, : len(STATES)] = self.weights
        return _HashTable(np.array(32 - slot_bits, np.uint32), np.array(slot_bits, np.uint32), slots, rows)

    @cached_property
    def _lane_transitions(self) -> Floats:
        """(2 * STATES, 2 * STATES) block diagonal: the forward transition potentials, then the backward."""
        potentials = np.exp(self.transitions, dtype=np.float32) * LEGAL_TRANSITIONS
        zeros = np.zeros_like(potentials)
        return np.block([[potentials, zeros], [zeros, potentials.T]])

    def lookup_feature_rows(self, features: FeatureTable) -> Iterator[NDArray[np.uint32]]:
        """Yield (templates, words) rows of `weights` for each tile; out of range for an unknown feature."""
        slot_shift, remainder_shift, slots, _ = self._hash_table
        for keys in self.templates.hash_features(features):
            rows = slots.take(keys >> slot_shift, mode="wrap")
            keys <<= remainder_shift
            rows ^= keys  # High bits remain if the slot belongs to another key.
            yield rows

    def compute_scores(self, features: FeatureTable) -> Floats:
        """Return (words, STATES): the summed weights of each word's features."""
        sums, start = np.empty((len(features), _ROW_WIDTH), np.int16), 0
        for rows in self.lookup_feature_rows(features):
            end = start + rows.shape[1]
            np.add.reduce(
                self._hash_table.rows.take(rows, axis=0, mode="clip"), 0, np.int16, out=sums[start:end]
            )
            start = end
        scores: Floats = np.multiply(sums.T[: len(STATES)], self.scale, dtype=np.float32, order="C")
        return scores.T

    def compute_marginals(self, scores: NDArray[np.floating[Any]], turn_bounds: Indices) -> Floats:
        """Return (words, STATES) marginals over legal sequences. A score of -inf excludes a state."""
        packed = PackedSequences.pack(turn_bounds, _MAX_WINDOW_LENGTH, _WINDOW_OVERLAP)
        potentials = _compute_potentials(scores)
        messages = potentials.take(packed.word_indices, 0)  # (positions, lanes, STATES)
        _pass_messages(messages.reshape(-1, 2 * len(STATES)), self._lane_transitions, packed.step_bounds)
        messages = messages.reshape(-1, len(STATES))
        marginals = _normalize_rows(messages.take(packed.output_indices[0], 0), _SCALED_STATE_SUM)
        # Both messages include the word's own potentials, which must count once.
        marginals /= np.maximum(potentials, _SMALLEST_DIVISOR, out=potentials)
        marginals *= _normalize_rows(messages.take(packed.output_indices[1], 0), _SCALED_STATE_SUM)
        return _normalize_rows(marginals)


def _compute_potentials(scores: NDArray[np.floating[Any]]) -> Floats:
    """Return contiguous (words, STATES) potentials, of which each word's greatest is 1."""
    relative_scores = scores.T.astype(np.float32, order="C")  # (STATES, words)
    relative_scores -= np.maximum.reduce(relative_scores)
    is_allowed = np.isfinite(relative_scores)
    np.maximum(relative_scores, _MIN_RELATIVE_SCORE, out=relative_scores)
    potentials = np.exp(relative_scores, out=relative_scores)
    potentials *= is_allowed
    return potentials.T.copy()


def _normalize_rows(rows: Floats, state_sum: Floats = _STATE_SUM) -> Floats:
    """Divide each of the (words, STATES) `rows`, in place, by its sum."""
    rows /= rows.dot(state_sum)
    return rows


def _pass_messages(messages: Floats, transitions: Floats, step_bounds: list[tuple[int, int]]) -> None:
    """Convert (positions, 2 * STATES) potentials, in place, to unnormalised forward and backward messages."""
    previous = None
    for step, (start, end) in enumerate(step_bounds, 1):
        current = messages[start:end]
        current *= _EDGE_MESSAGES if previous is None else previous[: end - start].dot(transitions)
        if step % _NORMALIZATION_INTERVAL == 0:
            current /= current.dot(_LANE_SUM)
        previous = current
