"""TextGrid and ELAN, verified with praatio and pympi."""

import contextlib

import pympi
import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

from crfrepair import Cleaner
from crfrepair.errors import InputError
from crfrepair.formats.registry import read_document
from crfrepair.formats.tiered.reader import read_tiers
from tests.fixtures.annotated import build_elan, build_textgrid
from tests.fixtures.transcripts import build_edits

FILLERS = r"Um, (?P<up>[a-z])|\bum,? ?"
PHRASES = [(0, 4, 'Um, we said um "no".')]
WORDS = [
    (index * 0.5, index * 0.5 + 0.5, word)
    for index, word in enumerate(["um", "we", "sp", "said", "um", "no"])
]
WRITERS = {
    "long.TextGrid": build_textgrid,
    "short.TextGrid": lambda tiers: build_textgrid(tiers, long=False),
    "talk.eaf": build_elan,
}


@pytest.fixture(params=WRITERS)
def name(request):
    return request.param


@pytest.fixture
def parse_with_library(tmp_path):
    def parse_with_library(data, name):
        (path := tmp_path / name).write_bytes(data)
        if name.endswith(".eaf"):
            eaf = pympi.Eaf(str(path))
            times, cells = {}, {}
            for tier, (aligned, references, *_) in eaf.tiers.items():
                times |= {
                    key: tuple(eaf.timeslots[slot_id] / 1000 for slot_id in annotation[:2])
                    for key, annotation in aligned.items()
                }
                times |= {key: times[annotation[0]] for key, annotation in references.items()}
                texts = {key: annotation[2] for key, annotation in aligned.items()} | {
                    key: annotation[1] for key, annotation in references.items()
                }
                cells[tier] = [(*times[key], text) for key, text in texts.items() if text]
            return cells
        return {
            slot_id.name: list(map(tuple, slot_id.entries))
            for slot_id in textgrid.openTextgrid(str(path), False).tiers
        }

    return parse_with_library


def read_generated(name, tiers, column=None):
    return read_document(WRITERS[name](tiers), name, column=column)


def test_word_tier_follows_its_phrase_tier_and_other_tiers_are_unchanged(name, parse_with_library):
    other_tiers = {
        "phones": [(0, 1, "um")],
        "Comments": [(0, 4, "says um here")],
        "x": [(0, 1, "um"), (1, 2, "a")],
    }
    document = read_generated(name, {"words": WORDS, "Ann": PHRASES, **other_tiers})
    (turn,) = document.turns
    assert [
        (timing.start_time, turn.text[timing.start : timing.end]) for timing in turn.timings if timing.exact
    ][1:3] == [
        (0.5, "we"),
        (1.5, "said"),
    ]
    assert parse_with_library(document.render(build_edits(document.turns, FILLERS)), name) == {
        "words": [word for word in WORDS if word[2] != "um"],
        "Ann": [(0, 4, 'We said "no".')],
        **other_tiers,
    }


def test_turn_ends_at_another_speaker_or_a_silence(name):
    first_speaker_cells = [(0, 1, "so the"), (1.5, 2, "the end"), (3, 4, "and then"), (9, 10, "much later")]
    turns = read_generated(name, {"Ann": first_speaker_cells, "Bob": [(2, 3, "I see")]}).turns
    expected = [("Ann", "so the\nthe end"), ("Bob", "I see"), ("Ann", "and then"), ("Ann", "much later")]
    assert [(turn.speaker, turn.text) for turn in turns] == expected


def test_same_words_with_other_times_are_not_a_copy(name):
    assert (
        len(read_generated(name, {"Ann": [(0, 1, "um good day")], "Bob": [(1.5, 2, "um good day")]}).turns)
        == 2
    )


def test_tiers_can_be_selected_by_name(name):
    tiers = {"notes": [(0, 1, "so we left")], "phones": [(0, 1, "s")]}
    assert [turn.text for turn in read_generated(name, tiers, "Notes").turns] == ["so we left"]
    with pytest.raises(InputError, match="name one with --tier: 'notes', 'phones'"):
        read_generated(name, tiers)
    with pytest.raises(InputError, match="has no tier 'Ann'; its tiers are 'notes', 'phones'"):
        read_generated(name, tiers, "notes, Ann")


def test_tag_adds_a_tier(name, parse_with_library):
    tiers = {"Ann <1> & co": [(0, 1, "um it was the"), (1, 2, 'the "dog"'), (2, 3, "that barked")]}
    first_output = read_generated(name, tiers).render_annotations(Cleaner("en").analyze_turns)
    expected_cells = [(0, 1, "{F um } it was [S the +"), (1, 2, 'the ] "dog"')]
    assert parse_with_library(first_output, name) == {**tiers, "Ann <1> & co repairs": expected_cells}
    second_output = read_document(first_output, name).render_annotations(Cleaner("en").analyze_turns)
    assert parse_with_library(second_output, name) == {
        **parse_with_library(first_output, name),
        "Ann <1> & co repairs 2": expected_cells,
    }


