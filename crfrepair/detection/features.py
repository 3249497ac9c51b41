"""The integer feature columns that every detector reads.

Filled pauses are removed first, so that n-grams and matches skip them. The column `pause` marks them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crfrepair.detection.vocabulary import CueType, Vocabulary
from crfrepair.detection.windows import Indices
from crfrepair.language.tokenizer import HEAD_MASK_BY_LENGTH, TokenTable

CONTEXT_WINDOW = 12
"""The maximum distance, in words, at which a match is found."""

_TOKEN_COLUMNS = {
    "word": "word",
    "stem": "stem",
    "suffix": "suffix",
    "shape": "shape",
    "fragment": "fragment",
    "stop": "punctuation",
    "entry": "vocabulary_id",
}
"""The columns that are copied from a TokenTable, and its attribute for each."""
_MATCH_KINDS = ("word", "stem", "tag", "prefix", "bigram", "stems", "tags")
_WORD, _STEM, _TAG, _PREFIX, _BIGRAM = range(5)

# These are serialized names: the templates in model files refer to them, so they must never change.
COLUMNS = (
    *("word", "stem", "tag", "suffix", "shape", "fragment", "stop", "pause", "cluster", "cue", "entry"),
    *(f"next_{kind}" for kind in _MATCH_KINDS),  # The distance to the next match of each kind, or 0.
    *(f"last_{kind}" for kind in _MATCH_KINDS),
    "gap",  # next_stem, not counting markers and editing terms.
    "after",  # The next word that is not a cue.
    "after_tag",
    "to_editing",  # The distance to the next editing term, or 0.
    "from_editing",
    "given",  # A label that is already known, for relabelling.
)
COLUMN_INDEX = {name: index for index, name in enumerate(COLUMNS)}

_TURN, _HEAD, _LENGTH, _PREFIX_MASK = range(len(COLUMNS), len(COLUMNS) + 4)
"""Temporary rows after COLUMNS: a word's turn number, first four bytes, byte count and prefix mask."""
_TOKEN_ROWS = (
    *((COLUMN_INDEX[name], attribute) for name, attribute in _TOKEN_COLUMNS.items()),
    (_HEAD, "head"),
    (_LENGTH, "length"),
)
_DISTANCE_ROWS = np.array(
    [
        *([COLUMN_INDEX[f"last_{kind}"], COLUMN_INDEX[f"next_{kind}"]] for kind in _MATCH_KINDS),
        [COLUMN_INDEX["from_editing"], COLUMN_INDEX["to_editing"]],
    ]
)
"""(match kinds + 1, 2) the columns that hold the distance to the previous and the next flagged word."""

_UNPADDED = slice(CONTEXT_WINDOW, -CONTEXT_WINDOW)
_OFFSET_COUNT = 2 * CONTEXT_WINDOW + 1
_NEGATED_DISTANCES = -np.abs(np.arange(-CONTEXT_WINDOW, CONTEXT_WINDOW + 1)).astype(np.uint8)[:, None]
"""(offsets, 1) modulo 256, so that the nearest word has the greatest value."""
# NumPy converts a Python integer on each call, which takes longer than an operation on a short sentence.
_FILLER_CUE, _EDITING_CUE = np.array(CueType.FILLER, np.uint8), np.array(CueType.EDITING, np.int32)
_SENTINEL = np.array([True])


@dataclass(frozen=True)
class FeatureTable:
    """The features of n words, filled pauses excluded. An offset axis has 2 * CONTEXT_WINDOW + 1 entries."""

    token_indices: Indices
    """(n,) each word's index in its TokenTable."""
    turn_bounds: Indices
    """(turns + 1,) the index of each turn's first word."""
    padded: NDArray[np.int32]
    """(COLUMNS, CONTEXT_WINDOW + n + CONTEXT_WINDOW), zero in the margins. For a word, 0 means "none"."""
    same_turn: NDArray[np.bool_]
    """(offsets, n) whether the word at each offset is in the same turn."""
    copies: NDArray[np.bool_]
    """(match kinds, offsets, n) whether the word at each offset matches."""
    is_sentence: bool = False
    """Whether each turn is known to be one sentence, so that a new start within it must be a repair."""

    def __len__(self) -> int:
        return len(self.token_indices)

    def __getitem__(self, name: str) -> NDArray[np.int32]:
        return self.padded[COLUMN_INDEX[name], _UNPADDED]


