"""Speed of every interface relative to a plain CRFsuite tagger: python -m benchmarks CORPUS_DIRECTORY

All ratios are of CPU time (user + system), which other load on the machine hardly affects. A command runs in
a new process, start-up included, with one job unless its row says otherwise. A library call runs in this
process, with the model loaded. The baseline is timed before each row, and ratios use its median.

`--only 'latency| 1000000$'` selects the main rows.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import gc
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean, median, quantiles
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tabulate import tabulate

import crfrepair
from benchmarks.baseline import Baseline
from benchmarks.speech import TEN_WORD_SENTENCES, SpeechInputs
from tests.fixtures import annotated
from tests.fixtures.timed_speech import TEN_HOURS

ONE_SENTENCE, ONE_HOUR = 10, TEN_HOURS // 10  # word counts
LATENCY_NAME, LATENCY_SENTENCE_COUNT = "tag_sentence latency", 400
FORMAT_FILE_NAMES = ("talk.srt", "teams.vtt", "talk.csv", "talk.ctm", "deepgram.json", *annotated.WRITERS)
CLI_PATH = Path(__file__).parents[1] / "cli.py"
# A child process inherits its parent's peak memory, so a small intermediate process starts the command.
MEASURE_SCRIPT = """
import resource, subprocess, sys, time
start_time = time.perf_counter()
result = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
if result.returncode:
    sys.exit(result.stderr)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print([usage.ru_utime + usage.ru_stime, time.perf_counter() - start_time, usage.ru_maxrss / 1024])
