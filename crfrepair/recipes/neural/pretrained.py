"""Pretrained encoders and word vectors, loaded by their name on huggingface.co or from a directory."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer

from crfrepair.detection.quantization import Floats
from crfrepair.recipes.neural.encoder import Encoder


def load_encoder(name: str, words: Sequence[str]) -> Encoder:
    """Return the pretrained encoder `name` with embeddings for the vocabulary entries `words`."""
    tokenizer, model = _load_pretrained(name)
    start_embedding = model.get_input_embeddings().weight.data[tokenizer.cls_token_id]
    return deepcopy(Encoder(model, embed_words(name, words), start_embedding))


def embed_words(name: str, words: Sequence[str]) -> torch.Tensor:
    """Return one input embedding a word: the mean of its pieces' embeddings, scaled to their mean norm.

    An entry for unknown words with a given suffix, such as "-ing", is embedded as an unknown piece and the
    suffix.
    """
    tokenizer, model = _load_pretrained(name)
    table = model.get_input_embeddings().weight.data
    spellings = [" " + word.lstrip("-") for word in words]
    embeddings = torch.empty(len(words), table.shape[1])
    for index, pieces in enumerate(tokenizer(spellings, add_special_tokens=False)["input_ids"]):
        if not pieces or words[index][:1] in ("", "-"):
            pieces = [tokenizer.unk_token_id, *pieces[-1:]]
        vectors = table[pieces]
        embeddings[index] = torch.nn.functional.normalize(vectors.sum(0), dim=0) * vectors.norm(dim=1).mean()
    return embeddings


def load_word_vectors(name: str, words: Sequence[str]) -> dict[str, Floats]:
    """Return centred input embeddings of `words`, for `build_vocabulary`."""
    embeddings = embed_words(name, words)
    return dict(zip(words, (embeddings - embeddings.mean(0)).numpy(), strict=True))


def list_whole_words(name: str) -> list[str]:
    """Return the ASCII words that are single pieces, or none for a multilingual encoder."""
    tokenizer, model = _load_pretrained(name)
    pieces = tokenizer.get_vocab() if model.config.model_type == "bert" else ()
    return sorted(piece for piece in pieces if piece.isascii() and piece.isalpha())


@cache
def _load_pretrained(name: str) -> tuple[Any, Any]:
    return AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name, add_pooling_layer=False)
