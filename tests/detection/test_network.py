"""Batched prediction by the network and the transformer, against their PyTorch modules on one turn."""

from copy import deepcopy

import numpy as np
import pytest

from crfrepair.detection.network_inputs import extract_network_inputs
from tests.fixtures.synthetic_corpus import build_features, get_vocabulary

torch = pytest.importorskip("torch", reason="needs the extra `recipes`")

TURNS = "we, uh, we had a zorblat", "no it's it's fine", "so", " ".join(["a b c"] * 9)


def assert_marginals_agree(module, exported, tolerance):
    features = build_features(*TURNS)
    starts, ends = features.turn_bounds[:-1], features.turn_bounds[1:]
    actual = np.full((len(features), 12), np.nan)
    for indices, marginals in exported.compute_marginals(features, starts, ends):
        actual[indices] = marginals
    for indices in map(np.arange, starts, ends, strict=True):
        word_ids = torch.from_numpy(features["entry"][indices]).long()[None]
        inputs = torch.from_numpy(extract_network_inputs(features, indices).T).float()[None]
        expected = module.eval()(word_ids, inputs, word_ids >= 0).softmax(-1)[0].detach().numpy()
        assert actual[indices] == pytest.approx(expected, abs=tolerance)
    assert actual.max() > 0.2  # Uniform marginals would agree trivially.


def randomize_parameters(module, deviation):
    with torch.no_grad():
        for parameter in module.parameters():
            if parameter.requires_grad:
                parameter += deviation * torch.randn_like(parameter)


@pytest.fixture
def encoder():
    from transformers import BertConfig, BertModel

    from crfrepair.recipes.neural.encoder import Encoder

    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=5, hidden_size=32, num_hidden_layers=2, num_attention_heads=4, intermediate_size=48
    )
    encoder = Encoder(BertModel(config), torch.randn(len(get_vocabulary().words), 32), torch.randn(32))
    randomize_parameters(encoder, 0.15)
    return encoder


def test_network_agrees_with_pytorch():
    from crfrepair.recipes.neural.network import TrainableNetwork

    torch.manual_seed(0)
    network = TrainableNetwork(get_vocabulary(), 16, 3, 0.1)
    randomize_parameters(network, 0.1)
    assert_marginals_agree(network, network.export(), 0.01)


def test_transformer_gives_the_same_marginals_in_padded_batches(encoder):
    assert_marginals_agree(encoder, encoder, 1e-4)


def test_new_adapter_changes_no_marginal_and_freezes_the_base_matrices(encoder):
    adapted = deepcopy(encoder)
    adapted.add_adapters(2)
    assert_marginals_agree(encoder, adapted, 1e-4)
    assert not adapted.layers[0].query_key_value.weight.requires_grad
