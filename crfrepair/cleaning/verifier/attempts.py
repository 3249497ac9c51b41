"""Splits a detected repair into candidates, one for each attempt, and corrects their bounds."""

from collections.abc import Container

from crfrepair.cleaning.verifier.alignment import SAME_FUNCTION_WORD, SAME_TAG, compute_similarity
from crfrepair.cleaning.verifier.candidate import MAX_PHRASE_LENGTH, Candidate, CandidateKind, TermStrength
from crfrepair.cleaning.verifier.tagged_words import CONTENT, TaggedWords
from crfrepair.language.lexicon import Tag
from crfrepair.language.token_view import COMMA, END
from crfrepair.language.word_classes import WordClass
from crfrepair.transcript import Repair

_MAX_COMMENT_LENGTH = 5
_REALIGNMENT_MARGIN = 1.5
"""Another start must outscore the detector's by this much, or by twice as much if its first word differs."""


def build_candidates(words: TaggedWords, repair: Repair, fragments: Container[int]) -> list[Candidate]:
    """Return the candidates of `repair` in order. `fragments` holds the source indices of cut-off words.

    Detectors often label an editing term as part of an attempt, or as the first word of the repair, so the
    terms are located again here.
    """
    to_index, term_onsets = words.from_source, words.pack.editing.by_first
    start, stop = to_index[repair.reparandum.start], to_index[repair.reparandum.stop]
    resume = to_index[repair.interregnum.stop]
    points = set(map(to_index.__getitem__, repair.interruption_points))
    candidates: list[Candidate] = []
    while start < stop:
        point = start + 1
        while point not in points:
            # In an exact repetition, only a word such as "no" may separate two attempts.
            may_split = words.word[point] in term_onsets and (
                repair.kind != "repetition" or words.class_flags[point] & WordClass.MODIFIER
            )
            if may_split and _starts_inner_term(words, point, points):
                break
            point += 1
        next_start = _skip_terms(words, start, point, stop) if point < stop else point
        if next_start >= stop:
            next_start = max(next_start, resume)
        is_cut_off, previous = words.to_source[point - 1] in fragments, candidates[-1] if candidates else None
        candidate = Candidate(
            words, range(start, point), next_start, repair.probability, is_cut_off, previous
        )
        if previous and previous.terms and _is_comment(previous, candidate.attempt):
            candidate = candidates.pop().move_resume(next_start)
        candidates.append(candidate)
        start = next_start
    if candidates and candidates[-1].continuation and not candidates[-1].is_repetition:
        last = _include_unmarked_fragment(candidates[-1])
        if last.interregnum or words.word[last.continuation.start] in term_onsets:
            last = _exclude_markers(_include_next_terms(last))
        candidates[-1] = last
        if len(candidates) == 1 and candidates[0].continuation:
            return [
                _realign_correction(candidates[0])
                if candidates[0].terms
                else _realign_rewording(candidates[0])
            ]
    return candidates


def _starts_inner_term(words: TaggedWords, index: int, points: Container[int]) -> bool:
    """Return whether a correction term at `index` ends an attempt that the detector let run on."""
    corrections = words.pack.corrections
    if not (length := corrections.match(words, index)):
        is_lead_in = (
            words.pack.editing.match(words, index) == 1 and words.punctuation[index] != END
        )  # "or no"
        return bool(is_lead_in and corrections.match(words, index + 1)) and _starts_inner_term(
            words, index + 1, points
        )
    if length > 1 or not words.class_flags[index] & WordClass.MODIFIER or words.punctuation[index]:
        return True
    if index + 1 in points:  # "the firm accepts no | liability" has no editing term.
        return not words.get_tags(index - 1) & (Tag.VERB | Tag.AUX | Tag.PRON | Tag.ADP)
    if corrections.match(words, index + 1):
        return True
    is_determiner = words.class_flags[index] & WordClass.NEGATIVE_DETERMINER
    return bool(is_determiner) and not words.get_tags(index + 1) & (Tag.NOUN | Tag.ADJ | Tag.ADV)


def _skip_terms(words: TaggedWords, attempt_start: int, index: int, stop: int) -> int:
    """Return the index after the editing terms from `index` on that start before `stop`."""
    while index < stop and (length := words.pack.editing.match(words, index)):
        is_copy = words.word[index] == words.word[attempt_start]
        if is_copy and words.pack.corrections.match(words, index) < 2:  # but not "I went, I mean, I drove"
            break
        index += length
    return index


def _is_comment(previous: Candidate, attempt: range) -> bool:
    """Return whether `attempt` only extends the term of `previous`, as in "no, sorry, let's try"."""
    words, strength = previous.words, previous.term_strength
    if _skip_terms(words, previous.attempt.start, attempt.start, attempt.stop) == attempt.stop:
        return True
    if strength < TermStrength.PLAIN or len(attempt) > _MAX_COMMENT_LENGTH:
        return False
    if strength == TermStrength.PLAIN and previous.onset_similarity > 0 and not previous.restarts_question:
        return False
    has_noun = any(words.get_tags(index) & (CONTENT | Tag.VERB) == CONTENT for index in attempt)
    return not has_noun and not words.has_class(attempt, WordClass.NEGATION)


