"""The public cleaning API: text or turns in; labels, repairs and edits out."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import accumulate, chain, groupby, pairwise
from operator import attrgetter
from os import PathLike
from typing import Any, NamedTuple

from crfrepair.cleaning import arguments
from crfrepair.cleaning.analysis import (
    AnalyzedBlock,
    build_tokens,
    merge_blocks,
    shift_repair,
    shift_unresolved,
)
from crfrepair.cleaning.blocks import Block, SoundTagFilter, build_blocks, iterate_batches
from crfrepair.cleaning.edits import make_edits
from crfrepair.cleaning.language_selection import LanguageSelector, get_stated_languages
from crfrepair.cleaning.levels import (
    CLEAN_VERBATIM,
    LEVELS,
    Disfluencies,
    choose_cuts,
)
from crfrepair.cleaning.pipeline import (
    DEFAULT_LANGUAGE,
    METHODS,
    UNDETERMINED,
    Pipeline,
    build_empty_pipeline,
    get_default_model,
    is_model_variant,
    load_pipeline,
)
from crfrepair.detection.model import load_model
from crfrepair.errors import UsageError, UsageTypeError
from crfrepair.formats.text import render_text, split_turns
from crfrepair.language.codes import (
    get_language_code,
    get_language_name,
    get_stated_language,
    is_known_language,
)
from crfrepair.language.pack import has_pack, list_shipped_packs, load_pack
from crfrepair.language.token_view import PhraseMatcher
from crfrepair.transcript import Analysis, Edit, Repair, Token, Turn, UnresolvedCorrection, splice

BLOCK_CHARACTERS = 1 << 18
"""Turns are processed in blocks of about this many characters. A longer turn is a block by itself."""
_CHARACTERS_PER_TOKEN = 8
_MAX_SAMPLE_SENTENCES = 100
_NO_DISFLUENCIES = Disfluencies((), ())

type _NameOrPath = str | PathLike[str]

_get_phrase_matcher = lru_cache(maxsize=64)(PhraseMatcher)
_logger = logging.getLogger("crfrepair")


class EditResult(NamedTuple):
    """The result of `Cleaner.find_edits`."""

    edits: list[Edit]
    unresolved_count: int
    """The number of corrections that were left in the text because no deletion applies them."""


@dataclass(frozen=True, init=False)
class Cleaner:
    """Cleans and analyses transcripts with fixed settings.

    A cleaner stores only its settings, so it is small when pickled and safe to share between threads. Models
    are loaded on first use, once per process.

    >>> Cleaner(keep=["um"]).clean("Um, we, uh, we left.")
    'Um, we left.'

    Args:
        lang: "auto", a language code or a pack file.
        level: "none", "fillers", "standard", "tight" or "clean-verbatim".
        method: "full", "crf" or "dime".
        model: A shipped model's name or a model file. By default, each language uses its shipped model, or
            the model that the environment variable CRFREPAIR_MODEL names if that is for the language.
        keep: Words and phrases that are never deleted.
        remove: Words and phrases that are always deleted.
        min_confidence: The probability, from 0 to 1, that a repair needs. None selects the model's own.

    Raises:
        UsageError: A setting has an invalid value.
        UsageTypeError: A setting has the wrong type.
        ModelError: A model that is needed to validate the settings is missing or damaged.
    """

    lang: str
    level: str
    method: str
    model: str | None
    keep: tuple[str, ...]
    remove: tuple[str, ...]
    min_confidence: float | None
    _default_model: str = field(default="", init=False, repr=False)
    """The model that applies to its own language only: a shipped variant, or CRFREPAIR_MODEL."""
    _document_language: str | None = field(default=None, init=False, repr=False)
    """The language that `for_turns` selected."""
    _warned_languages: set[str] | None = field(default=None, init=False, repr=False, compare=False)

    def __init__(
        self,
        lang: _NameOrPath = "auto",
        level: str = "standard",
        method: str = "full",
        model: _NameOrPath | None = None,
        keep: Iterable[str] = (),
        remove: Iterable[str] = (),
        min_confidence: float | None = None,
    ) -> None:
        if min_confidence is not None:
            min_confidence = arguments.validate_probability("min_confidence", min_confidence)
        vars(self).update(
            lang=arguments.validate_name_or_path("lang", lang),
            level=arguments.validate_choice("level", level, LEVELS),
            method=arguments.validate_choice("method", method, METHODS),
            model=None if model is None else arguments.validate_name_or_path("model", model),
            keep=arguments.validate_phrases("keep", keep),
            remove=arguments.validate_phrases("remove", remove),
            min_confidence=min_confidence,
        )
        if self.model is None:
            vars(self)["_default_model"] = get_default_model()
        elif is_model_variant(self.model):
            vars(self)["_default_model"] = self.model
        if conflicts := set(map(str.casefold, self.keep)) & set(map(str.casefold, self.remove)):
            raise UsageError(f"{min(conflicts)!r} is in both keep and remove")
        self._validate_language()

    @property
    def language(self) -> str:
        """The code of the configured language. With "auto", the one that `for_turns` selected, or English."""
        if self._selects_language:
            return self._document_language or DEFAULT_LANGUAGE
        if has_pack(self.lang):
            return load_pack(self.lang).language
        pipeline = self._load_configured_pipeline()
        return pipeline.pack.language if pipeline else get_language_code(self.lang)

    def clean(self, text: str) -> str:
        """Return plain `text` without its disfluencies. Speaker labels, timestamps and notes are preserved.

        Raises:
            UsageTypeError: `text` is not a string.
        """
        turns = split_turns(arguments.validate_text(text))
        return render_text(text, turns, self.edits(turns))

    def clean_texts[T](self, texts: Iterable[T]) -> list[T]:
        """Clean many texts in batches, with the same results as `clean` on each.

        Args:
            texts: Any iterable of strings, such as a pandas column. It may contain None, NaN and pandas.NA.

        Returns:
            The cleaned texts in order. Missing values are returned unchanged.

        Raises:
            UsageTypeError: `texts` is a string, or an item is neither a string nor a missing value.
        """
        results: list[Any] = list(arguments.validate_iterable("texts", texts, "strings"))
        indices = []
        for index, item in enumerate(results):
            if isinstance(item, str):
                indices.append(index)
            elif not arguments.is_missing_value(item):
                raise UsageTypeError(f"texts[{index}] must be a string or missing, not {type(item).__name__}")
        if self.level == "none":
            return results
        warned_languages: set[str] = set()
        sizes = [len(results[index]) + 1 for index in indices]
        # glibc reuses the arrays of half a block; those of a whole one are unmapped and page-fault again.
        for start, stop in iterate_batches(sizes, BLOCK_CHARACTERS // 2):
            batch = indices[start:stop]
            cleaned_texts = self._clean_batch([results[index] for index in batch], warned_languages)
            for index, cleaned_text in zip(batch, cleaned_texts, strict=True):
                results[index] = cleaned_text
        return results

    def analyze(self, text: str) -> Analysis:
        """Return the tokens, repairs and edits of plain `text`. Positions are indices into `text`.

        Raises:
            UsageTypeError: `text` is not a string.
        """
        turns = split_turns(arguments.validate_text(text))
        analysis = self.analyze_turns(turns)
        return replace(analysis, cleaned=render_text(text, turns, analysis.edits))

    def edits(self, turns: Sequence[Turn]) -> list[Edit]:
        """Return the edits for `turns` in order. This is faster than `analyze_turns`."""
        return self.find_edits(turns).edits

    def find_edits(self, turns: Sequence[Turn]) -> EditResult:
        """Return the edits for `turns` in order, with the number of unresolved corrections."""
        if self.level == "none":
            return EditResult([], 0)
        blocks = chain.from_iterable(self._iterate_blocks(turns, self._get_sound_tag_filter()))
        return self._edit_blocks(blocks, turns, (0, len(turns)))

    def analyze_turns(self, turns: Sequence[Turn]) -> Analysis:
        """Return the tokens, repairs and edits of `turns`.

        Tokens and repairs are the same at every level. `Analysis.cleaned` joins the turns with line breaks.
        """
        # Sound tags are tokens only while they are deleted, so their edits need a separate pass.
        edits_sound_tags = self._get_sound_tag_filter() is not None
        edits = self.edits(turns) if edits_sound_tags else []
        tokens: list[Token] = []
        repairs: list[Repair] = []
        unresolved: list[UnresolvedCorrection] = []
        for blocks in self._iterate_blocks(turns):
            results = [self._find_disfluencies(block, "tight") for block in blocks]
            if not edits_sound_tags:
                for block, disfluencies in zip(blocks, results, strict=True):
                    edits += self._make_edits(block, disfluencies, turns, (0, len(turns)))
            analyzed_block = merge_blocks(blocks, results)
            disfluencies = analyzed_block.disfluencies
            repairs += [shift_repair(repair, len(tokens)) for repair in disfluencies.repairs]
            unresolved += [
                shift_unresolved(correction, len(tokens)) for correction in disfluencies.unresolved
            ]
            tokens += build_tokens(analyzed_block)
        edits.sort(key=attrgetter("turn"))
        texts = [turn.text for turn in turns]
        for index, turn_edits in groupby(edits, attrgetter("turn")):
            splices = chain.from_iterable(edit.splices for edit in turn_edits)
            texts[index] = splice(texts[index], splices, turns[index].offset)
        return Analysis(
            tuple(turns),
            tuple(tokens),
            tuple(repairs),
            tuple(edits),
            "\n".join(texts),
            self.for_turns(turns).language,
            tuple(unresolved),
        )

    def analyze_blocks(self, turns: Sequence[Turn], level: str = "tight") -> Iterator[AnalyzedBlock]:
        """Yield the disfluencies that `level` needs, in turn order, without building an object per token."""
        for blocks in self._iterate_blocks(turns):
            yield merge_blocks(blocks, [self._find_disfluencies(block, level) for block in blocks])

    def tag_sentences(self, sentences: Iterable[Iterable[str]]) -> list[list[str]]:
        """Return the detector's label for each token of each sentence, before verification.

        Raises:
            UsageTypeError: A sentence is not an iterable of strings.
        """
        token_lists = arguments.validate_sentences(sentences)
        if self._selects_language:
            sample = [Turn(" ".join(tokens)) for tokens in token_lists[:_MAX_SAMPLE_SENTENCES]]
            cleaner = self.for_turns(sample)
            pipeline = cleaner._load_pipeline(cleaner.language, cleaner._warned_languages or set())
        else:
            pipeline = self._load_configured_pipeline()
        if pipeline is None:
            return [["O"] * len(tokens) for tokens in token_lists]
        token_counts = list(map(len, token_lists))
        labels: list[str] = []
        for start, stop in iterate_batches(token_counts, BLOCK_CHARACTERS // _CHARACTERS_PER_TOKEN):
            labels += pipeline.tag_sentences(token_lists[start:stop], self.method, self.min_confidence)
        return [labels[start:stop] for start, stop in pairwise(accumulate(token_counts, initial=0))]

    def for_turns(self, turns: Sequence[Turn]) -> Cleaner:
        """Return a cleaner with the language of `turns` fixed, for a document that is processed in parts."""
        if self._document_language or not self._selects_language:
            return self
        cleaner = copy(self)
        vars(cleaner).update(
            _document_language=self._selector.select_document_language(turns), _warned_languages=set()
        )
        return cleaner

    @property
    def _selects_language(self) -> bool:
        if self.lang != "auto":
            return False
        if not self._default_model:
            return self.model is None
        return (
            is_model_variant(self._default_model) or load_model(self._default_model).language != UNDETERMINED
        )

    @property
    def _selector(self) -> LanguageSelector:
        return LanguageSelector(self._default_model if is_model_variant(self._default_model) else "")

    def _validate_language(self) -> None:
        if self.lang in list_shipped_packs():
            return
        if has_pack(self.lang):
            load_pack(self.lang)
        elif self.lang != "auto":
            self._load_configured_pipeline()

    def _load_configured_pipeline(self) -> Pipeline | None:
        """Return the pipeline for `lang` and `model`, or None if only `remove` applies to the language."""
        try:
            return load_pipeline(self.lang, self.model, self._default_model)
        except UsageError:
            if self.remove and self.model is None and is_known_language(get_language_code(self.lang)):
                return None
            raise

    def _load_pipeline(self, language: str, warned_languages: set[str]) -> Pipeline | None:
        """Return the pipeline for a turn's language. If there is none, log one warning and return None."""
        if not self._selects_language and language == self.language:
            return self._load_configured_pipeline()
        default_model = self._default_model
        if language in list_shipped_packs() or (
            default_model and load_model(default_model).language == language
        ):
            return load_pipeline(language, None, default_model)
        if language not in warned_languages:
            warned_languages.add(language)
            _logger.warning(
                "%s in %s, which has no language pack, so no disfluencies were removed there. To add the "
                "language, write a pack (docs/languages.md) and pass --lang %s.toml; if the language is "
                "wrong, pass --lang %s",
                "the text is" if language == self._document_language else "some turns are",
                get_language_name(language),
                language,
                " or ".join(list_shipped_packs()),
            )
        return None

    def _get_sound_tag_filter(self) -> SoundTagFilter:
        """Return a predicate for the sound tags that may be deleted, or None if there are none."""
        if self.level == CLEAN_VERBATIM:
            return lambda tag: True
        listed_tags = {phrase.casefold() for phrase in self.remove if phrase[0] in "[<("}
        return (lambda tag: tag.casefold() in listed_tags) if listed_tags else None

    def _iterate_blocks(
        self, turns: Sequence[Turn], sound_tag_filter: SoundTagFilter = None
    ) -> Iterator[list[Block]]:
        """Yield, for each batch of `turns`, one tokenised block per language."""
        cleaner = self.for_turns(turns)
        language = cleaner.language
        warned_languages = set() if cleaner._warned_languages is None else cleaner._warned_languages
        load_language = partial(cleaner._load_pipeline, warned_languages=warned_languages)
        stated_languages = get_stated_languages(turns)
        # A stated language is final, unless it is a document-level field that permits deletions in all turns.
        uses_stated_languages = (
            bool(stated_languages) or len(turns) == 1 or language not in list_shipped_packs()
        )
        # The language of a document's only turn was decided with the document's.
        is_classified = len(turns) == 1 and cleaner is not self and not turns[0].language
        classifies_turns = self._selects_language and not is_classified
        for start, stop in iterate_batches([len(turn.text) + 1 for turn in turns], BLOCK_CHARACTERS):
            batch = turns[start:stop]
            languages = [language] * len(batch)
            if stated_languages:
                languages = [stated_languages.get(index, language) for index in range(start, stop)]
            tokenized = None
            if classifies_turns:
                reader = self._selector.load_reader(language)
                tokenized = reader, reader.tokenizer.tokenize([turn.text for turn in batch], sound_tag_filter)
                is_fixed = [False] * len(batch)
                if uses_stated_languages:
                    is_fixed = [bool(get_stated_language(turn.language)) for turn in batch]
                exceptions = self._selector.select_turn_languages(language, batch, tokenized[1], is_fixed)
                for index, turn_language in exceptions.items():
                    languages[index] = turn_language
            yield build_blocks(start, batch, languages, load_language, sound_tag_filter, tokenized)

    def _clean_batch(self, texts: Sequence[str], warned_languages: set[str]) -> list[str]:
        documents = list(map(split_turns, texts))
        turns = list(chain.from_iterable(documents))
        document_bounds = list(accumulate(map(len, documents), initial=0))
        sound_tag_filter = self._get_sound_tag_filter()
        if self._selects_language and not self._document_language:
            reader = self._selector.load_reader(DEFAULT_LANGUAGE)
            tokens = reader.tokenizer.tokenize([turn.text for turn in turns])
            languages = self._selector.select_batch_languages(documents, turns, tokens)
            load_language = partial(self._load_pipeline, warned_languages=warned_languages)
            tokenized = None if sound_tag_filter else (reader, tokens)
            blocks: Iterable[Block] = build_blocks(
                0, turns, languages, load_language, sound_tag_filter, tokenized
            )
        else:
            blocks = chain.from_iterable(self._iterate_blocks(turns, sound_tag_filter))
        edits = self._edit_blocks(blocks, turns, document_bounds).edits

        cleaned_texts = list(texts)
        document_indices = [index for index, document in enumerate(documents) for _ in document]
        for index, group in groupby(edits, lambda edit: document_indices[edit.turn]):
            document_edits = list(group)
            if self.level == CLEAN_VERBATIM:  # Only label removal reads `Edit.turn`.
                first_turn = document_bounds[index]
                document_edits = [replace(edit, turn=edit.turn - first_turn) for edit in document_edits]
            cleaned_texts[index] = render_text(texts[index], documents[index], document_edits)
        return cleaned_texts

    def _edit_blocks(
        self, blocks: Iterable[Block], turns: Sequence[Turn], document_bounds: Sequence[int]
    ) -> EditResult:
        edits: list[Edit] = []
        unresolved_count = 0
        for block in blocks:
            disfluencies = self._find_disfluencies(block, self.level)
            edits += self._make_edits(block, disfluencies, turns, document_bounds)
            unresolved_count += len(disfluencies.unresolved)
        edits.sort(key=attrgetter("turn"))
        return EditResult(edits, unresolved_count)

    def _find_disfluencies(self, block: Block, level: str) -> Disfluencies:
        if block.pipeline is None:
            return _NO_DISFLUENCIES
        return block.pipeline.find_disfluencies(
            block.words, level, self.method, self.min_confidence, block.turns
        )

    def _make_edits(
        self, block: Block, disfluencies: Disfluencies, turns: Sequence[Turn], document_bounds: Sequence[int]
    ) -> list[Edit]:
        """`turns` are all turns of the call; `document_bounds` are the indices that delimit documents."""
        keep = _get_phrase_matcher(self.keep)
        cuts = choose_cuts(block.words, disfluencies, self.level, keep, _get_phrase_matcher(self.remove))
        if self.level == CLEAN_VERBATIM:
            from crfrepair.cleaning.acknowledgements import Dialogue
            from crfrepair.cleaning.verbatim import add_verbatim_cuts

            dialogue = Dialogue(turns, document_bounds, block.first_turn)
            cuts = add_verbatim_cuts(block.words, block.pack, cuts, disfluencies.unresolved, dialogue, keep)
        pack = block.pack or build_empty_pipeline().pack
        return make_edits(block.words, pack, cuts, block.turns, block.first_turn)


