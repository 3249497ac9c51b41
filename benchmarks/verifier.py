"""What each of the verifier's checks protects and costs, and the time that the rules take.

    python -m benchmarks.verifier [--lang CODE] [--method M] [--threshold P] GOLD.jsonl...

A gold row has a `text` and one of `marks` for each space-separated token: k for a fluent word, d for a
reparandum word. A low threshold shows what the checks do for a detector that proposes more cuts, and
the method "gold", which proposes the gold reparanda, shows the best score that the checks allow.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np
from tabulate import tabulate

from crfrepair.cleaning.fillers import clear_guarded_filler_flags, find_fillers
from crfrepair.cleaning.pipeline import load_pipeline
from crfrepair.cleaning.verifier import verify_repairs
from crfrepair.cleaning.verifier.attempts import build_candidates
from crfrepair.cleaning.verifier.checks import find_failed_check
from crfrepair.cleaning.verifier.tagged_words import TaggedWords
from crfrepair.cleaning.verifier.verification import propose_repairs
from crfrepair.detection.fragments import find_fragments
from crfrepair.detection.labels import INTERRUPTS, LABELS, Detection, make_span_labels
from crfrepair.language.token_view import END, TokenView
from crfrepair.language.word_classes import WordClass
from crfrepair.transcript import Repair

TIMING_RUN_COUNT = 3
GOLD_PROBABILITY = 0.96


def measure_cpu_time(function: Callable[[], object]) -> float:
    """Return the shortest CPU time of several calls of `function`, in seconds."""
    durations = []
    for _ in range(TIMING_RUN_COUNT):
        start_time = process_time()
        function()
        durations.append(process_time() - start_time)
    return min(durations)


def format_score(repairs: list[Repair], marks: str) -> str:
    """Return the F score of deleting `repairs`, and the wrongly deleted words per 10,000 fluent words."""
    deleted = Counter("".join(marks[repair.reparandum.start : repair.interregnum.stop] for repair in repairs))
    f_score = 200 * deleted["d"] / max(1, deleted["d"] + deleted["k"] + marks.count("d"))
    return f"{f_score:.1f} ({1e4 * deleted['k'] / max(1, marks.count('k')):.1f})"


def build_gold_detection(words: TokenView, marks: str, detection: Detection) -> Detection:
    """Return the labels of the gold reparanda. Gold marks have no interruption points, so an attempt ends at
    one of `detection`, at a filler, or before a copy of its first word.
    """
    is_reparandum = np.array([mark == "d" for mark in marks]) & (
        words.tokens.class_flags & WordClass.FILLER == 0
    )
    labels, start = np.zeros(len(marks), np.uint8), None
    for index in is_reparandum.nonzero()[0].tolist():
        start, stop = index if start is None else start, index + 1
        is_last = words.punctuation[index] == END or not is_reparandum[stop]
        if is_last or INTERRUPTS[detection.labels[index]] or words.word[stop] == words.word[start]:
            is_repetition = words.word[start:stop] == words.word[stop : 2 * stop - start]
            labels[start:stop] = list(map(LABELS.index, make_span_labels(stop - start, is_repetition)))
            start = None
    is_term = np.array([mark == "e" for mark in marks], np.float32)
    return Detection(labels, is_reparandum * np.float32(GOLD_PROBABILITY), is_term, is_term)


def measure_gold_set(path: Path, language: str, method: str, threshold: float | None) -> dict[str, str]:
    """Return one column of the table, by row name."""
    pipeline = load_pipeline(language)
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    tokens, string_indices = pipeline.tokenizer.tokenize_words([row["text"].split() for row in rows])
    string_marks = "".join(row["marks"] for row in rows)
    marks = "".join(string_marks[index] for index in string_indices.tolist())
    words, pack = TokenView(tokens), pipeline.pack
    fragments = find_fragments(words, pipeline.lexicon)
    clear_guarded_filler_flags(words, pack, find_fillers(words, pack))
    detection = pipeline.detect(words, "full" if method == "gold" else method, threshold)
    if method == "gold":
        detection = build_gold_detection(words, marks, detection)
    fragment_set, tagged_words = set(fragments), TaggedWords(words, pack, detection)
    proposals = list(propose_repairs(words, pack, detection, fragment_set))
    kept_marks: dict[str, Counter[str]] = defaultdict(Counter)
    for proposal in proposals:
        for candidate in build_candidates(tagged_words, proposal, fragment_set):
            if check := find_failed_check(candidate):
                name = f"{check.invariant}: {check.is_violated.__name__}"
                kept_marks[name].update(marks[tagged_words.to_source[index]] for index in candidate.attempt)
    verifier_time = measure_cpu_time(lambda: verify_repairs(words, pack, detection, fragments))
    detector_time = measure_cpu_time(lambda: pipeline.detect(words, "crf", threshold))
    return {name: f"{counts['k']} / {counts['d']}" for name, counts in kept_marks.items()} | {
        "F (wrong per 10k), proposed": format_score(proposals, marks),
        "F (wrong per 10k), verified": format_score(
            verify_repairs(words, pack, detection, fragments)[0], marks
        ),
        "Time, verifier / CRF": f"{verifier_time / detector_time:.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure each check of the verifier on gold sets.")
    parser.add_argument("paths", nargs="+", type=Path, metavar="GOLD.jsonl")
    parser.add_argument("--lang", default="en", help="the language of the sets (default: en)")
    parser.add_argument("--method", default="full", choices=("crf", "full", "gold"))
    parser.add_argument("--threshold", type=float, help="the detector's threshold (default: the model's)")
    arguments = parser.parse_args()
    columns = {
        path.stem: measure_gold_set(path, arguments.lang, arguments.method, arguments.threshold)
        for path in arguments.paths
    }
    names = sorted({name for column in columns.values() for name in column})
    table = [[name, *(column.get(name, "") for column in columns.values())] for name in names]
    print(tabulate(table, ["kept fluent / reparandum words", *columns], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
