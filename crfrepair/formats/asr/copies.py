"""The fields of a file that hold the transcript, and how each is rewritten after cuts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from crfrepair.errors import InputError
from crfrepair.formats.alignment import Characters, Cuts, Flags, Indices, JoinedTexts, match_letters
from crfrepair.formats.asr.columns import UNKNOWN, AttributeReader, Strings
from crfrepair.formats.asr.schema import Field
from crfrepair.formats.asr.segmentation import SPEAKER_CHANGE_SIGN
from crfrepair.formats.document import Document
from crfrepair.formats.json_spans import REMOVE, JsonChanges
from crfrepair.formats.pieces import keep_margins
from crfrepair.formats.registry import read_document
from crfrepair.transcript import MASK, Edit, Splice

MAX_COPIES_PER_FIELD = 100
"""A field has a copy for each channel and each alternative, and each takes a pass over the whole text."""
EMBEDDED_FORMATS = {"srt": "srt", "vtt": "vtt", "txt": "text", "segmented_json": "json"}
"""The registry format for each name that recognisers give to an embedded file."""

_MAX_LABELS = 200
_MASKED_SIGN = MASK * len(SPEAKER_CHANGE_SIGN)
"""Replaces the sign in a copy, so that it is not moved or deleted as punctuation."""


@dataclass(frozen=True)
class Copy:
    """Strings that spell the transcript of one channel, or of all, with their addresses in the file.

    Each array has one entry for each string.
    """

    field: Field
    texts: JoinedTexts
    channel: int
    includes_spaces: bool
    key: str
    """The member that holds each string or, for rows, the array."""
    owners: Indices
    """The handle of the object with that member."""
    elements: Indices | None = None
    """The handle of the array element that is removed with the string, if it is removable."""
    row_indices: Indices | None = None
    """For rows, the index in the array."""
    parents: Indices | None = None
    """The handle of the object that holds the array of `elements`."""
    derived_keys: tuple[tuple[str, str], ...] = ()
    """The name of each member in `field.derived` that exists, and the file's spelling of it."""
    lines: Indices | None = None
    """(strings, 3) For labelled lines: the offsets of the preceding line break, the label and the speech."""

    def write(self, new_texts: dict[int, str], changes: JsonChanges) -> Flags:
        """Record the changes for the strings in `new_texts`. Return whether each string became empty."""
        old_texts = {index: self.texts[index] for index in new_texts}
        new_texts = self._restore_spaces(old_texts, new_texts)
        if _MASKED_SIGN in self.texts.text:
            new_texts = {
                index: text.replace(_MASKED_SIGN, SPEAKER_CHANGE_SIGN) for index, text in new_texts.items()
            }
        is_empty = np.zeros(len(self.texts), bool)
        is_empty[[index for index, text in new_texts.items() if not text]] = True
        if self.lines is not None:
            self._write_lines(self.lines, new_texts, changes)
            return is_empty
        is_removable = self.elements is not None
        if self.elements is not None and self.row_indices is None:
            changes.remove_objects(self.elements[is_empty].tolist())
        for index, text in new_texts.items():
            if self.row_indices is not None:
                update = partial(_replace_row_text, text if text or not is_removable else REMOVE)
                changes.update_element(
                    int(self.owners[index]), self.key, int(self.row_indices[index]), update
                )
            elif (text or not is_removable) and text != old_texts.get(index):
                owner = int(self.owners[index])
                changes.set_member(owner, self.key, text)
                for name, key in self.derived_keys:
                    changes.update_member(owner, key, partial((self.field.derived or {})[name], text))
        if self.parents is not None:
            self._update_parents(self.parents, new_texts, is_empty, changes)
        return is_empty

    def _restore_spaces(self, old_texts: dict[int, str], new_texts: dict[int, str]) -> dict[int, str]:
        """Give each new string the white space that the recogniser would have put around it."""
        texts = {index: text and keep_margins(old_texts[index], text) for index, text in new_texts.items()}
        if not self.includes_spaces or self.parents is None:
            return texts
        next_kept = -1
        for index, text in new_texts.items():
            if texts[index]:
                continue
            # In " wh", "-", "what" the kept token needs the space of the deleted one.
            # In "um", " we" at the start of an array it must lose its own.
            is_first = not old_texts[index].startswith(" ") and (
                index == 0 or self.parents[index] != self.parents[index - 1]
            )
            if not text and not is_first:
                continue
            if next_kept < index:
                following_indices = range(index, len(self.texts))
                next_kept = next(
                    (other_index for other_index in following_indices if texts.get(other_index) != ""),
                    len(self.texts),
                )
            if next_kept == len(self.texts):
                break
            kept_text = texts.get(next_kept, self.texts[next_kept])
            if not is_first:
                texts[next_kept] = " " + kept_text.lstrip(" ")
            elif self.parents[next_kept] == self.parents[index]:
                texts[next_kept] = kept_text.lstrip(" ") or kept_text
        return texts

    def _write_lines(self, lines: Indices, new_texts: dict[int, str], changes: JsonChanges) -> None:
        """Rewrite labelled lines. An emptied line is removed, unless the next line depends on its label."""
        for index, text in sorted(new_texts.items()):
            break_start, label_start, start = lines[index].tolist()
            end = start + len(self.texts[index])
            is_last = index + 1 == len(lines) or self.owners[index + 1] != self.owners[index]
            if not text and (label_start == start or is_last or lines[index + 1, 1] < lines[index + 1, 2]):
                start = break_start
            changes.splice_member(int(self.owners[index]), self.key, Splice(start, end, text))

    def _update_parents(
        self, parents: Indices, new_texts: dict[int, str], is_empty: Flags, changes: JsonChanges
    ) -> None:
        if self.field.removes_parent:
            is_kept = ~is_empty
            if self.includes_spaces:  # A remaining space does not keep its parent.
                is_kept &= self.texts.count_per_text((~Characters(self.texts).is_space).nonzero()[0]) > 0
            changes.remove_objects(set(parents[is_empty].tolist()).difference(parents[is_kept].tolist()))
        if self.field.word_count_key:
            deleted_counts: dict[int, int] = {}
            for index, text in new_texts.items():
                parent, count = int(parents[index]), len(self.texts[index].split()) - len(text.split())
                deleted_counts[parent] = deleted_counts.get(parent, 0) + count
            for parent, count in deleted_counts.items():
                changes.update_member(parent, self.field.word_count_key, partial(_subtract_count, count))


