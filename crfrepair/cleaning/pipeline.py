"""The pack, model and tokeniser of one language, and the rules that select a model for a language."""

import os
from collections.abc import Sequence
from functools import cache, lru_cache
from threading import Lock

from crfrepair.cleaning.fillers import clear_guarded_filler_flags, find_fillers
from crfrepair.cleaning.levels import MARKER_LEVELS, Disfluencies
from crfrepair.cleaning.markers import find_markers
from crfrepair.cleaning.verifier import verify_repairs
from crfrepair.detection.fragments import RankedVocabulary, find_fragments
from crfrepair.detection.labels import LABELS, Detection, make_span_labels
from crfrepair.detection.model import Model, list_shipped_models, load_model
from crfrepair.detection.repetitions import detect_repeats
from crfrepair.detection.vocabulary import CueType
from crfrepair.errors import ModelError
from crfrepair.language.codes import get_language_code
from crfrepair.language.pack import LanguagePack, build_minimal_pack, has_pack, list_shipped_packs, load_pack
from crfrepair.language.token_view import TokenView, view_array
from crfrepair.language.tokenizer import Tokenizer
from crfrepair.transcript import Turn

METHODS = ("full", "crf", "dime")
DEFAULT_LANGUAGE = "en"
UNDETERMINED = "und"
"""The language of a model whose training corpus did not state one."""
MODEL_VARIABLE = "CRFREPAIR_MODEL"
"""The environment variable that names the user's default model."""

_load_lock = Lock()


class Pipeline:
    """Finds disfluencies in one language. Without a model, the distance-2 detector finds the repetitions."""

    def __init__(self, pack: LanguagePack, model: Model | None) -> None:
        self.pack, self.model = pack, model
        word_ids = model.vocabulary.word_ids if model else {}
        self.tokenizer = Tokenizer(pack.class_flags, word_ids)
        self.lexicon = RankedVocabulary(word_ids)

    def detect(
        self,
        words: TokenView,
        method: str,
        min_confidence: float | None,
        turns: Sequence[Turn] = (),
        is_sentence: bool = False,
    ) -> Detection:
        """Run the detector, without verification.

        Args:
            words: Tokens from `self.tokenizer`.
            method: One of `METHODS`.
            min_confidence: The decision threshold, or None for the detector's own.
            turns: The source of `words`. The method "dime" reads their times and dialogue acts.
            is_sentence: Whether each turn is exactly one sentence.
        """
        if method == "dime":
            from crfrepair.detection.dime.detector import detect_dime

            return detect_dime(words, self.pack, turns, min_confidence)
        if self.model is None:
            return detect_repeats(words, self.pack)
        return self.model.detect(words.tokens, method, min_confidence, is_sentence)

    def find_disfluencies(
        self,
        words: TokenView,
        level: str,
        method: str,
        min_confidence: float | None,
        turns: Sequence[Turn] = (),
    ) -> Disfluencies:
        """Return the verified disfluencies that `level` needs. The other arguments are those of `detect`."""
        fillers, fragments = find_fillers(words, self.pack), find_fragments(words, self.lexicon)
        if level == "fillers" or not len(words.tokens):
            return Disfluencies(fillers, fragments)
        clear_guarded_filler_flags(words, self.pack, fillers)
        detection = self.detect(words, method, min_confidence, turns)
        repairs, unresolved = verify_repairs(words, self.pack, detection, fragments, min_confidence)
        markers = find_markers(words, self.pack, detection, unresolved) if level in MARKER_LEVELS else []
        return Disfluencies(fillers, fragments, repairs, markers, unresolved)

    def tag_sentences(
        self, sentences: Sequence[Sequence[str]], method: str, min_confidence: float | None
    ) -> list[str]:
        """Return the detector's label for each string of each sentence, as one flat list."""
        tokens, string_index_array = self.tokenizer.tokenize_words(sentences)
        string_labels = ["O"] * sum(map(len, sentences))
        if not len(tokens):
            return string_labels
        labels = self.detect(TokenView(tokens), method, min_confidence, is_sentence=True).labels
        token_indices = labels.nonzero()[0]  # (reparandum tokens,)
        string_indices = view_array(string_index_array)
        start = previous_stop = 0
        for index, label in zip(token_indices.tolist(), labels[token_indices].tolist(), strict=True):
            name, string_index = LABELS[label], string_indices[index]
            if name.startswith("BE"):
                start = max(string_index, previous_stop)
            if "IP" in name:
                # A string may contain several tokens ("I-I"). Its last token decides its label.
                ends_string = index + 1 == len(string_indices) or string_indices[index + 1] != string_index
                if (stop := string_index + ends_string) > start:
                    string_labels[start:stop] = make_span_labels(stop - start, name.endswith("_S"))
                    previous_stop = stop
        return string_labels


