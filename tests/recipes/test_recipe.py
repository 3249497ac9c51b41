"""The shipped models' build sequence, end to end, with a tiny encoder and a generated corpus."""

from dataclasses import replace
from itertools import batched
from string import ascii_lowercase

import pytest

from crfrepair.datasets.annotation import Utterance
from crfrepair.detection.model import load_model
from crfrepair.language.tokenizer import Tokenizer
from crfrepair.recipes.settings import load_recipes
from crfrepair.recipes.sources import SOURCES, Source, SourceKind
from tests.fixtures.synthetic_corpus import generate_corpus

NONCOMMERCIAL_CREDITS = {"Switchboard", "Oyez"}


def test_only_the_default_english_model_uses_noncommercial_data():
    for name, recipe in load_recipes().items():
        credits = {SOURCES[source].credit for source in recipe.sources}
        assert bool(credits & NONCOMMERCIAL_CREDITS) == (name == "en")
        assert recipe.parent != "en"


@pytest.fixture
def encoder_directory(tmp_path):
    torch = pytest.importorskip("torch", reason="needs the extra `recipes`")
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *ascii_lowercase,
        *("##" + letter for letter in ascii_lowercase),
    ]
    BertTokenizer({piece: index for index, piece in enumerate(pieces)}).save_pretrained(tmp_path / "encoder")
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
    )
    torch.manual_seed(0)
    BertModel(config).save_pretrained(tmp_path / "encoder")
    return str(tmp_path / "encoder")


@pytest.fixture
def small_recipes(encoder_directory, monkeypatch):
    corpus = generate_corpus(300)
    unlabelled = [Utterance(utterance.words) for utterance in corpus[:100]]
    monkeypatch.setitem(
        SOURCES,
        "labelled",
        Source("generated", SourceKind.SENTENCES, lambda _: batched(corpus, 25, strict=False)),
    )
    monkeypatch.setitem(
        SOURCES, "unlabelled", Source("generated", SourceKind.UNLABELLED, lambda _: [unlabelled])
    )
    return {
        name: replace(
            recipe,
            sources={"labelled": 1, "unlabelled": 1},
            synthetic_count=50,
            vector_encoder=encoder_directory,
            transformer_encoder=encoder_directory,
            transformer_samples=1,
            uncertainty_rate=10,
            teacher_samples=3,
            labelled_samples=4,
            unlabelled_samples=1,
            channels=16,
            layer_count=2,
            adapter_rank=2,
            teacher=replace(recipe.teacher, epochs=2, batch_words=200, learning_rate=3e-3),
            network=replace(recipe.network, epochs=2, batch_words=300),
            transformer=replace(recipe.transformer, epochs=3, batch_words=200, learning_rate=3e-3),
        )
        for name, recipe in load_recipes().items()
    }


def test_built_models_detect_a_repetition_and_a_second_build_resumes(small_recipes, tmp_path):
    from crfrepair.recipes.recipe import ModelBuilder

    for name in ("en-open", "en"):
        ModelBuilder(name, small_recipes, tmp_path, tmp_path).save_model(tmp_path)
    model = load_model(tmp_path / "en.model")
    tokens = Tokenizer(vocabulary_ids=model.vocabulary.word_ids).tokenize(["we took the the long road"])
    for method in ("crf", "full"):
        assert model.detect(tokens, method).probability.argmax() == 2

    first_build = (tmp_path / "en.model").read_bytes()
    checkpoint_times = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*.pickle")}
    ModelBuilder("en", small_recipes, tmp_path, tmp_path).save_model(tmp_path)
    assert (tmp_path / "en.model").read_bytes() == first_build
    assert {path: path.stat().st_mtime_ns for path in tmp_path.glob("*.pickle")} == checkpoint_times
