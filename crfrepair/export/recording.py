"""Rendering of the cut recording with ffmpeg.

One ffmpeg process decodes the audio, this module cuts and crossfades the samples, and a second process
encodes them and filters the video. Time is linear in the length of the recording, and memory is constant.
"""

import json
import logging
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

from crfrepair.atomic_file import atomic_path
from crfrepair.errors import CrfRepairError, InputError
from crfrepair.export.audio_cutter import AudioCutter
from crfrepair.export.filter_graph import build_video_filter
from crfrepair.export.media import AUDIO_EXTENSIONS, Cut

_COVER_ART_EXTENSIONS = (".mp3", ".m4a", ".flac")
_LOSSY_CODECS = ("aac", "mp3")
_DURATION_TOLERANCE = 0.5  # Seconds. Recognisers often overestimate the end of the last word.
_PIPE_BYTES = 1 << 20
_FFMPEG = ("ffmpeg", "-nostdin", "-v", "error", "-y")

logger = logging.getLogger("crfrepair")


@dataclass(frozen=True)
class Recording:
    """An audio or video file, as described by ffprobe."""

    path: str
    duration: float | None
    """Seconds, or None if the container does not store it."""
    streams: Sequence[dict[str, Any]]
    container: str

    def get_streams(self, codec_type: str, cover_art: bool = False) -> list[dict[str, Any]]:
        """Return the streams of a type. Cover art is a video stream that only `cover_art` selects."""
        return [
            stream
            for stream in self.streams
            if stream.get("codec_type") == codec_type
            and bool(stream.get("disposition", {}).get("attached_pic")) == cover_art
        ]


def probe_recording(path: str) -> Recording:
    """Read a recording's duration and streams.

    Raises:
        CrfRepairError: ffmpeg or ffprobe is not installed.
        InputError: The file is not a recording, or has no audio.
        OSError: The file cannot be opened.
    """
    for program in "ffmpeg", "ffprobe":
        if not shutil.which(program):
            raise CrfRepairError(
                f"--media-output requires ffmpeg, but {program} is not on the PATH; install it from https://ffmpeg.org"
            )
    if not Path(path).is_file():
        Path(path).stat()
        raise InputError("--media must be a regular file", path)
    ffprobe_options = "-v", "warning", "-of", "json", "-show_format", "-show_streams"
    command = ["ffprobe", *ffprobe_options, *_get_input_arguments(path)]
    process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if process.returncode:
        raise InputError(f"ffmpeg cannot read this file: {_summarize_log(process.stderr)}", path)
    description = json.loads(process.stdout.decode(errors="replace"))
    duration = description["format"].get("duration")
    is_exact = duration is not None and b"Estimating duration" not in process.stderr
    container = description["format"]["format_name"]
    recording = Recording(path, float(duration) if is_exact else None, description["streams"], container)
    if not any(int(stream.get("sample_rate", 0)) for stream in recording.get_streams("audio")[:1]):
        raise InputError("has no audio stream", path)
    return recording


def render_recording(
    recording: Recording,
    output_path: str,
    cuts: Sequence[Cut],
    transcript_end: float,
    mute: bool = False,
    report_progress: Callable[[float], object] = lambda _: None,
) -> None:
    """Write a recording without the cuts. The output is written atomically.

    Args:
        recording: The input.
        output_path: Its extension selects the container and the codecs.
        cuts: The time ranges to remove.
        transcript_end: The end time of the transcript's last word.
        mute: Whether to silence the cuts instead of removing them.
        report_progress: Called with each number of seconds of input that has been processed.

    Raises:
        InputError: The recording ends before `transcript_end`, or ffmpeg fails.
        OSError: The output cannot be created.
    """
    if recording.duration is not None:
        _check_duration(recording.path, recording.duration, transcript_end)
    audio = recording.get_streams("audio")[0]
    sample_rate, channel_count = int(audio["sample_rate"]), int(audio["channels"])
    raw_format, sample_type = (
        ("s16le", "<i2") if audio.get("sample_fmt") in ("s16", "s16p") else ("f32le", "<f4")
    )
    raw_arguments = ["-f", raw_format, "-ar", str(sample_rate), "-ac", str(channel_count)]
    decoder_arguments = [*_get_input_arguments(recording.path), "-map", f"0:{audio['index']}"]
    if recording.get_streams("video"):
        # Fill gaps in the audio timestamps, so that sample indices match the video's clock.
        decoder_arguments += "-af", "aresample=async=1:min_hard_comp=0.02:first_pts=0"
    decoder_arguments += *raw_arguments, "-flush_packets", "0", "pipe:1", *_build_clock_arguments(recording)

    with ExitStack() as stack:
        temporary_path = stack.enter_context(atomic_path(output_path, [recording.path]))
        script_path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "video-filter.txt")
        extension = Path(output_path).suffix.lower()
        encoder_arguments = [
            *_get_input_arguments(recording.path),
            *raw_arguments,
            *("-i", "pipe:0"),
            *_build_video_arguments(recording, extension, [] if mute else cuts, script_path),
            *_build_audio_arguments(recording, extension),
            *("-map_metadata", "0", "-map_chapters", "0" if mute else "-1"),
            f"file:{temporary_path}",
            *_build_clock_arguments(recording),
        ]
        with (
            _run_ffmpeg(encoder_arguments, output_path, stdin=subprocess.PIPE) as encoder,
            _run_ffmpeg(decoder_arguments, recording.path, stdout=subprocess.PIPE) as decoder,
        ):
            assert encoder.stdin and decoder.stdout
            cutter = AudioCutter(
                decoder.stdout, encoder.stdin, sample_rate, channel_count, sample_type, report_progress
            )
            decoded_seconds = cutter.mute_cuts(cuts) if mute else cutter.remove_cuts(cuts)
        _check_duration(recording.path, decoded_seconds, transcript_end)