def load_pipeline(
    language: str = "auto", model: str | None = None, default_model: str | None = None
) -> Pipeline:
    """Return the pipeline for a language. Packs and models are read once per process.

    Args:
        language: A language code, a pack file, or "auto" for the model's language, or else English.
        model: A shipped model's name or a model file. A shipped variant, such as "en-open", acts as
            `default_model`.
        default_model: The model to use if `model` is None and this model's language is `language`; "" for
            none. None reads the environment variable CRFREPAIR_MODEL. Other languages use their own model.

    Raises:
        UsageError: `language` has no pack.
        InputError: The pack file is invalid.
        ModelError: A model file is missing or damaged.
    """
    if model is not None and is_model_variant(model):
        model, default_model = None, model
    if default_model is None:
        default_model = get_default_model()
    with _load_lock:
        shipped_models = _get_shipped_models()
        name = model or default_model
        if language in list_shipped_packs() and (not name or name in shipped_models):
            return _resolve_shipped_pipeline(language, model, default_model)
        return _resolve_pipeline(language, model, default_model)


def get_default_model() -> str:
    """Return the model that CRFREPAIR_MODEL names, or "" if the variable is unset.

    Raises:
        ModelError: The value is neither a shipped model nor a file.
    """
    name = os.environ.get(MODEL_VARIABLE, "")
    if name and name not in _get_shipped_models() and not os.path.isfile(name):
        choices = ", ".join(sorted(_get_shipped_models()))
        raise ModelError(f"{MODEL_VARIABLE}={name} is neither a model file nor a shipped model ({choices})")
    return name


def is_model_variant(name: str) -> bool:
    """Return whether `name` is a shipped alternative to a language's own model, as "en-open" is."""
    return name in _get_shipped_models() and name not in list_shipped_packs()


@lru_cache(maxsize=8)
def build_pipeline(model: Model) -> Pipeline:
    """Pair `model` with its language's pack, or else with a minimal pack of the model's own cue words."""
    if has_pack(model.language):
        return Pipeline(load_pack(model.language), model)
    cue_types = CueType.FILLER, CueType.EDITING, CueType.MARKER
    return Pipeline(
        build_minimal_pack(model.language, *map(model.vocabulary.get_cue_phrases, cue_types)), model
    )


@cache
def build_empty_pipeline() -> Pipeline:
    """Return a pipeline with no word lists, which tokenises a language that has no pack."""
    return Pipeline(build_minimal_pack(UNDETERMINED, (), (), ()), None)


def _resolve_pipeline(language: str, model: str | None, default_model: str) -> Pipeline:
    if language == "auto":
        name = model or default_model
        language = load_model(name).language if name else DEFAULT_LANGUAGE
    code = load_pack(language).language if has_pack(language) else get_language_code(language)
    if model is None and default_model and load_model(default_model).language in (code, UNDETERMINED):
        model = default_model
    if model and not has_pack(language) and load_model(model).language in (language, code, UNDETERMINED):
        return build_pipeline(load_model(model))
    pack = load_pack(language)
    if model is None and pack.language not in _get_shipped_models():
        return _get_pipeline(pack, None)
    return _get_pipeline(pack, load_model(model or pack.language))


_resolve_shipped_pipeline = lru_cache(maxsize=32)(_resolve_pipeline)
"""Shipped files do not change, so their modification times need no check."""
_get_pipeline = lru_cache(maxsize=16)(Pipeline)


@cache
def _get_shipped_models() -> frozenset[str]:
    return frozenset(list_shipped_models())
