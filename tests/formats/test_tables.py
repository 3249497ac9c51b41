import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrepair import Cleaner
from crfrepair.errors import InputError
from crfrepair.formats.registry import read_document
from tests.fixtures.documents import delete_matches, read_speech
from tests.fixtures.transcripts import FILLERS


@pytest.mark.parametrize(
    "source",
    [
        'Speaker,Text\nAnn,"so, um, we left"\n',
        "speaker;TEXT\r\nAnn;so, um, we left\r\n",
        'sep=;\nspeaker;text\n\n;\nAnn;"so, um, we left"',
        'Transcript,\n\n"Speaker Name", " Text "\nAnn, "so, um, we left"\n',
        "speaker\tutterance\ttext\nAnn\t1\tso, um, we left\n",
        'speaker,what\nAnn,"so, um, we left",,\n',
    ],
)
def test_delimiter_header_and_title_are_detected(source):
    assert read_speech("a.csv", source) == [("Ann", "so, um, we left")]
    assert delete_matches("a.csv", source) == source.replace("um, ", "")


def test_first_row_is_speech_without_a_header():
    assert (
        delete_matches("a.csv", "1,um we left at ten\n2,um so did they\n")
        == "1,we left at ten\n2,so did they\n"
    )


def test_ambiguous_text_column_requires_the_option():
    source = "before,after\num we left at ten,um we left at ten\n"
    with pytest.raises(InputError, match="a.csv: cannot tell .* 'before', 'after'"):
        read_speech("a.csv", source)
    with pytest.raises(InputError, match="no columns are named 'x'; the columns are 'before', 'after'"):
        read_speech("a.csv", source, "x")
    for column in ("After", "2"):
        assert delete_matches("a.csv", source, column=column) == source.replace(",um ", ",")


@pytest.mark.parametrize(
    ("cell", "cleaned"),
    [
        ("um =1+1", "'=1+1"),
        ('"um, @home"', '"\'@home"'),
        ("-5 um or so", "-5 or so"),
        ('um "a', '"""a"'),
        ("um", '""'),
    ],
)
def test_cut_creates_no_formula_and_removes_no_row(cell, cleaned):
    assert delete_matches("a.csv", f"text\n{cell}\n") == f"text\n{cleaned}\n"


def test_turn_ends_at_a_new_speaker_or_recording():
    assert len(read_speech("a.csv", "id,text\n1,so we\n2,we left\n")) == 2
    rows = "file,speaker,text\nx,A,so we\nx,a.,we left\ny,A,left it\ny,B,it did\n"
    assert read_speech("a.csv", rows) == [("A", "so we\nwe left"), ("A", "left it"), ("B", "it did")]


def test_whisper_tsv_has_milliseconds_and_no_quoting():
    source = 'start\tend\ttext\n0\t1500\t"Go, um, now\n1500\t3000\the said"\n'
    (turn,) = read_document(source.encode(), "-").turns
    assert [timing[2:4] for timing in turn.timings] == [(0, 1.5), (1.5, 3)]
    assert delete_matches("a.tsv", source) == source.replace("um, ", "")


def test_dialogue_in_a_cell_is_split_into_turns():
    line = '{"id": 1.50, "text": "A: um so 00:00:01 um go\\nB: um no", "lang": "en"}\n'
    assert delete_matches("a.jsonl", line + "\n" + line) == (line + "\n" + line).replace("um ", "")
    assert [speaker for speaker, _ in read_speech("a.jsonl", line)] == ["A", "B"]


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("a.csv", 'id,text\n1,a\n2,"cut off', "a.csv:3: a quoted cell is not closed"),
        ("a.csv", "id,text\n1,so, we left\n", "a.csv:2: 3 cells under a header of 2"),
        ("a.jsonl", '{"text": "a"}\n{"text": ', "a.jsonl:2: invalid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": 3}', "a.jsonl:2: .*'text' is not a string"),
        ("a.ctm", "r A 0.1 0.2 so\nr A 0.3", "a.ctm:2: expected: recording channel"),
        ("a.ctm", "r A nan 0.2 so\n", "a.ctm:1: expected"),
    ],
)
def test_invalid_file_is_refused_with_its_location(name, source, message):
    with pytest.raises(InputError, match=message):
        read_document(source.encode(), name)


def test_ctm_removes_the_lines_of_deleted_words():
    source = ";; um\nr A 0.10 0.2 so 1.00\nr A 0.3 0.2 um. 0.5\nr  B 1 1  um,\r\nr  B 2 1  no\r\ns B 0 1 go"
    assert read_speech("a.ctm", source) == [("A", "so um."), ("B", "um, no"), ("B", "go")]
    assert (
        delete_matches("a.ctm", source, r" um(?=\.)|um, (?P<up>\w)")
        == ";; um\nr A 0.10 0.2 so. 1.00\nr  B 2 1  No\r\ns B 0 1 go"
    )


