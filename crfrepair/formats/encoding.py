"""Lossless conversion between a file's bytes and its text."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import chain, pairwise
from math import inf
from typing import Self

from crfrepair.errors import InputError, UsageError

_MAX_ERROR_RATIOS = {"utf_8": inf, "utf_16": inf, "cp1252": 0.1}
"""The candidate encodings in order of preference, each with the highest accepted `CharsetMatch.chaos`.

With one threshold for all, charset-normalizer prefers Windows-1252 for valid UTF-8 that has rare characters.
"""
_ENCODING_HINT = "name its encoding with --encoding, for example --encoding utf-8, utf-16-le or cp1251"
_LONE_CARRIAGE_RETURN = re.compile(r"\r(?!\n)")
# Two ASCII bytes at an even offset end a character in both UTF-8 and UTF-16.
_COMPLETE_CHARACTERS = re.compile(rb"(?s)(?:..)*[\x00-\x7f]{2}")
# The uppercase forms of these letters are missing from single-byte encodings that have the lowercase forms.
_UNENCODABLE_UPPERCASE = str.maketrans("\u039c\u0191\u0178", "\xb5\u0192\xff")
# Invalid UTF-8 bytes are held as private-use characters, because later stages cannot encode lone surrogates.
_PRIVATE_USE_BASE, _SURROGATE_BASE = 0x10FE00, 0xDC00
_UNESCAPE_BYTES = {_PRIVATE_USE_BASE + byte: _SURROGATE_BASE + byte for byte in range(0x80, 0x100)}
_ESCAPE_BYTES = {surrogate: chr(private_use) for private_use, surrogate in _UNESCAPE_BYTES.items()} | {
    # If the file itself has one of those characters, its four bytes are escaped too.
    private_use: "".join(chr(_PRIVATE_USE_BASE + byte) for byte in chr(private_use).encode())
    for private_use in _UNESCAPE_BYTES
}


class EncodedBytes(bytes):
    """A file's bytes with the encoding that the user specified, which `decode_bytes` then uses.

    Readers take only the bytes, so this is how `--encoding` reaches all of them.
    """

    encoding: str

    @classmethod
    def attach_encoding(cls, data: bytes, encoding: str) -> Self:
        encoded = cls(data)
        encoded.encoding = encoding
        return encoded


@dataclass(frozen=True, slots=True)
class Decoded:
    """A file's text, without its byte order mark and with its original line endings."""

    text: str
    encoding: str = "utf_8"
    bom: bool = False
    escapes_invalid_bytes: bool = False

    def encode(self, text: str) -> bytes:
        """Return the edited `text` in the file's encoding and byte order, with its byte order mark if any."""
        if self.bom:
            text = "\ufeff" + text
        if self.escapes_invalid_bytes:
            return text.translate(_UNESCAPE_BYTES).encode(self.encoding, "surrogateescape")
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError:
            return text.translate(_UNENCODABLE_UPPERCASE).encode(self.encoding)


def normalize_encoding(encoding: str) -> str:
    """Return Python's canonical name for `encoding`, with underscores, such as `utf_8`.

    Raises:
        UsageError: `encoding` is not a text encoding.
    """
    try:
        "a".encode(encoding)  # Unlike `codecs.lookup`, this rejects codecs such as base64.
    except LookupError, ValueError:
        raise UsageError(f"unknown encoding {encoding!r}; examples are utf-8, utf-16-le and cp1251") from None
    return codecs.lookup(encoding).name.replace("-", "_").removesuffix("_sig")


def decode_bytes(data: bytes, name: str | None = None, encoding: str | None = None) -> Decoded:
    """Decode a whole file. Arguments and exceptions are those of `decode_blocks`."""
    if encoding is None and isinstance(data, EncodedBytes):
        encoding = data.encoding
    (decoded,) = decode_blocks([data], name, encoding)
    return decoded


def decode_blocks(
    blocks: Iterable[bytes], name: str | None = None, encoding: str | None = None
) -> Iterator[Decoded]:
    """Decode a file block by block.

    Args:
        blocks: The file's bytes. A block may end inside a character.
        name: The file name for error messages.
        encoding: The file's encoding. With `utf-8`, invalid bytes are preserved. By default
            charset-normalizer chooses UTF-8, UTF-16 or Windows-1252 at the first non-ASCII block.

    Yields:
        One `Decoded` for each block.

    Raises:
        InputError: The file is binary, or is not valid in the encoding.
        UsageError: `encoding` is unknown.
    """
    encoding = normalize_encoding(encoding) if encoding is not None else None
    errors = "surrogateescape" if encoding == "utf_8" else "strict"
    decoder, line_number = None, 1
    for index, (block, next_block) in enumerate(pairwise(chain(blocks, [None]))):
        assert block is not None
        if decoder is None and (encoding or not block.isascii()):
            encoding = _add_byte_order(encoding or _detect_encoding(block, next_block, name), block)
            decoder = codecs.getincrementaldecoder(encoding)(errors)
        try:
            text = decoder.decode(block, final=next_block is None) if decoder else block.decode()
        except UnicodeDecodeError as error:
            line_number += error.object[: error.start].decode(encoding or "utf_8", "replace").count("\n")
            cause = f"byte {error.object[error.start]:#04x} is not valid {encoding}; {_ENCODING_HINT}"
            raise InputError(cause, name, line_number) from None
        if "\0" in text:
            raise InputError(f"not a text file: it has NUL bytes. If it is text, {_ENCODING_HINT}", name)
        escaped = text.translate(_ESCAPE_BYTES) if errors != "strict" else text
        has_bom = index == 0 and text.startswith("\ufeff")
        yield Decoded(escaped[has_bom:], encoding or "utf_8", has_bom, escaped != text)
        if next_block is not None:
            line_number += text.count("\n")


def _detect_encoding(block: bytes, next_block: bytes | None, name: str | None) -> str:
    from charset_normalizer import from_bytes

    if next_block is not None and (complete := _COMPLETE_CHARACTERS.match(block + next_block)):
        block = complete[0]
    matches = from_bytes(
        block, threshold=inf, cp_isolation=list(_MAX_ERROR_RATIOS), preemptive_behaviour=False
    )
    error_ratios = {encoding: match.chaos for match in matches for encoding in match.could_be_from_charset}
    for encoding, max_error_ratio in _MAX_ERROR_RATIOS.items():
        if error_ratios.get(encoding, inf) < max_error_ratio:
            return encoding
    raise InputError(f"is not valid UTF-8, UTF-16 or Windows-1252 text; {_ENCODING_HINT}", name)


def _add_byte_order(encoding: str, first_block: bytes) -> str:
    """Return the codec with an explicit byte order, so that the output has the order of the input."""
    if encoding not in ("utf_16", "utf_32"):
        return encoding
    is_big_endian = first_block.startswith((codecs.BOM_UTF16_BE, b"\0"))
    return f"{encoding}_be" if is_big_endian else f"{encoding}_le"


def get_line_number(text: str, index: int) -> int:
    """Return the one-based number of the line that contains `text[index]`."""
    return (text.count("\n", 0, index) or text.count("\r", 0, index)) + 1


def normalize_newlines(text: str) -> str:
    """Replace each carriage return that is not part of a CRLF with a line feed. The length is unchanged."""
    return _LONE_CARRIAGE_RETURN.sub("\n", text) if "\r" in text else text


def split_lines(text: str) -> list[str]:
    """Return the lines with their endings. Unlike `str.splitlines`, split only at LF, CRLF and CR."""
    return StringIO(text, newline="").readlines()
