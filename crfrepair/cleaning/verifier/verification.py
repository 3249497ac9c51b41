"""Applies the checks to a detector's repairs, and adds the corrections that only rules find."""

from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from crfrepair.cleaning.verifier import announced
from crfrepair.cleaning.verifier.attempts import build_candidates
from crfrepair.cleaning.verifier.candidate import Candidate, CandidateKind
from crfrepair.cleaning.verifier.checks import find_failed_check
from crfrepair.cleaning.verifier.screening import find_plain_repetitions
from crfrepair.cleaning.verifier.tagged_words import TaggedWords
from crfrepair.detection.labels import REPEATS, Detection
from crfrepair.detection.repairs import find_repairs
from crfrepair.detection.repetitions import exclude_last_repetition, include_later_copies
from crfrepair.language.pack import LanguagePack
from crfrepair.language.token_view import PERIOD, TokenView
from crfrepair.language.word_classes import WordClass
from crfrepair.transcript import Repair, RepairKind, UnresolvedCorrection

_get_start = attrgetter("reparandum.start")


def verify_repairs(
    words: TokenView,
    pack: LanguagePack,
    detection: Detection,
    fragments: Sequence[int],
    min_confidence: float | None = None,
) -> tuple[list[Repair], list[UnresolvedCorrection]]:
    """Decide which repairs may be deleted.

    Args:
        words: The tokens of a block of turns.
        pack: The pack of their language.
        detection: The detector's labels for `words`.
        fragments: The indices of the cut-off words.
        min_confidence: Corrections that only rules find are not applied if this exceeds their probability.

    Returns:
        The repairs that pass every check, in order and without overlaps, and the corrections that no
        deletion can apply.
    """
    fragment_set = set(fragments)
    proposals = list(propose_repairs(words, pack, detection, fragment_set))
    if not proposals and not pack.corrections.may_match(words):
        return [], []
    tagged_words = TaggedWords(words, pack, detection)
    repairs: list[Repair] = []
    for proposal, is_plain in zip(proposals, find_plain_repetitions(tagged_words, proposals), strict=True):
        for repair in (proposal,) if is_plain else _verify_proposal(tagged_words, proposal, fragment_set):
            _append_repair(repairs, repair)
    may_apply = min_confidence is None or min_confidence <= announced.RULE_PROBABILITY
    return _add_announced_corrections(tagged_words, repairs, may_apply)


def propose_repairs(
    words: TokenView, pack: LanguagePack, detection: Detection, fragments: Container[int]
) -> Iterator[Repair]:
    """Yield the detector's repairs, each repetition with all its copies but the last in the reparandum."""
    repairs = find_repairs(words, detection, pack)
    word_ids, punctuation = words.word, words.punctuation
    for next_number, repair in enumerate(repairs, 1):
        if repair.kind != "repetition" and repair.kind != "loop" and len(repair.interruption_points) > 1:
            last = repair.reparandum[-1]
            has_no_copy = punctuation[last] < PERIOD and words.stem[last] != words.stem[last + 1]
            if (
                has_no_copy
                and not repair.interregnum
                and REPEATS[detection.labels[last]]
                and last not in fragments
            ):
                repair = exclude_last_repetition(words, repair)
        if repair.kind == "repetition":
            first, stop = repair.repair.start, repair.repair.stop
            may_repeat = punctuation[stop - 1] < PERIOD and (
                word_ids[stop] == word_ids[first] or words.class_flags[stop] & WordClass.FILLER
            )
            # A later copy of a word that grammar doubles may be intended: "she had, had had enough".
            if may_repeat and word_ids[first] not in pack.doubles:
                limit = repairs[next_number].reparandum.start if next_number < len(repairs) else len(word_ids)
                repair = include_later_copies(words, repair, limit)
        yield repair


