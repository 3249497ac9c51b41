"""Plain text, Markdown and Kaldi `text` files, read whole or in parts of bounded size."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from crfrepair.formats.document import Document
from crfrepair.formats.empty_turns import collect_splices
from crfrepair.formats.encoding import Decoded, decode_blocks, decode_bytes, normalize_newlines
from crfrepair.formats.text_splitter import KaldiSplitter, TextSplitter
from crfrepair.transcript import Edit, Turn, build_turn, splice

MAX_PART_LENGTH = 1 << 18
"""The maximum number of characters in a part, about 47,000 words. A CRLF counts as one."""

SPLITTERS: dict[str, Callable[[], TextSplitter | KaldiSplitter]] = {
    "text": TextSplitter,
    "markdown": partial(TextSplitter, is_markdown=True),
    "kaldi": KaldiSplitter,
}
"""The formats that can be read in parts."""

# One line that can have no prefix and no markup.
_PLAIN_LINE = re.compile(r"""(?![QA][.\t]|[QA]  )(?:[^\W\d_]|[¿¡"“«])[^\n\r:*|\]]*+""")


@dataclass(frozen=True)
class TextDocument(Document):
    """A text, or the part of a text that starts at position `offset`."""

    source: Decoded
    turns: Sequence[Turn]
    offset: int = 0
    has_labels: bool = True
    """False if line prefixes are utterance ids, which are never deleted."""

    def render(self, edits: Sequence[Edit]) -> bytes:
        labelled_turns = self.turns if self.has_labels else ()
        return self.source.encode(render_text(self.source.text, labelled_turns, edits, self.offset))


def read_text(data: bytes, format: str = "text") -> TextDocument:
    """Parse a whole file in one of the formats in `SPLITTERS`."""
    source = decode_bytes(data)
    return TextDocument(source, _split_text(source.text, format), has_labels=format != "kaldi")


read_markdown = partial(read_text, format="markdown")
read_kaldi = partial(read_text, format="kaldi")


def read_parts(
    blocks: Iterable[bytes], format: str = "text", encoding: str | None = None
) -> Iterator[TextDocument]:
    """Yield the turns of `read_text` in at least one part. The renderings concatenate to the whole file."""
    last_block, has_bom, escapes_invalid_bytes = Decoded(""), False, False

    def decode_texts() -> Iterator[str]:
        nonlocal last_block, has_bom, escapes_invalid_bytes
        for last_block in decode_blocks(blocks, encoding=encoding):
            has_bom |= last_block.bom
            escapes_invalid_bytes |= last_block.escapes_invalid_bytes
            yield last_block.text

    splitter = SPLITTERS[format]()
    for part in _group_into_parts(decode_texts(), splitter.part_boundaries):
        offset = splitter.offset
        source = replace(
            last_block, text=part, bom=has_bom and not offset, escapes_invalid_bytes=escapes_invalid_bytes
        )
        yield TextDocument(source, splitter.split(part), offset, has_labels=format != "kaldi")


def split_turns(text: str, markdown: bool = False) -> list[Turn]:
    """Return the turns of `text`. Each is a slice of it, with `MASK` for each non-speech character."""
    if len(text) <= MAX_PART_LENGTH and _PLAIN_LINE.fullmatch(text):
        return [build_turn(text.rstrip())]
    return _split_text(text, "markdown" if markdown else "text")


def render_text(text: str, turns: Sequence[Turn], edits: Sequence[Edit], offset: int = 0) -> str:
    """Apply `edits` to `text`, which starts at position `offset`. See `collect_splices` for labels."""
    return splice(text, collect_splices(text, turns, edits, offset), offset)


def _split_text(text: str, format: str) -> list[Turn]:
    splitter = SPLITTERS[format]()
    blocks = (text[start : start + MAX_PART_LENGTH] for start in range(0, len(text), MAX_PART_LENGTH))
    return list(chain.from_iterable(map(splitter.split, _group_into_parts(blocks, splitter.part_boundaries))))


def _group_into_parts(blocks: Iterable[str], boundary_patterns: Sequence[str]) -> Iterator[str]:
    """Regroup text into parts, each ending at the first of `boundary_patterns` found in its second half."""
    pending = ""
    for block in chain(blocks, [None]):
        pending += block or ""
        while len(pending) > (MAX_PART_LENGTH if block is None else 2 * MAX_PART_LENGTH):
            max_length = MAX_PART_LENGTH
            while max_length < (extended := MAX_PART_LENGTH + pending.count("\r\n", 0, max_length + 1)):
                max_length = extended
            if max_length >= len(pending):
                break
            second_half = normalize_newlines(pending[:max_length])[max_length // 2 :]
            matches = (re.match(rf"(?s:.*){pattern}", second_half) for pattern in boundary_patterns)
            end = next((max_length // 2 + match.end() for match in matches if match), max_length)
            yield pending[:end]
            pending = pending[end:]
    yield pending
