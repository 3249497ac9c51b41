import io
import json
import os
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pycmx
import pytest
import srt

from crfrepair.export.media import Cut, Timeline
from crfrepair.export.recording import probe_recording, render_recording
from crfrepair.formats.registry import read_document
from tests.fixtures.files import read_tree, write_file
from tests.fixtures.recordings import (
    SAMPLE_RATE,
    read_frame_indices,
    read_samples,
    requires_ffmpeg,
    run_ffmpeg,
    write_video,
    write_wav,
)

pytestmark = requires_ffmpeg

WORDS = [
    ("Um,", 0.1, 0.4),
    ("we", 0.5, 0.75),
    ("saw", 0.75, 1.0),
    ("the", 1.0, 1.25),
    ("the", 1.25, 1.5),
    ("dog.", 1.5, 2.0),
    ("Uh,", 3.5, 3.83),
    ("it", 4.5, 4.75),
    ("ran.", 4.75, 5.0),
]
KEPT_WORDS = [WORDS[index] for index in (1, 2, 4, 5, 7, 8)]
SECONDS = 6
CUT_COMMAND = ("clean", "talk.json", "-o", "clean.json", "--media", "talk.wav", "--media-output", "clean.wav")


@pytest.fixture
def samples(cli):
    """Write talk.json and talk.wav, and return the samples of the recording: a chord that never repeats."""
    words = [{"word": f" {text}", "start": start, "end": end} for text, start, end in WORDS]
    text = "".join(word["word"] for word in words)
    segment = {"start": 0.1, "end": 5.0, "text": text, "words": words}
    write_file("talk.json", json.dumps({"text": text, "language": "en", "segments": [segment]}))
    phases = 2 * np.pi * np.arange(SECONDS * SAMPLE_RATE) / SAMPLE_RATE
    two_tone_samples = (8000 * np.sin(50.3 * phases) + 4000 * np.sin(71.7 * phases)).astype(int)
    write_wav("talk.wav", two_tone_samples)
    return two_tone_samples


def read_word_times(path):
    turns = read_document(Path(path).read_bytes(), str(path)).turns
    return [(timing.start_time, timing.end_time) for turn in turns for timing in turn.timings if timing.exact]


def get_excerpt(samples, start, end, sample_rate=SAMPLE_RATE):
    return samples[round(start * sample_rate) : round(end * sample_rate)].tolist()


def get_max_step(samples):
    return np.abs(np.diff(samples.astype(float))).max()


@pytest.mark.parametrize("options", [[], ["--max-pause", "0.4"], ["--pad", "1"]])
def test_kept_words_are_intact_at_their_new_times(cli, samples, options):
    assert cli(*CUT_COMMAND, *options)[0] == 0
    output = read_samples("clean.wav")
    for (_, start, end), new_times in zip(KEPT_WORDS, read_word_times("clean.json"), strict=True):
        assert get_excerpt(output, *new_times) == get_excerpt(samples, start, end)
    assert len(output) < len(samples) - 0.8 * SAMPLE_RATE
    assert get_max_step(output) < 2 * get_max_step(samples)


def test_duration_matches_the_labels(cli, samples):
    labels = cli(*CUT_COMMAND, "--labels", "-")[1]
    removed_seconds = sum(float(line.split()[1]) - float(line.split()[0]) for line in labels.splitlines())
    assert len(read_samples("clean.wav")) == round((SECONDS - removed_seconds) * SAMPLE_RATE)


@pytest.mark.parametrize(
    ("options", "expected_pause"), [(["--max-pause", "0.4"], 0.4), (["--pad", "5"], 0.18)]
)
def test_pause_at_a_join(cli, samples, options, expected_pause):
    cli(*CUT_COMMAND, *options)
    word_times = read_word_times("clean.json")
    assert word_times[4][0] - word_times[3][1] == pytest.approx(expected_pause, abs=0.002)


