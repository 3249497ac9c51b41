"""The settings of each shipped model's recipe, read from recipes.toml."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from crfrepair.detection.rescorer import Gate

RECIPES_PATH = Path(__file__).with_name("recipes.toml")


@dataclass(frozen=True)
class Schedule:
    """How one neural model is trained."""

    epochs: int
    learning_rate: float
    batch_words: int
    window_lengths: tuple[int, int]
    """The minimum and maximum length of the windows into which turns are cut."""
    fluent_rate: float = 1.0
    """The probability that an epoch includes a window with no likely reparandum."""
    weight_decay: float = 0.01


@dataclass(frozen=True)
class Recipe:
    """The data and hyperparameters of one model. recipes.toml documents each key."""

    name: str
    language: str
    parent: str
    sources: Mapping[str, float]
    synthetic_count: int
    synthetic_disfluency_rate: float
    vector_encoder: str
    transformer_encoder: str
    ensemble_size: int
    teacher_samples: int
    labelled_samples: int
    unlabelled_samples: int
    transformer_samples: int
    uncertainty_rate: float
    channels: int
    layer_count: int
    word_dropout: float
    adapter_rank: int
    template_count: int
    threshold: float
    sentence_threshold: float
    gate: Gate
    teacher: Schedule
    network: Schedule
    transformer: Schedule


_NESTED_TYPES = {"gate": Gate, "teacher": Schedule, "network": Schedule, "transformer": Schedule}


def load_recipes() -> dict[str, Recipe]:
    """Return the recipes by name, each after its parent."""
    tables = tomllib.loads(RECIPES_PATH.read_text("utf-8"))
    defaults, recipes = tables.pop("defaults"), {}
    for name, table in tables.items():
        settings = defaults | table
        for key, value_type in _NESTED_TYPES.items():
            settings[key] = value_type(**defaults[key] | table.get(key, {}))
        recipes[name] = Recipe(name, **settings)
    return recipes
