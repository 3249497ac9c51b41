"""A trained repair model: its components, its file, and detection with it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from crfrepair.detection.adapter import apply_adapter
from crfrepair.detection.crf import Crf
from crfrepair.detection.decoding import decode_labels
from crfrepair.detection.features import FeatureTable, extract_features
from crfrepair.detection.labels import STATES, Detection
from crfrepair.detection.noisy_channel import NoisyChannel
from crfrepair.detection.quantization import Floats, QuantizedArray
from crfrepair.detection.rescorer import Rescorer
from crfrepair.detection.serialization import (
    Arrays,
    deserialize_arrays,
    read_archive,
    serialize_arrays,
    write_archive,
)
from crfrepair.detection.vocabulary import Vocabulary
from crfrepair.errors import ModelError
from crfrepair.language.tokenizer import Tokenizer, TokenTable

FORMAT, VERSION = "crfrepair model", 2
MODEL_DIRECTORY = Path(__file__).parents[1] / "models"


@dataclass(frozen=True, eq=False)
class Model:
    """A vocabulary, a CRF and optionally a second stage, for one language."""

    language: str
    vocabulary: Vocabulary
    crf: Crf
    threshold: float = 0.5
    """The minimum probability at which a word is labelled as part of a reparandum."""
    about: Mapping[str, Any] = field(default_factory=dict)
    """The training data and settings, as JSON values."""
    rescorer: Rescorer | None = None
    """Without a rescorer, every method uses the CRF alone."""
    sentence_threshold: float | None = None
    """Replaces `threshold` for input that is divided into sentences, where nothing is deleted."""
    adapter: Crf | None = None
    """Feature weights from `train --base`, added to the logarithms of the final state probabilities."""

    def get_threshold(self, is_sentence: bool) -> float:
        return self.sentence_threshold if is_sentence and self.sentence_threshold else self.threshold

    def detect(
        self,
        tokens: TokenTable,
        method: str = "full",
        min_confidence: float | None = None,
        is_sentence: bool = False,
    ) -> Detection:
        """Label the reparanda among `tokens`.

        Args:
            tokens: The tokenised turns.
            method: "crf" or "full".
            min_confidence: Replaces the model's threshold.
            is_sentence: Whether each turn is known to be one sentence.

        Returns:
            A label and probabilities for each token.
        """
        return self.rescore_and_decode(
            *self.compute_marginals(tokens, is_sentence), len(tokens), method, min_confidence
        )

    def compute_marginals(self, tokens: TokenTable, is_sentence: bool = False) -> tuple[FeatureTable, Floats]:
        """Run the first half of `detect`. Return the features and the CRF's (words, STATES) marginals."""
        features = extract_features(tokens, self.vocabulary, is_sentence)
        if not len(features):
            return features, np.zeros((0, len(STATES)), np.float32)
        return features, self.crf.compute_marginals(self.crf.compute_scores(features), features.turn_bounds)

    def rescore(
        self, features: FeatureTable, marginals: Floats, method: str = "full", calibrate: bool = True
    ) -> tuple[Floats, Floats | None]:
        """Return the final marginals, and the reparandum probabilities if they are not the marginals' sums.

        `marginals` may be overwritten. `calibrate=False` skips the noisy channel.
        """
        probabilities = None
        if self.rescorer and method != "crf":
            probabilities = self.rescorer.rescore(features, marginals, calibrate)
        if self.adapter and len(features):
            return apply_adapter(self.adapter, features, marginals, probabilities), None
        return marginals, probabilities

    def rescore_and_decode(
        self,
        features: FeatureTable,
        marginals: Floats,
        token_count: int,
        method: str,
        min_confidence: float | None,
        calibrate: bool = True,
    ) -> Detection:
        """Run the second half of `detect`: `rescore`, then label `token_count` tokens."""
        marginals, probabilities = self.rescore(features, marginals, method, calibrate)
        threshold = self.get_threshold(features.is_sentence) if min_confidence is None else min_confidence
        return decode_labels(features, token_count, marginals, threshold, probabilities)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path` atomically."""
        header = {
            "language": self.language,
            "states": STATES,
            "threshold": self.threshold,
            "sentence_threshold": self.sentence_threshold,
            "about": self.about,
        }
        arrays = {**serialize_arrays("vocabulary", self.vocabulary), **serialize_arrays("crf", self.crf)}
        if self.rescorer:
            arrays |= serialize_arrays("rescorer", self.rescorer)
        if self.adapter:
            arrays |= serialize_arrays("adapter", self.adapter)
        write_archive(path, FORMAT, VERSION, header, arrays)


def list_shipped_models() -> list[str]:
    return sorted(path.stem for path in MODEL_DIRECTORY.glob("*.model"))


def load_model(name: str | os.PathLike[str]) -> Model:
    """Load a shipped model by name, or a model file. A file is read again only if it has been modified.

    Raises:
        ModelError: If the file is missing, damaged, not a model or from a later release.
    """
    if (
        isinstance(name, str)
        and name.replace("-", "").isalpha()
        and (MODEL_DIRECTORY / f"{name}.model").is_file()
    ):
        return _read_shipped_model(name)
    if not Path(name).is_file():
        raise ModelError(
            f"{name}: no such model file; the shipped models are {', '.join(list_shipped_models())}"
        )
    return _read_model_file(Path(name).absolute(), Path(name).stat().st_mtime_ns)


@cache
def _read_shipped_model(name: str) -> Model:
    return _read_model(MODEL_DIRECTORY / f"{name}.model")


@lru_cache(maxsize=8)
def _read_model_file(path: Path, modification_time: int) -> Model:
    return _read_model(path)


def _read_model(path: Path) -> Model:
    header, arrays = read_archive(path, FORMAT, VERSION)
    try:
        if tuple(header["states"]) != STATES:
            raise ValueError("unknown labels")
        model = Model(
            str(header["language"]),
            deserialize_arrays(arrays, "vocabulary", Vocabulary),
            deserialize_arrays(arrays, "crf", Crf),
            float(header["threshold"]),
            dict(header["about"]),
            sentence_threshold=float(header.get("sentence_threshold") or 0) or None,
            adapter=deserialize_arrays(arrays, "adapter", Crf) if "adapter.keys" in arrays else None,
        )
        if "rescorer.judge" in arrays and header["version"] == 1:
            model = _migrate_second_stage(model, arrays)
        elif "rescorer.judge" in arrays:
            model = replace(model, rescorer=deserialize_arrays(arrays, "rescorer", Rescorer))
        if path.parent != MODEL_DIRECTORY:
            _validate_shapes(model)
    except (KeyError, ValueError, TypeError, IndexError) as error:
        raise ModelError(f"{path}: the model is damaged ({error})") from None
    return model


def _migrate_second_stage(model: Model, arrays: Arrays) -> Model:
    """Pair a version-1 model with the current network of the shipped model whose second stage it copied.

    Version 1 stored an LSTM, which only the shipped recipes could train. The file's own vocabulary, CRF and
    noisy channel are kept, and the network's embeddings are reordered to match that vocabulary.
    """
    training_data = (model.about.get("recipe") or model.about).get("data", ())
    is_open = model.language == "en" and "Switchboard" not in training_data
    shipped = load_model("en-open" if is_open else model.language)
    assert shipped.rescorer
    word_ids, network = shipped.vocabulary.word_ids, shipped.rescorer.network
    rows = np.array(
        [word_ids.get(word) or word_ids.get("-" + word[-3:], 0) for word in model.vocabulary.words]
    )
    rescorer = replace(
        shipped.rescorer,
        network=replace(
            network,
            embeddings=QuantizedArray(network.embeddings.values[rows], network.embeddings.scales[rows]),
        ),
        noisy_channel=deserialize_arrays(arrays, "rescorer.noisy_channel", NoisyChannel),
    )
    return replace(model, rescorer=rescorer)


def _validate_shapes(model: Model) -> None:
    """Run every component on one short turn. Inconsistent arrays raise ValueError or IndexError."""
    last_word = model.vocabulary.words[-1]
    tokens = Tokenizer(vocabulary_ids=model.vocabulary.word_ids).tokenize([f"{last_word} {last_word}"])
    features, _ = model.compute_marginals(tokens)
    if model.rescorer:
        model.rescorer.validate_shapes(features)
    if model.adapter:
        model.adapter.compute_scores(features)
