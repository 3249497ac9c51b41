"""The tokenizer: converts turns to a table of integers with one row per token.

Each distinct chunk (a run of non-space characters) is analysed once and cached as packed rows, so a long text
costs one split, one dictionary lookup per chunk and a few array operations.
"""

import html
import re
import struct
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from crfrepair.language import markup
from crfrepair.language.word_classes import WordClass

if TYPE_CHECKING:
    import regex

Ints = NDArray[np.int32]

HEAD_MASK_BY_LENGTH = np.array([0, 0xFF, 0xFFFF, 0xFFFFFF, -1], np.int32)
"""By token length in bytes, up to 4: the bits of `TokenTable.head` that the token occupies."""


class Punctuation(IntEnum):
    """The strongest punctuation between a word and the next."""

    NONE = 0
    COMMA = 1
    DASH = 2
    ELLIPSIS = 3
    COLON = 4
    PERIOD = 5
    QUESTION = 6


class Shape(IntEnum):
    """The letter case of a word, or DIGITS if it starts with a digit."""

    LOWER = 0
    CAPITAL = 1
    UPPER = 2
    DIGITS = 3


_PUNCTUATION_PATTERNS = [
    (Punctuation.QUESTION, re.compile(r"[?？]")),
    (Punctuation.ELLIPSIS, re.compile(r"\.\.|…")),
    (Punctuation.PERIOD, re.compile(r"[.!。！]")),
    (Punctuation.COLON, re.compile(r"[:;]")),
    (Punctuation.DASH, re.compile(r"[-–—]")),
    (Punctuation.COMMA, re.compile(r"[,，、]")),
]
_TRIPLE_LETTER = re.compile(r"([^\W\d_])\1\1+")
_TRIPLE_CHARACTER = re.compile(r"(.)\1\1")  # Twice as fast to search for.
_DOUBLE_LETTER = re.compile(r"(.)\1+")
_UNSPOKEN_SUFFIX = re.compile(r"(?<=\w)\[[^\[\]]*\](?=-$)")
_STUTTER_ONSET = re.compile(r"[b-df-hj-np-tv-z]{1,3}|i")
_ASCII_MARKS = str.maketrans("’‐‑", "'--")
_TAG_DELIMITERS = "%[]<>"
_PLACEHOLDER_OPENERS = "[<(*`"
_TAGGED_FILLERS = frozenset(("hesitation", "filler", "uh", "um", "uhm", "er", "erm", "eh", "ah", "hmm", "mm"))
"""The fillers that recognisers write as a tag (`%HESITATION`, `[UH]`) in any language."""

_TURN_SEPARATOR = " \0 "
_MAX_WORD_LENGTH = 200
_MAX_CACHED_CHUNK_LENGTH = 40
_MAX_CACHED_CHUNKS = 1 << 17

_LAYOUT = struct.Struct("=4i")
"""The start of a row: characters covered by the row, the token's offset in them, its length, punctuation."""
_ATTRIBUTES = struct.Struct("=4I5i")
"""The rest of a row: the fields of `TokenTable` from `word` to `vocabulary_id`."""
_COLUMN_COUNT = (_LAYOUT.size + _ATTRIBUTES.size) // 4
_NO_ATTRIBUTES = bytes(_ATTRIBUTES.size)
_LOWER, _CAPITAL, _UPPER, _DIGITS = map(int, Shape)
_FILLER = int(WordClass.FILLER)


