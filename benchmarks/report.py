"""Compare `report`'s rates with gold rates, and its CPU time with `clean`'s.

python -m benchmarks.report CORPUS_DIRECTORY [--only rates|speed]
"""

import argparse
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from scipy.stats import spearmanr
from tabulate import tabulate

from crfrepair import Cleaner, Turn
from crfrepair.datasets import splits
from crfrepair.datasets.annotation import AnnotationRole, Utterance, flatten_repetitions, strip_word
from crfrepair.datasets.readers.ami import read_ami
from crfrepair.datasets.readers.swda import read_swda
from crfrepair.reporting.builder import ReportBuilder
from crfrepair.reporting.events import find_events
from tests.fixtures.timed_speech import build_speech
from tests.fixtures.transcripts import WRITERS

type Conversation = Sequence[Utterance]

SPEED_CASES = (("labelled.txt", 1), ("labelled.txt", 300), ("teams.vtt", 60), ("deepgram.json", 60))
"""The file name and the number of conversations of each timed input."""
RUN_COUNT = 3


def build_turns(conversation: Conversation, is_punctuated: bool = True) -> list[tuple[str, str]]:
    """Return a (speaker, text) pair for each speaker's run of utterances."""
    turns = []
    for speaker, utterances in groupby(conversation, lambda utterance: utterance.speaker):
        words = chain.from_iterable(utterance.words for utterance in utterances)
        turns.append((speaker, " ".join(words if is_punctuated else map(strip_word, words))))
    return turns


def compute_gold_rates(conversation: Conversation) -> dict[str, float]:
    """Return each speaker's self-repairs per 100 words. Adjacent or nested attempts are one repair."""
    word_counts, repair_counts = Counter[str](), Counter[str]()
    for utterance in map(flatten_repetitions, conversation):
        word_counts[utterance.speaker] += sum(
            role != AnnotationRole.FILLER and strip_word(word)[-1:] not in "-"
            for word, role in zip(utterance.words, utterance.roles, strict=True)
        )
        previous_stop = -1
        for bracket in utterance.brackets:
            roles_between = utterance.roles[previous_stop : bracket.start]
            is_separate = bool(roles_between.strip(AnnotationRole.FILLER + AnnotationRole.EDITING))
            repair_counts[utterance.speaker] += previous_stop < 0 or is_separate
            previous_stop = max(previous_stop, bracket.interruption_points[-1])
    return {speaker: 100 * repair_counts[speaker] / count for speaker, count in (+word_counts).items()}


def compare_rates(
    conversations: Iterable[Conversation], is_punctuated: bool
) -> tuple[int, float, float, float]:
    """Return the number of speakers, Spearman's rho of their rates, and the mean gold and reported rates."""
    gold_rates, reported_rates = [], []
    for conversation in conversations:
        turns = [Turn(text, speaker) for speaker, text in build_turns(conversation, is_punctuated)]
        builder, gold_rate_by_speaker = ReportBuilder("", "en", None), compute_gold_rates(conversation)
        builder.add_turns(turns, find_events(Cleaner("en"), turns))
        for speaker, counts in builder.build_report().speakers.items():
            gold_rates.append(gold_rate_by_speaker[str(speaker)])
            reported_rates.append(counts.compute_metrics()["self_repairs_per_100_words"] or 0)
    correlation = spearmanr(gold_rates, reported_rates).statistic
    return len(gold_rates), correlation, fmean(gold_rates), fmean(reported_rates)


def measure_cpu_seconds(*arguments: str) -> float:
    """Return the minimum CPU time of a command over `RUN_COUNT` runs, including start-up."""
    command, durations = [sys.executable, "cli.py", *arguments, "--jobs", "1"], []
    for _ in range(RUN_COUNT):
        start_times = os.times()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        end_times = os.times()
        durations.append(
            end_times.children_user
            + end_times.children_system
            - start_times.children_user
            - start_times.children_system
        )
    return min(durations)


def compare_speeds(conversations: Sequence[Conversation]) -> Iterator[tuple[object, ...]]:
    """Yield a table row for each of `SPEED_CASES`."""
    with TemporaryDirectory() as directory:
        for name, conversation_count in SPEED_CASES:
            turns = list(chain.from_iterable(map(build_turns, conversations[:conversation_count])))
            path = Path(directory, name)
            path.write_text(WRITERS[name](build_speech(turns)), "utf-8")
            clean_seconds = measure_cpu_seconds("clean", str(path))
            report_seconds = measure_cpu_seconds("report", str(path), "--to", "html")
            word_count = sum(len(text.split()) for _, text in turns)
            yield name, word_count, clean_seconds, report_seconds, report_seconds / clean_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus_directory", type=Path, help="contains swda.zip and ami.zip")
    parser.add_argument("--only", choices=("rates", "speed"), help="run one of the two comparisons")
    args = parser.parse_args()
    swda_path, ami_path = args.corpus_directory / "swda.zip", args.corpus_directory / "ami.zip"
    if args.only != "speed":
        test_sets = {
            "Switchboard test": list(read_swda(swda_path, splits.SWDA_TEST)),
            "AMI dev": list(read_ami(ami_path, splits.AMI_DEV)),
        }
        rate_rows = [
            (name, "punctuated" if is_punctuated else "bare", *compare_rates(conversations, is_punctuated))
            for name, conversations in test_sets.items()
            for is_punctuated in (True, False)
        ]
        print(
            tabulate(
                rate_rows, ("Set", "Text", "Speakers", "Spearman", "Gold rate", "Reported"), "github", ".3f"
            )
        )
    if args.only != "rates":
        speed_rows = compare_speeds(list(islice(read_swda(swda_path, splits.SWDA_TRAIN), 300)))
        print(
            tabulate(speed_rows, ("File", "Words", "clean, CPU s", "report, CPU s", "Ratio"), "github", ".2f")
        )


if __name__ == "__main__":
    main()
