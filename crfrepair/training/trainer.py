"""`train`: fit a new model, or adapt a base model, to a user's corpora."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import chain
from math import sqrt
from pathlib import Path

from crfrepair import __version__
from crfrepair.cleaning.pipeline import UNDETERMINED, build_pipeline
from crfrepair.datasets.annotation import AnnotationRole, Utterance, strip_word, to_labels
from crfrepair.datasets.corpus import Corpus, compute_digest, count_words, get_main_language
from crfrepair.datasets.files import FilePath, list_paths
from crfrepair.datasets.readers.transcripts import read_transcript_utterances
from crfrepair.datasets.registry import Source, read_corpora
from crfrepair.detection.labels import LABELS
from crfrepair.detection.model import Model, list_shipped_models, load_model
from crfrepair.detection.templates import DEFAULT_TEMPLATES
from crfrepair.detection.vocabulary import CueType
from crfrepair.errors import InputError, UsageError
from crfrepair.evaluation.prediction import predict_utterances
from crfrepair.language.pack import has_pack
from crfrepair.training.adaptation import (
    ADAPTER_MIN_F_GAIN,
    ADAPTER_TEMPLATES,
    attach_adapter,
    get_adapter_l2_candidates,
)
from crfrepair.training.cues import find_cues, get_fillers
from crfrepair.training.objectives import AdapterObjective, CrfObjective
from crfrepair.training.passages import (
    MIN_HELD_OUT_REPAIRS,
    augment_passages,
    get_copy_count,
    split_held_out,
    split_passages,
)
from crfrepair.training.selection import FitResult, FitSettings, Thresholds, fit_crf
from crfrepair.training.sources import parse_language, read_labelled_corpora
from crfrepair.training.vocabulary import build_vocabulary

MIN_L2, MAX_L2 = 1e-4, 1e4

logger = logging.getLogger("crfrepair")


def train(
    corpora: Source | Iterable[Source],
    *,
    edited: FilePath | Iterable[FilePath] | None = None,
    base: Model | FilePath | None = None,
    lang: str = "auto",
    fillers: Iterable[str] = (),
    format: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
    part: str | None = None,
    dev: Source | Iterable[Source] | None = None,
    l2: float | Sequence[float] | None = None,
    passes: int | None = None,
    augment: bool = True,
    unlabelled: Iterable[FilePath] = (),
    recipe: str | None = None,
    recipe_corpora: FilePath | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Model:
    """Train a repair model. `Model.save` writes it to a file.

    Args:
        corpora: Labelled files, directories or zip files. With `edited`, verbatim transcripts.
        edited: For each of `corpora`, its edited transcript or reviewed edit list, or a directory of them.
        base: A model to adapt: a shipped model's name, a path or a `Model`.
        lang: A language code or a pack file. By default, the language that the corpus states.
        fillers: Filled pauses that neither the pack nor the corpus marks.
        format: The corpus format or, with `edited`, the transcript format. By default it is detected.
        column: With `edited`, the column, field or tiers that contain the speech.
        encoding: The encoding of text files. By default it is detected.
        part: The part to read from a corpus that is split. By default "train", or else "all".
        dev: Labelled data on which to choose `l2` and the threshold. By default a seventh of `corpora`
            is held out for that, and the final model is trained on all of it.
        l2: The regularisation strength, or the candidates. By default three, scaled to the data's size.
        passes: The number of passes over the data. By default 3 to 10, by the data's size.
        augment: Whether to also learn the corpus in other transcription styles. An adapter never does.
        unlabelled: Transcripts for self-training: a first model labels them, and a second learns from them.
        recipe: The name of a shipped model whose training data is added.
        recipe_corpora: The directory that contains the corpora of `recipe`.
        seed: Seeds every random choice.
        progress: Whether to show progress bars on standard error.

    Returns:
        The model. Its `about` records the data and the chosen settings.

    Raises:
        UsageError: An argument is invalid, or two arguments conflict.
        InputError: A file is malformed, or the data has no repairs.
        ModelError: `base` cannot be loaded.
    """
    l2_candidates = _parse_l2_candidates(l2)
    if passes is not None and passes < 1:
        raise UsageError(f"passes must be at least 1; got {passes}")
    fillers = fillers if isinstance(fillers, str) else list(fillers)
    parent = _load_parent_model(base, recipe, recipe_corpora, lang, fillers)
    lang = parent.language if parent else lang
    parent_fillers = parent.vocabulary.get_cue_phrases(CueType.FILLER) if parent else []
    fillers = parent_fillers or fillers

    requested_language = parse_language(lang)
    training_corpora = read_labelled_corpora(
        corpora,
        edited=edited,
        lang=lang,
        fillers=fillers,
        format=format,
        column=column,
        encoding=encoding,
        part=part,
    )
    language = requested_language or get_main_language(training_corpora) or UNDETERMINED
    dev_corpora = (
        read_corpora(dev, None if edited else format, ("dev", "all"), language, encoding) if dev else []
    )
    if {corpus.digest for corpus in training_corpora} & {corpus.digest for corpus in dev_corpora}:
        raise UsageError("the dev data is also training data; hold out other conversations")
    transcripts = [
        utterance
        for path in list_paths(unlabelled)
        for utterance in read_transcript_utterances(path, encoding)
    ]

    pack_name = lang if has_pack(lang) else language
    cues = find_cues(
        pack_name, [utterance for corpus in training_corpora for utterance in corpus.raw_utterances], fillers
    )
    filled_pauses = get_fillers(cues)
    conversations = [
        conversation.flatten_utterances(filled_pauses)
        for corpus in training_corpora
        for conversation in corpus.conversations
    ]
    utterances = list(chain.from_iterable(conversations))
    _check_training_data(utterances, training_corpora[0].name, needs_repairs=parent is None)
    if not has_pack(pack_name) and not parent:
        _log_missing_pack(language, filled_pauses)

    augment = augment and base is None
    copy_count = get_copy_count(count_words(utterances)) if augment else 1
    passages = split_passages(conversations)
    training, held_out = (
        augment_passages(subset, copy_count, seed) if augment else list(chain.from_iterable(subset))
        for subset in ((passages, []) if dev or recipe else split_held_out(passages, seed))
    )
    if dev:
        held_out = [
            utterance for corpus in dev_corpora for utterance in corpus.flatten_utterances(filled_pauses)
        ]
    if len(l2_candidates) > 1 and not held_out:
        raise UsageError(
            f"choosing among {len(l2_candidates)} values of l2 needs dev data, or a corpus large enough to "
            f"hold out {MIN_HELD_OUT_REPAIRS} repairs"
        )
    if recipe and recipe_corpora:
        # Recipes are a higher layer, and import this package.
        training += import_module("crfrepair.recipes.samples").sample_crf_data(
            recipe, Path(recipe_corpora), seed
        )

    word_count = count_words(training) + (0 if dev else count_words(held_out))
    defaults = _get_default_settings(word_count, copy_count, is_adapter=base is not None)
    settings = replace(
        defaults,
        l2_candidates=l2_candidates or defaults.l2_candidates,
        min_f_gain=0 if l2_candidates else defaults.min_f_gain,
        passes=passes or defaults.passes,
        seed=seed,
        thresholds=Thresholds(parent.get_threshold(is_sentence=True), parent.threshold) if parent else None,
        progress=progress,
    )
    logger.info("training on %s words, in %d passes", f"{word_count:,}", settings.passes)
    vocabulary = (
        parent.vocabulary if parent else build_vocabulary([*utterances, *transcripts], cues, seed=seed)
    )
    objective = AdapterObjective(parent) if parent and base is not None else CrfObjective()

    def build_model(result: FitResult) -> Model:
        if parent:
            return replace(parent, crf=result.crf) if recipe else attach_adapter(parent, result.crf)
        labelling_threshold, cleaning_threshold = result.thresholds
        return Model(
            language, vocabulary, result.crf, cleaning_threshold, sentence_threshold=labelling_threshold
        )

    result = fit_crf(training, held_out, vocabulary, objective, settings, refit=not dev)
    if transcripts:
        pseudo_labelled = predict_utterances(
            build_pipeline(build_model(result)), transcripts, is_sentence=False
        )
        repair_count = sum(len(utterance.brackets) for utterance in pseudo_labelled)
        logger.info("self-training on %s more repairs, model-labelled", f"{repair_count:,}")
        combined = [*training, *([] if dev else held_out), *pseudo_labelled]
        second = fit_crf(combined, [], vocabulary, objective, replace(settings, l2_candidates=[result.l2]))
        result = replace(result, crf=second.crf)

    metadata = {
        "made_by": f"crfrepair {__version__}",
        "labels": LABELS,
        "data": [_describe_corpus(corpus) for corpus in training_corpora],
        "unlabelled": compute_digest(transcripts) if transcripts else None,
        "recipe": {"name": recipe, **parent.about} if parent and recipe else None,
        "base": dict(parent.about) if parent and not recipe else None,
        "settings": {
            "algorithm": "adagrad",
            "l2": result.l2,
            "passes": settings.passes,
            "cutoff": settings.cutoff,
            "seed": seed,
            "augment": augment,
            "dev_f_by_l2": {f"{candidate:g}": f_score for candidate, f_score in result.f_by_l2.items()},
        },
    }
    return replace(build_model(result), about=metadata)


def _get_default_settings(word_count: int, copy_count: int, is_adapter: bool) -> FitSettings:
    """Return settings for `word_count` training words, in which each source word occurs `copy_count` times.

    A small corpus needs more passes and less regularisation, and also needs its rare features.
    """
    source_word_count = word_count // copy_count
    passes = min(max(600_000 // word_count, 3), 10)
    min_frequency = 1 if source_word_count < 3000 else 2 if source_word_count < 60_000 else 3
    cutoff = (min_frequency - 1) * copy_count + 1
    if is_adapter:
        return FitSettings(
            ADAPTER_TEMPLATES, get_adapter_l2_candidates(word_count), passes, cutoff, ADAPTER_MIN_F_GAIN
        )
    l2 = round(max(min(sqrt(word_count) / 12, word_count / 2000), 0.3), 1)
    return FitSettings(DEFAULT_TEMPLATES, (l2, round(l2 / 3, 1), round(l2 * 2, 1)), passes, cutoff)


def _parse_l2_candidates(l2: float | Sequence[float] | None) -> Sequence[float]:
    if l2 is None:
        return ()
    values = list(dict.fromkeys(l2)) if isinstance(l2, Iterable) else [l2]
    if not values or not all(
        isinstance(value, int | float) and MIN_L2 <= value <= MAX_L2 for value in values
    ):
        raise UsageError(f"l2 must be from {MIN_L2:g} to {MAX_L2:g}; got {l2!r}")
    return values


def _load_parent_model(
    base: Model | FilePath | None,
    recipe: str | None,
    recipe_corpora: FilePath | None,
    lang: str,
    fillers: Iterable[str],
) -> Model | None:
    """Return the model of `base` or `recipe`, which supplies the language, vocabulary and thresholds."""
    if (recipe is None) != (recipe_corpora is None):
        raise UsageError(f"recipe and recipe_corpora must both be set; got {recipe=}, {recipe_corpora=}")
    if recipe is not None and recipe_corpora is not None:
        if base is not None:
            raise UsageError("base and recipe cannot be combined")
        if recipe not in list_shipped_models():
            raise UsageError(f"unknown recipe {recipe!r}; choose from {', '.join(list_shipped_models())}")
        if not Path(recipe_corpora).is_dir():
            raise InputError("is not a directory of corpora", recipe_corpora)
        base = recipe
    if base is None:
        return None
    if not isinstance(base, Model | str | os.PathLike):
        raise UsageError(f"base must be a model's name, a path or a Model; got {type(base).__name__}")
    model = base if isinstance(base, Model) else load_model(base)
    if fillers or parse_language(lang) not in (None, model.language):
        source = "recipe" if recipe else "base model"
        raise UsageError(
            f"the {source} sets the language ({model.language}) and the fillers; omit lang and fillers"
        )
    return model


def _check_training_data(utterances: Sequence[Utterance], corpus_name: str, needs_repairs: bool) -> None:
    """Raise InputError if there is no word, or if `needs_repairs` and no word is in a reparandum."""
    labelled_words = (
        (word, label)
        for utterance in utterances
        for word, role, label in zip(utterance.words, utterance.roles, to_labels(utterance), strict=True)
        if role != AnnotationRole.FILLER
    )
    if not any(strip_word(word) and (label != "O" or not needs_repairs) for word, label in labelled_words):
        cause = "marks no repairs" if needs_repairs else "has no words"
        raise InputError(f"{cause}, so there is nothing to learn", corpus_name)


def _log_missing_pack(language: str, filled_pauses: Iterable[str]) -> None:
    cause = "no language is named (see --lang)" if language == UNDETERMINED else f"{language} has no pack"
    listing = ", ".join(sorted(filled_pauses)) or "none; name them with --fillers"
    logger.info("%s, so no word lists apply. Filled pauses: %s", cause, listing)


def _describe_corpus(corpus: Corpus) -> dict[str, object]:
    return {
        "name": corpus.name,
        "format": corpus.format,
        "part": corpus.part,
        "words": corpus.word_count,
        "skipped_words": corpus.skipped_word_count,
        "digest": corpus.digest,
    }