def test_mute_keeps_duration_and_times(cli, samples):
    assert cli(*CUT_COMMAND, "--mute")[0] == 0
    output = read_samples("clean.wav")
    assert (len(output), read_word_times("clean.json")) == (len(samples), [word[1:] for word in KEPT_WORDS])
    assert set(get_excerpt(output, 3.5, 3.83)) == {0}
    assert all(get_excerpt(output, *word[1:]) == get_excerpt(samples, *word[1:]) for word in KEPT_WORDS)
    assert get_max_step(output) < 2 * get_max_step(samples)


def test_subtitles_follow_the_new_recording(cli, samples):
    cues = list(srt.parse(cli(*CUT_COMMAND, "--srt", "-")[1]))
    word_times = read_word_times("clean.json")
    assert [(cue.content, cue.start.total_seconds()) for cue in cues] == [
        ("We saw the dog.", word_times[0][0]),
        ("It ran.", word_times[4][0]),
    ]


def test_retime_follows_the_whole_frames_of_an_edl(cli, samples):
    edl = cli("clean", "talk.json", "-o", "clean.json", "--edl", "-", "--fps", "25", "--retime")[1]
    last_edit = list(pycmx.parse_cmx3600(io.StringIO(edl)).events)[-1].edits[0]
    _, _, seconds, frames = map(int, last_edit.record_out.split(":"))
    assert read_word_times("clean.json")[-1][1] == pytest.approx(seconds + frames / 25)


def test_retime_follows_a_filter_script(cli, samples):
    script = cli("clean", "talk.json", "-o", "clean.json", "--ffmpeg", "-", "--retime")[1]
    run_ffmpeg("-i", "talk.wav", "-filter_complex", script, "clean.wav")
    assert get_excerpt(read_samples("clean.wav"), *read_word_times("clean.json")[-1]) == get_excerpt(
        samples, 4.75, 5
    )


@pytest.mark.parametrize("frame_rate", ["25", "30000/1001"])
def test_video_stays_within_one_frame_of_the_audio(samples, frame_rate):
    write_video("talk.mkv", "talk.wav", SECONDS, frame_rate)
    cuts = [Cut(0.2 * index + 0.05, 0.2 * index + 0.107) for index in range(28)]
    render_recording(probe_recording("talk.mkv"), "clean.mkv", cuts, 5)
    frame_indices, rate, timeline = (
        read_frame_indices("clean.mkv"),
        float(Fraction(frame_rate)),
        Timeline(cuts),
    )
    assert abs(len(frame_indices) - timeline.map_time(SECONDS) * rate) <= 1
    shown_times = [timeline.map_time(index / rate) * rate for index in frame_indices]
    assert np.abs(shown_times - np.arange(len(frame_indices))).max() <= 1.6


@pytest.mark.parametrize(
    ("name", "options", "video_count"),
    [("clean.mkv", [], 1), ("clean.mkv", ["--mute"], 1), ("clean.flac", [], 0)],
)
def test_output_extension_selects_the_streams(cli, samples, name, options, video_count):
    write_video("talk.mkv", "talk.wav", SECONDS)
    assert cli("clean", "talk.json", "--media", "talk.mkv", "--media-output", name, *options)[0] == 0
    recording = probe_recording(name)
    assert (len(recording.get_streams("audio")), len(recording.get_streams("video"))) == (1, video_count)


def test_late_video_start_is_kept_in_a_transport_stream(samples):
    write_video("talk.mkv", "talk.wav", 5)
    inputs = "-itsoffset", "1", "-i", "talk.mkv", "-i", "talk.wav"
    run_ffmpeg(*inputs, "-map", "0:v", "-map", "1:a", "-ar", "48000", "talk.ts")
    render_recording(probe_recording("talk.ts"), "clean.mkv", [Cut(2, 3)], 5)
    assert abs(len(read_frame_indices("clean.mkv")) - 5 * 25) <= 1


