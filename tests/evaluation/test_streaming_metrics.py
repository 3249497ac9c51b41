import json
from dataclasses import replace
from pathlib import Path

from crfrepair import Update
from crfrepair.datasets.annotation import flatten_repetitions
from crfrepair.datasets.readers.brackets import parse_brackets
from crfrepair.evaluation.streaming import compute_metrics, replay_utterance


class ScriptedStream(list):
    """A stream that returns scripted labels, after each word and at the end."""

    def __init__(self, script):
        self.script = iter(script)

    def push(self, word=None):
        labels = next(self.script).split()
        roles = ["reparandum" if label != "O" else "repair" for label in labels]
        return [Update(index, "", *mark, False) for index, mark in enumerate(zip(labels, roles, strict=True))]

    finish = push


def replay_script(text, script, speaker="A"):
    gold = replace(flatten_repetitions(parse_brackets(text)), speaker=speaker)
    return gold, replay_utterance(ScriptedStream(script), gold)


def test_metrics_of_worked_example():
    repetition, substitution = "BE_IP_S O", "BE_O IP_O O O O"
    gold, replays = zip(
        replay_script(
            "[ we + we ] [ ran + left ]",
            ["O", repetition, repetition + " O", repetition + " O O", repetition + " BE_IP_O O"],
        ),
        replay_script(
            "[ a b + {F uh } a c ]", ["O", "O O", "O O O", "BE_S IP_S O O", substitution, substitution], "B"
        ),
        replay_script("so so good", ["O", repetition, repetition + " O", "O O O"], "C"),
        replay_script("to [ x y + z ]", ["O", "O O", "O O O", "O O BE_IP_O O", "O O BE_IP_O O"], "D"),
        replay_script("[ go + went ]", ["O", "O O", "O O"], "D"),
        strict=True,
    )
    results = compute_metrics([gold], replays)
    assert results["time_to_detection"] == (1 + 2 + 1 + 1) / 4
    assert results["edit_overhead"] == round(100 * (2 + 4 + 2 + 1) / 18, 3)
    assert results["least_overhead"] == round(100 * 5 / 18, 3)
    assert results["accuracy"]["onsets"] == {
        "precision": 100,
        "recall": 80,
        "f": 88.89,
        "true": 5,
        "predicted": 4,
    }
    assert results["accuracy"]["utterances"]["recall"] == 75
    assert {size: (row["true"], row["f"]) for size, row in results["lengths"].items()} == {
        "1": (3, 66.67),
        "2": (1, 0),
        "3": (1, 100),
    }
    assert {kind: row["recall"] for kind, row in results["kinds"].items()} == {
        "repetitions": 100,
        "substitutions": 75,
    }
    assert results["speaker_correlation"] == 0.949


def test_eval_has_an_incremental_mode(cli):
    Path("talk.txt").write_text("it was [ the + the ] dog\nand [ we + {F uh } we ] left early\nthat is all\n")
    results = json.loads(cli("eval", "talk.txt", "--incremental", "--json")[1])
    assert (results["accuracy"]["reparandum"]["f"], results["time_to_detection"]) == (100, 1)
    assert results["speaker_correlation"] is None
    status, output, _ = cli("eval", "talk.txt", "--incremental", "--bare")
    assert status == 0 and "edit overhead" in output and "mode:incremental" in output
