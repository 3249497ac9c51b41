"""A candidate deletion, and the facts about it that several checks share."""

from enum import IntEnum
from functools import cached_property

from crfrepair.cleaning.verifier.alignment import (
    SAME_FUNCTION_WORD,
    SAME_TAG,
    Alignment,
    Alignments,
    align_repair,
    compute_similarity,
    find_distant_alignment,
)
from crfrepair.cleaning.verifier.tagged_words import CONTENT, NAME, PARADIGMS, TaggedWords
from crfrepair.language.lexicon import Tag
from crfrepair.language.token_view import COLON, COMMA, DASH, ELLIPSIS, END, LOWER, PERIOD, QUESTION
from crfrepair.language.word_classes import WordClass

MAX_CONTEXT_LENGTH = 12
"""The number of words before an attempt that may be the true reparandum."""
MAX_PHRASE_LENGTH = 2
"""The number of words before an attempt that may be the start of its phrase."""
_MAX_ALIGNED_LENGTH = 30
_MAX_QUESTION_LENGTH = 24
_CONTINUATION_MARGIN = 4
_MAX_STUB_LENGTH, _MAX_PUNCTUATED_STUB_LENGTH = 2, 3
_STEM_LENGTH, _MAX_INFLECTION_LENGTH = 4, 3


class CandidateKind(IntEnum):
    """Selects the checks that apply. Only a CORRECTION has a correction term."""

    REPETITION = 0
    REWORDING = 1
    CUT_OFF = 2
    CORRECTION = 3


class TermStrength(IntEnum):
    """How clearly an editing term announces a correction."""

    ABSENT = 0
    AMBIGUOUS = 1
    """The term may belong to the next phrase ("no sugar", "wait ten seconds") or introduce a paraphrase."""
    PLAIN = 2
    """The term stands apart, but may be an apology or a discourse marker: "sorry", "I mean"."""
    EXPLICIT = 3
    """The term has no other reading: "or rather", "no, sorry"."""