def test_dependent_elan_tier_follows_only_if_it_is_a_copy():
    def build_child_tier(name, *values):
        notes = (
            f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{name}{index}" ANNOTATION_REF="a1">'
            f"<ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
            for index, value in enumerate(values)
        )
        return f'<TIER LINGUISTIC_TYPE_REF="child" PARENT_REF="Ann" TIER_ID="{name}">{"".join(notes)}</TIER>'

    def build_file(um):
        extra = build_child_tier("tokens", "we", um, "left") + build_child_tier(
            "German", "wir gingen um acht"
        )
        return build_elan({"Ann": [(0, 1, f"we {um and um + ' '}left")]}, extra)

    document = read_document(build_file("um"), "talk.eaf")
    assert document.render(build_edits(document.turns)) == build_file("")


@pytest.mark.parametrize("encoding", ["utf_16", "utf_8_sig", "cp1252"])
def test_encoding_and_line_endings_are_preserved(name, encoding):
    def encode_file(text):
        return WRITERS[name]({"Ann": [(0, 1, text)]}).decode().replace("\n", "\r\n").encode(encoding)

    document = read_document(encode_file("so um we left"), name)
    assert document.render(build_edits(document.turns)) == encode_file("so we left")


GRID, EAF = build_textgrid({"Ann": PHRASES}), build_elan({"Ann": PHRASES})


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.TextGrid", GRID[:-30], ":1[78]: the file ends before a label"),
        ("a.TextGrid", GRID.replace(b"xmax = 4", b"xmax = 4,5"), ":5: '4,5' is not a time"),
        ("a.TextGrid", GRID.replace(b"TextGrid", b"Pitch"), ":2: not a TextGrid"),
        ("a.TextGrid", b"ooBinaryFile\x08TextGrid\0", "Save as text file"),
        ("a.eaf", EAF[:-30], r":1\d: malformed XML"),
        ("a.eaf", EAF.replace(b'REF1="ts1"', b'REF1="ts9"'), ":9: refers to 'ts9'"),
        ("a.eaf", EAF.replace(b'TIER_ID="Ann"', b'TIER_ID="Ann" PARENT_REF="Ann"'), "its own ancestor"),
        (
            "a.eaf",
            build_elan({}, "&a;", '<!DOCTYPE d [<!ENTITY a SYSTEM "a.txt">]>'),
            ":1: XML with a DOCTYPE",
        ),
        ("a.eaf", b"<html/>", "not an ELAN file"),
    ],
)
def test_malformed_file_reports_its_line(name, data, message):
    with pytest.raises(InputError, match=message):
        read_document(data, name)


@given(
    st.sampled_from(list(WRITERS)),
    st.integers(0, 2000),
    st.integers(0, 9),
    st.text('"<>/= 19-e\n', max_size=3),
)
def test_corrupted_file_is_read_or_refused(name, offset, length, noise):
    data, document = WRITERS[name]({"Ann": PHRASES, "words": WORDS}), None
    data = data[: offset % len(data)] + noise.encode() + data[offset % len(data) + length :]
    with contextlib.suppress(InputError):
        document = read_document(data, name)
    if document:
        assert document.render([]) == data
        assert not build_edits(read_document(document.render(build_edits(document.turns)), name).turns)


def test_samples_are_readable_by_third_party_parsers(shared, parse_with_library):
    for path in [*shared.glob("samples/textgrid/*"), *shared.glob("samples/eaf/*")]:
        document, cleaner = read_document(path.read_bytes(), path.name), Cleaner("en")
        assert document.render([]) == path.read_bytes()
        original_tiers = parse_with_library(path.read_bytes(), path.name)
        assert (
            parse_with_library(document.render_annotations(cleaner.analyze_turns), path.name).items()
            > original_tiers.items()
        )
        cleaned_tiers = parse_with_library(document.render(document.find_edits(cleaner)), path.name)
        assert cleaned_tiers.keys() == original_tiers.keys()
        assert all(
            {cell[:-1] for cell in cleaned_tiers[tier]} <= {cell[:-1] for cell in original_tiers[tier]}
            for tier in original_tiers
        )


def test_retime_maps_all_tiers(name, parse_with_library):
    document = read_generated(name, {"Ann": [(0, 3, "so we left")], "words": [(0, 1, "so"), (2, 3, "left")]})
    retimed = document.retime(lambda time: min(time, 1) + max(time - 2, 0))
    assert parse_with_library(retimed, name) == {
        "Ann": [(0, 2, "so we left")],
        "words": [(0, 1, "so"), (1, 2, "left")],
    }


@pytest.mark.parametrize("is_long", [True, False])
def test_retime_removes_and_renumbers_collapsed_intervals(is_long):
    document = read_document(build_textgrid({"words": [(0, 1, "so"), (2, 3, "left")]}, is_long), "a.TextGrid")
    expected = build_textgrid({"words": [(0, 1, "so"), (1, 2, "left")]}, is_long)
    assert document.retime(lambda time: min(time, 1) + max(time - 2, 0)) == expected


def test_read_tiers_does_not_select_speech(name):
    (tier,) = read_tiers(WRITERS[name]({"notes": [(0, 1, "so")]}), name)
    assert (tier.name, tier.cells) == ("notes", [("so", 0, 1)])
