"""A causal network that labels the most recent words of a turn after each new word.

An LSTM reads the words. Each word then accumulates an evidence vector from itself and the `LAG_COUNT - 1`
words after it, and its state probabilities are recomputed from that vector. The network thus makes STIR's
decisions (edit term, repair onset, reparandum start) in one step, and can revise them later.
"""

import os
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from crfrepair.detection.decoding import STATE_WEIGHTS
from crfrepair.detection.features import CONTEXT_WINDOW
from crfrepair.detection.model import MODEL_DIRECTORY, Model, load_model
from crfrepair.detection.quantization import Floats, QuantizedArray
from crfrepair.detection.serialization import (
    deserialize_arrays,
    read_archive,
    serialize_arrays,
    stored_as,
    write_archive,
)
from crfrepair.detection.vocabulary import Vocabulary
from crfrepair.errors import ModelError
from crfrepair.language.tokenizer import Punctuation, Shape

FORMAT, VERSION = "crfrepair frontier", 2
ONSET_DETECTOR_SUFFIX = ".frontier"

LAG_COUNT = 12
"""The number of most recent tokens that each step labels."""

type Prediction = list[float]
"""For one word: the probability that it is in a reparandum, the margin by which it ends an attempt, the
margin by which that attempt is a repetition, and the probability that it is an edit term."""

# The offsets of the binary inputs. Each kind of match has a flag for each distance up to CONTEXT_WINDOW.
_WORD_MATCH, _STEM_MATCH, _TAG_MATCH, _PREFIX_MATCH, _PUNCTUATION = range(
    0, 5 * CONTEXT_WINDOW, CONTEXT_WINDOW
)
_SHAPE = _PUNCTUATION + len(Punctuation) - 1
_FRAGMENT = _SHAPE + len(Shape) - 1
_TURN_START, _PREVIOUS_PUNCTUATION = _FRAGMENT + 1, _FRAGMENT + 2
_PREVIOUS_PAUSE = _PREVIOUS_PUNCTUATION + len(Punctuation) - 1
FLAG_COUNT = _PREVIOUS_PAUSE + 1

_MAX_LOGIT = np.array(60, np.float32)
_ZERO, _HALF = np.array(0, np.float32), np.array(0.5, np.float32)  # Faster operands than scalars.
_REPARANDUM, _, _MARKER, _ATTEMPT_END, _REPETITION = STATE_WEIGHTS
_PREDICTION_WEIGHTS = np.column_stack(
    [_REPARANDUM, _ATTEMPT_END, _REPETITION, _MARKER, np.ones_like(_MARKER)]
)
"""(STATES, 5) converts unnormalised state probabilities to an unnormalised `Prediction` and their sum."""


class TokenFeatures(NamedTuple):
    """One row of a `TokenTable`, with the fields that the network reads."""

    word: int
    stem: int
    tag: int
    head: int
    head_mask: int
    """Selects the bytes of `head` that the token has."""
    length: int
    vocabulary_id: int
    shape: int
    fragment: int
    punctuation: int


class NetworkState(NamedTuple):
    """The network's state within a turn. Its arrays are never modified, so a rollback can restore it."""

    hidden: Floats
    """(H,)"""
    cell: Floats
    """(H,)"""
    context_key: Floats
    """(D,) the newest token's contribution to the next token's key."""
    memory: Floats
    """(3, LAG_COUNT, D) the offset, key and evidence of the most recent tokens, newest first."""
    recent_tokens: tuple[TokenFeatures, ...]
    """At most CONTEXT_WINDOW tokens, newest first. Filled pauses are excluded."""
    punctuation: int
    """The strongest punctuation since the newest token."""
    has_pause: bool
    """Whether a filled pause has followed the newest token."""

    def add_gap(self, punctuation: int, is_filler: bool) -> NetworkState:
        """Return the state after a filled pause or separate punctuation, which takes no network step."""
        if not self.recent_tokens:
            return self
        return self._replace(
            punctuation=max(self.punctuation, punctuation), has_pause=self.has_pause or is_filler
        )


@dataclass(frozen=True)
class OnsetWeights:
    """E is the embedding size, H the LSTM's hidden size and D the size of an evidence vector."""

    embeddings: QuantizedArray = stored_as("embeddings")
    """(vocabulary size, E)"""
    gate_weights: Floats = stored_as("gate_weights")
    """(E + FLAG_COUNT + H + 1, 4H) the input, forget, cell and output gates. The last row is the bias."""
    projection_weights: Floats = stored_as("projection_weights")
    """(H + 1, (LAG_COUNT + 4) * D) one vector for each lag, then the query, offset, key and context key."""
    hidden_weights: Floats = stored_as("hidden_weights")
    """(D, D)"""
    lag_biases: Floats = stored_as("lag_biases")
    """(LAG_COUNT, D)"""
    output_weights: Floats = stored_as("output_weights")
    """(D + 1, STATES)"""

    def save(self, path: str | os.PathLike[str], vocabulary: Vocabulary) -> None:
        """Write the weights to `path`, with a checksum of the `vocabulary` that they were trained with."""
        header = {"vocabulary": _compute_checksum(vocabulary)}
        write_archive(path, FORMAT, VERSION, header, serialize_arrays("weights", self))


