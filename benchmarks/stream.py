"""Measures the CPU time and memory of streaming: python -m benchmarks.stream CORPUS_DIRECTORY

The input is the Switchboard dev conversations without punctuation, repeated as one long turn.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import argparse
import subprocess
import sys
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import thread_time

import numpy as np
from tabulate import tabulate

from crfrepair import Stream
from crfrepair.datasets import splits
from crfrepair.datasets.annotation import strip_word
from crfrepair.datasets.readers.swda import read_swda

INTERVAL_COUNT = 5
CLI_PATH = Path(__file__).parents[1] / "cli.py"


def get_resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def measure_pushes(words: Sequence[str], model: str | None) -> Iterator[tuple[float, ...]]:
    """Yield the word count, the milliseconds per `push` and the memory for each interval of `words`."""
    stream, interval_length = Stream(model=model), len(words) // INTERVAL_COUNT
    milliseconds = np.zeros(interval_length)
    for _ in range(INTERVAL_COUNT):
        for index, word in enumerate(words[len(stream) : len(stream) + interval_length]):
            start_time = thread_time()
            stream.push(word)
            milliseconds[index] = 1000 * (thread_time() - start_time)
        median, percentile_99 = np.percentile(milliseconds, [50, 99])
        yield len(stream), median, percentile_99, milliseconds.mean(), get_resident_megabytes()


def measure_command(words: Sequence[str], arguments: Sequence[str]) -> float:
    """Return the words per CPU second of `crfrepair stream`, start-up included."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "words.txt")
        path.write_text(" ".join(words), "utf-8")
        start_times = os.times()
        command = [sys.executable, str(CLI_PATH), "stream", str(path), *arguments]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        end_times = os.times()
    seconds = (
        end_times.children_user
        - start_times.children_user
        + end_times.children_system
        - start_times.children_system
    )
    return len(words) / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus_directory", type=Path, help="the directory that contains swda.zip")
    parser.add_argument("--words", type=int, default=300_000, help="the input length (default: 300000)")
    parser.add_argument("--model", help="a shipped model's name or a model file")
    args = parser.parse_args()
    conversations = read_swda(args.corpus_directory / "swda.zip", splits.SWDA_DEV)
    utterances = [utterance for conversation in conversations for utterance in conversation]
    corpus_words = [strip_word(word) for utterance in utterances for word in utterance.words]
    words = list(islice(cycle(corpus_words), args.words))

    headers = "Words so far", "Median ms", "99th percentile", "Mean", "Resident MB"
    print(
        tabulate(measure_pushes(words, args.model), headers, "github", ("", ".3f", ".3f", ".3f", ".1f"), ",")
    )
    model_arguments = ["--model", args.model] if args.model else []
    rows = [
        (" ".join(["stream", *arguments]), round(measure_command(words, arguments + model_arguments)))
        for arguments in ([], ["--clean"])
    ]
    print(tabulate(rows, ("Command", "Words a CPU second"), "github", intfmt=","))


if __name__ == "__main__":
    main()
