import io
import textwrap
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrepair.formats import registry, text
from crfrepair.formats.text import render_text, split_turns
from crfrepair.transcript import MASK
from tests.fixtures.documents import delete_matches, read_speech
from tests.fixtures.transcripts import build_edits


@pytest.mark.parametrize(
    ("line", "speaker"),
    [
        ("A: ", "A"),
        ("I: ", "I"),
        ("Jo\xa0Lee:\xa0", "Jo Lee"),
        ("HOST:", "HOST"),
        ("Dr. Ruiz: ", "Dr. Ruiz"),
        ("Ana de la Torre (she/her): ", "Ana de la Torre (she/her)"),
        ("Smith, Jo:\t", "Smith, Jo"),
        ("THE COURT:  ", "THE COURT"),
        ("interviewer: ", "interviewer"),
        ("[SPEAKER_01]: ", "SPEAKER_01"),
        ("**Émile:** ", "Émile"),
        ("**Émile**: ", "Émile"),
        ("- **Bo** (01:02): ", "Bo"),
        ("Speaker 1  0:03\n", "Speaker 1"),
        ("Speaker 1 (00:03):\n", "Speaker 1"),
        ("Jane Doe   1:02:03\n", "Jane Doe"),
        ("[Jane Doe] 10:02:33\n", "Jane Doe"),
        ("00:00:03\tJane Doe:\t", "Jane Doe"),
        ("[00:01:02] Jane: ", "Jane"),
        ("Jane: [00:01:02] ", "Jane"),
        ("0:0:2.90 --> 0:0:4.480\nJane Doe\n", "Jane Doe"),
        ("[00:00.000 --> 00:04.000]  ", None),
        (">> ", None),
        ("&gt;&gt; ", None),
        ("(speaker 1) ", "speaker 1"),
        (">> ANN: ", "ANN"),
        ("Q. ", "Q"),
        ("12      A.   ", "A"),
        ("12 Q. ", "Q"),
        ("> ", None),
        ("1. ", None),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_line_prefix_is_not_speech(line, speaker, newline):
    assert read_speech("a.txt", f"{line}Um, we left.\n".replace("\n", newline)) == [(speaker, "Um, we left.")]


@pytest.mark.parametrize(
    "line",
    [
        "Um, the thing is: we left",
        "Um: we left",
        "So: we left",
        "Here's the plan: we leave",
        "I told John: go home",
        "reason: we left",
        "We left at 3:30",
        "Monday 3:30",
        "A man came in",
        "A. J. Smith came in",
        "see https://example.org/um",
    ],
)
def test_speech_with_a_colon_is_not_a_label(line):
    assert read_speech("a.txt", line) == [(None, line)]


def test_uncertain_label_is_accepted_when_it_recurs():
    speech = read_speech("a.txt", "pat's phone: hi\nBo: yes\npat's phone: bye")
    assert speech == [("pat's phone", "hi"), ("Bo", "yes"), ("pat's phone", "bye")]


def test_blank_lines_and_new_speakers_end_turns_but_wrapping_does_not():
    speech = read_speech("a.txt", "A: we went\nto the\nA: the shop\n \nand back\nB: why\n>> no\n- one\n- two")
    assert speech == [
        ("A", f"we went\nto the\n{MASK * 2} the shop"),
        ("A", "and back"),
        ("B", "why"),
        *[(None, word) for word in ("no", "one", "two")],
    ]


def test_ragged_lines_are_utterances_and_even_lines_are_wrapped():
    lines = ["thank you", "you said that the train would leave before nine and it did not", "okay"] * 3
    assert [turn.text for turn in split_turns("\n".join(lines))] == [
        *[lines[0], f"{lines[1]}\n{lines[2]}"] * 3  # The longest line may have been wrapped.
    ]
    assert len(split_turns(textwrap.fill(" ".join(lines), 28))) == 1


def test_markdown_syntax_is_preserved():
    kept = (
        "---\ntitle: um\n---\n# Um, a title\n\n```\num\n\num\n```\n\n    um()\n\n[1]: https://a.org/ um\n\n"
    )
    assert delete_matches("a.md", kept + "Um, see `x` and [it](um.md), um, now.\n") == (
        kept + "see `x` and [it](um.md), now.\n"
    )


@pytest.mark.parametrize(
    "kept",
    [
        "Um, a title\n=====\n",
        "\nUm, a title\r\n--  \r\n\r\n",
        "---  \ntitle: um\n---  \n",
        "#\xa0Um, a title\n",
    ],
)
def test_markdown_heading_variant_is_preserved(kept):
    assert delete_matches("a.md", kept + "Um, see it.\n") == kept + "see it.\n"


@pytest.mark.parametrize(("name", "label"), [("a.md", "Ann: "), ("a.md", "- "), ("a.txt", "")])
def test_speech_above_a_rule_is_not_a_heading(name, label):
    assert delete_matches(name, f"{label}Um, see it.\n---\n") == f"{label}see it.\n---\n"


def test_timestamps_are_masked_and_give_timings():
    first, second = split_turns("A  0:03\nso 00:00:04 at 3:30 (1:02)\n\nB  1:10\nyes")
    assert first.text == f"so {MASK * 8} at 3:30 {MASK * 6}"
    assert [(timing.start_time, timing.end_time, timing.exact) for timing in first.timings] == [
        (3, 70, False)
    ]
    assert second.timings[0].start_time == 70


FRAGMENTS = [
    "um",
    "we",
    " ",
    " ",
    "\n",
    "\n\n",
    "\r\n",
    "\r",
    "A: ",
    "B: ",
    "```\n",
    "0:03",
    "- ",
    "# ",
    "*",
    ". ",
    "é",
    " --> ",
    "|",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=60).map("".join)


@given(TEXTS, st.booleans())
def test_turns_are_ordered_slices_of_the_source(source, markdown):
    previous_end = 0
    for turn in split_turns(source, markdown):
        assert turn.offset >= previous_end
        previous_end = turn.offset + len(turn.text)
        pairs = zip(turn.text, source[turn.offset : previous_end], strict=True)
        assert all(
            turn_character in (source_character, MASK) or turn_character + source_character == "\n\r"
            for turn_character, source_character in pairs
        )


@given(TEXTS, st.sampled_from(["utf_8", "utf_8_sig", "utf_16"]), st.integers(4, 30))
def test_parts_match_the_whole_file_for_any_block_size(source, encoding, size):
    data = source.encode(encoding)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "MAX_PART_LENGTH", 24)
        whole_document = text.read_text(data)
        parts = list(
            text.read_parts(data[offset : offset + size] for offset in range(0, len(data) or 1, size))
        )
    assert [turn for part in parts for turn in part.turns] == whole_document.turns
    assert b"".join(part.render(build_edits(part.turns)) for part in parts) == whole_document.render(
        build_edits(whole_document.turns)
    )


@pytest.mark.parametrize("unit", ["we went there\n\n", "Ann: we went\nBo: there\n", "we went there ", "x"])
def test_parts_are_bounded_and_independent_of_line_endings(unit):
    source = unit * (3 * text.MAX_PART_LENGTH // len(unit))

    def count_words(source):
        parts = list(registry.read_parts(io.BytesIO(source.encode()), "-"))
        assert "".join(part.source.text for part in parts) == source
        assert max(len(part.source.text.replace("\r", "")) for part in parts) <= text.MAX_PART_LENGTH
        return [len(part.source.text.split()) for part in parts]

    assert count_words(source) == count_words(source.replace("\n", "\r\n"))


def test_speaker_and_open_code_fence_carry_over_between_parts(monkeypatch):
    monkeypatch.setattr(text, "MAX_PART_LENGTH", 20)
    speech = read_speech("a.md", "Ann: one two\n\n```\n" + "um um\n\n" * 9 + "```\n\nthree")
    assert speech == [("Ann", "one two"), ("Ann", "three")]


@given(TEXTS)
def test_single_line_fast_path_matches_the_splitter(source):
    assert split_turns(source) == text.read_text(source.encode()).turns


def test_placeholders_reach_the_turn_unmasked():
    (turn,) = split_turns("we need *salt*, `oil` and **two [NAME]**", markdown=True)
    assert turn.text == f"we need *salt*, `oil` and {MASK * 2}two [NAME]{MASK * 2}"


@pytest.mark.parametrize(
    ("source", "turn_count"),
    [
        ("[00:01.000 --> 00:02.000] go on\n[00:03.000 --> 00:04.000] go on", 1),
        ("[00:01.000 --> 00:02.000] go on\n[00:06.000 --> 00:07.000] go on", 2),
        ("[00:00:01] go on\n[00:00:05] go on", 1),
        ("[00:00:01] go on\n[00:02:00] go on", 2),
    ],
)
def test_long_silence_between_timestamps_ends_a_turn(source, turn_count):
    assert len(split_turns(source)) == turn_count


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("A: so\nB: Um\nA: yes\n", "A: so\n\nA: yes\n"),
        ("A: so\r\n[00:01] B: Um\r\n", "A: so\r\n\r\n"),
        ("Speaker 1  0:03\nUm\n\nSpeaker 2  0:05\nyes", "\n\n\nSpeaker 2  0:05\nyes"),
        ("# Ann\n\nAnn: Um\nAnn: um\nBo: yes", "# Ann\n\n\n\nBo: yes"),
        ("A: so\nB: Um\n\nUm\n\nyes", "A: so\nB: \n\n\n\nyes"),
        ("A: um so", "A: so"),
        ("| Um |", "| |"),
    ],
)
def test_clean_verbatim_edit_removes_the_label_of_an_emptied_turn(source, expected):
    turns = split_turns(source)
    assert (
        render_text(source, turns, [replace(edit, kind="abandoned") for edit in build_edits(turns)])
        == expected
    )


def test_other_edits_keep_the_label_of_an_emptied_turn():
    assert delete_matches("a.txt", "A: so\nB: Um\n") == "A: so\nB: \n"


@pytest.mark.parametrize("prefix", ["utt000", "sw02001-A_0000", "84-121-000"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_kaldi_lines_are_independent_and_keep_their_ids(prefix, newline):
    source = f"{prefix}1 um\n{prefix}2\n{prefix}3\tso um yes\n".replace("\n", newline)
    assert read_speech("text", source) == [(None, "um"), (None, "so um yes")]
    (document,) = registry.read_parts(io.BytesIO(source.encode()), "-")
    edits = [replace(edit, kind="abandoned") for edit in build_edits(document.turns)]
    assert document.render(edits).decode() == source.replace("um ", "").replace("um", "")


@pytest.mark.parametrize(
    "source", ["mp3 files are small\nand cheap\n", "1 we left\n2 early\n", "1. we\n2. left\n"]
)
def test_prose_is_not_kaldi_text(source):
    assert registry.detect_format(source.encode(), "a.txt") == "text"
