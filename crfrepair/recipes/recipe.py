"""The build sequence of every shipped model.

An ensemble is trained on the labelled data: a CRF, some networks and, for English, a pretrained transformer.
This teacher labels a larger pool of text, from which the shipped CRF and network are distilled. Each
stage writes a checkpoint to a work directory, so an interrupted build resumes, and several processes can
build different stages at once.
"""

import logging
import pickle
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any, cast
from zlib import crc32

import torch
from filelock import FileLock

from crfrepair.atomic_file import atomic_write
from crfrepair.datasets.annotation import strip_word
from crfrepair.datasets.augmentation import remove_disfluencies
from crfrepair.detection.crf import Crf
from crfrepair.detection.model import Model
from crfrepair.detection.network import Network
from crfrepair.detection.noisy_channel import NoisyChannel
from crfrepair.detection.vocabulary import Vocabulary
from crfrepair.language.pack import load_pack
from crfrepair.language.tokenizer import normalize_word
from crfrepair.recipes.calibration import train_rescorer
from crfrepair.recipes.crf_distillation import distill_crf
from crfrepair.recipes.ensemble import label_with_ensemble
from crfrepair.recipes.neural import pretrained
from crfrepair.recipes.neural.batches import DEVICE
from crfrepair.recipes.neural.encoder import Encoder
from crfrepair.recipes.neural.network import TrainableNetwork
from crfrepair.recipes.neural.optimization import fit_model
from crfrepair.recipes.samples import CRF_SETTINGS, Block, Sampler, encode_parts, split_holdout
from crfrepair.recipes.settings import Recipe
from crfrepair.recipes.sources import SOURCES, Conversation, SourceKind
from crfrepair.recipes.streaming import train_onset_detector
from crfrepair.recipes.synthetic import SyntheticRepairGenerator
from crfrepair.recipes.uncertainty import sample_uncertain_windows
from crfrepair.streaming.onset_detector import ONSET_DETECTOR_SUFFIX, OnsetWeights
from crfrepair.training.crf import train_crf
from crfrepair.training.examples import encode_utterances
from crfrepair.training.noisy_channel import train_noisy_channel
from crfrepair.training.vocabulary import build_vocabulary, get_pack_cues

_MAX_CRFSUITE_UTTERANCES = 25_000
_MAX_CORPUS_WORDS = 20_000
_HELD_OUT_SAMPLES = 4

log = logging.getLogger(__name__)


def checkpoint[F: Callable[..., Any]](stage: F) -> F:
    """Cache a stage's result in the work directory, under the recipe's name and the stage's arguments.

    Checkpoints are pickles that only this build reads; the finished model files contain none.
    """

    @wraps(stage)
    def run_stage(builder: ModelBuilder, *arguments: object) -> Any:
        stem = "-".join(map(str, (builder.recipe.name, stage.__name__, *arguments)))
        path = builder.work_directory / f"{stem}.pickle"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                log.info("building %s", stem)
                torch.manual_seed(builder.seed + crc32(stem.encode()))
                result = stage(builder, *arguments)
                with atomic_write(path) as file:
                    pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
                log.info("finished %s", stem)
                return result
        with path.open("rb") as file:
            return pickle.load(file)

    return cast(F, run_stage)


