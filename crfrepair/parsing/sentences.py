"""The public parsing functions: treebank tokens in, a tree or a probability out."""

import os
from collections.abc import Iterable
from itertools import pairwise

from nltk import Tree

from crfrepair.cleaning.cleaner import tag_sentence
from crfrepair.cleaning.open_model import OPEN_MODEL, is_open_model_selected
from crfrepair.errors import UsageError, UsageTypeError
from crfrepair.parsing.pcfg import load_parser
from crfrepair.parsing.treebank_tokens import join_contractions, normalize_token
from crfrepair.parsing.trees import build_tree, find_fluent_indices, find_reparanda


def parse_sentence(
    tokens: Iterable[str],
    *,
    method: str = "full",
    model: str | os.PathLike[str] | None = None,
    min_confidence: float | None = None,
) -> Tree:
    """Parse one English sentence, with its speech repairs under EDITED nodes.

    A sentence of more than 60 fluent words is parsed in parts, which become the children of one S node.

    Args:
        tokens: Penn Treebank tokens, such as "do" and "n't". Case and punctuation are optional.
        method: The repair detection method, as in `Cleaner`.
        model: The repair detection model, as in `Cleaner`.
        min_confidence: The probability from which a repair is accepted, as in `Cleaner`.

    Returns:
        A tree with Penn Treebank labels whose leaves are `tokens`, unchanged.

    Raises:
        UsageError: A setting is invalid, or `model` or CRFREPAIR_MODEL is "en-open".
        TypeError: `tokens` is not an iterable of strings.

    >>> print(parse_sentence(["we", "we", "left"]))
    (S (EDITED (NP (PRP we))) (NP (PRP we)) (VP (VBD left)))
    """
    tokens = _validate_tokens(tokens)
    check_detection_model(model)
    # The detector is trained on words as they are written.
    words, token_bounds = join_contractions(tokens)
    labels = tag_sentence(words, method=method, model=model, min_confidence=min_confidence)
    reparanda = [range(token_bounds[span.start], token_bounds[span.stop]) for span in find_reparanda(labels)]
    return build_tree(load_parser(), tokens, reparanda)


def compute_log_probability(tokens: Iterable[str]) -> float:
    """Return the natural logarithm of a sentence's inside probability under the parser's grammar.

    Punctuation and word fragments are ignored. Repairs are not removed, so they lower the result. The
    probability of a sentence of more than 60 words is the product over its parts.

    Args:
        tokens: Penn Treebank tokens, such as "do" and "n't".

    Raises:
        UsageError: `tokens` contains no word.
        TypeError: `tokens` is not an iterable of strings.
    """
    tokens = _validate_tokens(tokens)
    words = [normalize_token(tokens[index]) for index in find_fluent_indices(tokens, ())]
    if not words:
        raise UsageError("tokens must contain at least one word")
    parser = load_parser()
    parts = (words[start:end] for start, end in pairwise(parser.find_part_bounds(words)))
    return sum(parser.parse_words(part).log_probability for part in parts)


def check_detection_model(model: object) -> None:
    """Reject the detection model that users choose in order to avoid non-commercial training data.

    Raises:
        UsageError: `model` or CRFREPAIR_MODEL is "en-open".
    """
    if is_open_model_selected(model):
        raise UsageError(
            f"parsing is not available with model {OPEN_MODEL!r}: the parser is trained on Switchboard and "
            "is for non-commercial use only; select the model 'en' to accept those terms"
        )


def _validate_tokens(tokens: object) -> list[str]:
    if isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
        raise UsageTypeError(f"tokens must be a list of strings, not {type(tokens).__name__}")
    token_list = list(tokens)
    for token in token_list:
        if not isinstance(token, str):
            raise UsageTypeError(f"tokens must contain only strings, not {type(token).__name__}")
    return token_list
