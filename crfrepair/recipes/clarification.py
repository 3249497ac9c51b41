"""The recipe of the shipped clarification model: SwDA, MRDA and the Map Task, with augmentation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from random import Random

from crfrepair.clarification.model import ClarificationModel
from crfrepair.clarification.quotes import DialogueTurn
from crfrepair.datasets.annotation import Utterance
from crfrepair.datasets.readers.dialogue_acts import Conversation, read_acts
from crfrepair.datasets.readers.swda import read_swda
from crfrepair.datasets.splits import SWDA_TRAIN
from crfrepair.recipes.clarification_replies import SYNTHETIC_CORPUS, generate_excerpts
from crfrepair.training.clarification import build_lexicon, fit_weights, sample_examples

_CORPORA = ("swda", "mrda", "maptask")
_EXCERPT_COUNT = 2500
_PUNCTUATION = re.compile(r"[.,?!;:]|(?<!\w)-+")


def build_model(corpus_directory: Path) -> ClarificationModel:
    """Train the model on swda.zip, mrda.zip and maptask.zip in `corpus_directory`."""
    corpora = read_corpora(corpus_directory)
    swda = [conversation for conversation in corpora["swda"] if int(conversation.name) in SWDA_TRAIN]
    untagged = corpora["mrda"] + corpora["maptask"]
    tagged_utterances = chain.from_iterable(read_swda(corpus_directory / "swda.zip", SWDA_TRAIN))
    untagged_turns = chain.from_iterable(conversation.turns for conversation in untagged)
    untagged_utterances = (Utterance(tuple(turn.text.split())) for turn in untagged_turns)
    lexicon = build_lexicon(chain(tagged_utterances, untagged_utterances))
    examples = sample_examples(list(augment_conversations(swda + untagged)), lexicon)
    return ClarificationModel("en", lexicon, fit_weights(examples))


def read_corpora(corpus_directory: Path) -> dict[str, list[Conversation]]:
    """Return the conversations of each corpus, by its name."""
    return {name: read_acts(corpus_directory / f"{name}.zip") for name in _CORPORA}


def augment_conversations(
    conversations: Sequence[Conversation], seed: int = 0, excerpt_count: int = _EXCERPT_COUNT
) -> Iterator[Conversation]:
    """Yield each conversation as written and in another style, and then excerpts with generated replies.

    A derived conversation keeps its source's name, so that cross-validation keeps the two in one fold.
    """
    random = Random(seed)
    punctuated = [conversation for conversation in conversations if conversation.corpus != "maptask"]
    yield from conversations
    yield from (_apply_random_style(conversation, random) for conversation in punctuated)
    for excerpt in generate_excerpts(punctuated, excerpt_count, random):
        yield excerpt if random.random() < 0.55 else _apply_random_style(excerpt, random)


def remove_punctuation(conversation: Conversation) -> Conversation:
    """Return `conversation` without punctuation, as some recognisers write it."""
    turns = [DialogueTurn(turn.speaker, _PUNCTUATION.sub(" ", turn.text)) for turn in conversation.turns]
    return replace(conversation, turns=turns)


def replace_question_marks(conversation: Conversation, replacement: str = "") -> Conversation:
    """Return `conversation` with `replacement` for each question mark."""
    turns = [DialogueTurn(turn.speaker, turn.text.replace("?", replacement)) for turn in conversation.turns]
    return replace(conversation, turns=turns)


def merge_utterances(conversation: Conversation) -> Conversation:
    """Return `conversation` with each speaker's consecutive utterances merged into one turn."""
    turns, acts = [], []
    labelled_turns = zip(conversation.turns, conversation.acts, strict=True)
    for speaker, run in groupby(labelled_turns, lambda pair: pair[0].speaker):
        utterances, utterance_acts = zip(*run, strict=True)
        act_names = {name for act in utterance_acts for name in (act or "").split("+")}
        turns.append(DialogueTurn(speaker, " ".join(utterance.text for utterance in utterances)))
        acts.append(
            "+".join(name for name in conversation.classes if name in act_names) or utterance_acts[-1]
        )
    return replace(conversation, turns=turns, acts=acts)


def _apply_random_style(conversation: Conversation, random: Random) -> Conversation:
    if conversation.corpus != SYNTHETIC_CORPUS and random.random() < 0.3:
        conversation = merge_utterances(conversation)
        if random.random() < 0.4:
            return conversation
    if random.random() < 0.7:
        return remove_punctuation(conversation)
    return replace_question_marks(conversation, random.choice(("", ".")))