@cache
def _compile_token_pattern() -> regex.Pattern[str]:
    """Compile the pattern of one token, on first use: plain words never need it."""
    import regex

    reference = markup.CHARACTER_REFERENCE
    letters = rf"(?:[\p{{L}}\p{{N}}]|{reference})(?:[\p{{L}}\p{{M}}\p{{N}}]++|{reference})*+"
    # A single inner mark does not split a word: so-so, example.org/um, 3,000.
    joiner = r"[-‐‑'’.@&+=#%?_/\\]|://|(?<=\d)[,:](?=\d)"
    final_hyphen = r"(?:\[[\p{L}']{1,20}\])?[-‐‑](?![-‐‑])"  # lib-, th[e]-
    tagged_filler = rf"%(?i:{'|'.join(sorted(_TAGGED_FILLERS))})\b"
    word = rf"{letters}(?:(?:{joiner}){letters})*+(?:{final_hyphen})?"
    return regex.compile(f"{word}|{tagged_filler}|{markup.PLACEHOLDER}|{markup.SOUND_TAG}")


def normalize_word(word: str) -> str:
    """Return the form under which `word` is compared: NFC, lower case, and "ummm" shortened to "umm"."""
    if not word.isalpha():
        if "&" in word and ";" in word:
            word = html.unescape(word)
        if "]-" in word:
            word = _UNSPOKEN_SUFFIX.sub("", word)
    if not word.isascii():
        # NFC takes quadratic time on a run of combining marks, and no real word exceeds the limit.
        composed = unicodedata.normalize("NFC", word) if len(word) <= _MAX_WORD_LENGTH else word
        word = composed.translate(_ASCII_MARKS)
    word = word.lower()
    return _TRIPLE_LETTER.sub(r"\1\1", word) if _TRIPLE_CHARACTER.search(word) else word


def hash_word(form: str) -> int:
    """Return the value of `TokenTable.word` for `form`, a normalised word without a final hyphen."""
    return (crc32(form.encode()) ^ 0x80000000) - 0x80000000


@dataclass(frozen=True)
class TokenTable:
    """The tokens of a sequence of turns. Arrays have shape (tokens,) unless stated otherwise."""

    text: str
    """The turns joined by a three-character separator, with formatting tags masked."""
    turn_offsets: NDArray[np.int64]
    """(turns,) the offset of each turn in `text`."""
    turn_bounds: NDArray[np.int64]
    """(turns + 1,) the index of each turn's first token."""
    start: Ints
    end: Ints
    punctuation: Ints
    """The `Punctuation` after the token."""
    word: Ints
    """The hash of the normalised word."""
    stem: Ints
    """The hash of the first four letters before any apostrophe, so "it" matches "it's"."""
    head: Ints
    """The first four bytes, little-endian, for prefix tests."""
    suffix: Ints
    """The hash of the last three bytes."""
    length: Ints
    """In bytes, without a final hyphen."""
    shape: Ints
    fragment: Ints
    """1 if the word ends in a hyphen."""
    class_flags: Ints
    """A bit set of `WordClass`."""
    vocabulary_id: Ints
    filler_id: int = 0
    """The vocabulary id that every filler has."""

    def __len__(self) -> int:
        return len(self.start)

    def select_tokens(self, indices: NDArray[np.int64]) -> TokenTable:
        """Return a table of the tokens at `indices`, which ascend. The text is unchanged."""
        columns = {name: getattr(self, name).take(indices) for name in _TOKEN_COLUMNS}
        return replace(self, turn_bounds=indices.searchsorted(self.turn_bounds), **columns)

    def get_spelling(self, index: int) -> str:
        """Return the token at `index` as it is written."""
        return self.text[self.start[index] : self.end[index]]


_TOKEN_COLUMNS = tuple(field.name for field in fields(TokenTable) if field.type is Ints)


def merge_token_tables(tables: Sequence[TokenTable]) -> TokenTable:
    """Return, in text order, the tokens of `tables`, which cover different turns of the same text."""
    order = np.concatenate([table.start for table in tables]).argsort(stable=True)
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(table, name) for table in tables]).take(order)
        for name in _TOKEN_COLUMNS
    }
    return replace(tables[0], turn_bounds=np.sum([table.turn_bounds for table in tables], axis=0), **columns)


