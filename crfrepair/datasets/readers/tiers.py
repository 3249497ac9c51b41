"""Read the repair tiers that `tag` adds to TextGrid and ELAN files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

import regex

from crfrepair.datasets.annotation import Utterance
from crfrepair.datasets.readers.brackets import escape_syntax, parse_brackets
from crfrepair.errors import InputError
from crfrepair.formats.encoding import EncodedBytes
from crfrepair.formats.tiered.reader import read_tiers
from crfrepair.formats.tiered.tier import Tier

_REPAIR_TIER_NAME = regex.compile(r"(.+) repairs(?: \d+)?")
_NOTE = regex.compile(r"\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>")
_MIN_PAUSE_SECONDS = 1.0


def read_tagged_tiers(text: str, name: str) -> list[Utterance]:
    """Read each speech tier that has a repair tier, as utterances in time order.

    A repair tier, named "<speech tier> repairs", has the bracketed text of the cells that contain marks.
    Every other cell of the speech tier is fluent. Of several repair tiers, the last is read.

    Args:
        text: The content of a TextGrid or ELAN file.
        name: The file name.

    Raises:
        InputError: The file is malformed or has no repair tier, or its brackets are unbalanced.
    """
    tiers = {
        tier.name: tier for tier in read_tiers(EncodedBytes.attach_encoding(text.encode(), "utf_8"), name)
    }
    matches = (_REPAIR_TIER_NAME.fullmatch(tier_name) for tier_name in tiers)
    repair_tiers = {match[1]: tiers[match[0]] for match in matches if match and match[1] in tiers}
    if not repair_tiers:
        raise InputError('has no tier named "<speech tier> repairs"; add one with tag, or use --edited', name)
    timed_utterances = []
    for speech_name, repair_tier in repair_tiers.items():
        for start_time, line in _join_cells(tiers[speech_name], repair_tier):
            try:
                utterance = parse_brackets(line)
            except InputError as error:
                raise InputError(
                    f"tier {repair_tier.name!r}, from {start_time:g} s: {error.cause}", name
                ) from None
            speaker = tiers[speech_name].speaker or speech_name
            utterance = replace(utterance, speaker=speaker, conversation=PurePosixPath(name).stem)
            timed_utterances.append((start_time, utterance))
    return [
        utterance for _, utterance in sorted(timed_utterances, key=lambda pair: pair[0]) if utterance.words
    ]


def _join_cells(speech_tier: Tier, repair_tier: Tier) -> Iterator[tuple[float, str]]:
    """Yield the start time and text of each run of cells that is a phrase and has balanced brackets."""
    texts: list[str] = []
    start_time = previous_end_time = 0.0
    depth, ends_phrase = 0, False
    for cell_start, cell_end, text, is_phrase in _merge_tiers(speech_tier, repair_tier):
        if texts and depth <= 0 and (ends_phrase or cell_start - previous_end_time >= _MIN_PAUSE_SECONDS):
            yield start_time, " ".join(texts)
            texts = []
        if not texts:
            start_time = cell_start
        texts.append(text)
        depth += sum(text.count(mark) - text.count("\\" + mark) for mark in "[{")
        depth -= sum(text.count(mark) - text.count("\\" + mark) for mark in "]}")
        previous_end_time, ends_phrase = cell_end, is_phrase
    if texts:
        yield start_time, " ".join(texts)


def _merge_tiers(speech_tier: Tier, repair_tier: Tier) -> Iterator[tuple[float, float, str, bool]]:
    """Yield each speech cell's times, its text in bracket notation, and whether it ends a phrase."""
    marked_cells = sorted(
        (cell for cell in repair_tier.cells if cell.text.strip()), key=lambda cell: cell.start_time
    )
    marked_index = 0
    speech_cells = [speech_tier.cells[index] for index in speech_tier.labelled]
    for cell in sorted(speech_cells, key=lambda cell: cell.start_time):
        # Cells are matched by their midpoints, since an annotator may have moved a boundary.
        midpoint = (cell.start_time + cell.end_time) / 2
        while marked_index < len(marked_cells) and marked_cells[marked_index].end_time < midpoint:
            marked_index += 1
        words = _NOTE.sub(" ", cell.text).split()
        marked = marked_cells[marked_index : marked_index + 1]
        if marked and marked[0].start_time <= midpoint:
            text = marked[0].text
            for note in _NOTE.findall(cell.text):
                text = text.replace(note, " ")
            marked_cells[marked_index] = marked[0]._replace(text="")  # It may span several speech cells.
        else:
            text = " ".join(map(escape_syntax, words))
        yield (
            cell.start_time,
            cell.end_time,
            text,
            len(words) > 1 or cell.text.rstrip().endswith((".", "?", "!")),
        )
