"""`evaluate`: score a model's labels on a labelled corpus."""

import hashlib
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from crfrepair import __version__
from crfrepair.cleaning.cleaner import Cleaner
from crfrepair.cleaning.pipeline import Pipeline, build_pipeline, load_pipeline
from crfrepair.datasets.annotation import Utterance
from crfrepair.datasets.augmentation import merge_turns, remove_fragments, remove_punctuation
from crfrepair.datasets.corpus import Corpus, compute_digest, get_main_language
from crfrepair.datasets.files import FilePath
from crfrepair.datasets.registry import Source, read_corpora
from crfrepair.detection.model import Model, load_model
from crfrepair.errors import UsageError
from crfrepair.evaluation.metrics import Scores, score_utterances
from crfrepair.evaluation.prediction import get_filled_pauses, predict_utterances
from crfrepair.language.pack import has_pack

DEFAULT_PARTS = ("test", "dev", "all")
"""Unless a part is named, the first of these that the corpus has is scored."""

logger = logging.getLogger("crfrepair")


@dataclass(frozen=True)
class InputStyle:
    """How the corpus is presented to the model. The fields are the arguments of `evaluate`."""

    bare: bool = False
    fragments: bool = True
    turns: bool = False

    def apply(self, conversation: Sequence[Utterance]) -> list[Utterance]:
        """Return `conversation` in this style."""
        utterances: Iterable[Utterance] = merge_turns(conversation) if self.turns else conversation
        if not self.fragments:
            utterances = map(remove_fragments, utterances)
        return list(map(remove_punctuation, utterances) if self.bare else utterances)


@dataclass(frozen=True)
class EvaluationSetup:
    """A detector, the conversations as it sees them, and the fields of the signature."""

    pipeline: Pipeline
    gold: list[list[Utterance]]
    signature_fields: dict[str, object]


def evaluate(
    corpora: Source | Iterable[Source],
    model: Model | FilePath | None = None,
    *,
    lang: str = "auto",
    method: str = "full",
    min_confidence: float | None = None,
    format: str | None = None,
    encoding: str | None = None,
    part: str | None = None,
    bare: bool = False,
    fragments: bool = True,
    turns: bool = False,
    rule: bool = False,
    seed: int = 0,
) -> Scores:
    """Score a detector's labels, before verification, against those of the corpora.

    Args:
        corpora: Labelled files, directories or zip files.
        model: A shipped model's name, a path or a `Model`. By default, the language's shipped model.
        lang: A language code or a pack file. By default the model's, or else the corpus's, or else English.
        method: The detection method, as for `clean`.
        min_confidence: Replaces the model's threshold.
        format: The corpus format. By default it is detected.
        encoding: The encoding of the files. By default it is detected.
        part: The part to score. By default "test", or else "dev", or else "all".
        bare: Whether to remove punctuation and capitals.
        fragments: Whether to keep word fragments.
        turns: Whether to join each speaker's consecutive utterances.
        rule: Whether to score the distance-2 repetition rule instead, with the same word lists.
        seed: Seeds the bootstrap intervals.

    Returns:
        The scores, with their signature and the list of errors.

    Raises:
        UsageError: An argument is invalid, or no model is shipped for the language.
        InputError: A corpus is malformed.
        ModelError: The model cannot be loaded.
    """
    style = InputStyle(bare, fragments, turns)
    setup = prepare_evaluation(corpora, model, lang, method, min_confidence, style, format, part, encoding)
    pipeline, fields = setup.pipeline, setup.signature_fields
    if rule:
        pipeline, method = Pipeline(pipeline.pack, None), "full"
        fields |= {"model": "none", "method": "rule", "threshold": None}
    utterances = list(chain.from_iterable(setup.gold))
    predicted = predict_utterances(pipeline, utterances, method, min_confidence, is_sentence=not turns)
    return add_signature(score_utterances(setup.gold, predicted), fields, seed)


def prepare_evaluation(
    corpora: Source | Iterable[Source],
    model: Model | FilePath | None,
    lang: str,
    method: str,
    min_confidence: float | None,
    style: InputStyle,
    format: str | None = None,
    part: str | None = None,
    encoding: str | None = None,
) -> EvaluationSetup:
    """Load the detector and read the corpora. Arguments and exceptions are those of `evaluate`."""
    Cleaner(method=method, min_confidence=min_confidence)  # Validates both.
    loaded_model = model if model is None or isinstance(model, Model) else load_model(model)
    language = lang if lang != "auto" else loaded_model.language if loaded_model else None
    gold_corpora = read_corpora(corpora, format, part or DEFAULT_PARTS, language, encoding)
    if isinstance(model, Model):
        pipeline = build_pipeline(model)
    else:
        language = language or get_main_language(gold_corpora) or "en"
        if not model and not has_pack(language):
            raise UsageError(f"no model is shipped for the language {language!r}; train one, and name it")
        pipeline = load_pipeline(language, os.fspath(model) if model else None)
    if pipeline.model and any(corpus.digest in str(pipeline.model.about) for corpus in gold_corpora):
        logger.warning("the model was trained on this data, so the scores are too high; see --folds")

    fillers = get_filled_pauses(pipeline)
    gold = [
        conversation.flatten_utterances(fillers)
        for corpus in gold_corpora
        for conversation in corpus.conversations
    ]
    if min_confidence is None and pipeline.model:
        min_confidence = pipeline.model.get_threshold(not style.turns)
    fields = describe_data(gold_corpora, gold, style)
    fields |= {"model": _describe_model(model, pipeline), "method": method, "threshold": min_confidence}
    return EvaluationSetup(pipeline, list(map(style.apply, gold)), fields)


def describe_data(
    corpora: Iterable[Corpus], gold: Iterable[Sequence[Utterance]], style: InputStyle
) -> dict[str, object]:
    """Return the signature fields that identify the data. `gold` is the data before `style` is applied."""
    return {
        "corpus": "+".join(f"{corpus.name}/{corpus.part}" for corpus in corpora),
        "data": compute_digest(chain.from_iterable(gold)),
        "units": "turns" if style.turns else "utterances",
        "text": "bare" if style.bare else "written",
        "fragments": "yes" if style.fragments else "no",
    }


def add_signature(scores: Scores, fields: Mapping[str, object], seed: int) -> Scores:
    """Return `scores` with the bootstrap `seed`, and a signature that starts with `fields`."""
    fields = {**fields, "ci": f"{len(scores.counts)}-{scores.unit}", "seed": seed, "version": __version__}
    return replace(scores, signature="|".join(f"{key}:{value}" for key, value in fields.items()), seed=seed)


def _describe_model(model: Model | FilePath | None, pipeline: Pipeline) -> str:
    if pipeline.model is None:
        return "none"
    name = pipeline.model.language if model is None or isinstance(model, Model) else Path(model).name
    weights = b"".join(crf.weights.tobytes() for crf in (pipeline.model.crf, pipeline.model.adapter) if crf)
    return f"{name}/{hashlib.sha256(weights).hexdigest()[:8]}"