class _ChunkCache(dict[str, bytes]):
    """Packed rows by chunk, in bounded memory: long chunks are not stored, and a full cache is cleared."""

    def __init__(self, encode_chunk: Callable[[str], bytes]) -> None:
        self._encode_chunk = encode_chunk

    def __missing__(self, chunk: str) -> bytes:
        rows = self._encode_chunk(chunk)
        if len(chunk) <= _MAX_CACHED_CHUNK_LENGTH:
            if len(self) >= _MAX_CACHED_CHUNKS:
                self.clear()
            self[chunk] = rows
        return rows


class Tokenizer:
    """Splits turns into tokens and looks up their attributes.

    Args:
        class_flags: A pack's `WordClass` flags by normalised word.
        vocabulary_ids: A model's vocabulary ids by normalised word. An unknown word gets the id of "-"
            plus its last three letters, or else 0. All fillers get the id of the most frequent one, so that a
            model also skips the spellings that it was not trained on.
    """

    def __init__(
        self, class_flags: Mapping[str, int] | None = None, vocabulary_ids: Mapping[str, int] | None = None
    ) -> None:
        self._class_flags, self._vocabulary_ids = class_flags or {}, vocabulary_ids or {}
        self._cache = _ChunkCache(self._encode_chunk)

    def tokenize(
        self, texts: Sequence[str], select_sound_tag: Callable[[str], bool] | None = None
    ) -> TokenTable:
        """Split turns into tokens.

        Args:
            texts: The text of each turn.
            select_sound_tag: Receives each sound tag ("[MUSIC]") and returns True to make it a token, which
                has the classes SOUND and FILLER so that detection skips it. By default all are masked.

        Returns:
            The tokens of all turns.
        """
        text = markup.mask_formatting(_TURN_SEPARATOR.join(texts), select_sound_tag)
        spaced_text = markup.protect_placeholder_spaces(text)
        for space in "\n\r\t\u00a0\u3000":  # Rarer spaces separate tokens inside a chunk.
            spaced_text = spaced_text.replace(space, " ")
        packed_rows = b"".join(map(self._cache.__getitem__, spaced_text.split(" ")))
        rows = np.frombuffer(packed_rows, np.int32).reshape(-1, _COLUMN_COUNT)
        row_ends = np.add.accumulate(rows[:, 0], dtype=np.int32)  # (rows,) offsets in `text`
        token_rows = rows[:, 2].nonzero()[0]  # (tokens,) the other rows hold only punctuation or a space
        columns = rows.take(token_rows, 0).T.copy()
        widths, offsets, lengths, punctuation, *attributes = map(columns.__getitem__, range(_COLUMN_COUNT))
        start = row_ends[token_rows] - widths + offsets
        turn_offsets = np.fromiter(accumulate(map(len, texts), initial=0), np.int64)  # (turns + 1,)
        turn_offsets += np.arange(0, len(turn_offsets) * len(_TURN_SEPARATOR), len(_TURN_SEPARATOR))
        turn_bounds = start.searchsorted(turn_offsets)
        if len(token_rows) < len(rows):
            # Punctuation between spaces belongs to the previous token of the same turn.
            punctuation_rows = ((rows[:, 2] == 0) & (rows[:, 3] > 0)).nonzero()[0]
            previous_tokens = token_rows.searchsorted(punctuation_rows) - 1
            turn_indices = turn_offsets.searchsorted(row_ends[punctuation_rows] - 1, "right") - 1
            in_turn = previous_tokens >= turn_bounds[turn_indices]
            np.maximum.at(punctuation, previous_tokens[in_turn], rows[punctuation_rows[in_turn], 3])
        token_fields: tuple[Any, ...] = start, start + lengths, punctuation, *attributes, self._filler_id
        return TokenTable(text, turn_offsets[:-1], turn_bounds, *token_fields)

    def tokenize_words(self, sentences: Sequence[Sequence[str]]) -> tuple[TokenTable, NDArray[np.int64]]:
        """Tokenize sentences that are already split into strings.

        Returns:
            The tokens, and for each token the index of its string in the flattened `sentences`. A string may
            hold no token (",") or several ("I-I-I").
        """
        tokens = self.tokenize(list(map(" ".join, sentences)))
        string_lengths = map(len, chain.from_iterable(sentences))
        string_ends = np.add.accumulate(np.fromiter(string_lengths, np.int64) + 1)
        if len(sentences) > 1:
            string_counts = np.array([len(strings) for strings in sentences])
            # One character of the separator is already counted after a sentence's last string.
            separator_lengths = len(_TURN_SEPARATOR) - (string_counts > 0)
            string_ends += (separator_lengths.cumsum() - separator_lengths).repeat(string_counts)
        return tokens, string_ends.searchsorted(tokens.start, "right")

    def _encode_chunk(self, chunk: str) -> bytes:
        """Return one packed row per token of `chunk`. The rows also cover the space after it."""
        word = chunk.removesuffix("--").rstrip(',.?!;:…"”)')
        if word.isalnum() or all(map(str.isalnum, word.replace("’", "'").split("'"))):
            if word == chunk:
                return _LAYOUT.pack(len(word) + 1, 0, len(word), 0) + self._encode_word(word)
            # The attributes are shared with the unpunctuated chunk, which is usually cached.
            layout = _LAYOUT.pack(len(chunk) + 1, 0, len(word), _classify_punctuation(chunk[len(word) :]))
            return layout + self._cache[word][_LAYOUT.size :]
        spans = list(self._find_token_spans(chunk)) if word.strip(_TURN_SEPARATOR) else []
        if not spans:
            return _LAYOUT.pack(len(chunk) + 1, 0, 0, _classify_punctuation(chunk)) + _NO_ATTRIBUTES
        rows, row_start = [], 0
        row_ends = [*(start for start, _ in spans[1:]), len(chunk) + 1]
        for (start, end), row_end in zip(spans, row_ends, strict=True):
            punctuation = _classify_punctuation(chunk[end:row_end])
            rows.append(_LAYOUT.pack(row_end - row_start, start - row_start, end - start, punctuation))
            rows.append(self._encode_token(chunk[start:end]))
            row_start = row_end
        return b"".join(rows)

    def _find_token_spans(self, chunk: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each token of `chunk`. Each attempt of a stutter is a token."""
        for match in _compile_token_pattern().finditer(chunk):
            (start, end), token = match.span(), match[0]
            if "-" in token[:-1] and len(token) <= _MAX_WORD_LENGTH and self._is_stutter(token):
                for attempt in token.removesuffix("-").split("-")[:-1]:
                    yield start, start + len(attempt) + 1
                    start += len(attempt) + 1
            yield start, end

    def _is_stutter(self, word: str) -> bool:
        """Return True for "wh-what", "I-I-I" and "the-the"; False for "so-so", "re-read" and "D-Day"."""
        form = normalize_word(word)
        *attempts, target = form.removesuffix("-").split("-")
        if form in self._class_flags or not attempts or not target[:1].isalpha() or not word[0].isalpha():
            return False
        if not all(map(target.startswith, attempts)) or self._is_filler_variant(form):
            return False
        is_function_word = bool(self._class_flags.get(target, 0) & WordClass.FUNCTION)
        if len(target) == 1:
            return target == "i" or (word[1:].islower() and is_function_word)
        if is_function_word or (len(attempts) > 1 and attempts[0] != target):
            return True
        if len(attempts) == 1 and len(attempts[0]) == 1 and word[2].isupper() and "'" not in target:
            return False  # an initial in a name
        if all(map(_STUTTER_ONSET.fullmatch, attempts)):
            return True
        # "li-library": only a pack can tell that the attempt is not a prefix such as "re".
        is_unlisted = bool(self._class_flags) and attempts[0] not in self._class_flags
        return is_unlisted and len(attempts[0]) == 2 and len(target) > 4

    def _encode_token(self, token: str) -> bytes:
        """Return the packed attributes of a word, tagged filler or placeholder."""
        if token.isalnum():
            return self._cache[token][_LAYOUT.size :]
        if token[0] != "%" and token[0] not in _PLACEHOLDER_OPENERS:
            return self._encode_word(token)
        if token.strip(_TAG_DELIMITERS).lower() in _TAGGED_FILLERS:
            flags, vocabulary_id = _FILLER, self._filler_id
        elif markup.is_sound_tag(token):
            flags, vocabulary_id = _FILLER | WordClass.SOUND, self._filler_id
        else:
            flags, vocabulary_id = WordClass.PLACEHOLDER, 0
        data = token.lower().encode(errors="replace")
        word_hash, head = crc32(data), int.from_bytes(data[:4], "little")
        return _ATTRIBUTES.pack(
            word_hash, word_hash, head, crc32(data[-3:]), len(data), _LOWER, 0, flags, vocabulary_id
        )

    def _encode_word(self, word: str) -> bytes:
        """Return the packed attributes of a word."""
        normalized = normalize_word(word)
        form = normalized.removesuffix("-")
        data = form.encode()
        if word[0].isdigit():
            shape = _DIGITS
        elif word.islower():
            shape = _LOWER
        else:
            shape = _UPPER if len(form) > 1 and word.isupper() else int(word[0].isupper())
        flags = self._class_flags.get(form, 0)
        # Only shortening a drawn-out letter makes a word without a hyphen shorter than it was written.
        if not flags and (len(form) < len(word) or "-" in form) and self._is_filler_variant(form):
            flags = _FILLER
        vocabulary_id = self._filler_id if flags & _FILLER else self._vocabulary_ids.get(form)
        if vocabulary_id is None:
            vocabulary_id = self._vocabulary_ids.get("-" + form[-3:], 0)
        return _ATTRIBUTES.pack(
            crc32(data),
            crc32(form.partition("'")[0][:4].encode()),
            int.from_bytes(data[:4], "little"),
            crc32(data[-3:]),
            len(data),
            shape,
            len(form) < len(normalized),
            flags,
            vocabulary_id,
        )

    def _is_filler_variant(self, form: str) -> bool:
        """Return whether `form` is a drawn-out filler ("uuhhmm") or fillers joined by hyphens ("um-um")."""
        if not self._filler_characters.issuperset(form):
            return False
        return all(_DOUBLE_LETTER.sub(r"\1", part) in self._filler_skeletons for part in form.split("-"))

    @cached_property
    def _fillers(self) -> list[str]:
        """The pack's fillers or, without a pack, those of recognisers' tags."""
        fillers = [form for form, flags in self._class_flags.items() if flags & _FILLER]
        return fillers or ["uh", "um", "uhm", "er", "erm"]

    @cached_property
    def _filler_characters(self) -> frozenset[str]:
        return frozenset("-").union(*self._fillers)

    @cached_property
    def _filler_skeletons(self) -> frozenset[str]:
        """The fillers with doubled letters collapsed. A single letter is excluded: it could be spelling."""
        skeletons = (_DOUBLE_LETTER.sub(r"\1", form) for form in self._fillers)
        return frozenset(skeleton for skeleton in skeletons if len(skeleton) > 1)

    @cached_property
    def _filler_id(self) -> int:
        """The vocabulary id of the most frequent filler, or 0. Ids ascend as frequency falls."""
        return min(filter(None, map(self._vocabulary_ids.get, self._fillers)), default=0)


@lru_cache(maxsize=256)
def _classify_punctuation(gap: str) -> int:
    """Return the strongest `Punctuation` in `gap`."""
    return next((int(kind) for kind, pattern in _PUNCTUATION_PATTERNS if pattern.search(gap)), 0)
