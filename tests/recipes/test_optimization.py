"""The shared training loop and the sampling of its data."""

import numpy as np
import pytest

from crfrepair.detection.decoding import IN_REPARANDUM
from crfrepair.detection.model import load_model
from crfrepair.recipes.samples import Part, encode_parts
from crfrepair.recipes.settings import Schedule
from crfrepair.recipes.uncertainty import sample_uncertain_windows
from tests.fixtures.synthetic_corpus import generate_corpus


@pytest.fixture(scope="module")
def blocks():
    return encode_parts([Part(generate_corpus(300), False, 0.25)], load_model("en").vocabulary, 0)


def test_uncertain_windows_are_fewer_and_more_disfluent_than_their_source(blocks):
    model = load_model("en")
    windows = sample_uncertain_windows(blocks, model.rescorer.network, model.vocabulary, 1.3, 0)
    source_targets, window_targets = (
        np.concatenate([block.targets for block in group]) @ IN_REPARANDUM for group in (blocks, windows)
    )
    assert 0 < len(window_targets) < len(source_targets) / 2
    assert window_targets.mean() > source_targets.mean()
    assert sum(block.turn_lengths.sum() for block in windows) == len(window_targets)


def test_resumed_training_gives_the_same_weights(blocks, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the extra `recipes`")
    from crfrepair.recipes.neural import optimization
    from crfrepair.recipes.neural.network import TrainableNetwork

    monkeypatch.setattr(optimization, "_SAVE_INTERVAL", 4)
    schedule, state_path = Schedule(1, 1e-3, 400, (12, 32)), tmp_path / "state"
    uninterrupted = TrainableNetwork(load_model("en").vocabulary, 8, 2, word_dropout=0)
    resumed = TrainableNetwork(load_model("en").vocabulary, 8, 2, word_dropout=0)
    optimization.fit_model(uninterrupted, blocks, schedule, 0, state_path)
    optimization.fit_model(resumed, blocks, schedule, 0, state_path)
    torch.testing.assert_close(resumed.state_dict(), uninterrupted.state_dict())
