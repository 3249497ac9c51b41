"""Selection of a language for each document and for each of its turns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from crfrepair.cleaning.language_scores import (
    classify_spans,
    compute_evidence,
    compute_word_weights,
    has_only_known_words,
)
from crfrepair.cleaning.pipeline import DEFAULT_LANGUAGE, Pipeline, load_pipeline
from crfrepair.language.codes import get_stated_language
from crfrepair.language.pack import list_shipped_packs
from crfrepair.language.tokenizer import TokenTable
from crfrepair.transcript import Turn

_DOCUMENT_MARGIN, _TURN_MARGIN = 3.0, 6.0
"""The log-odds by which a language must outscore English for a document, and the document's for a turn."""
_CONCLUSIVE_DOCUMENT_EVIDENCE, _CONCLUSIVE_TURN_EVIDENCE = 4.0, 1.0
"""At this vocabulary evidence, the classifier is skipped."""
_MIN_KNOWN_WORD_EVIDENCE = 0.5
"""This much is conclusive for a document that has no unknown word."""
_MIN_TURN_WORDS = 3
_MAX_SAMPLE_TURNS, _MAX_SAMPLE_CHARACTERS = 100, 6000


def get_stated_languages(turns: Sequence[Turn]) -> dict[int, str]:
    """Return the language code of each turn that states one, by turn index.

    The result is empty if all turns have the same value. That is a document-level field, which an explicit
    language setting overrides.
    """
    codes = {field: get_stated_language(field) for field in {turn.language for turn in turns}}
    if len(set(codes.values())) < 2:
        return {}
    return {index: code for index, turn in enumerate(turns) if (code := codes[turn.language])}


