"""CPU time of cutting a generated video, as ratios to a plain transcode. Requires ffmpeg and POSIX.

Usage: python -m benchmarks.recording [--minutes 120] [--cuts 3000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from crfrepair.export.recording import probe_recording

FFMPEG = ("ffmpeg", "-nostdin", "-v", "error", "-y")
CLEAN = (sys.executable, str(Path(__file__).resolve().parents[1] / "cli.py"), "clean", "talk.ctm", "-q")
NOUNS = ("beans", "peas", "maize", "oats", "leeks")


def measure_cpu_seconds(*command: str) -> float:
    """Run a command, and return the CPU time of it and its descendants."""
    start_times = os.times()
    subprocess.run(command, check=True)
    end_times = os.times()
    return (
        end_times.children_user
        + end_times.children_system
        - start_times.children_user
        - start_times.children_system
    )


def write_inputs(minutes: int, cut_count: int) -> None:
    """Write talk.mov, which loops a one-minute clip, and talk.ctm, which has `cut_count` fillers."""
    sources = (
        "-f",
        "lavfi",
        "-i",
        "testsrc2=s=64x36:r=25:d=60",
        "-f",
        "lavfi",
        "-i",
        "anoisesrc=r=16000:d=60:c=pink",
    )
    subprocess.run([*FFMPEG, *sources, "-bf", "0", "-c:a", "pcm_s16le", "clip.mov"], check=True)
    subprocess.run(
        [*FFMPEG, "-stream_loop", str(minutes - 1), "-i", "clip.mov", "-c", "copy", "talk.mov"], check=True
    )
    # Identical sentences would be deleted as a recogniser's loop.
    sentences = (f"um we planted {index + 2} {NOUNS[index % len(NOUNS)]} today" for index in range(cut_count))
    words = " ".join(sentences).split()
    word_seconds = 60 * minutes / len(words)
    rows = (
        f"talk A {index * word_seconds:.3f} {0.83 * word_seconds:.3f} {word}\n"
        for index, word in enumerate(words)
    )
    Path("talk.ctm").write_text("".join(rows))


def print_result(name: str, cpu_seconds: float, baseline_seconds: float, output_path: str) -> None:
    durations = (
        f"{stream['codec_type']} {float(stream['duration']):.3f} s"
        for stream in probe_recording(output_path).streams
    )
    print(
        f"{name}: {cpu_seconds:.1f} CPU s, {cpu_seconds / baseline_seconds:.2f}x; {', '.join(durations)}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=120)
    parser.add_argument("--cuts", type=int, default=3000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        write_inputs(args.minutes, args.cuts)
        baseline_seconds = measure_cpu_seconds(*FFMPEG, "-i", "talk.mov", "out.mp4")
        print_result("plain transcode", baseline_seconds, baseline_seconds, "out.mp4")

        cpu_seconds = measure_cpu_seconds(
            *CLEAN, "-o", "out.ctm", "--media", "talk.mov", "--media-output", "out.mp4"
        )
        print_result("--media-output", cpu_seconds, baseline_seconds, "out.mp4")

        subprocess.run([*CLEAN, "-o", "out.ctm", "--ffmpeg-video", "cuts.txt"], check=True)
        help_text = subprocess.run(
            ["ffmpeg", "-hide_banner", "-h", "long"], capture_output=True, check=True
        ).stdout
        script_option = (
            "-filter_complex_script" if b"-filter_complex_script" in help_text else "-/filter_complex"
        )
        cpu_seconds = measure_cpu_seconds(*FFMPEG, "-i", "talk.mov", script_option, "cuts.txt", "out.mp4")
        print_result("--ffmpeg-video script", cpu_seconds, baseline_seconds, "out.mp4")


if __name__ == "__main__":
    main()