def view_windows(padded: NDArray[np.int32]) -> NDArray[np.int32]:
    """View contiguous (rows, CONTEXT_WINDOW + n + CONTEXT_WINDOW) as (rows, offsets, n), without copying."""
    row_count, padded_length = padded.shape
    shape = row_count, _OFFSET_COUNT, padded_length - 2 * CONTEXT_WINDOW
    return np.ndarray(shape, np.int32, padded, 0, (4 * padded_length, 4, 4))


def extract_features(tokens: TokenTable, vocabulary: Vocabulary, is_sentence: bool = False) -> FeatureTable:
    """Compute the features of `tokens`. `is_sentence` says that each turn is one sentence."""
    token_cues = vocabulary.cues.take(tokens.vocabulary_id)
    token_indices = (token_cues != _FILLER_CUE).nonzero()[0]
    word_count, turn_bounds = len(token_indices), token_indices.searchsorted(tokens.turn_bounds)
    padded = np.zeros((_PREFIX_MASK + 1, word_count + 2 * CONTEXT_WINDOW), np.int32)
    columns, neighbors = padded[:, _UNPADDED], view_windows(padded)
    for row, attribute in _TOKEN_ROWS:
        columns[row] = getattr(tokens, attribute)[token_indices]
    word_ids = columns[COLUMN_INDEX["entry"]].astype(np.int64)
    columns[COLUMN_INDEX["tag"]] = vocabulary.tags[word_ids]
    columns[COLUMN_INDEX["cluster"]] = vocabulary.clusters[word_ids]

    # Turns are numbered from 1, so that the margins are in no turn.
    columns[_TURN] = np.arange(1, len(turn_bounds)).repeat(turn_bounds[1:] - turn_bounds[:-1])
    same_turn = neighbors[_TURN] == columns[_TURN]
    if 0 < word_count < len(token_cues):
        # A word takes the strongest punctuation of the filled pauses that follow it in its turn.
        next_indices = tokens.turn_bounds.take(columns[_TURN])
        np.minimum(next_indices[:-1], token_indices[1:], out=next_indices[:-1])
        last_tokens = next_indices - 1
        columns[COLUMN_INDEX["pause"]] = last_tokens > token_indices
        punctuation = columns[COLUMN_INDEX["stop"]]
        np.maximum(punctuation, tokens.punctuation[last_tokens], out=punctuation)

    cues = columns[COLUMN_INDEX["cue"]]
    cues[:] = _find_cues(word_ids, vocabulary, same_turn[CONTEXT_WINDOW + 1])
    flags = np.zeros((len(_DISTANCE_ROWS), _OFFSET_COUNT, word_count), np.bool_)
    _find_word_matches(columns, neighbors, flags[:_BIGRAM])
    np.equal(neighbors[COLUMN_INDEX["cue"]], _EDITING_CUE, out=flags[-1])
    flags &= same_turn
    _find_bigram_matches(flags[:_PREFIX], flags[_BIGRAM:-1])
    if word_count:
        columns[_DISTANCE_ROWS] = _find_nearest(flags)
    _fill_plain_word_columns(padded, np.logical_not(cues))
    return FeatureTable(token_indices, turn_bounds, padded[:_TURN], same_turn, flags[:-1], is_sentence)


