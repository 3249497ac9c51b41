"""JSON edited in place, so that indentation, key order, escapes and number spelling are preserved.

An object is addressed by a *handle*: the `id` that its `dict` had when the file was parsed. Handles stay
valid after the parsed values are released, so a reader need not keep them in memory.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfrepair.errors import InputError
from crfrepair.formats.encoding import Decoded, get_line_number
from crfrepair.formats.pieces import keep_margins
from crfrepair.transcript import Splice, splice

JsonObject = dict[str, Any]
Span = tuple[int, int]
ValueUpdate = Callable[[Any], Any]
"""Maps a parsed JSON value to its replacement, or to `REMOVE`."""

REMOVE = object()
"""Returned by a `ValueUpdate` to remove the member or array element."""

_CHUNK_SIZE = 1 << 17
"""Characters that are searched at once, so that temporary arrays stay in the CPU cache."""
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_UP_TO_BRACE = re.compile(rf'(?:[^"{{}}]++|{_STRING})*+[{{}}]')
_ESCAPED_KEY = re.compile(r'[{,]\s*+("[^"\\]*+\\.(?:[^"\\]++|\\.)*+")\s*+:\s*+')
_SCALAR_ARRAY = re.compile(r'\[([^"\[\]{]*+)\]')
_SCALAR = re.compile(r"[^\s,]+")
_WHITESPACE = re.compile(r"\s*+")
_COMMA = re.compile(r"\s*+,\s*+")
_COLON = re.compile(r"\s*+:\s*+")
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")
_decode_value = json.JSONDecoder().raw_decode


class _BraceIndex(NamedTuple):
    offsets: NDArray[np.intp]
    """(braces,) The offset of each brace outside strings."""
    depths: NDArray[np.int32]
    """(braces,) The number of open objects after each brace."""
    sorted_handles: NDArray[np.intp]
    """(objects,)"""
    spans: NDArray[np.intp]
    """(objects, 2) The start and end offset of each object, in the order of `sorted_handles`."""


def parse_json(decoded: Decoded) -> tuple[JsonSource, list[Any]]:
    """Parse a JSON or JSON Lines file.

    Returns:
        The source, and the file's top-level values.

    Raises:
        InputError: The text is not a sequence of JSON values.
    """
    text = decoded.text
    objects: list[JsonObject] = []  # in the order of their closing braces
    append_object = objects.append

    def register_object(value: JsonObject) -> JsonObject:
        append_object(value)
        return value

    decode_value = json.JSONDecoder(object_hook=register_object).raw_decode
    values, offset = [], _skip_whitespace(text, 0)
    try:
        while offset < len(text):
            value, offset = decode_value(text, offset)
            values.append(value)
            offset = _skip_whitespace(text, offset)
    except json.JSONDecodeError as error:
        cause = f"invalid JSON at column {error.colno}: {re.sub('( starting)? at$', '', error.msg)}"
        raise InputError(cause, line=get_line_number(text, error.pos)) from None
    except RecursionError, ValueError:
        cause = "JSON is nested too deeply, or holds an integer with too many digits"
        raise InputError(cause, line=get_line_number(text, offset)) from None
    return JsonSource(decoded, get_handles(objects)), values


def get_handles(objects: Sequence[JsonObject]) -> NDArray[np.intp]:
    """Return the handle of each parsed object."""
    return np.fromiter(map(id, objects), np.intp, len(objects))


class JsonSource:
    """The text of a JSON file, and the offsets of its objects and their members."""

    def __init__(self, decoded: Decoded, handles: NDArray[np.intp]) -> None:
        self.decoded, self.text = decoded, decoded.text
        self._handles = handles

    @cached_property
    def _index(self) -> _BraceIndex:
        brace_count = 2 * len(self._handles)
        codes = np.frombuffer(self.text.encode("ascii", "replace"), np.uint8)  # (characters,)
        chunks = (
            (start, codes[start : start + _CHUNK_SIZE]) for start in range(0, len(codes) + 1, _CHUNK_SIZE)
        )
        offsets = np.concatenate(
            [start + ((chunk == ord("{")) | (chunk == ord("}"))).nonzero()[0] for start, chunk in chunks]
        )
        if len(offsets) != brace_count:  # Some braces are inside strings.
            offsets = np.fromiter(map(re.Match.end, _UP_TO_BRACE.finditer(self.text)), np.intp, brace_count)
            offsets -= 1
        is_opening = codes[offsets] == ord("{")
        depths = np.where(is_opening, 1, -1).cumsum(dtype=np.int32)
        # Among the braces of one nesting level, opening and closing ones alternate.
        levels = (depths - is_opening).astype(np.min_scalar_type(depths.max(initial=0)))  # for a radix sort
        spans = offsets[levels.argsort(kind="stable")].reshape(-1, 2)
        spans[:, 1] += 1
        parse_order, handle_order = spans[:, 1].argsort(kind="stable"), self._handles.argsort()
        return _BraceIndex(offsets, depths, self._handles[handle_order], spans[parse_order[handle_order]])

    def get_spans(self, handles: Iterable[int]) -> list[Span]:
        """Return the start and end offset of each object."""
        positions = self._index.sorted_handles.searchsorted(np.fromiter(handles, np.intp))
        return list(zip(*self._index.spans[positions].T.tolist(), strict=True))

    def get_handle(self, other: JsonSource, other_handle: int) -> int:
        """Return this source's handle for an object of `other`, an earlier parse of the same text."""
        return int(self._handles[(other._handles == other_handle).argmax()])

    def create_error(self, handle: int, cause: str) -> InputError:
        """Return an error located at the first line of an object."""
        ((start, _),) = self.get_spans([handle])
        return InputError(cause, line=get_line_number(self.text, start))

    def find_member(self, span: Span, key: str) -> Span | None:
        """Return the offsets of a member's key and value in the object at `span`, or None if it is absent.

        Of two members with one key, the last is returned, as in the parsed object.
        """
        pattern = _compile_key(key)
        first_match = pattern.search(self.text, *span)
        if first_match is None:  # The key may be spelled with other escapes.
            escaped = _ESCAPED_KEY.finditer(self.text, *span)
            offsets: Iterable[int] = (match.start(1) for match in escaped if _equals_key(match[1], key))
        elif self.text.find("{", span[0] + 1, first_match.start()) < 0 and not pattern.search(
            self.text, first_match.end(), span[1]
        ):
            return first_match.span()
        else:
            offsets = map(re.Match.start, pattern.finditer(self.text, *span))
        candidates = np.fromiter(offsets, np.intp)
        braces, depths = self._index.offsets, self._index.depths
        is_direct = depths[braces.searchsorted(candidates) - 1] == depths[braces.searchsorted(span[0])]
        if not is_direct.any():
            return None
        key_start = int(candidates[is_direct][-1])
        colon = _COLON.match(self.text, _decode_value(self.text, key_start)[1])
        return colon and (key_start, colon.end())