class Candidate:
    """One abandoned attempt with its editing terms. All indices refer to `words`.

    Args:
        words: The tokens.
        attempt: The words that may be a reparandum. Not empty.
        resume: The index at which speech resumes after the editing terms.
        probability: The detector's probability.
        is_cut_off: Whether the attempt ends in a cut-off word.
        previous: The previous attempt of the same repair.

    Attributes:
        continuation: The words from `resume` on: a few more than the attempt has, within one sentence.
        terms: The correction terms in the interregnum.
        is_repetition: Whether the continuation starts with an exact copy of the attempt.
        is_interrupted: Whether a dash, ellipsis or hyphen marks the interruption point.
    """

    def __init__(
        self,
        words: TaggedWords,
        attempt: range,
        resume: int,
        probability: float,
        is_cut_off: bool = False,
        previous: Candidate | None = None,
    ) -> None:
        start, stop, length = attempt.start, attempt.stop, len(attempt)
        self.words, self.attempt, self.probability = words, attempt, probability
        self.is_cut_off, self.previous = is_cut_off, previous
        self.interregnum = range(stop, resume)
        continuation_stop = resume
        if words.punctuation[resume - 1] != END:
            max_count = min(length, _MAX_ALIGNED_LENGTH) + _CONTINUATION_MARGIN
            continuation_stop = words.get_following_indices(resume, max_count).stop
        self.continuation = range(resume, continuation_stop)
        self.terms = _find_correction_terms(words, self.interregnum) if resume > stop else []
        self.is_repetition = (
            resume + length <= continuation_stop
            and words.word[start] == words.word[resume]
            and (length == 1 or words.word[start:stop] == words.word[resume : resume + length])
        )
        self.is_interrupted = bool(
            DASH <= words.punctuation[stop - 1] <= ELLIPSIS or words.fragment[stop - 1]
        )
        if self.terms:
            self.kind = CandidateKind.CORRECTION
        elif is_cut_off:
            self.kind = CandidateKind.CUT_OFF
        else:
            self.kind = CandidateKind.REPETITION if self.is_repetition else CandidateKind.REWORDING

    def move_start(self, start: int) -> Candidate:
        """Return a copy whose attempt starts at `start`."""
        attempt = range(start, self.attempt.stop)
        moved = Candidate(self.words, attempt, self.interregnum.stop, self.probability, self.is_cut_off)
        if "alignments" in vars(self) and start in self.alignments.adjacent:
            moved.alignments = self.alignments  # They cover every start, and are slow to compute.
        return moved

    def move_resume(self, resume: int) -> Candidate:
        """Return a copy whose interregnum ends before `resume`."""
        return Candidate(self.words, self.attempt, resume, self.probability, self.is_cut_off, self.previous)

    @cached_property
    def term_strength(self) -> TermStrength:
        """The strength of the correction terms together. Two different terms are explicit."""
        words, pack, terms = self.words, self.words.pack, self.terms
        if not terms:
            return TermStrength.ABSENT
        if len({tuple(words.word[term.start : term.stop]) for term in terms}) > 1:
            return TermStrength.EXPLICIT
        term, next_tags = terms[-1], words.get_tags(self.continuation.start) if self.continuation else 0
        is_attached = term.stop == self.interregnum.stop and not words.punctuation[term[-1]]
        if pack.explicit_corrections.match(words, term.start):
            # "that" may be the determiner of a common noun: "make that change".
            is_common_noun = next_tags & Tag.NOUN and not next_tags & PARADIGMS
            is_determiner = is_attached and is_common_noun and words.get_tags(term[-1]) & Tag.DET
            is_determiner = is_determiner and words.word[self.attempt.start] != words.word[term.stop]
            return TermStrength.AMBIGUOUS if is_determiner else TermStrength.EXPLICIT
        if pack.weak_corrections.match(words, term.start):
            return TermStrength.AMBIGUOUS
        if not self.has_modifier_term:
            return TermStrength.PLAIN
        has_lead_in = term.start > self.interregnum.start
        if (
            not is_attached
        ):  # A comma only after the term attaches it to the clause before: "they wait, we go".
            has_comma = words.punctuation[self.attempt[-1]] or (
                words.has_class(term, WordClass.NEGATION) and words.has_source_punctuation(self.attempt[-1])
            )
            ends_clause = not has_lead_in and not has_comma
            return TermStrength.AMBIGUOUS if ends_clause and not self.is_unfinished else TermStrength.PLAIN
        if words.has_class(term, WordClass.NEGATION):  # "no" cannot modify a function word.
            return TermStrength.AMBIGUOUS if next_tags & CONTENT else TermStrength.PLAIN
        return TermStrength.PLAIN if has_lead_in else TermStrength.AMBIGUOUS

    @property
    def has_modifier_term(self) -> bool:
        """Whether every correction term is one that may also modify the following words."""
        return all(self.words.class_flags[term[-1]] & WordClass.MODIFIER for term in self.terms)

    @cached_property
    def lost_words(self) -> list[int]:
        """The content words of the attempt that the continuation does not repeat, inflect or complete."""
        words = self.words
        return [
            index
            for index in self.attempt
            if words.get_tags(index) & CONTENT
            and not (self.is_cut_off and words.fragment[index])
            and not words.is_light_verb(index)
            and not self._is_repeated(index)
        ]

    def _is_repeated(self, index: int) -> bool:
        words, continuation = self.words, self.continuation
        if words.word[index] in words.word[continuation.start : continuation.stop]:
            return True
        form, tags = words.get_form(index).partition("'")[0], words.get_tags(index)
        if tags & (Tag.NUM | NAME) or "." in form:  # Numbers, names and addresses have no inflected forms.
            return False
        if len(form) == _STEM_LENGTH - 1 and not tags & (Tag.GUESSED | Tag.VERB):
            return False  # "cat" is a word of its own beside "catalogue".
        stem = form[: max(_STEM_LENGTH, len(form) - _MAX_INFLECTION_LENGTH)]
        return any(words.get_form(other).startswith(stem) for other in continuation)

    @cached_property
    def replaces_within_paradigms(self) -> bool:
        """Whether every lost word has a counterpart in its paradigm, as "Monday" has in "Friday"."""
        paradigms = 0
        for index in self.continuation[: len(self.attempt) + 1]:
            paradigms |= self.words.get_tags(index) & PARADIGMS
        return all(self.words.get_tags(index) & paradigms for index in self.lost_words)

    @cached_property
    def is_unfinished(self) -> bool:
        """Whether the attempt breaks off where no phrase can end, so that the uncut text is not fluent."""
        words, first, last = self.words, self.attempt.start, self.attempt[-1]
        if self.is_cut_off or words.punctuation[last] >= PERIOD:
            return self.is_cut_off or bool(words.class_flags[last] & WordClass.INCOMPLETE)
        if words.class_flags[last] & WordClass.COORDINATOR and last > first:
            last -= 1  # "on Friday or | on Saturday" is fluent.
        while last > first and words.is_modifying_adverb(last):
            last -= 1
        if words.class_flags[last] & WordClass.INCOMPLETE or words.is_light_verb(last) or self.is_stub(last):
            return True
        is_answer = (
            last > first
            and words.class_flags[last] & WordClass.ANSWER
            and words.get_tags(last - 1) & Tag.FINITE
        )
        return not (words.get_tags(last) & CONTENT or is_answer or self._is_object_or_particle(last))

    def is_stub(self, index: int) -> bool:
        """Return whether a word is probably cut off, though no known fragment: short, or completed later."""
        words = self.words
        if words.shape[index] != LOWER or words.has_source_punctuation(index):
            return False
        if words.fragment[index] and words.get_tags(index) & Tag.GUESSED:
            return self.onset_similarity >= SAME_FUNCTION_WORD  # a retrace after a hyphen
        if words.get_tags(index - 1) & Tag.NUM:
            return False  # a unit
        form, tags = words.get_form(index), words.get_tags(index)
        is_short = len(form) <= _MAX_STUB_LENGTH
        if words.class_flags[index] & WordClass.FUNCTION:
            return False
        if len(form) == 1 or (is_short and tags & Tag.GUESSED):
            return True
        if (
            tags & Tag.GUESSED
            and (len(form) <= _MAX_PUNCTUATED_STUB_LENGTH or words.pack.lexicon.has_completion(form))
            and words.is_punctuated(index)
        ):
            return True  # A list item would have a comma, and an acronym capitals.
        # Lexicons list many word onsets as abbreviations or names: "co", "des".
        is_abbreviation = is_short and tags & (CONTENT | Tag.VERB | Tag.NUM) == CONTENT
        is_name = len(form) < _STEM_LENGTH and words.pack.lexicon.get_tags(form) == Tag.PROPN
        if not (tags & Tag.GUESSED or is_abbreviation or is_name):
            return False
        next_forms = map(words.get_form, self.continuation)
        return any(other.startswith(form) and other != form for other in next_forms)

    def _is_object_or_particle(self, index: int) -> bool:
        """Return whether the function word at `index` completes a phrase: "with them", "fix it"."""
        words = self.words
        tags, previous_tags = words.get_tags(index), words.get_tags(index - 1)
        if tags & Tag.DET and words.punctuation[index] == COMMA:
            tags |= Tag.PRON  # "for this, for that"
        if words.punctuation[index - 1] or tags & Tag.FINITE or not tags & (Tag.PRON | Tag.ADV):
            return False
        if tags & Tag.PRON and previous_tags & Tag.ADP:
            starts_clause = words.class_flags[index - 1] & WordClass.SUBORDINATOR
            return not (starts_clause or tags & (Tag.SCONJ | Tag.INTERROGATIVE))
        if index == self.attempt.start:
            return False
        if tags & (Tag.ADV | Tag.PRON | Tag.ADP) == Tag.ADV and not words.is_modifying_adverb(index):
            return True
        return bool((words.get_tags(index - 2) if previous_tags & Tag.PRON else previous_tags) & CONTENT)

    @cached_property
    def is_clause(self) -> bool:
        """Whether the attempt has a subject or a finite verb, and more words."""
        words, attempt, first = self.words, self.attempt, self.attempt.start
        if len(attempt) > 2 and words.class_flags[first] & WordClass.SUBJECT:
            return True
        # At a sentence start, a word that may be a verb is one if it comes first or ends a noun phrase.
        verb_tags = words.get_tags(first) | (words.get_tags(attempt[-1]) if len(attempt) > 2 else 0)
        is_sentence = words.punctuation[first - 1] >= PERIOD and verb_tags & (Tag.FINITE | Tag.VERB)
        return len(attempt) > 1 and bool(is_sentence or any(map(words.is_finite_verb, attempt)))

    @cached_property
    def restarts_question(self) -> bool:
        """Whether the continuation begins a question, and the attempt a question or a verbless sentence."""
        words, first = self.words, self.attempt.start
        if not (self.continuation and words.begins_question(self.continuation.start)):
            return False
        return words.begins_question(first) or (words.punctuation[first - 1] >= COLON and not self.is_clause)

    @cached_property
    def is_inside_question(self) -> bool:
        """Whether the term interrupts a wh-question that is not yet complete.

        A list item, an afterthought ("no sugar") or an apology can follow only a complete clause.
        """
        words, attempt = self.words, self.attempt
        rest = words.get_following_indices(self.continuation.start, _MAX_QUESTION_LENGTH)
        if not rest or words.tokens.punctuation[rest[-1]] != QUESTION or words.ends_sentence(attempt[-1]):
            return False
        if words.punctuation[attempt[-1]] and not words.punctuation[self.continuation.start - 1]:
            return False  # The comma attaches the term to the words after it.
        if words.has_tag(rest[-3:], Tag.INTERROGATIVE):
            return True  # "... is called what?"
        start = words.find_sentence_start(attempt.start, MAX_CONTEXT_LENGTH)
        if not words.has_tag(range(start, min(start + 2, attempt.stop)), Tag.INTERROGATIVE):
            return False
        before = range(start, attempt.start)
        has_main_verb = any(
            words.get_tags(index) & (Tag.VERB | Tag.AUX | Tag.NOUN) == Tag.VERB for index in before
        )
        return not has_main_verb or words.has_tag(rest, Tag.VERB | Tag.AUX)

    @cached_property
    def onset_similarity(self) -> float:
        """The similarity of the first words of the attempt and the continuation."""
        return compute_similarity(self.words, self.attempt.start, self.continuation.start)

    @cached_property
    def slot_similarity(self) -> float:
        """Like `onset_similarity`, but the repair may insert a modifier before its first matching word."""
        words, resume, similarity = self.words, self.continuation.start, self.onset_similarity
        if similarity >= SAME_TAG or words.punctuation[resume]:
            return similarity
        tags = words.get_tags(resume)
        if tags & (CONTENT | Tag.NUM) == CONTENT and not words.get_tags(self.attempt.start) & CONTENT:
            return similarity  # An adjective does not modify a function word: "he is | tall she is".
        next_similarity = compute_similarity(words, self.attempt.start, resume + 1)
        if tags & (Tag.ADJ | Tag.ADV | Tag.DET) or (
            tags & (Tag.ADP | Tag.NUM) and next_similarity > SAME_TAG
        ):
            return max(similarity, next_similarity)
        return similarity

    @cached_property
    def alignments(self) -> Alignments:
        """The alignments of the continuation's first phrase with the attempt and the words before it."""
        words, attempt, resume = self.words, self.attempt[-_MAX_ALIGNED_LENGTH:], self.continuation.start
        source = range(words.find_sentence_start(attempt.start, MAX_CONTEXT_LENGTH), attempt.stop)
        target = range(resume, words.get_following_indices(resume, MAX_CONTEXT_LENGTH, COMMA).stop)
        return align_repair(words, source, target)

    @cached_property
    def distant_alignment(self) -> Alignment | None:
        """The alignment of the span that the repair replaces, if other words follow that span."""
        return find_distant_alignment(
            self.words, self.alignments, self.continuation.start, self.is_inside_question
        )

    def find_restarted_clause(self) -> int | None:
        """Return the start of the nearest earlier clause that begins like the continuation, if any."""
        words, resume = self.words, self.continuation.start
        tags = words.get_tags(resume)
        if not (
            tags & (Tag.VERB | Tag.AUX | Tag.INTERROGATIVE) or words.class_flags[resume] & WordClass.SUBJECT
        ):
            return None
        for index in self.alignments.adjacent:
            is_alike = (
                words.stem[index] == words.stem[resume] or words.get_tags(index) & tags & Tag.INTERROGATIVE
            )
            if is_alike and words.starts_clause(index):
                return index
        return None


def _find_correction_terms(words: TaggedWords, indices: range) -> list[range]:
    terms, index = [], indices.start
    while index < indices.stop:
        length = words.pack.corrections.match(words, index)
        if 0 < length <= indices.stop - index:
            terms.append(range(index, index + length))
        index += length or 1
    return terms
