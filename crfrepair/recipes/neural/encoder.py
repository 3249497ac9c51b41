"""The teacher's transformer: a pretrained BERT encoder that reads one position a word."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from crfrepair.detection.features import FeatureTable
from crfrepair.detection.labels import STATES
from crfrepair.detection.network_inputs import INPUT_COUNT, extract_network_inputs
from crfrepair.detection.quantization import Floats
from crfrepair.detection.windows import Indices, Windows

_MAX_WINDOW_LENGTH, _WINDOW_OVERLAP = 64, 10
_LENGTH_STEP, _BATCH_WORDS = 8, 2048
_NEW_WEIGHT_GAIN = 8
"""Multiplies the output of newly initialised weights, so that they learn faster than pretrained ones."""


class AdaptableLinear(nn.Module):
    """A linear map plus a low-rank update (LoRA), whose rank is 0 until `add_adapter` is called."""

    def __init__(self, *pretrained: nn.Linear) -> None:
        """Concatenate the outputs of the `pretrained` maps."""
        super().__init__()
        self.weight = nn.Parameter(torch.cat([linear.weight.data for linear in pretrained]))
        self.bias = nn.Parameter(torch.cat([linear.bias.data for linear in pretrained]))
        self.add_adapter(0)

    def add_adapter(self, rank: int) -> None:
        output_size, input_size = self.weight.shape
        self.up = nn.Parameter(torch.zeros(output_size, rank), requires_grad=rank > 0)
        self.down = nn.Parameter(torch.randn(rank, input_size) / input_size**0.5, requires_grad=rank > 0)
        self.weight.requires_grad_(rank == 0)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs = functional.linear(inputs, self.weight, self.bias)
        return outputs + inputs @ self.down.T * _NEW_WEIGHT_GAIN @ self.up.T if len(self.down) else outputs


class EncoderLayer(nn.Module):
    def __init__(self, pretrained: Any, head_count: int) -> None:
        """Take the weights of a layer of a BERT model from `transformers`."""
        super().__init__()
        attention = pretrained.attention
        self.head_count = head_count
        self.query_key_value = AdaptableLinear(attention.self.query, attention.self.key, attention.self.value)
        self.attention_output = AdaptableLinear(attention.output.dense)
        self.feed_forward_input = AdaptableLinear(pretrained.intermediate.dense)
        self.feed_forward_output = AdaptableLinear(pretrained.output.dense)
        self.attention_norm, self.feed_forward_norm = attention.output.LayerNorm, pretrained.output.LayerNorm

    def forward(self, hidden: torch.Tensor, key_mask: torch.Tensor) -> torch.Tensor:
        projected = self.query_key_value(hidden).unflatten(2, (3, self.head_count, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(queries, keys, values, attn_mask=key_mask)
        attended = heads.transpose(1, 2).flatten(2)
        hidden = self.attention_norm(hidden + self.attention_output(attended))
        activated = functional.gelu(self.feed_forward_input(hidden))
        return self.feed_forward_norm(hidden + self.feed_forward_output(activated))


class Encoder(nn.Module):
    def __init__(self, pretrained: Any, word_embeddings: torch.Tensor, start_embedding: torch.Tensor) -> None:
        """Wrap a BERT model. `word_embeddings` has one row for each vocabulary entry."""
        super().__init__()
        config, embeddings = pretrained.config, pretrained.embeddings
        positions = embeddings.position_embeddings.weight.data[: _MAX_WINDOW_LENGTH + 1].clone()
        positions += embeddings.token_type_embeddings.weight.data[0]
        positions[0] += start_embedding
        self.register_buffer("word_embeddings", word_embeddings)
        self.position_embeddings = nn.Parameter(positions)
        self.input_projection = nn.Linear(INPUT_COUNT, config.hidden_size, bias=False)
        self.embedding_norm = embeddings.LayerNorm
        self.layers = nn.ModuleList(
            EncoderLayer(layer, config.num_attention_heads) for layer in pretrained.encoder.layer
        )
        self.output_projection = nn.Linear(config.hidden_size, len(STATES))
        nn.init.normal_(
            self.input_projection.weight, std=0.03 * float(word_embeddings.std()) / _NEW_WEIGHT_GAIN
        )
        nn.init.zeros_(self.output_projection.weight)
        nn.init.zeros_(self.output_projection.bias)

    def forward(self, word_ids: torch.Tensor, inputs: torch.Tensor, is_word: torch.Tensor) -> torch.Tensor:
        """Return (windows, length, STATES) logits."""
        words = self.word_embeddings[word_ids] + self.input_projection(inputs) * _NEW_WEIGHT_GAIN
        hidden = functional.pad(words, (0, 0, 1, 0)) + self.position_embeddings[: word_ids.shape[1] + 1]
        hidden = self.embedding_norm(hidden)
        key_mask = functional.pad(is_word, (1, 0), value=True)[:, None, None]
        for layer in self.layers:
            hidden = layer(hidden, key_mask)
        return self.output_projection(hidden[:, 1:])

    def add_adapters(self, rank: int) -> None:
        """Freeze the large matrices, so that further training is faster and retains what they have learnt."""
        self.input_projection.requires_grad_(False)
        for module in self.modules():
            if isinstance(module, AdaptableLinear):
                module.add_adapter(rank)

    @torch.no_grad()
    def compute_marginals(
        self, features: FeatureTable, starts: Indices, ends: Indices
    ) -> Iterator[tuple[Indices, Floats]]:
        """Yield batches of word indices and their (words, STATES) marginals, for disjoint word ranges."""
        windows = Windows.split_ranges(starts, ends, _MAX_WINDOW_LENGTH, _WINDOW_OVERLAP)
        for indices, is_word, is_output in windows.iterate_batches(_LENGTH_STEP, _BATCH_WORDS):
            flags = extract_network_inputs(features, indices.ravel()).T.reshape(*indices.shape, -1)
            arrays = features["entry"][indices], flags.astype(np.float32), is_word
            logits = self(*(torch.from_numpy(array).to(self.position_embeddings.device) for array in arrays))
            yield indices[is_output], logits.softmax(-1).cpu().numpy()[is_output]