def _replace_row_text(text: object, row: Any) -> Any:
    return [text, *row[1:]] if isinstance(row, list) and text is not REMOVE else text


def _subtract_count(count: int, value: Any) -> Any:
    return max(value - count, 0) if type(value) is int else value


def build_copy(strings: Strings, is_tokens: bool, channel: int = UNKNOWN) -> Copy:
    """Return the copy that consists of `strings`, which are words or tokens if `is_tokens`."""
    owners, element, field = strings.owners, strings.owners.get_element(), strings.field
    includes_spaces = is_tokens and strings.includes_spaces()
    needs_parents = includes_spaces or field.removes_parent or field.word_count_key
    parent = element.parent or element
    derived_keys = ((name, owners.resolve_key(name)) for name in field.derived or ())
    texts = strings.join_tokens("\n") if includes_spaces else JoinedTexts(strings.values)
    texts.text = texts.text.replace(SPEAKER_CHANGE_SIGN, _MASKED_SIGN)
    return Copy(
        field,
        texts,
        channel,
        includes_spaces,
        owners.key if owners.is_rows else strings.key,
        owners.handles[strings.indices],
        element.handles[strings.get_ancestor_indices(element)] if element.subscript == "[]" else None,
        owners.ordinals[strings.indices] + (owners.subscript == "[1:]") if owners.is_rows else None,
        parent.handles[strings.get_ancestor_indices(parent)] if needs_parents else None,
        tuple((name, key) for name, key in derived_keys if key),
    )


