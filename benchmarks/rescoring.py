"""What the rescoring experiments share: candidate repairs, a cross-validated rescorer and intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks.trigram import Trigram
from crfrepair.cleaning.pipeline import load_pipeline
from crfrepair.parsing.treebank_tokens import get_non_word_tag, normalize_token, split_contraction

type Features = dict[str, float]

CANDIDATE_RANGE = 0.03, 0.97
"""The detector's probabilities that are rescored. Other words keep the detector's decision."""
_SPAN_FRACTION = 0.75
"""A candidate extends over the neighbours that have at least this fraction of its word's probability."""
_CONTEXT_WORDS = 12
_FOLD_COUNT, _RESAMPLE_COUNT = 8, 2000


@dataclass(frozen=True)
class Passage:
    """The words of one gold row, with the detector's output for each."""

    words: list[str]
    source_indices: list[int]
    """The index of the space-separated token that contains each word."""
    marks: str
    """k keep, d reparandum, e editing term, f filled pause, ? not scored."""
    probability: NDArray[np.float32]
    editing: NDArray[np.float32]


@dataclass(frozen=True)
class Candidate:
    """An uncertain word, and the most likely deletion that includes it."""

    passage: Passage
    word_index: int
    start: int
    interruption_index: int
    repair_start: int

    def split_context(self) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
        """Return the treebank tokens before, in and after the deletion, without other likely reparanda."""
        passage = self.passage
        is_fluent = (passage.probability < 0.5) & (passage.editing < 0.5)
        left_context = np.flatnonzero(is_fluent[: self.start])[-_CONTEXT_WORDS:]
        right_context = self.repair_start + np.flatnonzero(is_fluent[self.repair_start :])[:_CONTEXT_WORDS]
        return tuple(
            tuple(
                normalize_token(token)
                for index in indices
                for token in split_contraction(passage.words[index])
                if get_non_word_tag(token) is None
            )
            for indices in (left_context, range(self.start, self.repair_start), right_context)
        )


def detect_passages(
    rows: Sequence[tuple[Sequence[str], str]], is_sentence: bool, method: str = "full"
) -> list[Passage]:
    """Run the shipped English detector over rows of tokens and their marks."""
    pipeline = load_pipeline("en")
    tokens, string_indices = pipeline.tokenizer.tokenize_words([strings for strings, _ in rows])
    detection = pipeline.model.detect(tokens, method, is_sentence)
    passages, row_offset = [], 0
    for (strings, marks), (start, end) in zip(rows, pairwise(tokens.turn_bounds.tolist()), strict=True):
        source_indices = (string_indices[start:end] - row_offset).tolist()
        passages.append(
            Passage(
                words=[tokens.get_spelling(index) for index in range(start, end)],
                source_indices=source_indices,
                marks="".join(marks[index] for index in source_indices),
                probability=detection.probability[start:end],
                editing=detection.editing[start:end],
            )
        )
        row_offset += len(strings)
    return passages


def find_candidates(passage: Passage) -> Iterator[Candidate]:
    """Yield a candidate for each scored word whose probability is in `CANDIDATE_RANGE`."""
    probability, word_count = passage.probability, len(passage.words)
    for index, mark in enumerate(passage.marks):
        if mark not in "kde" or not CANDIDATE_RANGE[0] < probability[index] < CANDIDATE_RANGE[1]:
            continue
        min_probability = _SPAN_FRACTION * probability[index]
        start, end = index, index + 1
        while start > 0 and probability[start - 1] >= min_probability:
            start -= 1
        while end < word_count and probability[end] >= min_probability:
            end += 1
        repair_start = end
        while repair_start < word_count and passage.editing[repair_start] >= 0.5 * probability[index]:
            repair_start += 1
        yield Candidate(passage, index, start, end, repair_start)


def extract_detector_features(candidate: Candidate) -> Features:
    """Return the detector's log odds and the shape of the deletion."""
    probability = candidate.passage.probability
    indices = {
        "word": candidate.word_index,
        "first": candidate.start,
        "last": candidate.interruption_index - 1,
    }
    return {
        **{
            f"log_odds_{name}": float(np.log((probability[index] + 1e-3) / (1.001 - probability[index])))
            for name, index in indices.items()
        },
        "log_length": float(np.log(candidate.interruption_index - candidate.start)),
        "has_editing_term": float(candidate.repair_start > candidate.interruption_index),
    }


