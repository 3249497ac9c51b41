"""CHAT transcripts, as used by TalkBank and CLAN. Each utterance starts a turn."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, repeat
from operator import attrgetter, itemgetter

from crfrepair.formats.bracket_notation import Analyzer, AnnotatableDocument
from crfrepair.formats.chat import dependent_tiers
from crfrepair.formats.chat.deletion import delete_items, find_deleted_items, find_protected_words
from crfrepair.formats.chat.parser import (
    BULLET_TIMES,
    OVERLAP_MARK,
    SPOKEN_KINDS,
    Item,
    Utterance,
    find_retraces,
    find_scopes,
    get_codes,
    read_chat,
)
from crfrepair.formats.document import EditProvider, TimeMap
from crfrepair.formats.encoding import decode_bytes
from crfrepair.formats.pieces import NEW_TURN, Piece, Speech
from crfrepair.transcript import MASK, Analysis, Edit, EditKind, Splice, Turn, splice

_EDIT_KIND_BY_ANNOTATION: dict[str, EditKind] = {
    "[/]": "repetition",
    "[/-]": "restart",
    "filler": "filler",
    "fragment": "fragment",
}
_ANNOTATED_ITEM_KINDS = frozenset({"filler", "fragment", "retrace"})
_RETRACE_MARK_BY_REPAIR_KIND = {"repetition": "[/]", "loop": "[/]", "substitution": "[//]", "restart": "[/-]"}
_WORD_PREFIX_BY_ROLE = {"filler": "&-", "fragment": "&+"}
_PUNCTUATION_BY_TERMINATOR = {"+...": "...", "+/.": "--", "+//.": "--"}
_UNTRANSCRIBED_PLACEHOLDER = "[xxx]"
_LEADING_OVERLAP_MARKS = re.compile(rf"(?:{OVERLAP_MARK.pattern})*+")


class ChatDocument(AnnotatableDocument):
    """A piece is a word, a comma or a terminator."""

    def __init__(self, data: bytes) -> None:
        self._source = decode_bytes(data)
        chat = read_chat(self._source.text)
        self._utterances = [
            utterance
            for utterance in chat.utterances
            if any(item.kind in SPOKEN_KINDS for item in utterance.items)
        ]
        self._locations: list[tuple[int, int]] = []  # The utterance index and item index of each piece.
        pieces: list[Piece] = []
        for utterance_index, utterance in enumerate(self._utterances):
            pieces_by_item = _read_pieces(self._source.text, utterance)
            self._locations += zip(repeat(utterance_index), pieces_by_item)
            pieces += pieces_by_item.values()
        self._speech = Speech(pieces, next(iter(chat.languages), None))
        self.turns = self._speech.turns

    def find_edits(self, editor: EditProvider) -> list[Edit]:
        """Return the edits for the transcriber's annotation, merged with the editor's for the other words."""
        if editor.level == "none":
            return []
        annotated = [
            edit
            for edit in self.find_annotated_edits(include_retraces=editor.level != "fillers")
            if not any(f" {phrase.lower()} " in f" {edit.text.lower()} " for phrase in editor.keep)
        ]
        detected = filter(self._is_not_replaced_word, editor.edits(self.mask_edits(annotated)))
        groups: list[list[Edit]] = []  # A detected edit absorbs the annotated words inside it.
        group_end = 0
        for edit in sorted([*annotated, *detected], key=lambda edit: edit.splices[0].start):
            if edit.splices[0].start >= group_end:
                groups.append([])
            groups[-1].append(edit)
            group_end = max(group_end, edit.splices[-1].end)
        return self._exclude_protected_edits([self._merge_edits(group) for group in groups])

    def find_annotated_edits(self, include_retraces: bool = True) -> Iterator[Edit]:
        """Yield an edit for each filler, fragment and outermost retrace that the transcriber marked."""
        speech = self._speech
        for utterance_index, utterance in enumerate(self._utterances):
            items = utterance.items
            if _ANNOTATED_ITEM_KINDS.isdisjoint([item.kind for item in items]):
                continue
            # For each annotated item: the first item of its annotation, and the kind or mark.
            annotations = {
                index: (index, item.kind)
                for index, item in enumerate(items)
                if item.kind in _WORD_PREFIX_BY_ROLE
            }
            covered_stop = 0
            for first_index, stop, mark in find_retraces(items) if include_retraces else ():
                if first_index >= covered_stop:
                    annotations.update(dict.fromkeys(range(first_index, stop), (first_index, mark)))
                    covered_stop = stop
            first_piece = bisect_left(self._locations, (utterance_index,))
            words = [
                (annotations.get(item_index), self._get_turn_index(speech.starts[piece]), piece)
                for piece in range(first_piece, bisect_left(self._locations, (utterance_index + 1,)))
                if items[item_index := self._locations[piece][1]].kind in SPOKEN_KINDS
            ]
            for (annotation, turn_index), run in groupby(words, itemgetter(0, 1)):
                if annotation:
                    splices = tuple(Splice(speech.starts[piece], speech.ends[piece]) for *_, piece in run)
                    start, end = splices[0].start, splices[-1].end
                    kind = _EDIT_KIND_BY_ANNOTATION.get(annotation[1], "substitution")
                    yield Edit(turn_index, start, end, speech.text[start:end], kind, 1.0, splices)

    def mask_edits(self, edits: Sequence[Edit]) -> list[Turn]:
        """Return the turns with the words of `edits` masked, so that detection sees only the other words."""
        if not edits:
            return list(self.turns)
        masks = (Splice(start, end, MASK * (end - start)) for edit in edits for start, end, _ in edit.splices)
        text = splice(self._speech.text, masks)
        return [replace(turn, text=text[turn.offset : turn.offset + len(turn.text)]) for turn in self.turns]

    def _get_turn_index(self, position: int) -> int:
        return bisect_right(self.turns, position, key=attrgetter("offset")) - 1

    def _has_replacement(self, position: int) -> bool:
        """Return whether the word at `position` stands for another word, as in `um [: the]`."""
        utterance_index, item_index = self._locations[self._speech.index(position)]
        codes = get_codes(self._utterances[utterance_index].items, item_index)
        return any(code.startswith("[:") for code in codes)

    def _is_not_replaced_word(self, edit: Edit) -> bool:
        return edit.kind not in _WORD_PREFIX_BY_ROLE or not self._has_replacement(edit.start)

    def _merge_edits(self, edits: Sequence[Edit]) -> Edit:
        if len(edits) == 1:
            return edits[0]
        start, end = min(edit.start for edit in edits), max(edit.end for edit in edits)
        splices = tuple(sorted(edit_splice for edit in edits for edit_splice in edit.splices))
        return replace(edits[0], start=start, end=end, text=self._speech.text[start:end], splices=splices)

    def _exclude_protected_edits(self, edits: list[Edit]) -> list[Edit]:
        """Drop each edit that deletes a word which valid CHAT needs, so that no repair is half applied."""
        kept_edits: list[Edit] = []
        for utterance_index, group in groupby(
            edits, lambda edit: self._locations[self._speech.index(edit.start)][0]
        ):
            utterance, utterance_edits = self._utterances[utterance_index], list(group)
            has_morphology = dependent_tiers.has_morphology(utterance)
            if (
                has_morphology
                or not self._source.text[utterance.items[0].start : utterance.items[-1].end].isascii()
            ):
                words_by_edit = [self._split_changes([edit])[0][utterance_index] for edit in utterance_edits]
                protected = find_protected_words(utterance.items, set().union(*words_by_edit), has_morphology)
                pairs = zip(utterance_edits, words_by_edit, strict=True)
                utterance_edits = [edit for edit, words in pairs if protected.isdisjoint(words)]
            kept_edits += utterance_edits
        return kept_edits

    def _split_changes(
        self, edits: Sequence[Edit]
    ) -> tuple[defaultdict[int, set[int]], defaultdict[int, list[Splice]]]:
        """Return, by utterance index, the deleted items and the splices for words whose spelling changes."""
        deleted: defaultdict[int, set[int]] = defaultdict(set)
        respellings: defaultdict[int, list[Splice]] = defaultdict(list)
        for piece, new_text in self._speech.texts(edits).items():
            utterance_index, item_index = self._locations[piece]
            item = self._utterances[utterance_index].items[item_index]
            if not new_text and item.kind != "terminator":
                deleted[utterance_index].add(item_index)
            elif item.kind == "word" and item.text == self._speech.pieces[piece].text:
                respellings[utterance_index].append(Splice(item.start, item.end, new_text))
        return deleted, respellings

    def render(self, edits: Sequence[Edit]) -> bytes:
        deleted_words, respellings = self._split_changes(edits)
        splices = [respelling for group in respellings.values() for respelling in group]
        for utterance_index, words in deleted_words.items():
            splices += _delete_words(self._source.text, self._utterances[utterance_index], words)
        return self._source.encode(splice(self._source.text, sorted(splices)))

    def retime(self, map_time: TimeMap) -> bytes:
        """Return the file with every time bullet passed through `map_time`. No bullet becomes empty."""

        def retime_bullet(bullet: re.Match[str]) -> str:
            old_start, old_end = int(bullet[1]), int(bullet[2])
            start, end = (
                round(map_time(milliseconds / 1000) * 1000) for milliseconds in (old_start, old_end)
            )
            return f"{start}_{max(end, start + 1) if old_start < old_end else end}"

        return self._source.encode(BULLET_TIMES.sub(retime_bullet, self._source.text))

    def render_annotations(self, analyze: Analyzer) -> bytes:
        """Add `&-`, `&+` and retrace marks. Existing marks are unchanged."""
        analysis = analyze(self.mask_edits(list(self.find_annotated_edits())))
        text, splices = self._source.text, []
        excluded_from_morphology: defaultdict[int, set[int]] = defaultdict(set)
        new_fragments: defaultdict[int, set[int]] = defaultdict(set)
        prefixes: defaultdict[tuple[int, int], str] = defaultdict(str)
        suffixes: defaultdict[tuple[int, int], str] = defaultdict(str)
        for utterance_index, first_index, stop, mark in self._find_new_retraces(analysis):
            items = self._utterances[utterance_index].items
            is_single_scope = find_scopes(items[first_index:stop]).get(0) == stop - first_index
            prefixes[utterance_index, first_index] += "" if is_single_scope else "<"
            suffixes[utterance_index, stop - 1] += f" {mark}" if is_single_scope else f"> {mark}"
            excluded_from_morphology[utterance_index].update(range(first_index, stop))
        new_words = {}
        for utterance_index, item_index, role, word in self._find_new_word_marks(analysis):
            new_words[utterance_index, item_index] = word
            excluded_from_morphology[utterance_index].add(item_index)
            if role == "fragment":
                new_fragments[utterance_index].add(item_index)
        for location in prefixes.keys() | suffixes.keys() | new_words.keys():
            item = self._utterances[location[0]].items[location[1]]
            marked = prefixes[location] + new_words.get(location, item.text) + suffixes[location]
            splices.append(Splice(item.start, item.end, marked))
        for utterance_index, indices in excluded_from_morphology.items():
            splices += dependent_tiers.delete_morphology(text, self._utterances[utterance_index], indices)
        for utterance_index, indices in new_fragments.items():
            splices += dependent_tiers.delete_timed_words(text, self._utterances[utterance_index], indices)
        return self._source.encode(splice(text, sorted(splices)))

    def _find_new_word_marks(self, analysis: Analysis) -> Iterator[tuple[int, int, str, str]]:
        """Yield the utterance index, item index, role and new spelling of each filler and fragment."""
        for token in analysis.tokens:
            if token.role not in _WORD_PREFIX_BY_ROLE or self._has_replacement(token.start):
                continue
            piece = self._speech.index(token.start)
            utterance_index, item_index = self._locations[piece]
            item = self._utterances[utterance_index].items[item_index]
            marks = _LEADING_OVERLAP_MARKS.match(item.text)
            assert marks  # The pattern matches the empty string.
            word = item.text[marks.end() :].rstrip("-")
            if token.text == self._speech.pieces[piece].text and word[:1].isalpha():
                yield (
                    utterance_index,
                    item_index,
                    token.role,
                    marks[0] + _WORD_PREFIX_BY_ROLE[token.role] + word,
                )

    def _find_new_retraces(self, analysis: Analysis) -> Iterator[tuple[int, int, int, str]]:
        """Yield the utterance index, item range and mark of each abandoned attempt that CHAT can scope."""
        speech = self._speech
        scopes_by_utterance: dict[int, tuple[dict[int, int], int, set[int]]] = {}
        for repair in analysis.repairs:
            for start, interruption_index in pairwise((repair.reparandum.start, *repair.interruption_points)):
                tokens = [token for token in analysis.tokens[start:interruption_index] if token.label != "O"]
                if all(token.role in _WORD_PREFIX_BY_ROLE for token in tokens):
                    continue
                first_piece, last_piece = speech.index(tokens[0].start), speech.index(tokens[-1].start)
                if (speech.starts[first_piece], speech.ends[last_piece]) != (tokens[0].start, tokens[-1].end):
                    continue
                (utterance_index, first_index), last_location = (
                    self._locations[first_piece],
                    self._locations[last_piece][1],
                )
                items = self._utterances[utterance_index].items
                if utterance_index not in scopes_by_utterance:
                    words = [index for index, item in enumerate(items) if item.kind in SPOKEN_KINDS]
                    protected = find_protected_words(items, words, has_morphology=False)
                    scopes_by_utterance[utterance_index] = find_scopes(items), words[-1], protected
                scope_stops, last_word, protected = scopes_by_utterance[utterance_index]
                # A retrace mark needs a word after it, and its brackets must not cross another pair.
                if last_location >= last_word or not protected.isdisjoint(
                    range(first_index, last_location + 1)
                ):
                    continue
                if span := _balance_brackets(items, first_index, scope_stops[last_location]):
                    yield utterance_index, *span, _RETRACE_MARK_BY_REPAIR_KIND[repair.kind]


def _read_pieces(text: str, utterance: Utterance) -> dict[int, Piece]:
    """Return the words, commas and terminator as they would appear in plain text, by item index."""
    items, speaker = utterance.items, utterance.speaker
    bullets = [times for item in items if item.kind == "bullet" and (times := item.times)]
    start_time, end_time = (bullets[0][0], bullets[-1][1]) if bullets else (None, None)
    precodes = [item.text[3:-1] for item in items if item.kind == "precode"]
    language = precodes[0] if precodes else None
    pieces: dict[int, Piece] = {}
    for index, (kind, _, _, spelling) in enumerate(items):
        if kind in SPOKEN_KINDS:
            word = spelling if spelling.isalpha() else items[index].spoken or MASK
        elif kind == "untranscribed":
            word = _UNTRANSCRIBED_PLACEHOLDER
        else:
            if pieces and (spelling == "," or kind == "terminator"):
                punctuation = _PUNCTUATION_BY_TERMINATOR.get(spelling, spelling[-1])
                pieces[index] = Piece(punctuation, speaker, "", None, None, False, language)
            continue
        # `tuple.__new__` avoids a Python-level call for each word.
        fields = word, speaker, " " if pieces else NEW_TURN, start_time, end_time, False, language, None
        pieces[index] = tuple.__new__(Piece, fields)
    for index, times in dependent_tiers.find_word_times(text, utterance).items():
        pieces[index] = Piece(*pieces[index][:3], *times, True, language)
    return pieces


def _delete_words(text: str, utterance: Utterance, words: set[int]) -> Iterator[Splice]:
    items = utterance.items
    deleted = find_deleted_items(items, words)
    kept_kinds = {item.kind for index, item in enumerate(items) if index not in deleted}
    if not kept_kinds.isdisjoint((*SPOKEN_KINDS, "untranscribed", "unspoken")):
        yield from delete_items(items, deleted)
        if utterance.dependent_tiers:
            yield from dependent_tiers.delete_morphology(text, utterance, deleted)
            yield from dependent_tiers.delete_timed_words(text, utterance, deleted)
            yield from dependent_tiers.delete_productions(text, utterance, deleted)
        return
    # "0" is an utterance without speech. It keeps the speaker, the time and the comment tiers.
    first_index = min(index for index in deleted if items[index].kind in (*SPOKEN_KINDS, "untranscribed"))
    marks = OVERLAP_MARK.findall(items[first_index].text)
    opening_count = 1 if marks and marks[0][0] in "⌈⌊" else 0
    yield Splice(
        items[first_index].start,
        items[first_index].end,
        " ".join([*marks[:opening_count], "0", *marks[opening_count:]]),
    )
    items = [
        item._replace(kind="unspoken") if index == first_index else item for index, item in enumerate(items)
    ]
    yield from delete_items(items, deleted - {first_index})
    yield from dependent_tiers.delete_aligned_tiers(utterance)


def _balance_brackets(items: Sequence[Item], first_index: int, stop: int) -> tuple[int, int] | None:
    """Extend an item range over the brackets at its edges so that it splits no <group>, or return None."""
    depth = min_depth = 0
    for item in items[first_index:stop]:
        depth += (item.kind == "open") - (item.kind == "close")
        min_depth = min(min_depth, depth)
    unopened_count, unclosed_count = -min_depth, depth - min_depth
    while first_index and items[first_index - 1].kind == "open":
        if unopened_count:
            first_index, unopened_count = first_index - 1, unopened_count - 1
        elif not unclosed_count and items[stop].kind == "close":
            first_index, unclosed_count = first_index - 1, 1
        else:
            break
    while unclosed_count and items[stop].kind == "close":
        stop, unclosed_count = stop + 1, unclosed_count - 1
        while stop < len(items) and items[stop].kind == "code":
            stop += 1
    return None if unopened_count or unclosed_count else (first_index, stop)
