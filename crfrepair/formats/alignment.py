"""Applies the cuts of a text to its copies, which may be tokenised, punctuated or cased differently.

Texts are arrays of code points. Letters and digits are aligned first; a punctuation mark is then aligned
through the letter before it.
"""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfrepair.formats.pieces import move_punctuation
from crfrepair.transcript import Splice

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

_MAX_GAP_WORDS = 30
"""The longest disagreement between two texts that is aligned word by word."""
_MAX_TRAILING_MARKS = 3
_ASCII = np.arange(128, dtype=np.uint32).view("U1")
_IS_ASCII_SPACE, _IS_ASCII_LETTER = np.strings.isspace(_ASCII), np.strings.isalnum(_ASCII)


class JoinedTexts(Sequence[str]):
    """Many short strings stored as one, with the offsets of each.

    Args:
        texts: The strings.
        separator: The string between them, or one to follow each of them.
    """

    def __init__(self, texts: Sequence[str], separator: str | Sequence[str] = "\n") -> None:
        lengths = np.fromiter(map(len, texts), np.intp, len(texts))
        if isinstance(separator, str):
            self.text = separator.join(texts)
            separator_lengths: int | Indices = len(separator)
        else:
            self.text = "".join(chain.from_iterable(zip(texts, separator, strict=True)))
            separator_lengths = np.fromiter(map(len, separator), np.intp, len(texts))
        self.ends: Indices = (lengths + separator_lengths).cumsum() - separator_lengths  # (texts,)
        self.starts: Indices = self.ends - lengths

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> str:
        return self.text[self.starts.item(index) : self.ends.item(index)]

    def __iter__(self) -> Iterator[str]:
        return (
            self.text[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        )

    def count_per_text(self, positions: Indices) -> Indices:
        """Count how many of the sorted `positions` lie in each string."""
        return positions.searchsorted(self.ends) - positions.searchsorted(self.starts)


class _Punctuation(NamedTuple):
    positions: Indices
    """(marks,)"""
    anchors: Indices
    """(marks,) The position of the letter before each mark, or -1."""
    ranks: Indices
    """(marks,) The number of marks between the anchor and this one."""


class Characters:
    """The code points and character classes of a sequence of strings, joined as in `JoinedTexts`."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts if isinstance(texts, JoinedTexts) else JoinedTexts(texts)
        self.text, self.starts, self.ends = self.texts.text, self.texts.starts, self.texts.ends
        self.codes = np.frombuffer(self.text.encode("utf_32_le", "surrogatepass"), np.uint32)  # (characters,)
        self.is_space: Flags = _IS_ASCII_SPACE.take(self.codes, mode="clip")
        self.is_letter: Flags = _IS_ASCII_LETTER.take(self.codes, mode="clip")
        if not self.text.isascii():
            non_ascii = (self.codes >= len(_ASCII)).nonzero()[0]
            self.is_space[non_ascii] = np.strings.isspace(self.codes[non_ascii].view("U1"))
            self.is_letter[non_ascii] = np.strings.isalnum(self.codes[non_ascii].view("U1"))
        self.letters = self.is_letter.nonzero()[0]  # (letters,) their positions

    def get_lowercase(self, positions: Indices) -> str:
        """Return the characters at `positions` in lower case, one for each position."""
        # Only a dotted capital I grows in lower case, and only a sigma depends on its position in the word.
        return _decode(self.codes[positions]).replace("İ", "i").lower().replace("ς", "σ")

    @cached_property
    def punctuation(self) -> _Punctuation:
        positions = (~(self.is_letter | self.is_space)).nonzero()[0]
        anchors = _append(self.letters, -1)[self.letters.searchsorted(positions) - 1]
        return _Punctuation(positions, anchors, np.arange(len(positions)) - anchors.searchsorted(anchors))


def match_letters(
    copy: Characters, original: Characters, original_mask: Flags | None = None, *, respelled: bool = False
) -> Indices:
    """Align the letters and digits of a copy with those of the original.

    Args:
        copy: The text to align.
        original: The text to align it with.
        original_mask: For each character of `original`, whether it may be matched.
        respelled: Also match words that `copy` spells differently ("twenty one" for "21"), where the
            correspondence is unambiguous.

    Returns:
        (letters of `copy`,) The position of each in `original`, or -1.
    """
    targets = original.letters if original_mask is None else original.letters[original_mask[original.letters]]
    if len(targets) == len(copy.letters):
        differing = (copy.codes[copy.letters] != original.codes[targets]).nonzero()[0]
        if copy.get_lowercase(copy.letters[differing]) == original.get_lowercase(targets[differing]):
            return targets
    matches = np.full(len(copy.letters), -1)
    copy_words, copy_edges = _split_words(copy.get_lowercase(copy.letters), copy.letters)
    target_words, target_edges = _split_words(original.get_lowercase(targets), targets)
    runs = list(_find_common_runs(copy_words, target_words))
    if respelled:
        runs = _refine_gaps(runs, copy_words, target_words)
        for copy_index, target_index in _pair_respelled_words(runs, copy_words, target_words):
            first_index, end = copy_edges[copy_index], copy_edges[copy_index + 1]
            matches[first_index:end] = targets[target_edges[target_index + 1] - 1]
            matches[first_index] = targets[target_edges[target_index]]
    for copy_index, target_index, length in runs:
        matched = targets[target_edges[target_index] : target_edges[target_index + length]]
        matches[copy_edges[copy_index] : copy_edges[copy_index + length]] = matched
    return matches


def _split_words(letters: str, positions: Indices) -> tuple[list[str], list[int]]:
    """Split `letters` where `positions` are not consecutive. Return the words and their boundaries."""
    edges = [*(np.diff(positions, prepend=-2) > 1).nonzero()[0].tolist(), len(letters)]
    return [letters[start:end] for start, end in pairwise(edges)], edges


_Run = tuple[int, int, int]
"""Equal words in two lists: the index in the left one, the index in the right one, and the length."""


def _find_common_runs(left: list[str], right: list[str]) -> Iterator[_Run]:
    """Yield runs of equal words, in linear time, which `difflib` does not guarantee."""
    left_index = right_index = 0
    while left_index < len(left) and right_index < len(right):
        length, max_length = 0, min(len(left) - left_index, len(right) - right_index)
        while length < max_length and left[left_index + length] == right[right_index + length]:
            length += 1
        yield left_index, right_index, length
        anchor = _find_next_anchor(left, right, left_index + length, right_index + length)
        if anchor is None:
            return
        left_index, right_index = anchor


def _find_next_anchor(
    left: list[str], right: list[str], left_start: int, right_start: int
) -> tuple[int, int] | None:
    """Find the nearest shared n-gram, in growing windows. A wide window needs a longer n-gram."""
    window = 0
    while window <= max(len(left) - left_start, len(right) - right_start, 16):
        window, size = {0: (4, 2), 4: (5, 1)}.get(window, (4 * window, 3))
        right_range = range(right_start, min(right_start + window, len(right)))
        right_indices = {tuple(right[index : index + size]): index for index in reversed(right_range)}
        anchors = [
            (index, right_indices[ngram])
            for index in range(left_start, min(left_start + window, len(left)))
            if (ngram := tuple(left[index : index + size])) in right_indices
        ]
        if anchors:
            return min(anchors, key=sum)
    return None


def _iterate_gaps(runs: list[_Run], left: list[str], right: list[str]) -> Iterator[tuple[range, range]]:
    """Yield the short stretches around `runs` in which both lists have unmatched words."""
    for previous_run, next_run in pairwise([(0, 0, 0), *runs, (len(left), len(right), 0)]):
        gaps = (
            range(previous_run[0] + previous_run[2], next_run[0]),
            range(previous_run[1] + previous_run[2], next_run[1]),
        )
        if all(0 < len(gap) <= _MAX_GAP_WORDS for gap in gaps):
            yield gaps


def _refine_gaps(runs: list[_Run], left: list[str], right: list[str]) -> list[_Run]:
    """Add the short runs that `_find_common_runs` skipped."""
    refined = runs.copy()
    for left_gap, right_gap in _iterate_gaps(runs, left, right):
        left_words, right_words = (
            left[left_gap.start : left_gap.stop],
            right[right_gap.start : right_gap.stop],
        )
        if not set(left_words).isdisjoint(right_words):
            blocks = SequenceMatcher(None, left_words, right_words).get_matching_blocks()[:-1]
            refined += [(left_gap[block.a], right_gap[block.b], block.size) for block in blocks]
    return sorted(refined)


def _pair_respelled_words(runs: list[_Run], left: list[str], right: list[str]) -> Iterator[tuple[int, int]]:
    """Pair unmatched words where the right gap is one word or one repeated phrase ("21, 21")."""
    for left_gap, right_gap in _iterate_gaps(runs, left, right):
        left_words, right_words = (
            left[left_gap.start : left_gap.stop],
            right[right_gap.start : right_gap.stop],
        )
        count = right_words.count(right_words[0])
        if len(right_words) == 1 or (
            count > 1
            and all(words == words[: len(words) // count] * count for words in (left_words, right_words))
        ):
            for offset, index in enumerate(left_gap):
                yield index, right_gap[offset * len(right_gap) // len(left_gap)]


class CopyCuts(NamedTuple):
    """The cuts of one copy."""

    copy: Characters
    is_deleted: Flags
    """(characters,)"""
    codes: NDArray[np.uint32]
    """(characters,) The new code point of each character."""

    def get_changed_texts(self) -> dict[int, str]:
        """Return the new value of each of the copy's strings that changes, in order."""
        copy, deleted = self.copy, self.is_deleted.nonzero()[0]
        text = _decode(self.codes[~self.is_deleted])
        changed_positions = (self.is_deleted | (self.codes != copy.codes)).nonzero()[0]
        indices = copy.starts.searchsorted(changed_positions, "right") - 1
        indices = indices[np.diff(indices, prepend=-1) > 0]
        starts, ends = (
            offsets - deleted.searchsorted(offsets) for offsets in (copy.starts[indices], copy.ends[indices])
        )
        spans = zip(indices.tolist(), starts.tolist(), ends.tolist(), strict=True)
        return move_punctuation(copy.texts, {index: text[start:end] for index, start, end in spans})

    def get_splices(self) -> list[Splice]:
        """Return the cuts as sorted splices of the copy's joined text."""
        edges = np.diff(self.is_deleted, prepend=False, append=False).nonzero()[0].reshape(-1, 2)
        replaced = ((self.codes != self.copy.codes) & ~self.is_deleted).nonzero()[0].tolist()
        return sorted(
            [Splice(start, end) for start, end in edges.tolist()]
            + [Splice(position, position + 1, chr(self.codes[position])) for position in replaced]
        )


class Cuts:
    """The splices of an original text, prepared for application to its copies."""

    def __init__(self, original: Characters, splices: Iterable[Splice]) -> None:
        self._original = original
        # Each array has a sentinel after the last character, which index -1 (unmatched) selects.
        self._old_codes = _append(original.codes, 0)
        self._new_codes = self._old_codes.copy()
        self._is_deleted = np.zeros(len(self._old_codes), bool)
        for start, end, replacement in splices:
            self._is_deleted[start + bool(replacement) : end] = True
            if len(replacement) == 1:
                self._new_codes[start] = ord(replacement)
        is_kept = ~self._is_deleted
        is_kept[-1] = False
        self._follows_space = np.ones(len(self._old_codes), bool)  # in the text after the cuts
        self._follows_space[is_kept] = _prepend(True, original.is_space[is_kept[:-1]])[:-1]

    def apply_to_copy(self, copy: Characters, matches: Indices) -> dict[int, str]:
        """Return the new value of each of the copy's strings that changes, given its `match_letters`."""
        return self.project_onto(copy, matches).get_changed_texts()

    def project_onto(self, copy: Characters, matches: Indices, *, respelled: bool = False) -> CopyCuts:
        """Compute the cuts of a copy.

        Args:
            copy: The copy.
            matches: Its `match_letters`.
            respelled: Also delete unmatched words if all the words that they stand for are deleted.
        """
        sources = np.full(len(copy.codes), -1)  # (characters,) the position in the original
        sources[copy.letters] = matches
        marks, anchors, _ = copy.punctuation
        sources[marks] = self._match_punctuation(copy, sources)
        is_deleted = self._is_deleted[sources]
        if respelled:
            is_deleted[copy.letters[self._find_deleted_gaps(matches)]] = True
        # A mark that only the copy has is deleted with the word that it follows.
        is_attached = (sources[marks] < 0) & (anchors >= 0) & ~copy.is_space[marks - 1]
        is_attached &= marks - anchors <= _MAX_TRAILING_MARKS
        is_deleted[marks[is_attached]] = is_deleted[anchors[is_attached]]
        self._collapse_spaces(copy, sources, is_deleted)

        replaced = (self._new_codes != self._old_codes)[sources].nonzero()[0]
        replaced = replaced[copy.codes[replaced] == self._old_codes[sources[replaced]]]
        if copy.text.islower() and not self._original.text.islower():  # A lower-case copy stays lower-case.
            replaced = replaced[~copy.is_letter[replaced]]
        codes = copy.codes.copy()
        codes[replaced] = self._new_codes[sources[replaced]]
        return CopyCuts(copy, is_deleted, codes)

    def _find_deleted_gaps(self, matches: Indices) -> Indices:
        """Return the indices of unmatched letters whose counterpart in the original is entirely deleted."""
        unmatched = (matches < 0).nonzero()[0]
        if len(unmatched) in (0, len(matches)):
            return unmatched[:0]
        letters, matched = self._original.letters, (matches >= 0).nonzero()[0]
        next_match_indices = matched.searchsorted(unmatched)
        bounds = _append(_prepend(-1, matches[matched]), len(self._old_codes))
        left_anchors, right_anchors = (
            bounds[next_match_indices],
            bounds[next_match_indices + 1],
        )  # (unmatched,) positions in the original
        first_letters, end_letters = (
            letters.searchsorted(left_anchors, "right"),
            letters.searchsorted(right_anchors),
        )
        kept_counts = _prepend(0, (~self._is_deleted[letters]).cumsum())
        is_replaced = (first_letters < end_letters) & (kept_counts[first_letters] == kept_counts[end_letters])
        # Words that the original lacks are deleted if the words on both sides are.
        is_enclosed = (
            (first_letters == end_letters)
            & self._is_deleted[left_anchors]
            & self._is_deleted.take(right_anchors, mode="clip")
        )
        return unmatched[is_replaced | is_enclosed]

    def _match_punctuation(self, copy: Characters, sources: Indices) -> Indices:
        """Return, for each mark, the position of the original's mark with the same anchor and rank, or -1."""
        marks, original_marks = copy.punctuation, self._original.punctuation
        anchors = np.where(marks.anchors < 0, -1, sources[marks.anchors])
        indices = original_marks.anchors.searchsorted(anchors) + marks.ranks
        indices = np.minimum(indices, len(original_marks.positions))
        positions = _append(original_marks.positions, -1)[indices]
        is_match = _append(original_marks.anchors, -2)[indices] == anchors
        is_match &= self._old_codes[positions] == copy.codes[marks.positions]
        is_match &= (anchors >= 0) | (marks.anchors < 0)
        return np.where(is_match, positions, -1)

    def _collapse_spaces(self, copy: Characters, sources: Indices, is_deleted: Flags) -> None:
        """Update `is_deleted` for the white space at each cut.

        Line breaks are kept. Without one, a single space is kept if the original keeps one.
        """
        is_visible = ~(is_deleted | copy.is_space)
        # A gap is a maximal run of spaces and deleted characters.
        gap_edges = np.diff(~is_visible, prepend=False, append=False).nonzero()[0].reshape(-1, 2)
        cut_gaps = gap_edges[:, 1].searchsorted(is_deleted.nonzero()[0], "right")
        gap_starts, gap_ends = gap_edges[cut_gaps[np.diff(cut_gaps, prepend=-1) > 0]].T  # (cut gaps,)
        spaces = copy.is_space.nonzero()[0]
        first_spaces = spaces.searchsorted(gap_starts)
        space_counts = spaces.searchsorted(gap_ends) - first_spaces
        gaps = np.arange(len(gap_starts)).repeat(space_counts)  # (spaces in cut gaps,)
        spaces = spaces[np.arange(len(gaps)) + (first_spaces - space_counts.cumsum() + space_counts)[gaps]]

        is_line_break = (copy.codes[spaces] == ord("\n")) | (copy.codes[spaces] == ord("\r"))
        needs_space = (gap_starts > 0) & (gap_ends < len(sources))
        needs_space &= self._follows_space[sources.take(gap_ends, mode="clip")] if len(sources) else False
        needs_space[gaps[is_line_break]] = False
        is_last_in_gap = np.diff(gaps, append=-1) != 0
        is_deleted[spaces[~(is_line_break | (is_last_in_gap & needs_space[gaps]))]] = True


def _append[T: np.generic](array: NDArray[T], value: int) -> NDArray[T]:
    return np.concatenate([array, np.array([value], array.dtype)])


def _prepend[T: np.generic](value: int, array: NDArray[T]) -> NDArray[T]:
    return np.concatenate([np.array([value], array.dtype), array])


def _decode(codes: NDArray[np.uint32]) -> str:
    return codes.tobytes().decode("utf_32_le", "surrogatepass")