def extract_ratio_features(name: str, log_ratio: float) -> Features:
    """Return features of a language model's log probability ratio, one of them robust to outliers."""
    return {f"{name}_ratio": log_ratio, f"{name}_clipped_ratio": float(np.clip(log_ratio, -5, 5))}


def extract_trigram_features(candidate: Candidate, trigram: Trigram) -> Features:
    """Return the gain in trigram log probability from the deletion, net of the deleted words' unigrams."""
    left_context, deleted, right_context = candidate.split_context()
    log_ratio = (
        trigram.compute_log_probability(left_context + right_context)
        + trigram.compute_unigram_log_probability(deleted)
        - trigram.compute_log_probability(left_context + deleted + right_context)
    )
    return extract_ratio_features("trigram", log_ratio)


def build_rescorer() -> Pipeline:
    """Return an unfitted maximum-entropy classifier of feature dictionaries."""
    return make_pipeline(DictVectorizer(sparse=False), LogisticRegression(alpha=10, solver="newton-cholesky"))


def cross_validate_rescorer(
    candidates: Sequence[Candidate], features: Sequence[Features], groups: Sequence[int]
) -> NDArray[np.float64]:
    """Return each candidate's probability under a rescorer that was not fitted on the candidate's group."""
    return cross_val_predict(
        build_rescorer(),
        features,
        get_targets(candidates),
        groups=groups,
        cv=GroupKFold(min(_FOLD_COUNT, len(set(groups)))),
        method="predict_proba",
    )[:, 1]


def get_targets(candidates: Sequence[Candidate]) -> NDArray[np.bool_]:
    """Return whether each candidate's word is in a gold reparandum."""
    return np.array([candidate.passage.marks[candidate.word_index] == "d" for candidate in candidates])


class WordScorer:
    """Scores all words of some passages, given new probabilities for the candidates among them.

    Args:
        passages: The passages, in order.
        groups: The group of each passage, from 0. Groups are the units of cross-validation and resampling.
    """

    def __init__(self, passages: Sequence[Passage], groups: Sequence[int]) -> None:
        lengths = [len(passage.words) for passage in passages]
        self.marks = np.array([mark for passage in passages for mark in passage.marks])
        self._word_groups = np.repeat(groups, lengths)
        self._probability = np.concatenate([passage.probability for passage in passages])
        self.candidates: list[Candidate] = []
        self._candidate_indices: list[int] = []
        for passage, offset in zip(passages, np.cumsum(lengths) - lengths, strict=True):
            for candidate in find_candidates(passage):
                self.candidates.append(candidate)
                self._candidate_indices.append(offset + candidate.word_index)
        self.candidate_groups = self._word_groups[self._candidate_indices].tolist()

    def count_outcomes(self, rescored: NDArray[np.float64], mask: NDArray[np.bool_] | bool = True) -> NDArray:
        """Return the correct, false and missed deletions among the words in `mask`, as (groups, 3)."""
        is_deleted = self._probability >= 0.5
        is_deleted[self._candidate_indices] = rescored >= 0.5
        is_reparandum, is_fluent = self.marks == "d", np.isin(self.marks, ("k", "e"))
        outcomes = is_deleted & is_reparandum, is_deleted & is_fluent, ~is_deleted & is_reparandum
        return np.stack([np.bincount(self._word_groups, outcome & mask) for outcome in outcomes], axis=1)


def compute_f_score(counts: NDArray) -> NDArray:
    """Return F in percent from counts of shape (..., groups, 3)."""
    hits, false_alarms, misses = np.moveaxis(counts.sum(axis=-2), -1, 0)
    return 200 * hits / np.maximum(2 * hits + false_alarms + misses, 1)


def format_gain(baseline: NDArray, system: NDArray) -> str:
    """Return the gain in F, with a 95% interval from a paired bootstrap over groups."""
    resamples = np.random.default_rng(0).integers(len(baseline), size=(_RESAMPLE_COUNT, len(baseline)))
    gains = compute_f_score(system[resamples]) - compute_f_score(baseline[resamples])
    lower_bound, upper_bound = np.percentile(gains, [2.5, 97.5])
    gain = compute_f_score(system) - compute_f_score(baseline)
    return f"{gain:+.2f} ({lower_bound:+.2f} to {upper_bound:+.2f})"
