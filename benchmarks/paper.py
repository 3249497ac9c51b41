"""Rerun the experiments of Ostendorf and Hahn (2013), and print their Tables 2 to 5 beside our figures.

python -m benchmarks.paper DIRECTORY [--cache DIRECTORY] [--conversations N]

DIRECTORY has swda.zip and ami.zip. The paper's 51 retyped conversations and its Supreme Court labels are not
public: rule-flattened Switchboard conversations stand in for the first, and AMI for the second.
"""

import argparse
import gc
import json
import resource
import sys
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from tabulate import tabulate

from crfrepair.cleaning.pipeline import build_pipeline
from crfrepair.datasets.annotation import Utterance, from_labels, remove_types, to_labels
from crfrepair.datasets.augmentation import remove_punctuation
from crfrepair.datasets.corpus import Conversation, Corpus
from crfrepair.datasets.registry import read_corpus
from crfrepair.detection.model import Model
from crfrepair.detection.templates import DEFAULT_TEMPLATES, FLAGS, NGRAMS, PAPER_TEMPLATES
from crfrepair.evaluation.metrics import MEASURES, Scores, score_utterances
from crfrepair.evaluation.prediction import predict_utterances
from crfrepair.training.crf import CrfSettings, train_crf
from crfrepair.training.cues import find_cues, get_fillers
from crfrepair.training.examples import encode_utterances
from crfrepair.training.relabel import relabel
from crfrepair.training.vocabulary import build_vocabulary

SMALL_CONVERSATION_COUNT = 40
DEFAULT_FEATURES, ABLATED = "9-weak (full), our features", "5-sup (full), no patterns"
CONFIGURATIONS = {  # in the order in which they are run
    "9-const (small)": "supervised, with the 5 labels as features and constraints",
    "5-sup (small)": "supervised",
    "9-sup (small)": "supervised",
    DEFAULT_FEATURES: "weakly supervised, with crfrepair's default features",
    "5-sup (full)": "supervised",
    "9-weak (full)": "weakly supervised",
    ABLATED: "supervised, without the pattern-match features",
    "5-semi (full)": "self-trained",
    "9-semi (full)": "self-trained",
}
TABLE_3 = {
    "5-sup (small)": (78.5, 79.3, 82.0),
    "9-sup (small)": (78.1, 79.7, 81.9),
    "5-sup (full)": (82.8, 84.2, 87.1),
    "5-semi (full)": (78.5, 79.5, 82.0),
    "9-semi (full)": (78.0, 79.6, 81.9),
    "9-weak (full)": (83.2, 85.0, 87.5),
    ABLATED: (None, 79.6, 84.0),
    DEFAULT_FEATURES: (83.2, 85.0, 87.5),
}
TABLE_4 = {
    "9-sup (small)": (85.0, 32.4, 73.8),
    "9-const (small)": (92.6, 90.5, 99.9),
    "9-weak (full)": (89.1, 51.3, 82.4),
    DEFAULT_FEATURES: (89.1, 51.3, 82.4),
}
TABLE_5 = {
    "5-sup (small)": (None, None, 75.4, 76.7, 81.6),
    "5-sup (full)": (None, None, 77.3, 79.8, 85.8),
    "9-sup (small)": (86.3, 30.1, 75.7, 78.8, 82.8),
    "9-weak (full)": (88.8, 34.2, 77.8, 79.6, 86.1),
    DEFAULT_FEATURES: (88.8, 34.2, 77.8, 79.6, 86.1),
}
CONTRASTS = (
    ("9-sup (small)", "5-sup (small)"),
    ("5-sup (full)", "5-sup (small)"),
    ("5-semi (full)", "5-sup (small)"),
    ("9-semi (full)", "9-sup (small)"),
    ("9-weak (full)", "5-sup (full)"),
    ("5-sup (full)", ABLATED),
    (DEFAULT_FEATURES, "9-weak (full)"),
)


