"""Score a `Stream` as STIR was scored (Purver, Hough and Howes): accuracy, latency and stability."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import fmean
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from tabulate import tabulate

from crfrepair.datasets.annotation import ASIDES, Utterance, from_labels
from crfrepair.datasets.registry import Source
from crfrepair.evaluation.detection import InputStyle, add_signature, prepare_evaluation
from crfrepair.evaluation.metrics import (
    KINDS,
    compute_rates,
    get_attempts_by_word,
    has_repair_ends,
    score_utterances,
)
from crfrepair.streaming.stream import Stream, Update

_MAX_LENGTH = 8
_LENGTHS = (*map(str, range(1, _MAX_LENGTH)), f"{_MAX_LENGTH}+")
_ACCURACY = {
    "reparandum": "reparandum words",
    "onsets": "onsets, at the right word",
    "onsets_by_utterance": "onsets, counted by utterance",
    "utterances": "utterances with an onset",
}
_METRIC_DESCRIPTIONS = {
    "speaker_correlation": "Spearman correlation of speakers' repair rates",
    "time_to_detection": "time to detection, in words (1 is the onset)",
    "edit_overhead": "edit overhead: changes of label per 100 words",
    "least_overhead": "of those, needed to reach the final labels",
    "median_ms": "ms a word, median",
    "p99_ms": "ms a word, 99th percentile",
}


@dataclass(frozen=True)
class Replay:
    """A stream's output for one utterance."""

    predicted: Utterance
    detection_positions: dict[int, int]
    """For each word ever labelled an interruption point, the word at which that first happened."""
    changes: int
    seconds: list[float]


class _Attempt(NamedTuple):
    """One attempt and the onset of what replaces it, as word indices."""

    start: int
    last: int
    onset: int
    kind: str

    @property
    def length(self) -> str:
        return _LENGTHS[min(self.onset - self.start, _MAX_LENGTH) - 1]


def evaluate_incremental(
    corpora: Source | Iterable[Source],
    model: str | os.PathLike[str] | None = None,
    *,
    lang: str = "auto",
    method: str = "full",
    min_confidence: float | None = None,
    format: str | None = None,
    encoding: str | None = None,
    part: str | None = None,
    bare: bool = False,
    fragments: bool = True,
    turns: bool = False,
    seed: int = 0,
) -> dict[str, Any]:
    """Push each utterance word by word, and return JSON values. The arguments are those of `evaluate`."""
    style = InputStyle(bare, fragments, turns)
    setup = prepare_evaluation(corpora, model, lang, method, min_confidence, style, format, part, encoding)
    if setup.pipeline.model and min_confidence is None:  # A stream never knows that it has a whole sentence.
        setup.signature_fields["threshold"] = setup.pipeline.model.threshold
    language = setup.pipeline.pack.language if lang == "auto" else lang
    stream = Stream(language, method=method, model=model, min_confidence=min_confidence)
    replays = [
        replay_utterance(stream, utterance) for conversation in setup.gold for utterance in conversation
    ]
    scores = score_utterances(setup.gold, [replay.predicted for replay in replays])
    scores = add_signature(scores, setup.signature_fields, seed)
    results = compute_metrics(setup.gold, replays)
    results["accuracy"] = {"reparandum": scores.to_json()["scores"]["reparandum"], **results["accuracy"]}
    return {"signature": f"{scores.signature}|mode:incremental", **results}


def replay_utterance(stream: Stream, utterance: Utterance) -> Replay:
    """Push `utterance` into `stream`. What `finish` detects counts as detected one word after the last."""
    latest_updates: dict[int, Update] = {}
    detection_positions: dict[int, int] = {}
    first_index, changes, seconds = len(stream), 0, []
    for position, word in enumerate([*utterance.words, None]):
        start_time = perf_counter()
        updates = stream.finish() if word is None else stream.push(word)
        seconds.append(perf_counter() - start_time)
        for update in updates:
            index = update.index - first_index
            changes += update.label != (latest_updates[index].label if index in latest_updates else "O")
            latest_updates[index] = update
            if "IP" in update.label:
                detection_positions.setdefault(index, position)
    ends: dict[int, int] = {}
    roles = [update.role for update in latest_updates.values()]
    for index in reversed(range(len(roles))):  # the end of the repair that follows from each word
        if roles[index] == "repair":
            ends[index] = ends[index + 1] if roles[index + 1 : index + 2] == ["repair"] else index + 1
        elif roles[index] in ("reparandum", "interregnum") and index + 1 in ends:
            ends[index] = ends[index + 1]
    attempts = from_labels([update.label for update in latest_updates.values()])
    brackets = tuple(replace(bracket, end=ends.get(bracket.end, bracket.end)) for bracket in attempts)
    return Replay(replace(utterance, brackets=brackets), detection_positions, changes, seconds[:-1])


