"""The gated convolutional network of the method `full`, in NumPy.

Activations have the shape (channels, words). Windows of similar length are padded to one length, so each
depthwise convolution is one batched product with a Toeplitz matrix for each channel.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from crfrepair.detection.features import FeatureTable
from crfrepair.detection.labels import compute_softmax
from crfrepair.detection.network_inputs import extract_network_inputs
from crfrepair.detection.quantization import Floats, QuantizedArray
from crfrepair.detection.serialization import stored_as
from crfrepair.detection.windows import Indices, Windows

MAX_WINDOW_LENGTH = 32
SIMILARITY_DISTANCE = 10
"""Each word is compared with this many words on either side."""
NORM_EPSILON = 1e-3

_WINDOW_OVERLAP = 6
_LENGTH_STEP = 4
_BATCH_WORDS = 1024


@dataclass(frozen=True)
class Network:
    """Residual layers of C channels, each a depthwise convolution over H channels times a ReLU gate.

    A matrix with C + 1 columns holds its bias in the last one.
    """

    embeddings: QuantizedArray = stored_as("embeddings")
    """(vocabulary size, C)"""
    input_weights: Floats = stored_as("input_weights")
    """(C, INPUT_COUNT)"""
    expansion_weights: Floats = stored_as("expansion_weights")
    """(layers, 2H, C + 1): the values, then the gates."""
    kernels: Floats = stored_as("kernels")
    """(layers, H, 2 * MAX_WINDOW_LENGTH - 1), by the offset of the word that is read."""
    projection_weights: Floats = stored_as("projection_weights")
    """(layers, C, H)"""
    key_weights: Floats = stored_as("key_weights")
    """(K, C + 1) the vectors whose dot products compare words after the first layer."""
    similarity_weights: Floats = stored_as("similarity_weights")
    """(C, 2 * SIMILARITY_DISTANCE + 1)"""
    output_weights: Floats = stored_as("output_weights")
    """(STATES, C + 1)"""

    @cached_property
    def _toeplitz_matrices(self) -> Floats:
        """(layers, H, source position, target position)"""
        return sliding_window_view(self.kernels, MAX_WINDOW_LENGTH, axis=2)[..., ::-1].copy()

    def compute_marginals(
        self, features: FeatureTable, starts: Indices, ends: Indices
    ) -> Iterator[tuple[Indices, Floats]]:
        """Yield batches of word indices and their (words, STATES) marginals, for disjoint word ranges."""
        windows = Windows.split_ranges(starts, ends, MAX_WINDOW_LENGTH, _WINDOW_OVERLAP)
        for indices, is_word, is_output in windows.iterate_batches(_LENGTH_STEP, _BATCH_WORDS):
            logits = self._compute_logits(features, indices.ravel(), is_word)
            yield indices[is_output], compute_softmax(logits).T[is_output.ravel()]

    def _compute_logits(self, features: FeatureTable, indices: Indices, is_word: NDArray[np.bool_]) -> Floats:
        """Return (STATES, words) for flattened (windows, length) `indices`. Padding has `is_word` False."""
        window_count, length = is_word.shape
        hidden = self.input_weights @ extract_network_inputs(features, indices).astype(np.float32)
        hidden += self.embeddings.take_rows(features["entry"][indices]).T
        normalized = np.empty((len(hidden) + 1, len(indices)), np.float32)
        normalized[-1] = is_word.ravel()  # Multiplies the biases, so padding stays zero.
        zeros = np.zeros(is_word.shape, np.float32)  # `np.maximum` is several times slower with a scalar.
        layers = zip(self.expansion_weights, self._toeplitz_matrices, self.projection_weights, strict=True)
        for depth, (expansion, toeplitz, projection) in enumerate(layers):
            _normalize_layer(hidden, normalized)
            if depth == 1:
                hidden += self.similarity_weights @ _compute_similarities(
                    self.key_weights @ normalized, length
                )
                _normalize_layer(hidden, normalized)
            values, gates = (expansion @ normalized).reshape(2, -1, window_count, length)
            np.maximum(gates, zeros, out=gates)
            gates *= values @ toeplitz[:, :length, :length]
            hidden += projection @ gates.reshape(len(gates), -1)
        _normalize_layer(hidden, normalized)
        logits: Floats = self.output_weights @ normalized
        return logits


def _normalize_layer(hidden: Floats, output: Floats) -> None:
    """Write the RMS-normalised (C, words) `hidden` to `output[:-1]`, masked by the row `output[-1]`."""
    mean_squares = np.einsum("cw,cw->w", hidden, hidden) / len(hidden)
    np.multiply(hidden, output[-1] / np.sqrt(mean_squares + NORM_EPSILON), out=output[:-1])


def _compute_similarities(keys: Floats, window_length: int) -> Floats:
    """Return (2 * SIMILARITY_DISTANCE + 1, words): each key's dot product with its window neighbours."""
    key_size, word_count = keys.shape
    windows = keys.reshape(key_size, -1, window_length).transpose(1, 2, 0).copy()  # (windows, length, K)
    row_length = window_length + 2 * SIMILARITY_DISTANCE
    products = np.zeros((len(windows), window_length, row_length), np.float32)
    products[:, :, SIMILARITY_DISTANCE:-SIMILARITY_DISTANCE] = windows @ windows.transpose(0, 2, 1).copy()
    # Advancing one extra element for each row turns absolute positions into offsets.
    window_stride, row_stride, element_stride = products.strides
    shape = len(windows), window_length, 2 * SIMILARITY_DISTANCE + 1
    strides = window_stride, row_stride + element_stride, element_stride
    band: Floats = np.ndarray(shape, np.float32, products, 0, strides)
    return band.reshape(word_count, -1).T
