"""Windows: the ranges of words that a sequence model reads."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


def concatenate_ranges(starts: Indices, lengths: Indices) -> Indices:
    """Return the concatenation of `range(start, start + length)` for each start and length."""
    output_starts = lengths.cumsum() - lengths
    indices: Indices = np.arange(lengths.sum()) + (starts - output_starts).repeat(lengths)
    return indices


@dataclass(frozen=True)
class Windows:
    """Ascending ranges of word indices. Every array has the shape (windows,).

    Windows may overlap, but their output ranges do not: the rest of a window is only context.
    """

    starts: Indices
    ends: Indices
    output_starts: Indices
    output_ends: Indices

    @classmethod
    def split_ranges(cls, starts: Indices, ends: Indices, max_length: int, overlap: int) -> Windows:
        """Cover disjoint ranges with windows, so that time is linear in the length of a range.

        A range longer than `max_length` is divided into equal output ranges, each with `overlap` words of
        context on either side.
        """
        lengths = ends - starts
        if lengths.max() <= max_length:
            return cls(starts, ends, starts, ends)
        part_counts = np.where(lengths > max_length, -(-lengths // (max_length - 2 * overlap)), 1)
        part_numbers = concatenate_ranges(np.zeros_like(part_counts), part_counts)
        starts, lengths, part_counts = (array.repeat(part_counts) for array in (starts, lengths, part_counts))
        output_starts = starts + lengths * part_numbers // part_counts
        output_ends = starts + lengths * (part_numbers + 1) // part_counts
        window_starts = np.maximum(output_starts - overlap, starts)
        return cls(
            window_starts, np.minimum(output_ends + overlap, starts + lengths), output_starts, output_ends
        )

    def iterate_batches(
        self, length_step: int, batch_words: int
    ) -> Iterator[tuple[Indices, NDArray[np.bool_], NDArray[np.bool_]]]:
        """Yield batches of windows, each padded to a multiple of `length_step`.

        Yields:
            Three (windows, length) arrays: the word indices, with 0 as padding; whether each is a word; and
            whether it is in its window's output range.
        """
        padded_lengths = (self.ends - self.starts + (length_step - 1)) // length_step * length_step
        for length in set(padded_lengths.tolist()):
            group = (padded_lengths == length).nonzero()[0][:, None]
            batch_size = batch_words // length
            for batch_start in range(0, len(group), batch_size):
                batch = group[batch_start : batch_start + batch_size]
                indices = self.starts[batch] + np.arange(length)
                is_word = indices < self.ends[batch]
                is_output = (indices >= self.output_starts[batch]) & (indices < self.output_ends[batch])
                yield indices * is_word, is_word, is_output


def merge_contexts(
    centers: Indices, words_before: int, words_after: Indices | int, turn_bounds: Indices
) -> tuple[Indices, Indices]:
    """Return the starts and ends of the contexts of ascending word indices, merged where they overlap.

    A context never extends beyond the turn of its center.
    """
    turn_numbers = turn_bounds.searchsorted(centers, "right")
    starts = np.maximum(centers - words_before, turn_bounds[turn_numbers - 1])
    ends = np.maximum.accumulate(np.minimum(centers + words_after + 1, turn_bounds[turn_numbers]))
    is_boundary = np.ones(len(centers) + 1, np.bool_)
    is_boundary[1:-1] = starts[1:] >= ends[:-1]
    return starts[is_boundary[:-1]], ends[is_boundary[1:]]
