"""Finds the turns that ask another speaker for a repair, and what they ask about."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from math import isnan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfrepair.clarification.dialogue import HISTORY_SENTENCES, MAX_ANTECEDENT_DISTANCE, Dialogue
from crfrepair.clarification.model import CLASSES, ClarificationModel, load_clarification_model
from crfrepair.clarification.quotes import Clarification, DialogueTurn, QuoteFinder
from crfrepair.clarification.tokenization import tokenize_turns
from crfrepair.cleaning.blocks import iterate_batches
from crfrepair.errors import ModelError, UsageTypeError
from crfrepair.transcript import Turn

_BLOCK_CHARACTERS = 300_000
"""Slightly more than one part of a text file, so that each part is one block."""
_MAX_CONTEXT_CHARACTERS = 1 << 19
"""Context is scored again with every block, so very long turns must leave it early to keep time linear."""
_SEPARATOR_LENGTH = 3

type Turns = Iterable[tuple[Hashable, str] | Turn]
type _Path = str | os.PathLike[str]


def clarification_scores(turns: Turns, *, model: _Path | None = None) -> list[float]:
    """Score each turn as a request that another speaker repair something.

    >>> [score > 0.5 for score in clarification_scores([("A", "It's for two people."), ("B", "Pardon?")])]
    [False, True]

    Args:
        turns: One conversation, as (speaker, text) pairs or `Turn` objects.
        model: A file from `train --task clarification`. The default is the shipped English model, which is
            for non-commercial use.

    Returns:
        One probability for each turn. It depends only on that turn and earlier ones.

    Raises:
        UsageTypeError: `turns` is not an iterable of turns.
        ModelError: The model file is missing or damaged, or was not trained on this class.
    """
    return _score_class(turns, model, "request")


def check_scores(turns: Turns, *, model: _Path | None = None) -> list[float]:
    """Score each turn as a check of understanding. The interface is that of `clarification_scores`."""
    return _score_class(turns, model, "check")


def find_clarifications(
    turns: Turns, *, threshold: float = 0.5, model: _Path | None = None
) -> list[Clarification]:
    """Find the clarification requests and checks of understanding in a conversation.

    Args:
        turns: As for `clarification_scores`.
        threshold: The minimum probability, for either class.
        model: As for `clarification_scores`.

    Returns:
        A result for each turn that reaches `threshold`, in order, with the words that it responds to.

    Raises:
        UsageTypeError: `turns` is not an iterable of turns.
        ModelError: The model file is missing or damaged.
    """
    blocks = IncrementalScorer(load_clarification_model(model)).score_turns(_validate_turns(turns))
    return [clarification for block in blocks for clarification in block.find_clarifications(threshold)]


def _score_class(turns: Turns, model_path: _Path | None, class_name: str) -> list[float]:
    model = load_clarification_model(model_path)
    if class_name not in model.classes:
        raise ModelError(f"{model_path}: the model was trained on no turns labelled {class_name!r}")
    scores: list[float] = score_turns(model, _validate_turns(turns))[:, CLASSES.index(class_name)].tolist()
    return scores


def score_turns(model: ClarificationModel, turns: Sequence[DialogueTurn]) -> NDArray[np.float64]:
    """Return (turns, classes) probabilities for one whole conversation."""
    block_scores = [block.compute_turn_scores() for block in IncrementalScorer(model).score_turns(turns)]
    return np.concatenate([np.zeros((0, len(CLASSES))), *block_scores])


def build_dialogue(turns: Sequence[DialogueTurn]) -> Dialogue:
    """Tokenise `turns`, of which there is at least one, and split them into sentences."""
    speakers, texts, start_times, end_times = zip(*turns, strict=True)
    return Dialogue(tokenize_turns(texts), speakers, np.array([start_times, end_times]).T)


def to_dialogue_turn(turn: Turn) -> DialogueTurn:
    """Convert `turn`. Only word times are kept: those of cues are too coarse for pauses and overlaps."""
    if not turn.timings or not turn.timings[0].exact:
        return DialogueTurn(turn.speaker, turn.text)
    return DialogueTurn(turn.speaker, turn.text, turn.timings[0].start_time, turn.timings[-1].end_time)


def _validate_turns(turns: Turns) -> list[DialogueTurn]:
    if isinstance(turns, str | bytes) or not isinstance(turns, Iterable):
        raise UsageTypeError(f"turns must be a list of (speaker, text) pairs, not {type(turns).__name__}")
    dialogue_turns = []
    for index, turn in enumerate(turns):
        match turn:
            case Turn():
                dialogue_turns.append(to_dialogue_turn(turn))
            case (Hashable() as speaker, str(text)):
                dialogue_turns.append(DialogueTurn(speaker, text))
            case _:
                raise UsageTypeError(f"turns[{index}] is not a (speaker, text) pair")
    return dialogue_turns


class ScoredBlock(NamedTuple):
    """Consecutive turns with their scores. The first `context_count` turns were in an earlier block."""

    turns: Sequence[DialogueTurn]
    turn_indices: Sequence[int]
    """The index of each turn in the whole conversation."""
    context_count: int
    dialogue: Dialogue
    sentence_scores: NDArray[np.float64]
    """(sentences, classes)"""

    def compute_turn_scores(self) -> NDArray[np.float64]:
        """(new turns, classes) the maximum over each turn's sentences, or 0 if it has none."""
        scores, turn_indices = np.zeros((len(self.turns), len(CLASSES))), self.dialogue.turn_indices
        if len(self.dialogue):
            first_sentences = np.flatnonzero(np.diff(turn_indices, prepend=-1))
            scores[turn_indices[first_sentences]] = np.maximum.reduceat(self.sentence_scores, first_sentences)
        return scores[self.context_count :]

    def find_clarifications(self, threshold: float) -> Iterator[Clarification]:
        """Yield a result for each new turn that has a score of at least `threshold`."""
        quote_finder = QuoteFinder(self.dialogue, self.turns, self.turn_indices)
        turn_scores = self.compute_turn_scores()
        for row in np.flatnonzero((turn_scores >= threshold).any(axis=1)).tolist():
            turn = row + self.context_count
            request, check = (None if isnan(score) else score for score in turn_scores[row].tolist())
            first_sentence, stop_sentence = self.dialogue.turn_indices.searchsorted([turn, turn + 1]).tolist()
            if first_sentence == stop_sentence:
                yield Clarification(self.turn_indices[turn], request, check)
                continue
            is_request = request is not None and (check is None or request >= threshold)
            column = CLASSES.index("request" if is_request else "check")
            sentence = first_sentence + int(
                self.sentence_scores[first_sentence:stop_sentence, column].argmax()
            )
            yield Clarification(self.turn_indices[turn], request, check, *quote_finder.find_quotes(sentence))