@dataclass(frozen=True)
class LanguageSelector:
    """Selects languages by the vocabularies of the shipped models and by fastText's classifier.

    Attributes:
        model_variant: A shipped model, such as "en-open", that replaces its language's own, or "" for none.
    """

    model_variant: str = ""

    def load_reader(self, language: str) -> Pipeline:
        """Return the pipeline that tokenises a document in `language`: English if that has no pack."""
        language = language if language in list_shipped_packs() else DEFAULT_LANGUAGE
        return load_pipeline(language, None, self.model_variant)

    def select_document_language(self, turns: Sequence[Turn]) -> str:
        """Return the language that most turns state, or else the language of an evenly spaced sample."""
        if not turns:
            return DEFAULT_LANGUAGE
        ((field, _),) = Counter(turn.language for turn in turns).most_common(1)
        if stated_language := get_stated_language(field):
            return stated_language
        texts = [turn.text for turn in turns[:: (len(turns) - 1) // _MAX_SAMPLE_TURNS + 1]]
        if sum(map(len, texts)) > _MAX_SAMPLE_CHARACTERS:
            texts = [text[: _MAX_SAMPLE_CHARACTERS // len(texts)] for text in texts]
        tokens = self.load_reader(DEFAULT_LANGUAGE).tokenizer.tokenize(texts)
        return self._classify_documents(tokens, np.array([0, len(tokens)]))[0]

    def select_turn_languages(
        self, language: str, turns: Sequence[Turn], tokens: TokenTable, is_fixed: Sequence[bool]
    ) -> dict[int, str]:
        """Return the turns that are clearly not in `language`, by index, with their languages.

        Args:
            language: The document's language.
            turns: Consecutive turns of the document.
            tokens: `turns`, tokenised by `load_reader(language)`.
            is_fixed: For each turn, whether its language is already decided.
        """
        bounds = tokens.turn_bounds
        is_candidate = (np.diff(bounds) >= _MIN_TURN_WORDS) & np.logical_not(is_fixed)
        if not is_candidate.any():
            return {}
        if language in list_shipped_packs():
            evidence = compute_evidence(compute_word_weights(self.load_reader(language), tokens), bounds)
            is_candidate &= evidence < _CONCLUSIVE_TURN_EVIDENCE
        else:  # Only a turn in a shipped language would be treated differently.
            evidence = np.zeros(len(turns))
            is_candidate &= self._match_any_vocabulary([turn.text for turn in turns])
        languages = self._classify_candidates(tokens, bounds, is_candidate, language, evidence, _TURN_MARGIN)
        return {index: selected for index, selected in languages.items() if selected != language}

    def select_batch_languages(
        self, documents: Sequence[Sequence[Turn]], turns: Sequence[Turn], tokens: TokenTable
    ) -> list[str]:
        """Return the language of each turn of several documents, as if each were processed separately.

        Args:
            documents: The turns of each document. No turn states a language.
            turns: The concatenation of `documents`.
            tokens: `turns`, tokenised by `load_reader(DEFAULT_LANGUAGE)`.
        """
        turn_counts = list(map(len, documents))
        turn_bounds = list(accumulate(turn_counts, initial=0))
        document_languages = self._classify_documents(tokens, tokens.turn_bounds[turn_bounds])
        character_counts = np.diff(np.cumsum([0, *[len(turn.text) for turn in turns]])[turn_bounds])
        is_sampled = (character_counts > _MAX_SAMPLE_CHARACTERS) | (np.diff(turn_bounds) > _MAX_SAMPLE_TURNS)
        for index in is_sampled.nonzero()[0].tolist():
            document_languages[index] = self.select_document_language(documents[index])
        if all(count == 1 for count in turn_counts):
            return document_languages

        languages = [
            language
            for language, count in zip(document_languages, turn_counts, strict=True)
            for _ in range(count)
        ]
        indices_by_language: dict[str, list[int]] = {}
        for language, (start, stop) in zip(document_languages, pairwise(turn_bounds), strict=True):
            if stop - start > 1:
                indices_by_language.setdefault(language, []).extend(range(start, stop))
        for language, indices in indices_by_language.items():
            group = [turns[index] for index in indices]
            group_tokens = self.load_reader(language).tokenizer.tokenize([turn.text for turn in group])
            exceptions = self.select_turn_languages(language, group, group_tokens, [False] * len(group))
            for group_index, turn_language in exceptions.items():
                languages[indices[group_index]] = turn_language
        return languages

    def _classify_documents(self, tokens: TokenTable, bounds: NDArray[np.int64]) -> list[str]:
        """Return the language of each document, given (documents + 1,) `bounds` into English `tokens`."""
        weights = compute_word_weights(self.load_reader(DEFAULT_LANGUAGE), tokens)
        evidence = compute_evidence(weights, bounds)
        is_in_vocabulary = (evidence >= _MIN_KNOWN_WORD_EVIDENCE) & has_only_known_words(
            tokens, weights, bounds
        )
        is_inconclusive = (evidence < _CONCLUSIVE_DOCUMENT_EVIDENCE) & ~is_in_vocabulary
        languages = [DEFAULT_LANGUAGE] * len(evidence)
        for index, language in self._classify_candidates(
            tokens, bounds, is_inconclusive, DEFAULT_LANGUAGE, evidence, _DOCUMENT_MARGIN
        ).items():
            languages[index] = language
        return languages

    def _classify_candidates(
        self,
        tokens: TokenTable,
        bounds: NDArray[np.int64],
        is_candidate: NDArray[np.bool_],
        expected_language: str,
        evidence: NDArray[np.float64],
        margin: float,
    ) -> dict[int, str]:
        """Apply `classify_spans` to the candidates among the spans between `bounds`. Keys are indices."""
        indices = is_candidate.nonzero()[0]
        if not len(indices):
            return {}
        spans = list(map(range, bounds[indices].tolist(), bounds[indices + 1].tolist(), strict=True))
        languages = classify_spans(
            tokens, spans, expected_language, evidence[indices].tolist(), margin, self.load_reader
        )
        return dict(zip(indices.tolist(), languages, strict=True))

    def _match_any_vocabulary(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        """Return, for each text, whether its vocabulary evidence is positive for some shipped language."""
        matches = np.zeros(len(texts), np.bool_)
        for pipeline in map(self.load_reader, list_shipped_packs()):
            tokens = pipeline.tokenizer.tokenize(texts)
            matches |= compute_evidence(compute_word_weights(pipeline, tokens), tokens.turn_bounds) > 0
        return matches