def _verify_proposal(words: TaggedWords, repair: Repair, fragments: Container[int]) -> list[Repair]:
    """Return `repair`, with its bounds corrected, if it passes; else the repetitions in it that pass."""
    start, resume = words.from_source[repair.reparandum.start], words.from_source[repair.interregnum.stop]
    if repair.kind == "loop":
        return [] if words.has_class(range(start, resume), WordClass.PLACEHOLDER) else [repair]
    if not (candidates := build_candidates(words, repair, fragments)):
        return []
    first, last = candidates[0], candidates[-1]
    if failed := list(filter(find_failed_check, candidates)):
        if len(candidates) == 1 or any(candidate.terms or candidate.is_repetition for candidate in failed):
            return []
        # Interruption points inside a reparandum are unreliable, so its attempts are also tried as one.
        has_inner_term = any(candidate.terms for candidate in candidates[:-1])
        if has_inner_term or find_failed_check(last.move_start(first.attempt.start)):
            return [
                _build_repair(candidate)
                for candidate in candidates
                if candidate.kind == CandidateKind.REPETITION
            ]
    if first.attempt.start == start and last.interregnum.stop == resume:
        return [repair]
    points = tuple(words.to_source[candidate.attempt[-1]] + 1 for candidate in candidates)
    reparandum = range(words.to_source[first.attempt.start], points[-1])
    return [replace(_build_repair(last), reparandum=reparandum, interruption_points=points)]


def _append_repair(repairs: list[Repair], repair: Repair) -> None:
    """Append `repair` to the ordered `repairs`, replacing those that it covers, unless it overlaps one."""
    start, count = repair.reparandum.start, len(repairs)
    while count and repairs[count - 1].reparandum.start >= start:
        count -= 1
    if not count or repairs[count - 1].interregnum.stop <= start:
        repairs[count:] = (repair,)


def _add_announced_corrections(
    words: TaggedWords, repairs: list[Repair], may_apply: bool
) -> tuple[list[Repair], list[UnresolvedCorrection]]:
    """Examine each run of correction terms that `repairs` do not delete, and each retraction."""
    added_repairs, unresolved = [], []
    for run in announced.find_term_runs(words):
        correction = announced.find_retraction(words, run)
        source_index = words.to_source[run[-1]]
        number = bisect_right(repairs, source_index, key=_get_start) - 1
        is_deleted = number >= 0 and source_index < repairs[number].interregnum.stop
        if correction is None and not is_deleted:
            correction = announced.find_correction(words, run)
        if correction is None:
            continue
        if correction.is_applicable and may_apply:
            added_repairs.append(_build_repair(correction.candidate))
        elif not is_deleted:
            unresolved.append(_build_unresolved(correction.candidate))
    if not added_repairs:
        return repairs, unresolved
    merged_repairs: list[Repair] = []
    for repair in sorted(repairs + added_repairs, key=attrgetter("interregnum.stop")):
        _append_repair(merged_repairs, repair)
    return merged_repairs, unresolved


def _build_repair(candidate: Candidate) -> Repair:
    """Return the repair for `candidate`, in source indices."""
    reparandum = _convert_range(candidate.words, candidate.attempt)
    replacement = _convert_range(candidate.words, _find_replacement(candidate))
    kind: RepairKind = (
        "repetition" if candidate.is_repetition else "substitution" if replacement else "restart"
    )
    interregnum = range(reparandum.stop, replacement.start)
    return Repair(reparandum, (reparandum.stop,), interregnum, replacement, kind, candidate.probability)


def _build_unresolved(candidate: Candidate) -> UnresolvedCorrection:
    """Return the report for `candidate`, in source indices."""
    corrected, replacement = candidate.attempt, _find_replacement(candidate)
    if candidate.continuation and (alignment := candidate.distant_alignment):
        corrected = range(alignment.start, alignment.stop)
        replacement = range(replacement.start, alignment.target_stop)
    spans = corrected, candidate.interregnum, replacement
    return UnresolvedCorrection(*(_convert_range(candidate.words, span) for span in spans))


def _find_replacement(candidate: Candidate) -> range:
    """Return the words of the continuation that replace the attempt."""
    continuation = candidate.continuation
    is_aligned = continuation and candidate.terms and not candidate.is_repetition
    alignment = candidate.alignments.adjacent.get(candidate.attempt.start) if is_aligned else None
    return (
        range(continuation.start, alignment.target_stop)
        if alignment
        else continuation[: len(candidate.attempt)]
    )


def _convert_range(words: TaggedWords, indices: range) -> range:
    """Return the source indices of `indices`. An empty range is placed directly after the word before it."""
    stop = words.to_source[indices.stop - 1] + 1
    return range(words.to_source[indices.start] if indices else stop, stop)