def clean(text: str, *, lang: _NameOrPath = "auto", level: str = "standard", **settings: Any) -> str:
    """Remove the disfluencies from plain text.

    >>> clean("Um, I, I need two, uh, tickets.")
    'I need two tickets.'

    Args:
        text: The transcript. Speaker labels, timestamps and notes are preserved.
        lang: "auto", a language code or a pack file.
        level: "none", "fillers", "standard", "tight" or "clean-verbatim".
        **settings: Any other argument of `Cleaner`.

    Returns:
        The cleaned text, with the same number of lines.

    Raises:
        UsageError: A setting has an invalid value.
        UsageTypeError: `text` is not a string, or a setting has the wrong type.
    """
    return Cleaner(lang, level, **settings).clean(text)


def clean_texts[T](
    texts: Iterable[T], *, lang: _NameOrPath = "auto", level: str = "standard", **settings: Any
) -> list[T]:
    """Clean many texts in batches, with the same results as `clean` on each.

    >>> clean_texts(["Um, we left.", None])
    ['We left.', None]

    Args:
        texts: Any iterable of strings, such as a pandas column. It may contain None, NaN and pandas.NA.
        lang: "auto", which selects a language for each text, a language code or a pack file.
        level: As for `clean`.
        **settings: Any other argument of `Cleaner`.

    Returns:
        The cleaned texts in order. Missing values are returned unchanged.

    Raises:
        UsageError: A setting has an invalid value.
        UsageTypeError: `texts` is a string, or an item is neither a string nor a missing value.
    """
    return Cleaner(lang, level, **settings).clean_texts(texts)