class JsonChanges:
    """Pending changes to a `JsonSource`. Changes inside a removed object are discarded."""

    def __init__(self, source: JsonSource) -> None:
        self._source, self._text = source, source.text
        self._removed_handles: set[int] = set()
        self._member_updates: dict[tuple[int, str], ValueUpdate] = {}
        self._string_splices: dict[tuple[int, str], list[Splice]] = {}
        self._element_updates: dict[tuple[int, str], dict[int, ValueUpdate]] = {}

    def remove_objects(self, handles: Iterable[int]) -> None:
        """Remove objects from their arrays, or from the top level of a JSON Lines file."""
        self._removed_handles.update(handles)

    def set_member(self, handle: int, key: str, value: object) -> None:
        """Replace the value of a member, if the object has it."""
        self._member_updates[handle, key] = lambda _: value

    def update_member(self, handle: int, key: str, update: ValueUpdate) -> None:
        """Apply `update` to the value of a member, if the object has it."""
        self._member_updates[handle, key] = update

    def splice_member(self, handle: int, key: str, change: Splice) -> None:
        """Apply one of several disjoint splices to a string member, keeping its outer white space."""
        splices = self._string_splices.setdefault((handle, key), [])
        splices.append(change)
        self._member_updates[handle, key] = lambda text: keep_margins(text, splice(text, sorted(splices)))

    def update_element(self, handle: int, key: str, index: int, update: ValueUpdate) -> None:
        """Apply `update` to one element of the array in a member, if there is such an element."""
        self._element_updates.setdefault((handle, key), {})[index] = update

    def render(self) -> bytes:
        """Return the file with all changes applied, in its original encoding."""
        return self._source.decoded.encode(self.render_text())

    def render_text(self) -> str:
        """Return the text of the file with all changes applied."""
        removals = self._source.get_spans(self._removed_handles) if self._removed_handles else []
        splices: list[Splice] = []
        for removal_start, start, update in self._locate_updates():
            old_value, end = _decode_value(self._text, start)
            new_value = update(old_value)
            if new_value is REMOVE:
                removals.append((removal_start, end))
            elif new_value != old_value:
                splices += self._replace_value(start, end, old_value, new_value)
        outermost: list[Splice] = []
        for change in sorted(splices + self._remove_spans(removals)):
            if not outermost or change.start >= outermost[-1].end:
                outermost.append(change)
        return splice(self._text, outermost)

    def _locate_updates(self) -> Iterator[tuple[int, int, ValueUpdate]]:
        """Yield each update after the offsets of its member or element and of its value."""
        for (key_start, value_start), update in self._locate_members(self._member_updates):
            yield key_start, value_start, update
        for (_, array_start), updates in self._locate_members(self._element_updates):
            elements = islice(self._iterate_elements(array_start), max(updates) + 1)
            for index, (start, _) in enumerate(elements):
                if index in updates:
                    yield start, start, updates[index]

    def _locate_members[T](self, updates: dict[tuple[int, str], T]) -> Iterator[tuple[Span, T]]:
        addresses = [address for address in updates if address[0] not in self._removed_handles]
        spans = self._source.get_spans(handle for handle, _ in addresses) if addresses else []
        for address, span in zip(addresses, spans, strict=True):
            if member := self._source.find_member(span, address[1]):
                yield member, updates[address]

    def _iterate_elements(self, array_start: int) -> Iterator[Span]:
        """Yield the span of each element of the array at `array_start`."""
        text = self._text
        if scalars := _SCALAR_ARRAY.match(text, array_start):
            yield from map(re.Match.span, _SCALAR.finditer(text, *scalars.span(1)))
            return
        offset = _skip_whitespace(text, array_start + 1)
        while text[array_start] == "[" and text[offset] != "]":
            end = _decode_value(text, offset)[1]
            yield offset, end
            offset = comma.end() if (comma := _COMMA.match(text, end)) else _skip_whitespace(text, end)

    def _replace_value(self, start: int, end: int, old_value: Any, new_value: Any) -> list[Splice]:
        """Return the splices that write `new_value`. Arrays of equal length are replaced elementwise."""
        if isinstance(new_value, str):
            return [Splice(start, end, _encode_string(new_value, self._text[start:end], old_value))]
        if isinstance(old_value, list) and isinstance(new_value, list) and len(old_value) == len(new_value):
            elements = zip(self._iterate_elements(start), old_value, new_value, strict=True)
            return [
                change
                for span, old_element, new_element in elements
                if old_element != new_element and old_element == old_element  # NaN differs from itself.
                for change in self._replace_value(*span, old_element, new_element)
            ]
        return [Splice(start, end, json.dumps(new_value))]

    def _remove_spans(self, spans: list[Span]) -> list[Splice]:
        """Delete each run of adjacent spans with the comma after it or, if it is last, the one before it."""
        text = self._text
        splices: list[Splice] = []
        run_start = next_start = previous_end = -1
        for start, end in sorted(spans):
            if start < previous_end:
                continue
            if start == next_start:
                splices.pop()
            else:
                run_start = start
            if comma := _COMMA.match(text, end):
                end = next_start = comma.end()
            elif not text.startswith(("]", "}"), next_position := _skip_whitespace(text, end)):
                end = next_position  # a top-level value
            else:
                while text[run_start - 1].isspace():
                    run_start -= 1
                if text[run_start - 1] == ",":
                    run_start -= 1
                else:
                    end = next_position
            splices.append(Splice(run_start, end))
            previous_end = end
        return splices


@lru_cache(maxsize=64)
def _compile_key(key: str) -> re.Pattern[str]:
    """Compile a pattern for a key and its colon. The lookbehind rejects a quotation mark that is escaped."""
    literal = re.escape(encode_basestring(key))
    return re.compile(rf"{literal}(?<!\\{literal})\s*+:\s*+")


def _equals_key(literal: str, key: str) -> bool:
    try:
        return bool(json.loads(literal) == key)
    except ValueError:
        return False


def _skip_whitespace(text: str, offset: int) -> int:
    whitespace = _WHITESPACE.match(text, offset)
    return whitespace.end() if whitespace else offset


def _encode_string(value: str, old_literal: str, old_value: object) -> str:
    """Encode `value` with the escapes that `old_literal` uses."""
    encode = encode_basestring_ascii if old_literal.isascii() else encode_basestring
    if "\\" not in old_literal or encode(str(old_value)) == old_literal:
        return encode(value)
    spellings = {character: encode(character)[1:-1] for character in set(value)}
    spellings.update((json.loads(f'"{escape}"'), escape) for escape in set(_ESCAPE.findall(old_literal)))
    return '"' + value.translate(str.maketrans(spellings)) + '"'