def _find_cues(
    word_ids: Indices, vocabulary: Vocabulary, continues_turn: NDArray[np.bool_]
) -> NDArray[np.uint8]:
    """Return each word's CueType: the strongest of its own and those of the word pairs that it is in."""
    cues = vocabulary.cues[word_ids]
    pair_keys = word_ids[:-1] * len(vocabulary.cues) + word_ids[1:]
    pair_indices = vocabulary.pairs.searchsorted(pair_keys)
    if len(firsts := (vocabulary.pairs[pair_indices] == pair_keys).nonzero()[0]):
        pair_cues = vocabulary.pair_cues[pair_indices[firsts]] * continues_turn[firsts]
        for members in (cues[:-1], cues[1:]):
            members[firsts] = np.maximum(members[firsts], pair_cues)
    return cues


def _find_word_matches(
    columns: NDArray[np.int32], neighbors: NDArray[np.int32], matches: NDArray[np.bool_]
) -> None:
    """Fill (word, stem, tag, prefix; offsets; n) `matches`, regardless of turns."""
    np.equal(neighbors[:_PREFIX], columns[:_PREFIX, None], out=matches[:_PREFIX])

    # A prefix match holds when the earlier word starts the later, longer one, as in "th the".
    heads, lengths = columns[_HEAD], columns[_LENGTH]
    masks = HEAD_MASK_BY_LENGTH.take(lengths, mode="clip", out=columns[_PREFIX_MASK])
    earlier, later = neighbors[:, :CONTEXT_WINDOW], neighbors[:, CONTEXT_WINDOW:]
    has_earlier_head = heads & earlier[_PREFIX_MASK] == earlier[_HEAD]
    np.logical_and(has_earlier_head, earlier[_LENGTH] < lengths, out=matches[_PREFIX, :CONTEXT_WINDOW])
    np.logical_and(
        later[_HEAD] & masks == heads, later[_LENGTH] > lengths, out=matches[_PREFIX, CONTEXT_WINDOW:]
    )


def _find_bigram_matches(word_matches: NDArray[np.bool_], bigram_matches: NDArray[np.bool_]) -> None:
    """Fill `bigram_matches`: a word and the next one both match. Both are contiguous (kinds, offsets, n)."""
    flat_matches = word_matches.ravel()
    np.logical_and(flat_matches[:-1], flat_matches[1:], out=bigram_matches.ravel()[:-1])
    bigram_matches[:, :, -1:] = False
    bigram_matches[:, CONTEXT_WINDOW] = True


def _find_nearest(flags: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Convert (kinds, offsets, n) to (kinds, 2, n): the distance to the previous and the next True, or 0."""
    kind_count, _, word_count = flags.shape
    negated_distances = flags.view(np.uint8) * _NEGATED_DISTANCES
    # A view of the offsets before and after the word: (kinds, 2, CONTEXT_WINDOW, n).
    shape = kind_count, 2, CONTEXT_WINDOW, word_count
    strides = _OFFSET_COUNT * word_count, (CONTEXT_WINDOW + 1) * word_count, word_count, 1
    sides: NDArray[np.uint8] = np.ndarray(shape, np.uint8, negated_distances, 0, strides)
    distances: NDArray[np.uint8] = -np.maximum.reduce(sides, 2)
    return distances


def _fill_plain_word_columns(padded: NDArray[np.int32], is_plain: NDArray[np.bool_]) -> None:
    """Fill the columns that skip markers and editing terms. `is_plain` (n,) is False for those."""
    columns, word_count = padded[:, _UNPADDED], len(is_plain)
    plain_counts = np.add.accumulate(is_plain, dtype=np.int64)
    match_indices = np.arange(word_count) + columns[COLUMN_INDEX["next_stem"]]
    columns[COLUMN_INDEX["gap"]] = plain_counts[match_indices] - plain_counts
    next_plain = np.concatenate([is_plain, _SENTINEL]).nonzero()[0][plain_counts]
    following = padded[:, CONTEXT_WINDOW:]  # Index n is in the margin.
    in_turn = following[_TURN][next_plain] == columns[_TURN]
    np.multiply(following[_WORD][next_plain], in_turn, out=columns[COLUMN_INDEX["after"]])
    np.multiply(following[_TAG][next_plain], in_turn, out=columns[COLUMN_INDEX["after_tag"]])