def analyze(text: str, *, lang: _NameOrPath = "auto", level: str = "standard", **settings: Any) -> Analysis:
    """Find the tokens, repairs and edits of plain text. The arguments and exceptions are those of `clean`.

    Returns:
        An `Analysis` whose positions are indices into `text`.
    """
    return Cleaner(lang, level, **settings).analyze(text)


def tag_sentence(tokens: Iterable[str], *, lang: _NameOrPath = "en", **settings: Any) -> list[str]:
    """Label the reparanda of one sentence.

    >>> tag_sentence(["it", "was", "the", "the", "dog"])
    ['O', 'O', 'BE_IP_S', 'O', 'O']

    Args:
        tokens: The sentence's words, with or without punctuation.
        lang: A language code, a pack file or "auto".
        **settings: `method`, `model` or `min_confidence`, as for `Cleaner`.

    Returns:
        One of the nine labels for each token.

    Raises:
        UsageError: A setting has an invalid value.
        UsageTypeError: `tokens` is not an iterable of strings.
    """
    return Cleaner(lang, **settings).tag_sentences([tokens])[0]


def tag_sentences(
    sentences: Iterable[Iterable[str]], *, lang: _NameOrPath = "en", **settings: Any
) -> list[list[str]]:
    """Apply `tag_sentence` to many sentences in batches, which is much faster than one call for each."""
    return Cleaner(lang, **settings).tag_sentences(sentences)