class IncrementalScorer:
    """Scores one conversation in parts, and retains only the context that the features need."""

    def __init__(self, model: ClarificationModel) -> None:
        self._model, self._turn_count = model, 0
        self._context_turns: list[DialogueTurn] = []
        self._context_indices: list[int] = []

    def score_turns(self, turns: Sequence[DialogueTurn]) -> Iterator[ScoredBlock]:
        """Score the conversation's next `turns`, in blocks of bounded size."""
        sizes = [len(turn.text) + _SEPARATOR_LENGTH for turn in turns]
        for start, stop in iterate_batches(sizes, _BLOCK_CHARACTERS):
            context_count = len(self._context_turns)
            block_turns, turn_indices = self._append_turns(turns[start:stop])
            dialogue = build_dialogue(block_turns)
            recent_turns = np.unique(dialogue.turn_indices[-HISTORY_SENTENCES - MAX_ANTECEDENT_DISTANCE :])
            self._retain_context(recent_turns.tolist())
            sentence_scores = self._model.score_sentences(dialogue)
            yield ScoredBlock(block_turns, turn_indices, context_count, dialogue, sentence_scores)

    def skip_turns(self, turns: Sequence[DialogueTurn]) -> None:
        """Add the conversation's next `turns` to the context without scoring them."""
        context_turns, _ = self._append_turns(turns)
        self._retain_context(range(len(context_turns)))

    def _append_turns(self, turns: Sequence[DialogueTurn]) -> tuple[list[DialogueTurn], list[int]]:
        first_index, self._turn_count = self._turn_count, self._turn_count + len(turns)
        self._context_turns = [*self._context_turns, *turns]
        self._context_indices = [*self._context_indices, *range(first_index, self._turn_count)]
        return self._context_turns, self._context_indices

    def _retain_context(self, indices: Iterable[int]) -> None:
        """Keep the context turns at `indices` that start within `_MAX_CONTEXT_CHARACTERS` of the end."""
        sizes = np.array([len(turn.text) + _SEPARATOR_LENGTH for turn in self._context_turns], np.int64)
        suffix_lengths = (sizes[::-1].cumsum()[::-1] - _SEPARATOR_LENGTH).tolist()
        retained = [index for index in indices if suffix_lengths[index] <= _MAX_CONTEXT_CHARACTERS]
        self._context_turns = [self._context_turns[index] for index in retained]
        self._context_indices = [self._context_indices[index] for index in retained]
