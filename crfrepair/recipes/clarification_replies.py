"""Generates labelled replies from `patterns/clarification.toml`, and inserts them into real conversations."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from random import Random
from typing import Any

from crfrepair.clarification.dialogue import CUES
from crfrepair.clarification.model import CLASSES
from crfrepair.clarification.quotes import DialogueTurn
from crfrepair.datasets.annotation import strip_word
from crfrepair.datasets.readers.dialogue_acts import Conversation

SYNTHETIC_CORPUS = "synthetic"

_EXCERPT_LENGTHS = (2, 3, 4, 6, 10, 20, 60)
_PHRASE_LENGTHS = (1, 1, 2, 2, 2, 3)
_EXTRA_SPEAKER = "guest"
_CHOICE = re.compile(r"\(([^()]*)\)")
_NON_CONTENT_WORDS = {*" ".join(CUES.values()).split(), "no", "well", "know", "really", "too"}
_SECOND_PERSON = {"i": "you", "my": "your", "i'm": "you're", "we": "you", "our": "your", "i've": "you've"}


def generate_excerpts(
    conversations: Sequence[Conversation], attempt_count: int, random: Random
) -> Iterator[Conversation]:
    """Yield at most `attempt_count` excerpts with generated replies. Only those replies are labelled."""
    patterns = tomllib.loads(files(__package__).joinpath("patterns", "clarification.toml").read_text("utf-8"))
    for _ in range(attempt_count):
        source = random.choice(conversations)
        start, length = random.randrange(len(source.turns)), random.choice(_EXCERPT_LENGTHS)
        speakers = sorted({str(turn.speaker) for turn in source.turns} | {_EXTRA_SPEAKER})
        reply_probability = 0.9 if length < 6 else 0.5
        turns: list[DialogueTurn] = []
        acts: list[str | None] = []
        for turn in source.turns[start : start + length]:
            turns.append(DialogueTurn(turn.speaker, turn.text))
            acts.append(None)
            unrelated_text = random.choice(source.turns).text
            slots, unrelated_slots = _sample_slots(turn.text, random), _sample_slots(unrelated_text, random)
            if not slots or random.random() >= reply_probability:
                continue
            slots["other_phrase"] = unrelated_slots.get("phrase", "the other one")
            slots["other_head"] = unrelated_slots.get("head", "exit")
            responders = [speaker for speaker in speakers if speaker != turn.speaker][:-1] or [_EXTRA_SPEAKER]
            act, reply = _sample_reply(patterns, slots, responders, random)
            if "?" not in unrelated_text and 3 < len(unrelated_text.split()) < 12 and random.random() < 0.4:
                reply = reply._replace(text=f"{reply.text} {unrelated_text}")
            turns.append(reply)
            acts.append(act)
        if any(acts):
            yield Conversation(source.name, SYNTHETIC_CORPUS, turns, acts, CLASSES)


def _sample_reply(
    patterns: dict[str, Any], slots: dict[str, str], speakers: Sequence[str], random: Random
) -> tuple[str, DialogueTurn]:
    """Return a random reply by one of `speakers`, with its dialogue act."""
    (group,) = random.choices(patterns["replies"], [group["weight"] for group in patterns["replies"]])
    speaker = random.choice(speakers)
    pattern = random.choice(group["patterns"]).replace("{opener}", patterns["opener"])
    while "(" in pattern:
        pattern = _CHOICE.sub(lambda choice: random.choice(choice[1].split("|")), pattern)
    return group["act"], DialogueTurn(speaker, pattern.replace(" ,", ",").replace(" '", "'").format(**slots))


def _sample_slots(text: str, random: Random) -> dict[str, str]:
    """Select a phrase that ends in a content word, usually the last. Return {} if `text` has none."""
    words = [
        word for word in map(strip_word, text.split()) if word[:1].isalnum() and word not in ("uh", "um")
    ]
    head_indices = [
        index
        for index, word in enumerate(words)
        if word not in _NON_CONTENT_WORDS and word.isalnum() and len(word) > 2
    ]
    if len(words) < 3 or not head_indices:
        return {}
    stop = (head_indices[-1] if random.random() < 0.7 else random.choice(head_indices)) + 1
    start = max(0, stop - random.choice(_PHRASE_LENGTHS))
    prefix = [_SECOND_PERSON.get(word, word) for word in words[max(0, start - random.randint(1, 4)) : start]]
    return {
        "phrase": " ".join(words[start:stop]),
        "head": words[stop - 1],
        "prefix": " ".join(prefix) or "the",
    }
