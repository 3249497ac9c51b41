"""A recogniser's result: the text that is cleaned, and everything in the file that follows its cuts."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crfrepair.formats.alignment import Characters, CopyCuts, Cuts, Flags, Indices, JoinedTexts, match_letters
from crfrepair.formats.asr.columns import UNKNOWN, AttributeReader, Strings, read_strings
from crfrepair.formats.asr.copies import EMBEDDED_FORMATS, Copy, EmbeddedCopy, build_copies, build_copy
from crfrepair.formats.asr.paths import Selection
from crfrepair.formats.asr.references import CutResult, ReferenceUpdate, read_reference
from crfrepair.formats.asr.schema import Field, Layout
from crfrepair.formats.asr.segmentation import Passages, TurnSpan, Units
from crfrepair.formats.json_spans import JsonChanges
from crfrepair.formats.tables.columns import RECORDING_NAME, normalize_name
from crfrepair.formats.time_values import MAX_MEAN_SEGMENT_SECONDS, MAX_MEAN_WORD_SECONDS, parse_times
from crfrepair.transcript import Splice

_CLOSING_MARKS = re.compile(r"[.,;:?!%)\]}…”’»。、，？！]+")
_OPENING_MARKS = frozenset("¿¡([{“‘«")


@dataclass(frozen=True)
class Result:
    """The contents of the records that share one layout. It holds no parsed objects."""

    layout: Layout
    passages: Passages
    words: tuple[JoinedTexts, Units] | None
    record_indices: Indices
    """(passages,) The index of each passage's record among those passed to `read_result`."""
    names: list[str | None]
    inferred_units_per_second: int
    passage_copy: Copy
    word_copy: Copy | None
    other_copies: list[Copy]
    embedded_copies: list[EmbeddedCopy]
    reference_updates: list[ReferenceUpdate]
    handled_paths: set[tuple[str, ...]]
    """The keys from the record to each string that follows the cuts."""
    unsupported_copies: list[str]
    """Descriptions of embedded files that cannot follow the cuts."""

    def write_cuts(self, splices: list[Splice], spans: list[TurnSpan], changes: JsonChanges) -> None:
        """Record the changes that apply `splices`, sorted and relative to the passages, to every copy."""
        original = Characters(self.passages.text)
        cuts = Cuts(original, splices)

        def get_channel_mask(channel: int) -> Flags | None:
            if channel == UNKNOWN:
                return None
            mask = np.zeros(len(original.text), bool)
            for span in spans:
                mask[span.start : span.end] = span.channel == channel
            return mask

        def project_cuts(copy: Copy) -> CopyCuts:
            characters = Characters(copy.texts)
            matches = match_letters(characters, original, get_channel_mask(copy.channel), respelled=True)
            return cuts.project_onto(characters, matches, respelled=True)

        # Files often repeat a list verbatim, and equal copies get equal cuts.
        cache: dict[tuple[str, int, int], dict[int, str]] = {}

        def write_copy(copy: Copy, copy_cuts: CopyCuts | None = None) -> Flags:
            key = copy.texts.text, hash(copy.texts.ends.tobytes()), copy.channel
            if key not in cache:
                cache[key] = (copy_cuts or project_cuts(copy)).get_changed_texts()
            return copy.write(cache[key], changes)

        passage_cuts = project_cuts(self.passage_copy)
        is_removed = write_copy(self.passage_copy, passage_cuts)
        if self.word_copy and self.word_copy is not self.passage_copy:
            is_removed = write_copy(self.word_copy)
        for update in self.reference_updates:
            update(CutResult(passage_cuts, is_removed), changes)
        del passage_cuts
        for copy in self.other_copies:
            write_copy(copy)
        for embedded in self.embedded_copies:
            apply_cuts = partial(embedded.apply_cuts, cuts, original, get_channel_mask(embedded.channel))
            changes.update_member(embedded.owner, embedded.key, apply_cuts)


