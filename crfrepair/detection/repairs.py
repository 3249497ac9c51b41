"""Converts a detector's labels to repairs: reparandum, interregnum, repair, kind and probability."""

import numpy as np

from crfrepair.detection.labels import BEGINS, INTERRUPTS, Detection
from crfrepair.detection.loops import find_loops
from crfrepair.language.pack import LanguagePack
from crfrepair.language.token_view import END, PERIOD, TokenView, view_array
from crfrepair.language.word_classes import WordClass
from crfrepair.transcript import Repair, RepairKind, make_fast_constructor

_MIN_TERM_PROBABILITY = 0.3
"""The detector's probability from which a phrase of the pack counts as an editing term."""
_MIN_REPEATED_TERM_PROBABILITY = 0.8
"""The same, for a term that could also be the first word of the repair."""
_MAX_ALIGNED_LENGTH = 16
"""The maximum number of an attempt's last words that are aligned with its repair."""
_MAX_FILLERS_IN_COPY = 4

_build_repair = make_fast_constructor(Repair)


def find_repairs(words: TokenView, detection: Detection, pack: LanguagePack) -> list[Repair]:
    """Return the repairs that `detection` marks in `words`, and the loops, in order.

    Adjacent attempts form one repair. Reparanda and interregna never overlap.
    """
    repairs = _RepairBuilder(words, detection, pack).build_repairs()
    loops = find_loops(words)
    return _merge_loops(repairs, loops) if loops else repairs


def _merge_loops(repairs: list[Repair], loops: list[Repair]) -> list[Repair]:
    """Return both lists merged in order. A loop replaces every repair that overlaps its copies."""
    merged, pending_loops = [], loops[::-1]
    for repair in repairs:
        while pending_loops and pending_loops[-1].repair.stop <= repair.reparandum.start:
            merged.append(pending_loops.pop())
        if not pending_loops or repair.interregnum.stop <= pending_loops[-1].reparandum.start:
            merged.append(repair)
    return merged + pending_loops[::-1]