def compute_metrics(gold: Sequence[Sequence[Utterance]], replays: Sequence[Replay]) -> dict[str, Any]:
    """Score the replays of all utterances, in one list, against the `gold` conversations."""
    counts: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0, 0])  # hits, misses and false alarms
    speakers = defaultdict(list)
    delays, word_count, labelled_count = [], 0, 0
    utterances = [
        (conversation_index, utterance)
        for conversation_index, conversation in enumerate(gold)
        for utterance in conversation
    ]
    for (conversation_index, utterance), replay in zip(utterances, replays, strict=True):
        expected, predicted = list(_find_attempts(utterance)), list(_find_attempts(replay.predicted))
        for error_index, side, other_side in (1, expected, predicted), (2, predicted, expected):
            starts = {repair.onset: repair.start for repair in other_side}
            hits = [("onsets_by_utterance", rank < len(other_side)) for rank in range(len(side))]
            hits += [("utterances", bool(other_side))] * bool(side)
            for repair in side:
                hits += [(row, repair.onset in starts) for row in ("onsets", repair.kind)]
                hits.append((repair.length, starts.get(repair.onset) == repair.start))
            for row, hit in hits:
                counts[row][0 if hit else error_index] += side is expected or not hit
        last_words = {repair.onset: repair.last for repair in predicted}
        delays += [
            max(replay.detection_positions[last_words[repair.onset]] - repair.onset + 1, 1)
            for repair in expected
            if repair.onset in last_words
        ]
        speakers[conversation_index, utterance.speaker].append((len(expected), len(predicted)))
        word_count += len(utterance.words)
        labelled_count += sum(
            bracket.interruption_points[0] - bracket.start for bracket in replay.predicted.brackets
        )

    def build_table(rows: Iterable[str]) -> dict[str, dict[str, float]]:
        return {row: _summarize_counts(counts[row]) for row in rows if row in counts}

    median, percentile_99 = 1000 * np.percentile(
        [time for replay in replays for time in replay.seconds] or [0], [50, 99]
    )
    metrics = (
        _compute_correlation([np.mean(pairs, axis=0).tolist() for pairs in speakers.values()]),
        fmean(delays) if delays else None,
        100 * sum(replay.changes for replay in replays) / max(word_count, 1),
        100 * labelled_count / max(word_count, 1),
        median,
        percentile_99,
    )
    has_ends = has_repair_ends(utterance for _, utterance in utterances)
    return {
        "accuracy": build_table(_ACCURACY),
        **{
            name: value and round(float(value), 3)
            for name, value in zip(_METRIC_DESCRIPTIONS, metrics, strict=True)
        },
        "lengths": build_table(_LENGTHS),
        "kinds": build_table(KINDS if has_ends else KINDS[:1]),
    }


def _find_attempts(utterance: Utterance) -> Iterator[_Attempt]:
    """Yield the attempts. The onset is the first following word that is not an aside."""
    if utterance.brackets:
        attempt_numbers, kinds = get_attempts_by_word([utterance]).tolist()
        for attempt_number, group in groupby(range(len(attempt_numbers)), attempt_numbers.__getitem__):
            if attempt_number:
                indices = list(group)
                onset = len(attempt_numbers) - len(utterance.roles[indices[-1] + 1 :].lstrip("".join(ASIDES)))
                yield _Attempt(indices[0], indices[-1], onset, KINDS[kinds[indices[0]]])


def _summarize_counts(counts: list[int]) -> dict[str, float]:
    precision, recall, f = (round(float(rate), 2) for rate in compute_rates(np.array(counts)))
    hits, misses, false_alarms = counts
    return {
        "precision": precision,
        "recall": recall,
        "f": f,
        "true": hits + misses,
        "predicted": hits + false_alarms,
    }


def _compute_correlation(pairs: Sequence[Sequence[float]]) -> float | None:
    """Return the Spearman correlation, or None if there are too few pairs or one side is constant."""
    from scipy.stats import spearmanr

    sides = list(zip(*pairs, strict=True))
    return float(spearmanr(*sides)[0]) if len(pairs) > 2 and all(len({*side}) > 1 for side in sides) else None


def format_results(results: dict[str, Any]) -> str:
    """Return the result of `evaluate_incremental` as tables."""

    def build_table(title: str, rows: dict[str, dict[str, float]]) -> str:
        keys = "precision", "recall", "f", "true", "predicted"
        cells = [(_ACCURACY.get(name, name), *(row[key] for key in keys)) for name, row in rows.items()]
        headers = title.ljust(28), "P", "R", "F", "True", "Predicted"
        return tabulate(cells, headers, floatfmt=".1f", intfmt=",", colalign=["left"]) if cells else ""

    metrics = [(text, results[name]) for name, text in _METRIC_DESCRIPTIONS.items()]
    parts = (
        build_table("Final labels", results["accuracy"]),
        tabulate(metrics, ("Word by word", ""), floatfmt=".3f", missingval="-"),
        build_table("Start and onset, by length", results["lengths"]),
        build_table("Onset, by kind", results["kinds"]),
        f"Signature: {results['signature']}",
    )
    return "\n\n".join(filter(None, parts))
