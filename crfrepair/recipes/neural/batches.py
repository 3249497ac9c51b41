"""Samples as tensors, divided into padded batches of windows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from crfrepair.detection.decoding import IN_REPARANDUM
from crfrepair.detection.network_inputs import INPUT_COUNT
from crfrepair.detection.windows import Indices, concatenate_ranges
from crfrepair.recipes.samples import Block

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")

_FLUENT_PROBABILITY = 0.05


@dataclass(frozen=True)
class Batch:
    """Windows padded to one length. Every tensor's shape starts with (windows, length)."""

    is_word: torch.Tensor
    word_ids: torch.Tensor
    inputs: torch.Tensor
    targets: torch.Tensor
    """State probabilities times the word's weight in the loss; zero at padding."""


class WordTable:
    """The words of some blocks, concatenated on the training device."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        turn_lengths = np.concatenate([block.turn_lengths for block in blocks])
        self._turn_lengths = turn_lengths[turn_lengths > 0]
        self._turn_starts = self._turn_lengths.cumsum() - self._turn_lengths
        self._packed_inputs = torch.from_numpy(np.concatenate([block.packed_inputs for block in blocks])).to(
            DEVICE
        )
        self._word_ids = torch.from_numpy(np.concatenate([block.word_ids for block in blocks])).to(DEVICE)
        self._targets = torch.from_numpy(np.concatenate([block.targets for block in blocks])).to(DEVICE)
        self._weights = torch.from_numpy(np.concatenate([block.weights for block in blocks])).to(DEVICE)
        self._bits = torch.from_numpy(np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)).to(
            DEVICE
        )
        probabilities = self._targets @ torch.from_numpy(IN_REPARANDUM).to(self._targets)
        self._disfluent_counts = np.append(0, (probabilities > _FLUENT_PROBABILITY).cumsum(0).cpu().numpy())

    def sample_windows(
        self, min_length: int, max_length: int, fluent_rate: float, generator: np.random.Generator
    ) -> tuple[Indices, Indices]:
        """Cut the turns at random offsets into windows. Return their starts and ends.

        Each turn draws a window length from `min_length` to `max_length`. A window with no likely reparandum
        is kept with probability `fluent_rate`.
        """
        lengths = generator.integers(min_length, max_length + 1, len(self._turn_lengths))
        phases = generator.integers(0, lengths) * (self._turn_lengths > lengths)
        counts = -(-(self._turn_lengths + phases) // lengths)
        numbers = concatenate_ranges(np.zeros_like(counts), counts)
        starts = (self._turn_starts - phases).repeat(counts) + numbers * lengths.repeat(counts)
        ends = np.minimum(
            starts + lengths.repeat(counts), (self._turn_starts + self._turn_lengths).repeat(counts)
        )
        starts = np.maximum(starts, self._turn_starts.repeat(counts))
        is_disfluent = self._disfluent_counts[ends] > self._disfluent_counts[starts]
        is_kept = is_disfluent | (generator.random(len(starts)) < fluent_rate)
        return starts[is_kept], ends[is_kept]

    def iterate_batches(self, starts: Indices, ends: Indices, groups: Sequence[Indices]) -> Iterator[Batch]:
        """Yield one batch for each group of window numbers."""
        order = np.concatenate(groups)
        bounds = torch.from_numpy(np.stack([starts[order], ends[order]], axis=1)).to(DEVICE)
        for group, batch_bounds in zip(groups, bounds.split(list(map(len, groups))), strict=True):
            length = int((ends[group] - starts[group]).max())
            indices = batch_bounds[:, :1] + torch.arange(length, device=DEVICE)
            is_word = indices < batch_bounds[:, 1:]
            indices = indices * is_word
            inputs = self._bits[self._packed_inputs[indices].long()].flatten(2)[..., :INPUT_COUNT].float()
            targets = self._targets[indices].float() * (self._weights[indices] * is_word)[..., None]
            yield Batch(is_word, self._word_ids[indices].long(), inputs, targets)


def group_by_length(lengths: Indices, batch_words: int, generator: np.random.Generator) -> list[Indices]:
    """Return shuffled groups of window numbers, each with about `batch_words` words in similar lengths."""
    order = (lengths * generator.uniform(0.95, 1.05, len(lengths))).argsort()
    groups = np.split(order, np.diff(lengths[order].cumsum() // batch_words).nonzero()[0] + 1)
    return [groups[number] for number in generator.permutation(len(groups))]
