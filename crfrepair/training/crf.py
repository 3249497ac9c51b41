"""Train a CRF with CRFsuite on the hashed features that tagging computes, and export its weights."""

import ctypes
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
import pycrfsuite
from numpy.typing import NDArray
from tqdm import tqdm

from crfrepair.detection.crf import Crf
from crfrepair.detection.features import FeatureTable
from crfrepair.detection.labels import STATES
from crfrepair.detection.templates import DEFAULT_TEMPLATES
from crfrepair.training.examples import Examples
from crfrepair.training.feature_index import FeatureIndex

_MAX_SEQUENCE_LENGTH = 200
_UNSEEN_STATE_WEIGHT = -30


@dataclass(frozen=True)
class CrfSettings:
    """The hyperparameters of `train_crf`."""

    templates: Sequence[str] = DEFAULT_TEMPLATES
    l2: float = 2.0
    passes: int = 8
    cutoff: int = 3
    """The minimum frequency of a feature."""
    max_features: int = 300_000
    """The maximum number of features in the exported CRF."""
    temperature: float = 1.0
    """The factor for `apply_temperature`."""
    seed: int = 0

    def to_crfsuite_params(self) -> dict[str, float]:
        """Return the parameters for CRFsuite's `l2sgd` algorithm."""
        return {"c2": self.l2, "max_iterations": self.passes, "feature.possible_transitions": 1}


class CrfsuiteFeatures(FeatureIndex):
    """A feature index that converts to and from CRFsuite's named attributes."""

    @cached_property
    def _names(self) -> NDArray[np.object_]:
        # CRFsuite looks up names in a sorted tree. With ids as names, frequent ones share a cached branch.
        return np.array([b"%05x" % feature_id for feature_id in range(len(self))], object)

    def build_items(self, feature_table: FeatureTable) -> list[list[bytes]]:
        """Return the attribute names of each word."""
        feature_ids, offsets = self.lookup_ids(feature_table)
        names = self._names[feature_ids].tolist()
        return [names[start:end] for start, end in pairwise(offsets.tolist())]

    def export_crf(self, tagger: pycrfsuite.Tagger, max_features: int) -> Crf:
        """Prune and quantise a CRFsuite model that was trained on the output of `build_items`."""
        dump = tagger.info()
        state_indices = {state: index for index, state in enumerate(STATES)}
        weights = np.zeros((len(self), len(STATES)), np.float32)
        rows = [int(name, 16) for name, _ in dump.state_features]
        weights[rows, [state_indices[state] for _, state in dump.state_features]] = list(
            dump.state_features.values()
        )
        transitions = np.zeros((len(STATES), len(STATES)), np.float32)
        for (source, target), weight in dump.transitions.items():
            transitions[state_indices[source], state_indices[target]] = weight
        # A state that the data lacks has no weights, and would otherwise score as high as any other.
        transitions[:, [state not in dump.labels for state in STATES]] = _UNSEEN_STATE_WEIGHT
        return self.build_crf(weights, transitions, max_features)


def choose_features(batches: Sequence[Examples], settings: CrfSettings) -> CrfsuiteFeatures:
    """Return the features of `settings.templates` that reach `settings.cutoff` in `batches`."""
    return CrfsuiteFeatures(batches, settings.templates, settings.cutoff)


def build_sequences(
    batches: Iterable[Examples], features: CrfsuiteFeatures
) -> Iterator[tuple[list[list[bytes]], list[str]]]:
    """Yield each turn's items and states. A long turn is split, since each sequence is one SGD update."""
    for batch in batches:
        items = features.build_items(batch.feature_table)
        states = [STATES[state] for state in batch.states.tolist()]
        for start, turn_end in pairwise(batch.feature_table.turn_bounds.tolist()):
            while start < turn_end:
                candidates = range(start + _MAX_SEQUENCE_LENGTH, turn_end)
                end = next(
                    (index for index in candidates if states[index - 1] == states[index] == "O"), turn_end
                )
                yield items[start:end], states[start:end]
                start = end


class _ProgressTrainer(pycrfsuite.BaseTrainer):  # type: ignore[misc]
    on_epoch: Callable[[], object]

    def message(self, text: str) -> None:
        if "Epoch #" in text:
            self.on_epoch()


def train_crf(batches: Sequence[Examples], settings: CrfSettings, progress: bool = False) -> Crf:
    """Train a CRF by CRFsuite's stochastic gradient descent.

    Args:
        batches: The training data, from `encode_utterances`.
        settings: The hyperparameters.
        progress: Whether to show progress bars on standard error.

    Returns:
        The pruned and quantised CRF.
    """
    features = choose_features(batches, settings)
    trainer = _ProgressTrainer("l2sgd")
    for items, states in build_sequences(
        tqdm(batches, "features", disable=not progress, leave=False), features
    ):
        trainer.append(items, states)
    trainer.set_params(settings.to_crfsuite_params())
    seed_crfsuite(settings.seed)
    with tempfile.TemporaryDirectory() as directory:
        path = str(Path(directory, "model.crfsuite"))
        with tqdm(desc="training", total=settings.passes, disable=not progress, leave=False) as progress_bar:
            trainer.on_epoch = progress_bar.update
            trainer.train(path)
        trainer.clear()  # The export needs the memory.
        tagger = pycrfsuite.Tagger()
        with tagger.open(path):
            crf = features.export_crf(tagger, settings.max_features)
    return apply_temperature(crf, settings.temperature)


def seed_crfsuite(seed: int) -> None:
    """Seed C's `rand`, which CRFsuite shuffles with. CRFsuite has no seed parameter."""
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).srand(ctypes.c_uint(seed + 1))


def apply_temperature(crf: Crf, factor: float) -> Crf:
    """Return `crf` with every weight multiplied by `factor`. A factor below 1 corrects overconfidence."""
    return replace(crf, scale=np.array(crf.scale * factor, np.float32), transitions=crf.transitions * factor)
