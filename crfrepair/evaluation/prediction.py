"""A detector's output as labelled utterances, for scoring and self-training."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from crfrepair.cleaning.pipeline import Pipeline
from crfrepair.datasets.annotation import AnnotationRole, Bracket, Utterance
from crfrepair.datasets.batching import split_batches
from crfrepair.detection.labels import BEGINS, INTERRUPTS, REPEATS
from crfrepair.detection.repairs import find_repairs
from crfrepair.language.token_view import TokenView
from crfrepair.language.word_classes import WordClass


def get_filled_pauses(pipeline: Pipeline) -> set[str]:
    """Return the words that are never scored as part of a reparandum, whether or not a corpus marks them."""
    return {word for word, flags in pipeline.pack.class_flags.items() if flags & WordClass.FILLER}


def predict_utterances(
    pipeline: Pipeline,
    utterances: Sequence[Utterance],
    method: str = "full",
    min_confidence: float | None = None,
    is_sentence: bool = True,
) -> list[Utterance]:
    """Return `utterances` with the detector's roles and brackets, before verification.

    Args:
        pipeline: The language's pack and model.
        utterances: The words to label. Their own labels are ignored.
        method: The detection method.
        min_confidence: Replaces the model's threshold.
        is_sentence: Whether each utterance is known to be one sentence.

    Returns:
        The same words, with one bracket per attempt.
    """
    return [
        utterance
        for batch in split_batches(utterances)
        for utterance in _predict_batch(pipeline, batch, method, min_confidence, is_sentence)
    ]


def _predict_batch(
    pipeline: Pipeline,
    batch: Sequence[Utterance],
    method: str,
    min_confidence: float | None,
    is_sentence: bool,
) -> Iterator[Utterance]:
    bounds = np.cumsum([0, *(len(utterance.words) for utterance in batch)])
    roles = np.full(bounds[-1], AnnotationRole.PLAIN)
    brackets: list[list[Bracket]] = [[] for _ in batch]
    tokens, word_indices = pipeline.tokenizer.tokenize_words([utterance.words for utterance in batch])
    if len(tokens):
        view = TokenView(tokens)
        detection = pipeline.detect(view, method, min_confidence, is_sentence=is_sentence)
        conditions = {
            AnnotationRole.FILLER: tokens.class_flags & WordClass.FILLER > 0,
            AnnotationRole.PLAIN: detection.labels > 0,
            AnnotationRole.EDITING: detection.editing >= 0.5,
            AnnotationRole.MARKER: detection.marker >= 0.5,
        }
        roles[word_indices] = np.select(list(conditions.values()), list(conditions), AnnotationRole.PLAIN)

        repair_ends = np.zeros(len(tokens), np.int64)  # For each reparandum token, the word after its repair.
        for repair in find_repairs(view, detection, pipeline.pack):
            if repair.repair:
                repair_ends[repair.reparandum.start : repair.reparandum.stop] = (
                    word_indices[repair.repair.stop - 1] + 1
                )
        first_tokens, last_tokens = (
            BEGINS[detection.labels].nonzero()[0],
            INTERRUPTS[detection.labels].nonzero()[0],
        )
        # A word may contain several tokens ("I-I"). It is in a reparandum only if its last token is.
        ends_word = np.append(word_indices, -1)[last_tokens + 1] != word_indices[last_tokens]
        starts, interruption_points = word_indices[first_tokens], word_indices[last_tokens] + ends_word
        utterance_indices = bounds.searchsorted(starts, "right") - 1
        spans = (
            np.array([starts, interruption_points, np.maximum(interruption_points, repair_ends[last_tokens])])
            - bounds[utterance_indices]
        )
        types = REPEATS[detection.labels[last_tokens]]
        for index, (start, point, end), is_repetition in zip(
            utterance_indices.tolist(), spans.T.tolist(), types.tolist(), strict=True
        ):
            if start < point:
                brackets[index].append(Bracket(start, (point,), end, is_repetition))
    role_text = "".join(roles)
    for utterance, predicted, start in zip(batch, brackets, bounds.tolist(), strict=False):
        yield replace(
            utterance, brackets=tuple(predicted), roles=role_text[start : start + len(utterance.words)]
        )
