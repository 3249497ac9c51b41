"""Deleting words from a CHAT main tier so that it stays valid by TalkBank's rules."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise

from crfrepair.formats.chat.parser import OVERLAP_MARK, SPOKEN_KINDS, Item, find_retraces, find_scopes
from crfrepair.transcript import Splice

_WORD_KINDS = SPOKEN_KINDS | {"untranscribed"}
# Conversation-analysis marks that enclose a stretch of speech, such as °soft° and ∆fast∆.
_PAIRED_DELIMITER = re.compile("[°∆∇▁▔☺◉⁇§∬Ϋ∮⁎♋]")
_OPENING_ITEMS, _CLOSING_ITEMS = ("<", "“"), (">", "”")


def find_protected_words(items: Sequence[Item], deleted: Collection[int], has_morphology: bool) -> set[int]:
    """Return the words among `deleted` that must stay, because the result would be invalid.

    These are the words in a ‹phonological› or 〔sign〕 group of several words, words with one of a pair of
    delimiters, and, if a morphology tier excludes a retraced word, the last word after the retrace mark.
    """
    protected, is_in_group = set(), False
    for index, item in enumerate(items):
        if item.text.isascii() and not is_in_group:
            continue
        was_in_group = is_in_group
        is_in_group = (is_in_group or "‹" in item.text or "〔" in item.text) and not (
            "›" in item.text or "〕" in item.text
        )
        has_unpaired = any(item.text.count(mark) % 2 for mark in _PAIRED_DELIMITER.findall(item.text))
        if was_in_group or is_in_group or has_unpaired:
            protected.add(index)
    if has_morphology and any(item.kind == "retrace" for item in items):
        deleted_items = _add_attached_items(items, set(deleted) - protected)
        if _find_dangling_marks(items, deleted_items):
            protected.add(max(index for index, item in enumerate(items) if item.kind in _WORD_KINDS))
    return protected.intersection(deleted)


def find_deleted_items(items: Sequence[Item], deleted_words: set[int]) -> set[int]:
    """Return `deleted_words` with the codes, brackets, quotation marks and commas that cannot stay."""
    deleted = _add_attached_items(items, deleted_words)
    deleted |= _find_dangling_marks(items, deleted)
    kept = [index for index in range(len(items)) if index not in deleted]
    for opening, closing in pairwise(kept):
        if items[opening].text == "“" and items[closing].text == "”":
            deleted.update((opening, closing))
    return deleted | _find_unattached_commas(items, deleted)


def _add_attached_items(items: Sequence[Item], deleted_words: set[int]) -> set[int]:
    """Add the codes of deleted words, and the brackets and codes of groups that lose their last word."""
    deleted, scope_stops = set(deleted_words), find_scopes(items)
    open_groups: list[tuple[int, int, int]] = []  # The bracket's index, and both counts at that point.
    kept_count = deleted_count = 0
    for index, item in enumerate(items):
        if index in deleted_words:
            deleted.update(range(index, scope_stops.get(index, index)))
            deleted_count += 1
        elif item.kind in _WORD_KINDS:
            kept_count += 1
        elif item.kind == "open":
            open_groups.append((index, kept_count, deleted_count))
        elif item.kind == "close":
            first_index, kept_before, deleted_before = open_groups.pop()
            if kept_count == kept_before and deleted_count > deleted_before:
                deleted.update((first_index, *range(index, scope_stops[first_index])))
                deleted.update(
                    inner_index
                    for inner_index in range(first_index, index)
                    if items[inner_index].kind == "separator"
                )
    return deleted


def _find_dangling_marks(items: Sequence[Item], deleted: set[int]) -> set[int]:
    """Return the retrace marks that no longer precede a word, with any brackets that only they need."""
    words = [index for index, item in enumerate(items) if item.kind in _WORD_KINDS]
    if not words or words[-1] not in deleted:
        return set()
    last_kept = max((index for index in words if index not in deleted), default=-1)
    dangling: set[int] = set()
    for first_index, stop, _ in find_retraces(items):
        if first_index <= last_kept < stop <= words[-1] and first_index not in deleted:
            dangling.update(index for index in range(last_kept, stop) if items[index].kind == "retrace")
            if items[first_index].kind == "open" and items[stop - 2].kind == "close":
                dangling.update((first_index, stop - 2))
    return dangling


def _find_unattached_commas(items: Sequence[Item], deleted: set[int]) -> set[int]:
    """Return the commas that have no word before them, and a last one whose following word is deleted."""
    unattached_indices, last_comma, follows_word = set(), None, False
    for index, item in enumerate(items):
        if index in deleted:
            continue
        if item.kind in _WORD_KINDS or item.kind == "unspoken":
            last_comma, follows_word = None, True
        elif item.text == "," and follows_word:
            last_comma, follows_word = index, False
        elif item.text == ",":
            unattached_indices.add(index)
    if last_comma is not None and last_comma + 1 in deleted | unattached_indices:
        unattached_indices.add(last_comma)
    return unattached_indices


def delete_items(items: Sequence[Item], deleted: Collection[int]) -> Iterator[Splice]:
    """Yield the splices that delete items and surplus whitespace. Overlap marks in deleted words stay."""
    for _, run in groupby(enumerate(sorted(deleted)), lambda pair: pair[1] - pair[0]):
        indices = [index for _, index in run]
        first_index, stop = indices[0], indices[-1] + 1
        start, end = items[first_index].start, items[stop - 1].end
        previous_item = items[first_index - 1] if first_index else None
        next_item = items[stop] if stop < len(items) else None
        previous_end, following_start = (
            previous_item.end if previous_item else start,
            next_item.start if next_item else end,
        )
        words = "".join(item.text for item in items[first_index:stop] if item.kind in SPOKEN_KINDS)
        if marks := OVERLAP_MARK.findall(words):
            if len(marks) == 1 and marks[0][0] in "⌈⌊" and next_item and next_item.kind in SPOKEN_KINDS:
                yield Splice(start, following_start, marks[0])
            elif (
                len(marks) == 1
                and marks[0][0] in "⌉⌋"
                and previous_item
                and previous_item.kind in SPOKEN_KINDS
            ):
                yield Splice(previous_end, end, marks[0])
            else:
                yield Splice(start, end, " ".join(marks))
        elif (
            previous_item is None
            or next_item is None
            or previous_item.text in _OPENING_ITEMS
            or next_item.text in _CLOSING_ITEMS
            or (following_start == end and next_item.kind in ("terminator", "separator"))
        ):
            yield Splice(previous_end, following_start)
        elif previous_end < start:
            yield Splice(start, following_start)
        else:
            yield Splice(start, end, "" if end < following_start else " ")