def find_main_strings(root: Selection, layout: Layout) -> Strings | None:
    """Return the strings to clean: the first field of `layout` that is not blank, or else the first field."""
    blank_strings = None
    for field in (*layout.passages, *layout.words):
        if strings := read_strings(root, field):
            if any(map(str.strip, strings.values)):
                return strings
            blank_strings = blank_strings or strings
    return blank_strings


def read_result(root: Selection, layout: Layout, main: Strings) -> Result:
    """Read the records in `root`, whose text to clean is `main`.

    Raises:
        InputError: A field has too many channels or alternatives.
    """
    attributes = AttributeReader(root, layout)
    is_word_list = main.field in layout.words
    word_lists = [main] if is_word_list else []
    word_lists += _read_fields(root, layout.words, main)
    words = word_lists[0] if word_lists else None
    word_units = _read_word_units(root, layout, attributes, words) if words else None
    if is_word_list and word_units:
        passage_units = word_units
    else:
        passage_units = _read_units(attributes, main, MAX_MEAN_SEGMENT_SECONDS)
    timed_strings = [(main, passage_units), *([(words, word_units)] if words and word_units else [])]
    channels = np.concatenate([units.channels for _, units in timed_strings])
    is_multichannel = bool(channels.any() and np.ptp(channels[channels != UNKNOWN]))

    passage_copy = build_copy(main, is_tokens=is_word_list)
    word_copy = passage_copy if is_word_list else build_copy(words, is_tokens=True) if words else None
    text_copies = _read_fields(root, (*layout.passages, *layout.copies), main)
    token_copies = [*word_lists[1:], *_read_fields(root, layout.token_copies, main)]
    embedded_files = list(_read_embedded_files(root, layout, attributes, is_multichannel))
    handled_strings = [
        main,
        *word_lists,
        *text_copies,
        *token_copies,
        *(file.strings for file in embedded_files),
    ]
    word_starts = (word_units or passage_units).start_times
    updates = (read_reference(reference, root, main, words, word_starts) for reference in layout.references)
    return Result(
        layout=layout,
        passages=_build_passages(root, layout, timed_strings),
        words=(word_copy.texts, word_units) if word_copy and word_units else None,
        record_indices=main.get_record_indices(),
        names=attributes.table.names,
        inferred_units_per_second=attributes.inferred_units_per_second or 1,
        passage_copy=passage_copy,
        word_copy=word_copy,
        other_copies=[
            copy
            for is_tokens, fields in ((False, text_copies), (True, token_copies))
            for strings in fields
            for copy in build_copies(strings, is_tokens, attributes, is_multichannel)
        ],
        embedded_copies=[file.copy for file in embedded_files if file.copy],
        reference_updates=list(filter(None, updates)),
        handled_paths={strings.keys_from_root for strings in handled_strings},
        unsupported_copies=[file.description for file in embedded_files if not file.copy],
    )


def _read_fields(root: Selection, fields: Sequence[Field], main: Strings) -> list[Strings]:
    """Return the strings of those `fields` that exist, other than `main`."""
    return [strings for field in fields if field is not main.field and (strings := read_strings(root, field))]


def _build_passages(root: Selection, layout: Layout, timed_strings: list[tuple[Strings, Units]]) -> Passages:
    """Return the text to clean, from the first of `timed_strings`. The second, if any, is the word list."""
    main, units = timed_strings[0]
    recordings = main.get_record_indices()
    if layout.is_continuous:
        recordings = _number_recordings(root, timed_strings)[recordings]
    text = _join_words(main) if main.field in layout.words else _join_passages(main, recordings)
    ends_turn = np.zeros(len(main.values), bool)
    if layout.turn_end_key and (flags := main.owners.get_column(layout.turn_end_key)):
        ends_turn = np.array([flag is True for flag in flags])[main.indices]
    return Passages(text, units, recordings, ends_turn)