"""


class Measurement(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float | None = None


class Benchmark(NamedTuple):
    name: str
    word_count: int
    measure: Callable[[], Measurement]
    """Builds the input if necessary, then runs the benchmark once."""


def measure_command(*arguments: object) -> Measurement:
    """Run the command line with `arguments` in a new process."""
    command = [sys.executable, "-c", MEASURE_SCRIPT, sys.executable, CLI_PATH, *map(str, arguments)]
    return Measurement(*json.loads(subprocess.check_output(command)))


def measure_call(function: Callable[..., object], *arguments: object) -> Measurement:
    """Call `function` in this process."""
    cpu_start, wall_start = time.process_time(), time.perf_counter()
    function(*arguments)
    return Measurement(time.process_time() - cpu_start, time.perf_counter() - wall_start)


def measure_transcript_command(
    inputs: SpeechInputs, command: str, word_count: int, file_name: str = "plain.txt", language: str = "en"
) -> Measurement:
    """Run `command`, a subcommand and its options, from file to file."""
    name, *options = command.split()
    path = inputs.write_transcript(word_count, file_name, language)
    if name in ("clean", "report") and "--jobs" not in options:
        options += ["--jobs", "1"]
    if name != "stream":
        options += ["-o", str(path.with_stem("output"))]
    return measure_command(name, path, *options)


def measure_batch_call(inputs: SpeechInputs, function_name: str, method: str, word_count: int) -> Measurement:
    """Call `clean_texts` or `tag_sentences` once, on short sentences."""
    sentences = inputs.get_sentences(word_count)
    batch = [sentence.split() for sentence in sentences] if function_name == "tag_sentences" else sentences
    function = partial(getattr(crfrepair, function_name), method=method)
    function(batch[:10])  # Loads the model.
    return measure_call(function, batch)


def measure_training(inputs: SpeechInputs, word_count: int) -> Measurement:
    return measure_command("train", inputs.write_corpus(word_count), "-o", inputs.input_directory / "model")


def measure_relabelling(inputs: SpeechInputs, word_count: int) -> Measurement:
    typed_path, untyped_path = inputs.write_corpus(ONE_HOUR // 2), inputs.write_corpus(word_count)
    output_path = inputs.input_directory / "typed.txt"
    return measure_command("relabel", "--typed", typed_path, "--untyped", untyped_path, "-o", output_path)


def list_benchmarks(inputs: SpeechInputs, max_word_count: int) -> Iterator[Benchmark]:
    """Yield every benchmark. No input is built until its benchmark is measured."""

    def define_command(command: str, word_count: int, name_suffix: str = "", **options: str) -> Benchmark:
        measure = partial(measure_transcript_command, inputs, command, word_count, **options)
        return Benchmark(command + name_suffix, word_count, measure)

    main_word_count = max_word_count // 10
    for word_count in (ONE_SENTENCE, ONE_HOUR, main_word_count, max_word_count):
        for method in ("full", "crf", "dime"):
            yield define_command(f"clean --method {method}", word_count)
        for language in TEN_WORD_SENTENCES:
            if language != "en":
                yield define_command("clean", word_count, f", {language}", language=language)
        yield define_command("tag", word_count)
        yield define_command("tag --to json", word_count)
        yield define_command("tag", word_count, ", es", language="es")
        yield define_command("report", word_count, file_name="labelled.txt")
    yield define_command("clean --jobs 2", max_word_count)
    for word_count in (ONE_HOUR, main_word_count):
        for name, method in (("clean_texts", "full"), ("tag_sentences", "full"), ("tag_sentences", "crf")):
            measure = partial(measure_batch_call, inputs, name, method, word_count)
            yield Benchmark(f"{name}, {method}", word_count, measure)
    for word_count in (ONE_SENTENCE, ONE_HOUR, TEN_HOURS):
        for command in ("clean --level clean-verbatim", "stream", "stream --clean", "parse"):
            yield define_command(command, word_count)
        for file_name in ("plain.txt", *FORMAT_FILE_NAMES):
            yield define_command("clean", word_count, f" {file_name}", file_name=file_name)
    for word_count in (ONE_HOUR, TEN_HOURS):
        yield Benchmark("train", word_count, partial(measure_training, inputs, word_count))
        yield Benchmark("relabel", word_count, partial(measure_relabelling, inputs, word_count))


def print_latencies(inputs: SpeechInputs, baseline: Baseline) -> None:
    """Print the time of single calls on real ten-word turns. Each time is the minimum of three calls."""
    sentences = [words for turn in inputs.get_turns(600_000) if len(words := turn.split()) == 10]
    taggers = {"baseline": baseline.tag_sentence} | {
        f"tag_sentence, {method}": partial(crfrepair.tag_sentence, method=method)
        for method in ("full", "crf")
    }
    latencies_by_name: dict[str, list[float]] = {name: [] for name in taggers}
    for words in sentences[:LATENCY_SENTENCE_COUNT]:
        for name, tagger in taggers.items():
            cpu_seconds = min(measure_call(tagger, words).cpu_seconds for _ in range(3))
            latencies_by_name[name].append(1000 * cpu_seconds)
    rows = [
        (name, median(latencies), fmean(latencies), quantiles(latencies, n=20)[-1])
        for name, latencies in latencies_by_name.items()
    ]
    print(tabulate(rows, ("Ten words, CPU ms", "Median", "Mean", "95%"), "github", ".2f"), end="\n\n")


def print_throughputs(benchmarks: list[Benchmark], baseline: Baseline, sentences: list[list[str]]) -> None:
    """Measure `benchmarks`, each after `baseline` on `sentences`. A short one is the best of three runs."""
    baseline_word_count = sum(map(len, sentences))
    baseline_speeds, measurements = [], []
    for name, word_count, measure in benchmarks:
        baseline_seconds = measure_call(list, map(baseline.tag_sentence, sentences)).cpu_seconds
        baseline_speeds.append(baseline_word_count / baseline_seconds)
        measurements.append(min(measure() for _ in range(3 if word_count <= ONE_HOUR else 1)))
        print(f"{name} {word_count}: {measurements[-1].cpu_seconds:.2f} CPU s", file=sys.stderr)
    baseline_speed, rows = median(baseline_speeds), []
    for (name, word_count, _), measurement in zip(benchmarks, measurements, strict=True):
        speed = word_count / measurement.cpu_seconds
        speed_cells = (speed, speed / baseline_speed) if word_count > ONE_SENTENCE else (None, None)
        rows.append((name, word_count, *speed_cells, *measurement))
    headers = "Interface", "Words", "Words/CPU s", "Times the baseline", "CPU s", "Wall s", "Peak MB"
    print(tabulate(rows, headers, "github", ("", "", ",.0f", ".2f", ".2f", ".2f", ".0f"), ","))
    speed_range = f"from {min(baseline_speeds):,.0f} to {max(baseline_speeds):,.0f}"
    print(f"\nBaseline: {baseline_speed:,.0f} words a CPU second, {speed_range}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus_directory", type=Path, help="the directory of the corpora's zip files")
    parser.add_argument(
        "--max-words", type=int, default=10_000_000, help="the largest input; the main rows use a tenth of it"
    )
    parser.add_argument(
        "--only",
        default="",
        metavar="PATTERN",
        help="a regular expression to search for in 'INTERFACE WORDS'",
    )
    parser.add_argument("--cache", type=Path, metavar="DIRECTORY", help="keep the inputs here for later runs")
    args = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        inputs = SpeechInputs(args.corpus_directory, args.cache or Path(temporary_directory))
        inputs.input_directory.mkdir(parents=True, exist_ok=True)
        benchmarks = [
            benchmark
            for benchmark in list_benchmarks(inputs, args.max_words)
            if re.search(args.only, f"{benchmark.name} {benchmark.word_count}")
        ]
        includes_latency = re.search(args.only, LATENCY_NAME) is not None
        if not (benchmarks or includes_latency):
            parser.error(f"--only {args.only!r} matches no benchmark")
        sentences = [turn.lower().split() for turn in inputs.get_turns(2 * ONE_HOUR)]
        baseline = Baseline(sentences)
        gc.freeze()  # The corpora in memory would slow every garbage collection.
        if includes_latency:
            print_latencies(inputs, baseline)
        if benchmarks:
            print_throughputs(benchmarks, baseline, sentences)


if __name__ == "__main__":
    main()