def _include_unmarked_fragment(candidate: Candidate) -> Candidate:
    """Extend the attempt over a cut-off word before its copy: "I went | ho I went home"."""
    words, attempt = candidate.words, candidate.attempt
    if candidate.interregnum or len(attempt) + 1 >= len(candidate.continuation):
        return candidate
    if words.word[attempt.start] != words.word[attempt.stop + 1]:
        return candidate
    copy = candidate.continuation[1 : len(attempt) + 1]
    if words.word[copy.start : copy.stop] != words.word[attempt.start : attempt.stop]:
        return candidate
    stub, completion = words.get_form(attempt.stop), words.get_form(copy.stop)
    if stub == completion or not completion.startswith(stub):
        return candidate
    return Candidate(
        words, range(attempt.start, copy.start), copy.start, candidate.probability, True, candidate.previous
    )


def _include_next_terms(candidate: Candidate) -> Candidate:
    """Extend the interregnum over correction terms that the detector took for the start of the repair."""
    words = candidate.words
    while candidate.continuation and not candidate.is_repetition:
        resume = candidate.continuation.start
        length = words.pack.corrections.match(words, resume)
        if not length or (length == 1 and words.punctuation[resume] == END):
            break
        may_modify = (
            length == 1 and words.class_flags[resume] & WordClass.MODIFIER and not words.punctuation[resume]
        )
        is_doubled = bool(candidate.terms) and words.word[resume - 1] == words.word[resume]  # "no no"
        if may_modify and not is_doubled and (candidate.terms or candidate.is_unfinished):
            break
        if words.stem[resume] == words.stem[candidate.attempt.start] and not candidate.lost_words:
            break
        candidate = candidate.move_resume(resume + length)
    return candidate


def _exclude_markers(candidate: Candidate) -> Candidate:
    """Empty an interregnum whose words may start the new sentence: "we have | you know what I mean"."""
    words, interregnum = candidate.words, candidate.interregnum
    # Without a lexicon, no repair would seem to fill the slot, and every editing term would stay.
    if not interregnum or candidate.terms or not candidate.continuation or not words.pack.lexicon:
        return candidate
    if words.has_class(interregnum, WordClass.COORDINATOR | WordClass.ANSWER):
        return candidate
    is_attached = not words.has_source_punctuation(interregnum[-1]) and words.is_punctuated(interregnum[-1])
    if candidate.slot_similarity >= (SAME_FUNCTION_WORD if is_attached else SAME_TAG):
        return candidate
    return candidate.move_resume(interregnum.start)


def _realign_rewording(candidate: Candidate) -> Candidate:
    """Extend the attempt back to a nearby copy of the repair's first word: "I | it | I start"."""
    if candidate.kind != CandidateKind.REWORDING or candidate.onset_similarity >= SAME_FUNCTION_WORD:
        return candidate
    words, first = candidate.words, candidate.attempt.start
    resume = candidate.continuation.start
    repeats_previous = (
        resume + 1 in candidate.continuation and words.word[first - 1] == words.word[resume + 1]
    )
    max_count = MAX_PHRASE_LENGTH if repeats_previous or candidate.onset_similarity < SAME_TAG else 1
    for index in words.get_preceding_indices(first, max_count, COMMA):
        if words.word[index] == words.word[resume]:
            return candidate.move_start(index)
    return candidate


def _realign_correction(candidate: Candidate) -> Candidate:
    """Return the candidate whose attempt is the adjacent span that the repair clearly matches best."""
    proposed = candidate.alignments.adjacent.get(candidate.attempt.start)
    if proposed is None or candidate.is_repetition or candidate.restarts_question:
        return candidate
    is_explicit = candidate.term_strength == TermStrength.EXPLICIT
    if (
        is_explicit
        and candidate.onset_similarity < SAME_FUNCTION_WORD
        and (start := candidate.find_restarted_clause()) is not None
    ):
        return candidate.move_start(start)
    best = candidate.alignments.best_adjacent
    similarity = compute_similarity(candidate.words, best.start, candidate.continuation.start)
    has_clear_onset = similarity >= (SAME_TAG if best.start > proposed.start else SAME_FUNCTION_WORD)
    margin = _REALIGNMENT_MARGIN if has_clear_onset else 2 * _REALIGNMENT_MARGIN
    is_better = best.score > 0 and best.score >= proposed.score + margin
    is_only_match = (
        candidate.onset_similarity < 0 and similarity >= SAME_TAG and best.score >= SAME_FUNCTION_WORD
    )
    return candidate.move_start(best.start) if is_better or is_only_match else candidate