def _read_units(attributes: AttributeReader, strings: Strings, max_mean_seconds: float) -> Units:
    owners = strings.owners
    return Units(
        *attributes.read_times(owners, max_mean_seconds),
        attributes.read_speakers(owners),
        attributes.read_channels(owners),
        attributes.read_languages(owners),
    ).select_rows(strings.indices)


def _read_word_units(root: Selection, layout: Layout, attributes: AttributeReader, words: Strings) -> Units:
    """Read the attributes of `words`, including those that other lists give for their start times."""
    units = _read_units(attributes, words, MAX_MEAN_WORD_SECONDS)

    def lookup_names(codes: Indices, path: str | None, read_names: Callable[[Selection], Indices]) -> Indices:
        owners, key = root.select_member(path) if path and not codes.any() else (root, None)
        if key is None:
            return codes
        # A complex number pairs each time with its record.
        times = parse_times(owners.get_values(key)) + 1j * owners.get_ancestor_indices(root)
        codes_by_time = dict(zip(times.tolist(), read_names(owners).tolist(), strict=True))
        word_times = units.start_times + 1j * words.get_record_indices()
        return np.array([codes_by_time.get(time, UNKNOWN) for time in word_times.tolist()])

    return replace(
        units,
        speakers=lookup_names(units.speakers, layout.speakers_by_time, attributes.read_speakers),
        channels=lookup_names(units.channels, layout.channels_by_time, attributes.read_channels),
    )


def _join_passages(passages: Strings, recordings: Indices) -> JoinedTexts:
    """Join passages with exactly one space, and recordings with a blank line."""
    separators = np.where(np.diff(recordings, append=recordings[-1]) != 0, "\n\n", " ").tolist()
    return JoinedTexts(list(map(str.strip, passages.values)), separators)


def _join_words(words: Strings) -> JoinedTexts:
    """Build running text from a list of words and punctuation marks."""
    if words.includes_spaces():
        return words.join_tokens(" ")
    closing_marks = set(filter(_CLOSING_MARKS.fullmatch, set(words.values)))
    separators = [
        "" if word in _OPENING_MARKS or next_word in closing_marks else " "
        for word, next_word in pairwise(words.values)
    ]
    return JoinedTexts(words.values, [*separators, ""])


def _number_recordings(root: Selection, timed_strings: list[tuple[Strings, Units]]) -> Indices:
    """(records,) Start a new recording at each record whose file differs or whose time does not increase."""
    first_times = np.full(len(root.objects), np.inf)
    for strings, units in timed_strings:
        np.fmin.at(first_times, strings.get_record_indices(), units.start_times)
    is_continued = (first_times[1:] > first_times[:-1]) & np.isfinite(first_times[1:])
    for key in root.objects[0]:
        if RECORDING_NAME.fullmatch(normalize_name(key)):
            is_continued &= np.array([left == right for left, right in pairwise(root.get_values(key))], bool)
    return np.append(0, (~is_continued).cumsum())


class _EmbeddedFile(NamedTuple):
    strings: Strings
    description: str
    copy: EmbeddedCopy | None
    """None if the format is not supported."""


def _read_embedded_files(
    root: Selection, layout: Layout, attributes: AttributeReader, is_multichannel: bool
) -> Iterator[_EmbeddedFile]:
    for embedded in layout.embedded_files:
        strings = read_strings(root, Field(embedded.path))
        if strings is None:
            continue
        owners = strings.owners
        channels = attributes.read_channels(owners) * is_multichannel
        for index in strings.indices.tolist():
            owner = owners.objects[index]
            name = embedded.format or str(owner.get(embedded.format_key or ""))
            is_supported = name in EMBEDDED_FORMATS and not owner.get("is_base64_encoded")
            address = int(owners.handles[index]), strings.key
            copy = (
                EmbeddedCopy(*address, EMBEDDED_FORMATS[name], int(channels[index])) if is_supported else None
            )
            yield _EmbeddedFile(strings, f"{'.'.join(strings.keys_from_root)} ({name[:20]})", copy)