@dataclass
class ModelBuilder:
    """Builds the model `name` from the zip files in `corpus_directory`."""

    name: str
    recipes: Mapping[str, Recipe]
    corpus_directory: Path
    work_directory: Path
    seed: int = 0

    @property
    def recipe(self) -> Recipe:
        return self.recipes[self.name]

    def save_model(self, output_directory: Path) -> None:
        """Build and write the model file and, for English, the onset detector."""
        self.build_model().save(output_directory / f"{self.name}.model")
        if self.recipe.language == "en":
            path = output_directory / f"{self.name}{ONSET_DETECTOR_SUFFIX}"
            self.train_onset_detector().save(path, self.vocabulary)

    def build_model(self) -> Model:
        recipe = self.recipe
        lineage = [self.recipes[recipe.parent], recipe] if recipe.parent else [recipe]
        credits = (SOURCES[name].credit for ancestor in lineage for name in ancestor.sources)
        about = {
            "data": list(dict.fromkeys(credits)),
            "word_vectors": recipe.vector_encoder,
            "teacher_encoder": recipe.transformer_encoder,
            "settings": {"seed": self.seed},
        }
        model = Model(
            recipe.language,
            self.vocabulary,
            self.distill_crf(),
            recipe.threshold,
            about,
            None,
            recipe.sentence_threshold,
        )
        rescorer = train_rescorer(
            model, self.train_network(), recipe.gate, self.train_noisy_channel(), self.draw_held_out()
        )
        return replace(model, rescorer=rescorer)

    @cached_property
    def _parent(self) -> ModelBuilder | None:
        return replace(self, name=self.recipe.parent) if self.recipe.parent else None

    @property
    def _base(self) -> ModelBuilder | None:
        """The parent if it has the same language, and so shares its vocabulary and transformer."""
        return self._parent if self._parent and self._parent.recipe.language == self.recipe.language else None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self._base.vocabulary if self._base else self.build_vocabulary()

    @cached_property
    def corpora(self) -> dict[str, list[Conversation]]:
        return {name: self.read_source(name) for name in self.recipe.sources}

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler(self.recipe, self.corpora, self.vocabulary)

    @checkpoint
    def read_source(self, name: str) -> list[Conversation]:
        return list(SOURCES[name].read(self.corpus_directory))

    @checkpoint
    def build_vocabulary(self) -> Vocabulary:
        """Generated sentences and the encoder's own word list add common words that the corpora lack."""
        recipe, cues = self.recipe, get_pack_cues(load_pack(self.recipe.language))
        text = [
            remove_disfluencies(utterance) for utterance in chain.from_iterable(chain(*self.corpora.values()))
        ]
        hosts = [utterance for utterance in text[::10] if 4 <= len(utterance.words) <= 24]
        generator = SyntheticRepairGenerator(
            recipe.language, build_vocabulary(hosts, cues, seed=self.seed), self.seed
        )
        text += map(remove_disfluencies, generator.generate_examples(hosts, recipe.synthetic_count))
        counts = Counter(word for utterance in text for word in utterance.words)
        form_counts = Counter[str]()
        for word, count in counts.items():
            form_counts["".join(normalize_word(strip_word(word)).split())] += count
        words = [
            form
            for form, count in form_counts.most_common(_MAX_CORPUS_WORDS)
            if count > 1 and form[-1:].isalnum()
        ]
        words += pretrained.list_whole_words(recipe.vector_encoder)
        vectors = pretrained.load_word_vectors(recipe.vector_encoder, words)
        return build_vocabulary(text, cues, pretrained=vectors, seed=self.seed)

    @checkpoint
    def draw_labelled(self, number: int) -> list[Block]:
        seed = 1000 * self.seed + number
        return encode_parts(self.sampler.draw_labelled(seed), self.vocabulary, seed)

    @checkpoint
    def draw_unlabelled(self, number: int) -> list[Block]:
        seed = 1000 * self.seed + number
        return encode_parts(self.sampler.draw_unlabelled(seed), self.vocabulary, seed)

    @checkpoint
    def draw_held_out(self) -> list[Block]:
        """Draw the held-out speech in several styles. Generated text would distort the calibration."""
        sampler = Sampler(self.recipe, self.corpora, self.vocabulary, held_out=True)
        parts = chain.from_iterable(
            sampler.draw_speech(Random(number)) for number in range(_HELD_OUT_SAMPLES)
        )
        return encode_parts(parts, self.vocabulary, self.seed)

    @checkpoint
    def train_noisy_channel(self) -> NoisyChannel:
        names = (name for name in self.corpora if SOURCES[name].kind != SourceKind.UNLABELLED)
        conversations = chain.from_iterable(split_holdout(self.corpora[name], False) for name in names)
        return train_noisy_channel(list(chain.from_iterable(conversations)), self.vocabulary)

    @checkpoint
    def train_initial_crf(self) -> Crf:
        """CRFsuite selects the features and fits the transitions that distillation starts from."""
        utterances = [
            utterance for part in self.sampler.draw_labelled(self.seed) for utterance in part.utterances
        ]
        utterances = Random(self.seed).sample(utterances, min(len(utterances), _MAX_CRFSUITE_UTTERANCES))
        return train_crf(
            list(encode_utterances(utterances, self.vocabulary)), replace(CRF_SETTINGS, seed=self.seed)
        )

    def _draw_teacher_data(self) -> list[Block]:
        return list(chain.from_iterable(map(self.draw_labelled, range(self.recipe.teacher_samples))))

    @checkpoint
    def train_member(self, number: int) -> TrainableNetwork:
        """Train one network of the ensemble on the labels. The first continues from the parent's first."""
        recipe = self.recipe
        network = TrainableNetwork(self.vocabulary, recipe.channels, recipe.layer_count, recipe.word_dropout)
        if self._base and number == 0:
            network = self._base.train_member(0)
        elif self._parent and number == 0:
            network.copy_layers(self._parent.train_member(0))
        fit_model(network, self._draw_teacher_data(), recipe.teacher, self.seed + number)
        return network.cpu()

    @checkpoint
    def export_member(self, number: int) -> Network:
        return self.train_member(number).export()

    @checkpoint
    def train_member_crf(self) -> Crf:
        return self._fit_crf(self._draw_teacher_data())

    @checkpoint
    def label_sample(self, number: int) -> list[Block]:
        """Mix the teacher's probabilities into a new sample. The unlabelled samples are numbered first."""
        recipe = self.recipe
        if number < recipe.unlabelled_samples:
            blocks = self.draw_unlabelled(number)
        else:
            blocks = self.draw_labelled(recipe.teacher_samples + number - recipe.unlabelled_samples)
        crf_model = Model(recipe.language, self.vocabulary, self.train_member_crf())
        networks = [self.export_member(number) for number in range(recipe.ensemble_size)]
        transformer = self.train_transformer().to(DEVICE) if recipe.transformer_encoder else None
        return [label_with_ensemble(block, crf_model, networks, transformer) for block in blocks]

    def label_pool(self) -> list[Block]:
        sample_count = self.recipe.unlabelled_samples + self.recipe.labelled_samples
        return list(chain.from_iterable(map(self.label_sample, range(sample_count))))

    @checkpoint
    def distill_crf(self) -> Crf:
        return self._fit_crf(self.label_pool())

    def _fit_crf(self, blocks: list[Block]) -> Crf:
        return distill_crf(
            self.train_initial_crf(), blocks, self.vocabulary, self.recipe.template_count, self.seed
        )

    @checkpoint
    def train_network(self) -> Network:
        network = self.train_member(0)
        fit_model(network, self.label_pool(), self.recipe.network, self.seed)
        return network.export()

    @checkpoint
    def train_onset_detector(self) -> OnsetWeights:
        return train_onset_detector(self.label_pool(), self.vocabulary, self.seed)

    @checkpoint
    def draw_uncertain(self, number: int) -> list[Block]:
        """Draw the difficult windows of a sample that the ensemble was not trained on."""
        blocks = self.draw_labelled(self.recipe.teacher_samples + number)
        return sample_uncertain_windows(
            blocks, self.export_member(0), self.vocabulary, self.recipe.uncertainty_rate, self.seed + number
        )

    @checkpoint
    def train_transformer(self) -> Encoder:
        recipe = self.recipe
        if self._base:
            encoder = self._base.train_transformer()
            encoder.add_adapters(recipe.adapter_rank)
        else:
            encoder = pretrained.load_encoder(recipe.transformer_encoder, self.vocabulary.words)
        blocks = list(chain.from_iterable(map(self.draw_uncertain, range(recipe.transformer_samples))))
        state_path = self.work_directory / f"{self.name}-train_transformer.state"
        fit_model(encoder, blocks, recipe.transformer, self.seed, state_path)
        return encoder.cpu()
