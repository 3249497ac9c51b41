"""The part of a document that TextGrid and ELAN share: reading speech tiers and editing their labels."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfrepair.formats.alignment import Cuts
from crfrepair.formats.bracket_notation import Analyzer, AnnotatableDocument, build_brackets
from crfrepair.formats.pieces import NEW_TURN, Piece, Speech
from crfrepair.formats.tiered.selection import TierCopy, select_tiers
from crfrepair.formats.tiered.tier import Tier
from crfrepair.formats.timing_columns import attach_timings
from crfrepair.transcript import Edit, Splice, splice

MAX_INTERVAL_GAP = 2.0
"""Seconds between two labelled intervals of one turn. Annotators mark silence precisely, so it is short."""

_SINGLE_WORD = re.compile(r"\W*+\w\S*+\s*+")


class TieredDocument(AnnotatableDocument):
    """A piece is a labelled cell of a speech tier. Tiers that repeat a speech tier receive the same edits.

    Args:
        tiers: All tiers of the file.
        column: The comma-separated names of the speech tiers. By default they are detected.
    """

    def __init__(self, tiers: Sequence[Tier], column: str | None) -> None:
        self.tiers = tiers
        sources, self._copies = select_tiers(tiers, column)
        locations = [(tier, index) for tier in sources for index in tier.labelled]
        # The tier and cell index of each piece.
        self._locations = sorted(locations, key=lambda location: location[0].start_times[location[1]])
        pieces: list[Piece] = []
        previous_tier, previous_end = None, 0.0
        for tier, index in self._locations:
            text, start, end = tier.texts[index], tier.start_times[index], tier.end_times[index]
            is_word = text.isalpha() or _SINGLE_WORD.fullmatch(text) is not None
            starts_turn = tier is not previous_tier or start - previous_end > MAX_INTERVAL_GAP
            separator = NEW_TURN if starts_turn else " " if is_word else "\n"
            # `tuple.__new__` avoids a Python-level call for each word.
            fields = text, tier.speaker or tier.name, separator, start, end, is_word, tier.language, None
            pieces.append(tuple.__new__(Piece, fields))
            previous_tier, previous_end = tier, end
        self._speech = Speech(pieces)
        self.turns = self._speech.turns
        if self._copies:
            timings = [timing for turn in self.turns for timing in turn.timings]
            self.turns = attach_timings(self.turns, timings, self._build_word_timings())

    def _build_word_timings(self) -> list[NDArray[Any]]:
        """Return, as columns, the timings that word tiers give to the words inside longer cells."""
        piece_indices = {location: index for index, location in enumerate(self._locations)}
        columns_by_copy = [
            self._locate_words(copy, [piece_indices[copy.source, index] for index in copy.source.labelled])
            for copy in self._copies
        ]
        columns = list(map(np.concatenate, zip(*columns_by_copy, strict=True)))
        _, first_indices = np.unique(columns[0], return_index=True)  # The first copy has precedence.
        return [column[first_indices] for column in columns]

    def _locate_words(self, copy: TierCopy, pieces: Sequence[int]) -> list[NDArray[Any]]:
        """Return timing columns for the single words of `copy`. `pieces` are those of the source's cells."""
        source, words = copy.source.characters, copy.tier.characters
        # Unless noted, arrays have one value for each labelled cell of the copy.
        first_letters, letter_stops = (
            words.letters.searchsorted(words.starts),
            words.letters.searchsorted(words.ends),
        )
        matches = np.append(copy.matches, -1)  # (letters + 1,)
        starts, ends = matches[first_letters], matches[letter_stops - 1] + 1  # Positions in `source`.
        source_cells = copy.source.find_labelled_cells(starts)
        is_valid = (first_letters < letter_stops) & (starts >= 0) & (starts < ends)
        is_valid &= ends <= source.ends[source_cells]
        is_valid &= [text.isalpha() or _SINGLE_WORD.fullmatch(text) is not None for text in words.texts]
        is_valid &= ~np.array([self._speech.pieces[piece].exact for piece in pieces])[source_cells]
        shifts = (np.array([self._speech.starts[piece] for piece in pieces]) - source.starts)[source_cells]
        columns = starts + shifts, ends + shifts, *copy.tier.times.T, is_valid
        return [column[is_valid] for column in columns]

    def _edit_labels(self, edits: Sequence[Edit]) -> dict[tuple[Tier, int], str]:
        """Return the new text of each changed cell. An emptied cell stays, so that no boundary moves."""
        splices_by_piece, new_texts = self._speech.apply_edits(edits)
        labels = {self._locations[piece]: text for piece, text in new_texts.items()}
        if not self._copies:
            return labels
        splices: defaultdict[Tier, list[Splice]] = defaultdict(list)
        for piece, piece_splices in splices_by_piece.items():
            source, cell = self._locations[piece]
            offset = int(source.characters.starts[bisect_left(source.labelled, cell)])
            splices[source] += [
                Splice(offset + start, offset + end, replacement) for start, end, replacement in piece_splices
            ]
        for source, tier, matches in self._copies:
            texts = Cuts(source.characters, splices[source]).apply_to_copy(tier.characters, matches)
            labels.update({(tier, tier.labelled[index]): text for index, text in texts.items()})
        return labels

    def _build_repair_tiers(self, analyze: Analyzer) -> Iterator[tuple[Tier, str, dict[int, str]]]:
        """Yield each speech tier, an unused tier name, and its cells with repairs in bracket notation."""
        speech = self._speech
        insertions: defaultdict[int, list[Splice]] = defaultdict(list)
        for _, start, end, opening_marks, closing_marks in build_brackets(analyze(self.turns)):
            piece = speech.index(start)
            start, end = start - speech.starts[piece], end - speech.starts[piece]
            insertions[piece] += Splice(start, start, opening_marks), Splice(end, end, closing_marks)
        labels: dict[Tier, dict[int, str]] = {tier: {} for tier, _ in self._locations}
        for piece, splices in insertions.items():
            tier, cell = self._locations[piece]
            labels[tier][cell] = splice(speech.pieces[piece].text, splices)
        used_names = {tier.name for tier in self.tiers}
        for tier, tier_labels in labels.items():
            used_names.add(name := find_unused_name(f"{tier.name} repairs", used_names))
            yield tier, name, tier_labels


def find_unused_name(base_name: str, used_names: Collection[str]) -> str:
    """Return `base_name`, or else the first of "`base_name` 2", "`base_name` 3", ... that is unused."""
    names = (f"{base_name} {number}" if number > 1 else base_name for number in count(1))
    return next(name for name in names if name not in used_names)