class Experiment:
    """Utterances in lower case, without punctuation, and with their cut-off words."""

    def __init__(self, directory: Path, conversations: int | None, passes: int) -> None:
        self.directory, self.conversation_count, self.passes = directory, conversations, passes
        self.cues = find_cues("en", [])
        self.models: dict[str, Model] = {}
        self.seconds = 0.0

    def read_conversations(self, name: str, part: str) -> list[list[Utterance]]:
        conversations = read_corpus(self.directory / name, part=part).conversations
        return [
            list(map(remove_punctuation, conversation.flatten_utterances(get_fillers(self.cues))))
            for conversation in conversations
        ]

    @cached_property
    def training_conversations(self):
        conversations = self.read_conversations("swda.zip", "train")[: self.conversation_count]
        gc.freeze()
        return conversations

    @cached_property
    def test_sets(self):
        return {
            "swda": self.read_conversations("swda.zip", "test"),
            "ami": self.read_conversations("ami.zip", "all"),
        }

    @cached_property
    def vocabulary(self):
        """One part-of-speech tagger for every configuration."""
        return build_vocabulary(flatten_conversations(self.training_conversations), self.cues)

    @cached_property
    def weakly_typed_utterances(self) -> list[Utterance]:
        return flatten_conversations(
            self.training_conversations[:SMALL_CONVERSATION_COUNT]
        ) + self.relabel_conversations(self.training_conversations[SMALL_CONVERSATION_COUNT:])

    def relabel_conversations(self, conversations) -> list[Utterance]:
        """The brackets are flat already, so each attempt is made one of its own: only the 5 labels remain."""
        typed = Corpus(
            "small",
            (
                Conversation(
                    tuple(flatten_conversations(self.training_conversations[:SMALL_CONVERSATION_COUNT])),
                    has_types=True,
                ),
            ),
        )
        attempts = (
            replace(utterance, brackets=from_labels(to_labels(remove_types(utterance))))
            if utterance.brackets
            else utterance
            for utterance in flatten_conversations(conversations)
        )
        return relabel(
            typed, Corpus("full", (Conversation(tuple(attempts), has_repair_ends=False),)), lang="en"
        ).utterances

    def train_model(self, name: str) -> Model:
        if name in self.models:
            return self.models[name]
        is_small = "small" in name or "semi" in name
        data = (
            self.weakly_typed_utterances
            if "weak" in name
            else flatten_conversations(
                self.training_conversations[:SMALL_CONVERSATION_COUNT]
                if is_small
                else self.training_conversations
            )
        )
        data = list(map(remove_types, data)) if name.startswith("5") else data
        templates = {DEFAULT_FEATURES: DEFAULT_TEMPLATES, ABLATED: (*NGRAMS, *FLAGS)}.get(
            name, PAPER_TEMPLATES
        )
        settings = CrfSettings(templates, passes=15 if "small" in name else self.passes)
        vocabulary = self.vocabulary
        initial_model = (
            self.train_model(name.replace("semi (full)", "sup (small)")) if "semi" in name else None
        )
        start_time = time.process_time()
        if initial_model:
            data += predict_utterances(
                build_pipeline(initial_model),
                flatten_conversations(self.training_conversations[SMALL_CONVERSATION_COUNT:]),
                is_sentence=False,
            )
        model = Model("en", vocabulary, train_crf(list(encode_utterances(data, vocabulary)), settings))
        self.seconds, self.models[name] = time.process_time() - start_time, model
        return model

    def run_configuration(self, name: str) -> dict:
        if "const" in name:
            gold = self.test_sets["swda"]
            return {
                "swda": score_utterances(gold, self.relabel_conversations(gold), strict=True).counts.tolist()
            }
        pipeline = build_pipeline(self.train_model(name))
        test_sets = {key: gold for key, gold in self.test_sets.items() if key == "swda" or name in TABLE_5}
        counts = {
            key: score_utterances(
                gold, predict_utterances(pipeline, flatten_conversations(gold)), strict=True
            ).counts.tolist()
            for key, gold in test_sets.items()
        }
        return {**counts, "seconds": self.seconds, "peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}


def flatten_conversations(conversations) -> list[Utterance]:
    return [utterance for conversation in conversations for utterance in conversation]


def format_comparison(results: dict, corpus: str, measures: tuple[str, ...], published: dict) -> str:
    rows = []
    for name, published_scores in published.items():
        if name in results:
            scores, cells = Scores(np.array(results[name][corpus])), []
            for measure, published_score in zip(measures, published_scores, strict=True):
                score = scores[measure]
                is_untyped = name.startswith("5") and measure in ("repetition", "other")
                cells += (
                    "" if is_untyped else f"{score.f:.1f} ({score.low:.1f}-{score.high:.1f})",
                    published_score,
                )
            rows.append([name, *cells])
    return format_table(rows, ["Model", *(title for measure in measures for title in (measure, "paper"))])


def format_contrasts(results: dict) -> str:
    rows, column = [], MEASURES.index("reparandum")
    for pair in CONTRASTS:
        cells = []
        for corpus in "swda", "ami":
            if all(corpus in results.get(name, ()) for name in pair):
                first_scores, second_scores = (Scores(np.array(results[name][corpus])) for name in pair)
                lower_bound, upper_bound = np.percentile(
                    (first_scores.resampled - second_scores.resampled)[:, column], [2.5, 97.5]
                )
                difference = first_scores["reparandum"].f - second_scores["reparandum"].f
                cells.append(f"{difference:+.1f} ({lower_bound:+.1f} to {upper_bound:+.1f})")
        rows += [[*pair, *cells, ""][:4]] if cells else []
    return format_table(rows, ["Model", "Against", "Switchboard", "AMI"])


def format_table(rows: list, headers: list[str]) -> str:
    return tabulate(rows, headers, "github", floatfmt=".1f")


def format_report(results: dict) -> str:
    costs = [
        (name, supervision, results[name].get("seconds"), results[name].get("peak", 0) / 1e6 or None)
        for name, supervision in CONFIGURATIONS.items()
        if name in results
    ]
    sections = {
        "Table 2. The configurations": format_table(
            costs, ["Model", "Learning", "CPU seconds", "Peak GB so far"]
        ),
        "Table 3. Switchboard test: F, with its 95% interval over conversations": format_comparison(
            results, "swda", ("reparandum", "BE", "IP"), TABLE_3
        ),
        "Table 4. By type, against rule-flattened labels (the paper: people's labels)": format_comparison(
            results, "swda", ("repetition", "other", "reparandum"), TABLE_4
        ),
        "Table 5. Switchboard models on AMI (the paper: Supreme Court arguments)": format_comparison(
            results, "ami", ("repetition", "other", "reparandum", "BE", "IP"), TABLE_5
        ),
        "Differences in reparandum F, with paired 95% intervals": format_contrasts(results),
    }
    return "\n\n".join(f"{title}\n\n{body}" for title, body in sections.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--cache", type=Path, help="a directory in which results are cached")
    parser.add_argument(
        "--conversations", type=int, help="limit the full training set to this many conversations"
    )
    parser.add_argument(
        "--passes", type=int, default=5, help="the number of passes over the full set (default: 5)"
    )
    args = parser.parse_args()
    gc.set_threshold(200_000, 50, 100)
    experiment, results = Experiment(args.directory, args.conversations, args.passes), {}
    for name in CONFIGURATIONS:
        cache_file = args.cache and args.cache / f"{name} {args.conversations or 'all'} {args.passes}.json"
        if cache_file and cache_file.exists():
            results[name] = json.loads(cache_file.read_text())
            continue
        print(f"running {name}", file=sys.stderr)
        results[name] = experiment.run_configuration(name)
        if cache_file:
            args.cache.mkdir(exist_ok=True)
            cache_file.write_text(json.dumps(results[name]))
    print(format_report(results))


if __name__ == "__main__":
    main()
