"""Division of turns into blocks of bounded size and of one language."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfrepair.cleaning.pipeline import Pipeline, build_empty_pipeline
from crfrepair.language.pack import LanguagePack
from crfrepair.language.token_view import TokenView
from crfrepair.language.tokenizer import TokenTable
from crfrepair.transcript import Turn

type SoundTagFilter = Callable[[str], bool] | None


class Block(NamedTuple):
    """A batch of consecutive turns, with the tokens of those that are in one language.

    A batch has one block per language, however often the language changes.
    """

    first_turn: int
    turns: Sequence[Turn]
    words: TokenView
    pipeline: Pipeline | None
    """None if the language has no pack."""

    @property
    def pack(self) -> LanguagePack | None:
        return self.pipeline.pack if self.pipeline else None


def build_blocks(
    first_turn: int,
    turns: Sequence[Turn],
    languages: Sequence[str],
    load_pipeline: Callable[[str], Pipeline | None],
    sound_tag_filter: SoundTagFilter,
    tokenized: tuple[Pipeline, TokenTable] | None,
) -> list[Block]:
    """Return one block for each language of a batch. Their token tables have the same text and turns.

    Args:
        first_turn: The index of `turns[0]` in its document.
        turns: The batch.
        languages: The language of each turn.
        load_pipeline: Returns the pipeline for a language, or None if it has no pack.
        sound_tag_filter: Selects the sound tags that are tokens.
        tokenized: A pipeline and its tokens for all of `turns`, if they have already been tokenised.
    """
    pipelines = {language: load_pipeline(language) for language in dict.fromkeys(languages)}
    if not pipelines:
        return []
    if tokenized is None:
        reader = pipelines[languages[0]] or build_empty_pipeline()
        tokenized = reader, reader.tokenizer.tokenize([turn.text for turn in turns], sound_tag_filter)
    reader, batch_tokens = tokenized
    if len(pipelines) == 1 and (pipelines[languages[0]] or build_empty_pipeline()) is reader:
        return [Block(first_turn, turns, TokenView(batch_tokens), pipelines[languages[0]])]

    numbers_by_language = {language: number for number, language in enumerate(pipelines)}
    language_numbers = np.fromiter(map(numbers_by_language.get, languages), np.intp)  # (turns,)
    blocks = []
    for number, pipeline in enumerate(pipelines.values()):
        is_selected = language_numbers == number
        if pipeline is reader:
            token_indices = is_selected.repeat(np.diff(batch_tokens.turn_bounds)).nonzero()[0]
            tokens = batch_tokens.select_tokens(token_indices)
        else:
            turn_indices = is_selected.nonzero()[0]
            texts = [turns[index].text for index in turn_indices.tolist()]
            tokens = (pipeline or build_empty_pipeline()).tokenizer.tokenize(texts, sound_tag_filter)
            tokens = _embed_in_batch(tokens, turn_indices, batch_tokens)
        blocks.append(Block(first_turn, turns, TokenView(tokens), pipeline))
    return blocks


def _embed_in_batch(tokens: TokenTable, turn_indices: NDArray[np.intp], batch: TokenTable) -> TokenTable:
    """Return `tokens`, which are those of the turns at `turn_indices`, with the text and turns of `batch`."""
    turn_shifts = batch.turn_offsets[turn_indices] - tokens.turn_offsets
    shifts = turn_shifts.astype(np.int32).repeat(np.diff(tokens.turn_bounds))  # (tokens,)
    return replace(
        tokens,
        text=batch.text,
        turn_offsets=batch.turn_offsets,
        turn_bounds=tokens.turn_bounds[turn_indices.searchsorted(np.arange(len(batch.turn_bounds)))],
        start=tokens.start + shifts,
        end=tokens.end + shifts,
    )


def iterate_batches(sizes: Sequence[int], batch_size: int) -> Iterator[tuple[int, int]]:
    """Yield the start and stop index of consecutive batches. A batch ends when it reaches `batch_size`."""
    cumulative_sizes = list(accumulate(sizes, initial=0))
    start = 0
    while start < len(sizes):
        stop = min(bisect_left(cumulative_sizes, cumulative_sizes[start] + batch_size, start + 1), len(sizes))
        yield start, stop
        start = stop
