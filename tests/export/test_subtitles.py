import json
from pathlib import Path

import srt
import webvtt

from tests.fixtures.files import write_file

TIMED_TRANSCRIPT = Path(__file__).parents[2] / "examples/bakery.json"


def test_srt_has_one_cue_per_cleaned_sentence(cli):
    cues = list(srt.parse(cli("clean", TIMED_TRANSCRIPT, "--srt", "-")[1]))
    assert [cue.content for cue in cues] == [
        "So, how did the bakery get started?",
        "By accident.",
        "I was baking at home.",
    ]
    assert [(cue.start.total_seconds(), cue.end.total_seconds()) for cue in cues] == [
        (0.4, 3.28),
        (4.32, 5.32),
        (5.84, 7.12),
    ]


def test_long_speech_is_divided_into_readable_cues(cli):
    words = [f"item{index}" for index in range(120)]
    write_file(
        "talk.ctm", "".join(f"talk A {0.3 * index:.2f} 0.30 {word}\n" for index, word in enumerate(words))
    )
    cues = list(srt.parse(cli("clean", "talk.ctm", "--level", "none", "--srt", "-")[1]))
    assert [word for cue in cues for word in cue.content.split()] == words
    assert max(len(line) for cue in cues for line in cue.content.splitlines()) <= 42
    assert max(len(cue.content.splitlines()) for cue in cues) == 2


def test_vtt_has_voice_tags_and_escapes_markup(cli):
    segments = [
        {"start": 0, "end": 2, "speaker": "Ann", "text": "Um, R&D costs < sales."},
        {"start": 2, "end": 4, "speaker": "Ben", "text": "Good."},
    ]
    write_file("talk.json", json.dumps({"segments": segments}))
    assert cli("clean", "talk.json", "--lang", "en", "--vtt", "out.vtt")[0] == 0
    assert "R&amp;D costs &lt; sales." in Path("out.vtt").read_text()
    assert [(cue.voice, cue.start, cue.text) for cue in webvtt.read("out.vtt")] == [
        ("Ann", "00:00:00.000", "R&D costs < sales."),
        ("Ben", "00:00:02.000", "Good."),
    ]


def test_joiners_and_soft_hyphens_do_not_split_words(cli, tmp_path):
    text = "The Über\u00adraschung of the \U0001f469\u200d\U0001f52c was می\u200cروم."
    path = tmp_path / "talk.json"
    path.write_text(json.dumps({"segments": [{"start": 0, "end": 2, "text": text}]}))
    (cue,) = srt.parse(cli("clean", path, "--lang", "en", "--srt", "-")[1])
    assert cue.content == text