def _check_duration(path: str, duration: float, transcript_end: float) -> None:
    if transcript_end > duration + _DURATION_TOLERANCE:
        raise InputError(
            f"the recording is shorter than the transcript: it lasts {duration:.1f} s, "
            f"but the last word ends at {transcript_end:.1f} s",
            path,
        )


def _get_input_arguments(path: str) -> list[str]:
    """Return arguments under which neither the file's name nor its content can refer to a URL."""
    return ["-protocol_whitelist", "file", "-i", f"file:{path}"]


def _build_clock_arguments(recording: Recording) -> list[str]:
    """Return a null output that gives the decoder and the encoder the same time zero in an MPEG stream.

    In these containers ffmpeg counts from the earliest stream that is mapped, not the earliest in the file.
    """
    if recording.container not in ("mpeg", "mpegts"):
        return []
    return ["-map", "0:v:0?", "-map", "0:a:0", "-c", "copy", "-f", "null", "-"]


def _build_audio_arguments(recording: Recording, extension: str) -> list[str]:
    """Map the cut audio, with the input's sample format or bit rate where the output allows it."""
    audio, *other_streams = recording.get_streams("audio") + recording.get_streams("subtitle")
    if other_streams:
        logger.warning(
            "%s: only the first audio stream is cut; %d other audio or subtitle streams are omitted",
            recording.path,
            len(other_streams),
        )
    arguments, codec = ["-map", "1:a"], audio.get("codec_name", "")
    if extension == Path(recording.path).suffix.lower():
        if codec.startswith("pcm_"):
            arguments += "-c:a", codec
        elif codec in _LOSSY_CODECS and "bit_rate" in audio:
            arguments += "-b:a", audio["bit_rate"]
    if extension == ".wav":
        arguments += "-rf64", "auto"  # A plain WAV header cannot describe more than 4 GB.
    return arguments


def _build_video_arguments(
    recording: Recording, extension: str, cuts: Sequence[Cut], script_path: Path
) -> list[str]:
    """Map the video or the cover art, if the output takes it. The filter is written to `script_path`."""
    is_same_container = extension == Path(recording.path).suffix.lower()
    if is_same_container and extension in _COVER_ART_EXTENSIONS:
        for picture in recording.get_streams("video", cover_art=True):
            return ["-map", f"0:{picture['index']}", "-c:v", "copy"]
    videos = recording.get_streams("video")
    if not videos or extension in AUDIO_EXTENSIONS:
        return []
    arguments = ["-map", f"0:{videos[0]['index']}"]
    if not cuts:
        return [*arguments, "-c:v", "copy"] if is_same_container else arguments
    # The filter can exceed the length limit of a command line.
    script_path.write_text(build_video_filter(cuts, _get_frame_rate(videos[0])), "ascii")
    return [*arguments, _detect_filter_file_option(), str(script_path)]


def _get_frame_rate(video: dict[str, Any]) -> Fraction | None:
    """Return the nominal frame rate, or the average if the two differ as in variable-rate video."""
    nominal_rate, average_rate = (
        None if (rate := video.get(key, "0/0")).endswith("/0") else Fraction(rate)
        for key in ("r_frame_rate", "avg_frame_rate")
    )
    if nominal_rate and average_rate and nominal_rate > 1.5 * average_rate:
        return average_rate.limit_denominator(1001)
    return nominal_rate or average_rate


def _detect_filter_file_option() -> str:
    """Return the option that reads a video filter from a file, which was renamed in ffmpeg 7."""
    command = ["ffmpeg", "-hide_banner", "-h", "long"]
    help_text = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
    return "-filter_script:v" if b"-filter_script" in help_text else "-/filter:v"


@contextmanager
def _run_ffmpeg(
    arguments: Sequence[str], path: str, stdin: int = subprocess.DEVNULL, stdout: int = subprocess.DEVNULL
) -> Iterator[subprocess.Popen[bytes]]:
    """Run ffmpeg for the duration of a `with` block, and kill it if the block raises an exception.

    Raises:
        InputError: ffmpeg failed. The message names `path`.
    """
    log_file: IO[bytes]
    with tempfile.TemporaryFile() as log_file:
        process = subprocess.Popen(
            [*_FFMPEG, *arguments], stdin=stdin, stdout=stdout, stderr=log_file, pipesize=_PIPE_BYTES
        )
        try:
            yield process
            process.communicate()
        except BrokenPipeError:
            if not process.stdin:
                raise
            process.wait()  # It exited before it read all its input; its log has the cause.
        finally:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(BrokenPipeError):
                    pipe.close()
        if process.returncode:
            log_file.seek(0)
            cause = _summarize_log(log_file.read(1 << 16)) or f"exit status {process.returncode}"
            raise InputError(f"ffmpeg failed: {cause}", path)


def _summarize_log(log: bytes) -> str:
    return "; ".join(log.decode(errors="replace").strip().splitlines()[-3:])[-400:]