class OnsetDetector:
    """Runs `OnsetWeights` one token at a time. It holds no state of a turn, so streams can share it."""

    def __init__(self, weights: OnsetWeights) -> None:
        self._embeddings = weights.embeddings.dequantize()
        self._hidden_size = hidden_size = len(weights.projection_weights) - 1
        # sigmoid(x) = tanh(x / 2) / 2 + 1 / 2, so one call to tanh computes all four gates.
        self._gate_weights = weights.gate_weights * np.repeat([_HALF, _HALF, 2 * _HALF, _HALF], hidden_size)
        self._projection_weights = weights.projection_weights[:-1]
        self._projection_bias = weights.projection_weights[-1]
        self._hidden_weights, self._lag_biases = weights.hidden_weights, weights.lag_biases
        self._output_weights = weights.output_weights[:-1]
        self._output_bias = np.tile(weights.output_weights[-1], (LAG_COUNT, 1))  # Faster than broadcasting.
        zeros, memory = (
            np.zeros(hidden_size, np.float32),
            np.zeros((3, *weights.lag_biases.shape), np.float32),
        )
        self.initial_state = NetworkState(zeros, zeros, memory[0, 0], memory, (), 0, False)

    def read_token(self, state: NetworkState, token: TokenFeatures) -> tuple[NetworkState, list[Prediction]]:
        """Read the token after `state`. Return the new state and LAG_COUNT predictions, newest token first.

        The predictions for lags before the start of the turn have no meaning.
        """
        size, embedding_size = self._hidden_size, self._embeddings.shape[1]
        inputs = np.zeros(len(self._gate_weights), np.float32)
        inputs[:embedding_size] = self._embeddings[token.vocabulary_id]
        set_flags(inputs[embedding_size:].data, state, token)
        inputs[-1 - size : -1] = state.hidden
        inputs[-1] = 1

        activations = np.tanh(inputs.dot(self._gate_weights))  # (4H,)
        gates = activations * _HALF + _HALF
        cell = gates[size : 2 * size] * state.cell + gates[:size] * activations[2 * size : 3 * size]
        hidden = gates[3 * size :] * np.tanh(cell)

        vectors = (hidden.dot(self._projection_weights) + self._projection_bias).reshape(LAG_COUNT + 4, -1)
        memory = np.zeros(state.memory.shape, np.float32)
        memory[:, 1:] = state.memory[:, :-1]
        offsets, keys, evidence = memory[0], memory[1], memory[2]  # (LAG_COUNT, D) each
        offsets[0] = vectors[LAG_COUNT + 1]
        keys[0] = vectors[LAG_COUNT + 2] + state.context_key
        evidence += np.maximum(vectors[:LAG_COUNT] + offsets + vectors[LAG_COUNT] * keys, _ZERO)

        features = np.maximum(evidence.dot(self._hidden_weights) + self._lag_biases, _ZERO)
        logits = features.dot(self._output_weights) + self._output_bias  # (LAG_COUNT, STATES)
        sums = np.exp(np.minimum(logits, _MAX_LOGIT)).dot(_PREDICTION_WEIGHTS)
        recent_tokens = (token, *state.recent_tokens[: CONTEXT_WINDOW - 1])
        new_state = NetworkState(hidden, cell, vectors[-1], memory, recent_tokens, token.punctuation, False)
        return new_state, (sums[:, :-1] / sums[:, -1:]).tolist()


def set_flags(flags: memoryview[Any], state: NetworkState, token: TokenFeatures) -> None:
    """Write the binary inputs of `token` to the first FLAG_COUNT elements of `flags`, which are zero.

    They equal the flags of `extract_network_inputs` that depend on no later word. That function takes several
    times longer than a network step on one word.
    """
    word, stem, tag, head, _, length, _, shape, fragment, punctuation = token
    for index, earlier in enumerate(state.recent_tokens):
        if earlier.word == word:
            flags[_WORD_MATCH + index] = 1
        if earlier.stem == stem:
            flags[_STEM_MATCH + index] = 1
        if earlier.tag == tag:
            flags[_TAG_MATCH + index] = 1
        if earlier.length < length and head & earlier.head_mask == earlier.head:
            flags[_PREFIX_MATCH + index] = 1
    if punctuation:
        flags[_PUNCTUATION + punctuation - 1] = 1
    if shape:
        flags[_SHAPE + shape - 1] = 1
    if state.punctuation:
        flags[_PREVIOUS_PUNCTUATION + state.punctuation - 1] = 1
    flags[_FRAGMENT] = fragment
    flags[_TURN_START] = not state.recent_tokens
    flags[_PREVIOUS_PAUSE] = state.has_pause


@lru_cache(maxsize=8)
def load_onset_detector(model: Model) -> OnsetDetector | None:
    """Return the detector that is shipped beside `model`, or None if there is none, as for a user's model.

    Raises:
        ModelError: The detector's file is damaged, or was trained with another vocabulary.
    """
    paths = MODEL_DIRECTORY.glob(f"{model.language}*{ONSET_DETECTOR_SUFFIX}")
    # The default model is first, so it loads no other.
    for path in sorted(paths, key=lambda path: path.stem):
        if model is load_model(path.stem):
            header, arrays = read_archive(path, FORMAT, VERSION)
            if header["vocabulary"] != _compute_checksum(model.vocabulary):
                raise ModelError(f"{path}: was trained with a different vocabulary than {path.stem}.model")
            return OnsetDetector(deserialize_arrays(arrays, "weights", OnsetWeights))
    return None


def _compute_checksum(vocabulary: Vocabulary) -> int:
    return crc32(vocabulary.tags.tobytes(), crc32(vocabulary.spellings.tobytes()))
