"""Joins the pieces of a file's speech (cues, cells, words, runs) into turns, and maps edits back to them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from crfrepair.formats.turns import MAX_TURN_LENGTH, find_turn_starts, merge_channels
from crfrepair.transcript import MASK, Edit, Splice, Timing, build_turn, splice

NEW_TURN = "\n\n"
_CONTENT = re.compile(rf"[^\W_]|[{MASK}♪♫]")
_LEADING_PUNCTUATION = re.compile(r"( *+)([.,;:?!…]++) ++")
_EMPTY_PAIR = re.compile(r'\(\s*\)|"\s*"|“\s*”|[¿¡]\s*[?!]|[\s%]')


class Piece(NamedTuple):
    """Speech that is contiguous in the file. `MASK` replaces each character that must not be edited."""

    text: str
    speaker: str | None = None
    joint: str = "\n"
    """The separator before it: a line break for a cue or row, a space for a word, "" or `NEW_TURN`."""
    start_time: float | None = None
    end_time: float | None = None
    exact: bool = False
    """Whether the times are those of a single word."""
    language: str | None = None
    """The language that the file specifies for this piece."""
    channel: str | None = None
    """Pieces in different channels are merged by time, between one `NEW_TURN` separator and the next."""


class Speech:
    """Pieces joined into turns, at the boundaries of `find_turn_starts` and at each `NEW_TURN` separator.

    A piece index always refers to the order in which the pieces were passed, even if channels were merged.

    Args:
        pieces: The pieces in file order.
        language: The language of the pieces that specify none.

    Attributes:
        text: The pieces and their separators, in time order. Positions are indices into it.
        starts: The start position of each piece.
        ends: The end position of each piece.
        turns: The turns, in time order.
    """

    def __init__(self, pieces: Sequence[Piece], language: str | None = None) -> None:
        self.pieces = pieces
        # Private sequences are indexed by rank: the index of a piece in time order.
        self._piece_indices: Sequence[int] = range(len(pieces))
        columns = _transpose_pieces(pieces)
        turn_starts = {index for index, joint in enumerate(columns[2]) if joint == NEW_TURN}
        is_merged = len(set(columns[-1])) > 1
        if is_merged:
            self._piece_indices = _merge_recordings(columns[3], columns[-1], turn_starts)
            columns = _transpose_pieces([pieces[index] for index in self._piece_indices])
        self._texts, speakers, joints, start_times, end_times, exact_flags, languages, channels = columns
        if language and any(languages):
            languages = [piece_language or language for piece_language in languages]
        # Adding the channel to the speaker separates channels without merging them a second time.
        voices = list(zip(speakers, channels, strict=True)) if is_merged else speakers
        turn_starts.update(find_turn_starts(voices, start_times, end_times, languages))
        self._turn_starts = sorted(turn_starts)

        parts = [""] * (2 * len(pieces))  # separator, text, separator, text, ...
        parts[::2], parts[1::2] = joints, self._texts
        # Stored edit lists hold positions, so only a new speaker changes the length of a separator.
        for rank in self._turn_starts:
            if not rank or speakers[rank] != speakers[rank - 1]:
                parts[2 * rank] = NEW_TURN if rank else ""
        self.text = "".join(parts)
        boundaries = list(accumulate(map(len, parts)))
        self.starts = self._starts = boundaries[::2]
        self.ends = self._ends = boundaries[1::2]
        if is_merged:
            ranks = sorted(range(len(pieces)), key=self._piece_indices.__getitem__)
            self.starts = [self._starts[rank] for rank in ranks]
            self.ends = [self._ends[rank] for rank in ranks]

        self._turn_starts = list(self._split_long_turns())
        timings = build_timings(self._starts, self._ends, start_times, end_times, exact_flags)
        self.turns = [
            build_turn(
                self.text[self._starts[first_index] : self._ends[stop - 1]],
                speakers[first_index],
                self._starts[first_index],
                tuple(filter(None, timings[first_index:stop])),
                languages[first_index] or language,
            )
            for first_index, stop in pairwise([*self._turn_starts, len(pieces)])
        ]

    def _split_long_turns(self) -> Iterator[int]:
        """Yield the turn starts, adding some in turns that are longer than `MAX_TURN_LENGTH`."""
        for first_index, stop in pairwise([*self._turn_starts, len(self._texts)]):
            yield first_index
            while self._starts[stop - 1] - self._starts[first_index] > MAX_TURN_LENGTH:
                last_index = bisect_left(self._starts, self._starts[first_index] + MAX_TURN_LENGTH)
                candidates = range(last_index, (first_index + last_index) // 2, -1)
                sentence_starts = (
                    rank for rank in candidates if self._texts[rank - 1].rstrip().endswith((".", "?", "!"))
                )
                first_index = next(sentence_starts, last_index)
                yield first_index

    def index(self, position: int) -> int:
        """Return the index of the piece that contains `position`, or else of the piece before it."""
        return self._piece_indices[bisect_right(self._starts, position) - 1]

    def splices(self, edits: Iterable[Edit]) -> dict[int, list[Splice]]:
        """Return the splices of each changed piece, relative to its text, by piece index."""
        return self._key_by_piece_index(self._split_splices(edits))

    def texts(self, edits: Iterable[Edit]) -> dict[int, str]:
        """Return the new text of each changed piece, by piece index. Masks are preserved."""
        return self._key_by_piece_index(self._apply_splices(self._split_splices(edits)))

    def words(self, edits: Iterable[Edit]) -> dict[int, str]:
        """Like `texts`, but a piece with no word left is blank, and its punctuation moves to a kept word."""
        return self.apply_edits(edits)[1]

    def apply_edits(self, edits: Iterable[Edit]) -> tuple[dict[int, list[Splice]], dict[int, str]]:
        """Return the results of both `splices` and `words`, in one pass."""
        splices_by_rank = self._split_splices(edits)
        new_texts = move_punctuation(self._texts, self._apply_splices(splices_by_rank), self._turn_starts)
        return self._key_by_piece_index(splices_by_rank), self._key_by_piece_index(new_texts)

    def _split_splices(self, edits: Iterable[Edit]) -> dict[int, list[Splice]]:
        splices_by_rank: dict[int, list[Splice]] = {}
        starts, ends = self._starts, self._ends
        for edit in edits:
            for start, end, replacement in edit.splices:
                rank = bisect_right(starts, start) - 1
                while rank < len(starts) and (piece_start := starts[rank]) < end:
                    local_start = max(start - piece_start, 0)
                    local_end = min(end, ends[rank]) - piece_start
                    if local_start < local_end:
                        local_splice = Splice(local_start, local_end, replacement)
                        splices_by_rank.setdefault(rank, []).append(local_splice)
                        replacement = ""
                    rank += 1
        return splices_by_rank

    def _apply_splices(self, splices_by_rank: dict[int, list[Splice]]) -> dict[int, str]:
        return {rank: splice(self._texts[rank], splices) for rank, splices in splices_by_rank.items()}

    def _key_by_piece_index[T](self, values_by_rank: dict[int, T]) -> dict[int, T]:
        if isinstance(self._piece_indices, range):
            return values_by_rank
        ranks = sorted(values_by_rank, key=self._piece_indices.__getitem__)
        return {self._piece_indices[rank]: values_by_rank[rank] for rank in ranks}


def _transpose_pieces(pieces: Sequence[Piece]) -> list[Sequence[Any]]:
    # `zip(*pieces)` would allocate an iterator for each piece.
    return [list(map(itemgetter(field), pieces)) for field in range(len(Piece._fields))]


def _merge_recordings(
    start_times: Sequence[float | None], channels: Sequence[str | None], recording_starts: set[int]
) -> list[int]:
    """Return the piece indices with the channels of each recording merged by time."""
    return [
        start + index
        for start, stop in pairwise(sorted({0, *recording_starts, len(channels)}))
        for index in merge_channels(start_times[start:stop], channels[start:stop])
    ]


def build_timings(*columns: Sequence[Any]) -> list[Timing | None]:
    """Build timings from one sequence for each field of `Timing`. A row with a missing time gives None."""
    # `tuple.__new__` avoids a Python-level call for each word.
    rows: list[Any] = list(map(tuple.__new__, repeat(Timing), zip(*columns, strict=True)))
    if None in columns[2] or None in columns[3]:
        return [None if None in row else row for row in rows]
    return rows


def move_punctuation(
    old_texts: Sequence[str], new_texts: dict[int, str], turn_starts: Sequence[int] = ()
) -> dict[int, str]:
    """Move punctuation whose word was deleted to the nearest text that still has a word.

    Args:
        old_texts: All texts before editing.
        new_texts: The changed texts, by ascending index. Modified in place.
        turn_starts: The index at which each turn starts. Punctuation never moves to another turn.

    Returns:
        `new_texts`.
    """
    # Each search resumes where the last one stopped, which keeps the total time linear.
    previous_kept, next_kept, searched_until = -1, 0, 0

    def has_content(index: int) -> bool:
        return bool(_CONTENT.search(new_texts.get(index, old_texts[index])))

    candidates = [
        index
        for index, text in new_texts.items()
        if text and not text[0].isalnum() and _CONTENT.search(old_texts[index])
    ]
    for index in candidates:
        text, old_text, is_opening = new_texts[index], old_texts[index], False
        if not has_content(index):
            punctuation = _EMPTY_PAIR.sub("", text)
            new_texts[index] = " " if " " in text else ""  # A remaining space separates two kept words.
            is_opening = punctuation[:1] in "¿¡([“‘«" or punctuation[0] == old_text.lstrip()[0] == '"'
        elif (leading := _LEADING_PUNCTUATION.match(text)) and not _LEADING_PUNCTUATION.match(old_text):
            punctuation, new_texts[index] = leading[2], leading[1] + text[leading.end() :]
        else:
            continue
        if not punctuation:
            continue
        if is_opening:
            following_indices = range(max(index, next_kept), len(old_texts))
            target = next_kept = next(filter(has_content, following_indices), len(old_texts))
        else:
            preceding = range(index - 1, searched_until - 1, -1)
            target = previous_kept = next(filter(has_content, preceding), previous_kept)
            searched_until = index
        is_same_turn = bisect_right(turn_starts, target) == bisect_right(turn_starts, index)
        if 0 <= target < len(old_texts) and is_same_turn:
            text = new_texts.get(target, old_texts[target])
            offset = len(text) - len(text.lstrip()) if is_opening else len(text.rstrip())
            new_texts[target] = text[:offset] + punctuation + text[offset:]
    return new_texts


def keep_margins(old_text: str, new_text: str) -> str:
    """Return `new_text` with the leading and trailing whitespace of `old_text`, or "" if it is blank."""
    stripped = new_text.strip()
    leading = old_text[: len(old_text) - len(old_text.lstrip())]
    return stripped and leading + stripped + old_text[len(old_text.rstrip()) :]