def build_copies(
    strings: Strings, is_tokens: bool, attributes: AttributeReader, is_multichannel: bool
) -> Iterator[Copy]:
    """Yield a copy for each channel and each rank of alternative that occurs in `strings`.

    Raises:
        InputError: There are more than `MAX_COPIES_PER_FIELD`.
    """
    groups = np.zeros((len(strings.values), 2), np.intp)  # (strings, 2) channel and rank
    if is_multichannel:
        groups[:, 0] = attributes.read_channels(strings.owners)[strings.indices]
    for ancestor in strings.owners.iterate_ancestors():
        if ancestor.subscript == "[1:]":
            groups[:, 1] = ancestor.ordinals[strings.get_ancestor_indices(ancestor)]
    distinct = np.unique(groups, axis=0) if groups.any() else groups[:1]
    _check_copy_count(len(distinct), strings)
    for group in distinct:
        subset = (
            strings if len(distinct) == 1 else strings.select_rows((groups == group).all(axis=1).nonzero()[0])
        )
        if strings.field.has_labels:
            yield from _split_labelled_lines(subset, int(group[0]), attributes, is_multichannel)
        else:
            yield build_copy(subset, is_tokens, int(group[0]))


def _check_copy_count(count: int, strings: Strings) -> None:
    if count > MAX_COPIES_PER_FIELD:
        name = ".".join(strings.keys_from_root)
        raise InputError(f"{name} has {count} channels or alternatives; the limit is {MAX_COPIES_PER_FIELD}")


def _split_labelled_lines(
    strings: Strings, channel: int, attributes: AttributeReader, is_multichannel: bool
) -> Iterator[Copy]:
    """Yield a copy for each channel of lines such as "Channel 0, Speaker 1: ..." or "Ann: ..."."""
    names = "".join(f"|{re.escape(name)}" for name in attributes.table.names[:_MAX_LABELS] if name)
    pattern = re.compile(rf"(\n*+)((?:Channel (\d+)[:,]? ?)?(?:(?:Speaker \d+{names}):(?: |$))?)(.+)")
    lines_by_channel: dict[int, list[tuple[int, re.Match[str]]]] = {}
    for owner, value in zip(strings.owners.handles[strings.indices].tolist(), strings.values, strict=True):
        line_channel = channel
        for line in pattern.finditer(value.rstrip("\n")):
            if line[3] and is_multichannel:
                line_channel = attributes.table.get_code(line[3])
            lines_by_channel.setdefault(line_channel, []).append((owner, line))
    _check_copy_count(len(lines_by_channel), strings)
    for line_channel, lines in lines_by_channel.items():
        yield Copy(
            strings.field,
            JoinedTexts([line[4] for _, line in lines]),
            line_channel,
            includes_spaces=False,
            key=strings.key,
            owners=np.array([owner for owner, _ in lines]),
            lines=np.array([(line.start(), line.start(2), line.start(4)) for _, line in lines]),
        )


@dataclass(frozen=True)
class EmbeddedCopy:
    """A string that holds the transcript as a file in another format."""

    owner: int
    key: str
    format: str
    """A key of `crfrepair.formats.registry.FORMATS`."""
    channel: int

    def read(self, content: str) -> Document:
        """Parse `content`, the value of the string."""
        try:
            return read_document(content.encode(errors="replace"), "", self.format, encoding="utf-8")
        except InputError as error:
            raise InputError(f'the {self.format} file in "{self.key}" is invalid: {error.cause}') from None

    def apply_cuts(self, cuts: Cuts, original: Characters, original_mask: Flags | None, content: str) -> str:
        """Return `content` with the cuts of `original` applied."""
        document = self.read(content)
        copy = Characters([turn.text for turn in document.turns])
        copy_cuts = cuts.project_onto(copy, match_letters(copy, original, original_mask))
        copy_cuts.is_deleted[copy.codes == ord(MASK)] = False
        edits = []
        for start, end, replacement in copy_cuts.get_splices():
            turn_index = int(copy.starts.searchsorted(start, "right")) - 1
            shift = document.turns[turn_index].offset - int(copy.starts[turn_index])
            cut = Splice(start + shift, end + shift, replacement)
            edits.append(Edit(turn_index, cut.start, cut.end, copy.text[start:end], "filler", 1.0, (cut,)))
        return document.render(edits).decode() if edits else content