CELLS = st.lists(st.sampled_from(["um so", "we", '"go"', "a,b", "c;d", "é\nf"]), min_size=1, max_size=4).map(
    " ".join
)


@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([0, csv.QUOTE_ALL]),
)
def test_csv_module_reads_the_edited_cells(rows, delimiter, quoting):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([("note", "text"), *rows])
    _, *cleaned = csv.reader(io.StringIO(delete_matches("a.csv", file.getvalue())), delimiter=delimiter)
    assert cleaned == [[note, re.sub(FILLERS, "", text)] for note, text in rows]


def test_integral_float_speaker_is_an_integer():
    rows = b'{"speaker": 0.0, "text": "we went"}\n{"speaker": 1.0, "text": "so did we"}\n'
    assert [turn.speaker for turn in read_document(rows, "a.jsonl").turns] == ["0", "1"]


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.ctm", "r A 0 1 go\nr A 2 1 go\nr B 1 1 no\n"),
        ("a.csv", "channel,start,end,text\nA,0,1,go\nA,2,3,go\nB,1,2,no\n"),
    ],
)
def test_channels_are_merged_by_time(name, source):
    assert [text for _, text in read_speech(name, source)] == ["go", "no", "go"]
    assert delete_matches(name, source, "no").count("go") == 2


def test_row_has_its_own_language():
    source = b"speaker,lang,text\nA,en,see you\nA,de,um drei\n"
    assert [turn.language for turn in read_document(source, "a.csv").turns] == ["en", "de"]


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("a.csv", "text\nit&#39;s um A&B &amp; C\n", "text\nit&#39;s A&B &amp; C\n"),
        ("a.csv", "who,text\nA,it&#39;s it's\nA,um.\n", "who,text\nA,it&#39;s it's.\nA,\n"),
        ("a.jsonl", '{"text": "A: um &lt;3\\nB: um ok"}', '{"text": "A: &lt;3\\nB: ok"}'),
        ("a.ctm", "r A 0 1 it&apos;s\nr A 1 1 um.\n", "r A 0 1 it&apos;s.\n"),
    ],
)
def test_character_reference_is_one_character_and_keeps_its_spelling(name, source, expected):
    assert not any(";" in text for _, text in read_speech(name, source))
    assert delete_matches(name, source) == expected


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        (
            "a.ctm",
            ";; 4 4\nr A  3.00 1.50 go 1.0\nr A * * <ALT>\n",
            ";; 4 4\nr A  1.50 0.75 go 1.0\nr A * * <ALT>\n",
        ),
        ("a.csv", 'start;end;text\n"3,0";0:05.0;go\n', 'start;end;text\n"1,5";0:02.5;go\n'),
        ("a.tsv", "start\tend\ttext\n1001\t5000\tgo\n", "start\tend\ttext\n500\t2500\tgo\n"),
        (
            "a.jsonl",
            '{"text": "go", "start": 3, "duration": 2.0}',
            '{"text": "go", "start": 1.5, "duration": 1.0}',
        ),
    ],
)
def test_retiming_keeps_units_and_notation(name, source, expected):
    assert read_document(source.encode(), name).retime(lambda time: time / 2).decode() == expected


def test_removed_phrase_in_another_column_is_reported(caplog):
    read_document(b"text,note\nask Quill,see quill\n", "a.csv").find_edits(
        Cleaner(lang="en", remove=["Quill"])
    )
    assert caplog.messages == ["'Quill' is still present in: column note"]


@pytest.mark.parametrize(
    ("name", "line", "limit"),
    [
        ("a.csv", "text\n", "tables.rows.MAX_ROWS"),
        ("a.jsonl", '{"text": "a"}\n', "tables.rows.MAX_ROWS"),
        ("a.ctm", "r A 0 1 a\n", "ctm.MAX_LINES"),
    ],
)
def test_too_many_rows_are_refused(monkeypatch, name, line, limit):
    monkeypatch.setattr(f"crfrepair.formats.{limit}", 2)
    with pytest.raises(InputError, match="more than 2"):
        read_speech(name, line * 3)


def test_table_with_one_word_per_row_has_word_times():
    source = "word,start,end\nthe,0,0.5\num,0.5,1\nspeech,1,2\n"
    document = read_document(source.encode(), "a.csv")
    (turn,) = document.turns
    assert turn.text == "the um speech"
    assert [timing[2:] for timing in turn.timings] == [(0, 0.5, True), (0.5, 1, True), (1, 2, True)]
    assert document.render(document.find_edits(Cleaner("en"))).decode() == source.replace("um", "")


def test_short_whole_number_word_times_are_milliseconds():
    (turn,) = read_document(b"word,start,end\nwe,0,120\nleft,120,300\n", "a.csv").turns
    assert [timing.end_time for timing in turn.timings] == [0.12, 0.3]


def test_row_of_one_word_among_sentences_has_no_word_time():
    document = read_document(b"text,start,end\nWe left.,0,1\nYes.,1,2\n", "a.csv")
    assert [timing.exact for timing in document.turns[0].timings] == [False, False]