class _RepairBuilder:
    """Finds the interregnum, the repair and the kind for each labelled attempt."""

    def __init__(self, words: TokenView, detection: Detection, pack: LanguagePack) -> None:
        self._words, self._detection, self._pack = words, detection, pack
        self._editing_probability = view_array(detection.editing)
        self._marker_probability = view_array(detection.marker)

    def build_repairs(self) -> list[Repair]:
        labelled_indices = self._detection.labels.nonzero()[0]  # (words in reparanda,)
        if not len(labelled_indices):
            return []
        labels, turn_bounds = self._detection.labels[labelled_indices], self._words.tokens.turn_bounds
        first_rows = BEGINS[labels].nonzero()[0]  # (attempts,) as are the next four arrays
        starts = labelled_indices[first_rows]
        stops = labelled_indices[INTERRUPTS[labels]] + 1
        turn_stops = turn_bounds[turn_bounds.searchsorted(starts, "right")]
        probability_sums = np.add.reduceat(
            self._detection.probability[labelled_indices], first_rows, dtype=np.float64
        )
        word_ids, flags, term_onsets = self._words.word, self._words.class_flags, self._pack.editing.by_first
        next_starts = [*starts[1:].tolist(), len(word_ids)]
        rows = zip(
            starts.tolist(),
            stops.tolist(),
            next_starts,
            turn_stops.tolist(),
            probability_sums.tolist(),
            strict=True,
        )

        repairs, chain_probability, chain_length = [], 0.0, 0
        earlier_attempts: list[range] = []
        for start, stop, next_start, turn_stop, probability_sum in rows:
            resume, length = stop, stop - start
            limit = next_start if next_start < turn_stop else turn_stop
            if length > 1 and stop < limit and word_ids[stop - 1] in term_onsets:
                resume = self._find_split_term_end(stop, limit)
            while resume < limit and flags[resume] & WordClass.FILLER:
                resume += 1
            if resume < limit and word_ids[resume] in term_onsets:
                resume = self._find_interregnum_end(range(start, stop), resume, limit)
            chain_probability += probability_sum
            chain_length += length
            if resume == next_start < turn_stop:
                earlier_attempts.append(range(start, stop))
                continue
            reparandum, repair_stop = range(start, stop), resume + length
            points: tuple[int, ...] = (stop,)
            kind: RepairKind = "repetition"
            if earlier_attempts:
                kind, repair_stop = self._classify_repair([*earlier_attempts, reparandum], resume, turn_stop)
                points = *[attempt.stop for attempt in earlier_attempts], stop
                reparandum, earlier_attempts = range(earlier_attempts[0].start, stop), []
            elif (
                repair_stop > turn_stop
                or word_ids[start] != word_ids[resume]
                or (length > 1 and word_ids[start:stop] != word_ids[resume:repair_stop])
            ):
                kind, repair_stop = self._classify_repair([reparandum], resume, turn_stop)
            probability = chain_probability / chain_length
            repairs.append(
                _build_repair(
                    reparandum, points, range(stop, resume), range(resume, repair_stop), kind, probability
                )
            )
            chain_probability, chain_length = 0.0, 0
        return repairs

    def _find_split_term_end(self, stop: int, limit: int) -> int:
        """Return the end of a term whose first word was labelled as the attempt's last ("make | that")."""
        term_stop = stop - 1 + self._pack.corrections.match(self._words, stop - 1)
        is_confirmed = stop < term_stop <= limit and self._editing_probability[stop] >= _MIN_TERM_PROBABILITY
        return term_stop if is_confirmed else stop

    def _find_interregnum_end(self, attempt: range, resume: int, limit: int) -> int:
        """Return the index after the fillers and confirmed editing terms from `resume`, at most `limit`."""
        words, index = self._words, resume
        while index < limit:
            if words.class_flags[index] & WordClass.FILLER:
                resume += resume == index
                index += 1
                continue
            length = self._pack.editing.match(words, index)
            if not length or index + length > limit or self._is_repair_onset(attempt, index, length):
                break
            is_confirmed = resume == index and self._is_confirmed_term(attempt.start, index, length)
            index += length
            resume = index if is_confirmed else resume
        if index == resume or words.punctuation[index - 1] == END:
            return resume
        # Between an attempt and its exact copy, an editing term needs no confirmation.
        is_copied = words.word[attempt.start : attempt.stop] == words.word[index : index + len(attempt)]
        return index if is_copied and not self._pack.corrections.match_ending_at(words, index - 1) else resume

    def _is_repair_onset(self, attempt: range, index: int, length: int) -> bool:
        """Return whether the term at `index` repeats the attempt's first words, as in "no, no idea".

        The exception is "two, no, six, no, ten", where the second attempt starts with the first one's term.
        """
        word_ids = self._words.word
        if length > len(attempt) or not all(
            word_ids[own] == word_ids[other] or self._is_cut_off_copy(own, other)
            for own, other in zip(attempt, range(index, index + length), strict=False)
        ):
            return False
        follows_attempt = attempt.start and INTERRUPTS[self._detection.labels[attempt.start - 1]]
        return not (follows_attempt and self._editing_probability[index] >= _MIN_REPEATED_TERM_PROBABILITY)

    def _is_confirmed_term(self, attempt_start: int, index: int, length: int) -> bool:
        """Return whether the pack's phrase at `index` is used as an editing term."""
        words, term = self._words, slice(index, index + length)
        if (
            max(max(self._editing_probability[term]), min(self._marker_probability[term]))
            >= _MIN_TERM_PROBABILITY
        ):
            return True
        # Directly after a reparandum, a correction term that is long or set off is seldom anything else.
        is_set_off = words.punctuation[index - 1] and 0 < words.punctuation[index] < PERIOD
        if (length == 1 and not is_set_off) or words.word[index] == words.word[attempt_start]:
            return False
        return self._pack.corrections.match(words, index) > 0

    def _classify_repair(self, attempts: list[range], resume: int, turn_stop: int) -> tuple[RepairKind, int]:
        """Return the kind of the repair that starts at `resume`, and the index after its last word."""
        if resume == turn_stop:
            return "restart", resume
        words, attempt = self._words, attempts[-1]
        may_be_copy = words.word[attempt.start] == words.word[resume] or words.fragment[attempt.start]
        if may_be_copy and (copy_stop := self._find_copy_end(attempts, resume, turn_stop)):
            return "repetition", copy_stop
        aligned = attempt if len(attempt) <= _MAX_ALIGNED_LENGTH else attempt[-_MAX_ALIGNED_LENGTH:]
        continuation = range(resume, words.get_following_indices(resume, len(aligned) + 2).stop)
        if rough_copy_stop := self._find_rough_copy_end(aligned, continuation):
            return "substitution", rough_copy_stop
        if self._is_replaced(attempt, resume):
            return "substitution", min(resume + len(attempt), continuation.stop)
        return "restart", resume

    def _find_copy_end(self, attempts: list[range], resume: int, turn_stop: int) -> int | None:
        """Return the end of the words from `resume` that every attempt is a prefix of, ignoring fillers."""
        words, copy_stop = self._words, resume
        flags, word_ids = words.class_flags, words.word
        for attempt in attempts:
            other, limit = resume, min(resume + len(attempt) + _MAX_FILLERS_IN_COPY, turn_stop)
            for index in attempt:
                if flags[index] & WordClass.FILLER:
                    continue
                while other < limit and flags[other] & WordClass.FILLER:
                    other += 1
                if other == limit or (
                    word_ids[index] != word_ids[other] and not self._is_cut_off_copy(index, other)
                ):
                    return None
                other += 1
            copy_stop = max(copy_stop, other)
        return max(copy_stop, resume + 1)

    def _is_cut_off_copy(self, index: int, other: int) -> bool:
        """Return whether the word at `index` ends in a hyphen and is a prefix of the word at `other`."""
        words = self._words
        return bool(words.fragment[index]) and words.get_form(other).startswith(words.get_form(index))

    def _find_rough_copy_end(self, attempt: range, continuation: range) -> int | None:
        """Return the index after the last matching stem, plus one for each later word of `attempt`."""
        stems = self._words.stem
        next_stems = stems[continuation.start : continuation.stop].tolist()
        matched_length = unmatched_count = 0
        for index in attempt:
            if stems[index] in next_stems[matched_length:]:
                matched_length, unmatched_count = next_stems.index(stems[index], matched_length) + 1, 0
            else:
                unmatched_count += 1
        if not matched_length:
            return None
        return min(continuation.start + matched_length + unmatched_count, continuation.stop)

    def _is_replaced(self, attempt: range, resume: int) -> bool:
        """Return whether an attempt that shares no word with its repair is replaced, not abandoned."""
        words, flags, first = self._words, self._words.class_flags, attempt.start
        if words.punctuation[first - 1] < PERIOD and not flags[first] & WordClass.SUBJECT:
            return True
        if (flags[first] ^ flags[resume]) & (WordClass.SUBJECT | WordClass.FUNCTION):
            return False
        interregnum = range(attempt.stop, resume)
        return len(attempt) == 1 or any(self._pack.corrections.match(words, index) for index in interregnum)