def test_sample_format_channels_and_permissions_are_kept(cli, samples):
    run_ffmpeg("-i", "talk.wav", "-ac", "2", "-c:a", "pcm_s24le", "file:-a:b.wav")
    os.chmod("-a:b.wav", 0o600)
    assert cli("clean", "talk.json", "--media=-a:b.wav", "--media-output", "c:%d.wav")[0] == 0
    (audio,) = probe_recording("c:%d.wav").streams
    assert (audio["codec_name"], audio["channels"], os.stat("c:%d.wav").st_mode & 0o777) == (
        "pcm_s24le",
        2,
        0o600,
    )


def test_shows_progress_bar_on_terminal(cli, samples, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    assert (cli(*CUT_COMMAND)[0], "%|" in terminal.getvalue()) == (0, True)


@pytest.mark.parametrize(
    ("media", "media_output", "status", "message"),
    [
        ("short.wav", "clean.wav", 1, "short.wav: the recording is shorter than the transcript"),
        ("truncated.flac", "clean.wav", 1, "truncated.flac: the recording is shorter than the transcript"),
        ("talk.wav", "./talk.wav", 2, "is also an input"),
        ("absent.wav", "clean.wav", 1, "absent.wav: No such file"),
        ("text.wav", "clean.wav", 1, "text.wav: ffmpeg cannot read this file"),
        ("talk.wav", "clean.xyz", 1, "clean.xyz: ffmpeg failed"),
        ("talk.wav", "absent/clean.wav", 1, "absent/clean.wav: No such file"),
    ],
)
def test_error_is_one_line_and_changes_no_file(cli, samples, media, media_output, status, message):
    write_wav("short.wav", samples[: 3 * SAMPLE_RATE])
    write_file("text.wav", "not audio")
    if media == "truncated.flac":
        run_ffmpeg("-i", "talk.wav", media)
        os.truncate(media, os.path.getsize(media) * 3 // 4)
    initial_files = read_tree(".")
    actual_status, _, stderr = cli(
        "clean", "talk.json", "-o", "clean.json", "--media", media, "--media-output", media_output
    )
    assert (actual_status, stderr.count("\n"), read_tree(".")) == (status, 1, initial_files)
    assert message in stderr


def test_missing_ffmpeg_is_reported(cli, samples, monkeypatch):
    monkeypatch.setenv("PATH", ".")
    status, _, stderr = cli(*CUT_COMMAND)
    assert (status, "requires ffmpeg" in stderr, Path("clean.json").exists()) == (1, True, False)


@pytest.mark.parametrize("meeting", ["ami_EN2001e", "ami_EN2009b"])
def test_meeting_recording_has_no_click_and_no_clipped_word(cli, shared, meeting):
    transcript, media = (shared / "audio" / f"{meeting}.{extension}" for extension in ("ctm", "wav"))
    cli("clean", transcript, "-o", "original_times.ctm")
    labels = cli(
        "clean",
        transcript,
        "-o",
        "clean.ctm",
        "--media",
        media,
        "--media-output",
        "clean.wav",
        "--labels",
        "-",
    )[1]
    cuts = [Cut(*map(float, line.split("\t")[:2])) for line in labels.splitlines()]
    source, output, sample_rate = read_samples(media, "f32le"), read_samples("clean.wav", "f32le"), 16000
    timeline = Timeline(cuts)
    assert cuts and len(output) == round(timeline.map_time(len(source) / sample_rate) * sample_rate)
    for times, new_times in zip(
        read_word_times("original_times.ctm"), read_word_times("clean.ctm"), strict=True
    ):
        assert get_excerpt(output, *new_times, sample_rate) == get_excerpt(source, *times, sample_rate)
    for cut in cuts:
        join, edges = timeline.map_time(cut.start), (cut.start, cut.end)
        steps = [
            get_max_step(np.array(get_excerpt(source, time - 0.01, time + 0.01, sample_rate)))
            for time in edges
        ]
        assert get_max_step(
            np.array(get_excerpt(output, join - 0.01, join + 0.01, sample_rate))
        ) <= 1.5 * max(steps)
