import contextlib
import io
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crfrepair.errors import InputError
from crfrepair.formats.docx import package
from crfrepair.formats.registry import read_document
from tests.fixtures.annotated import WORD_XMLNS, build_docx, build_paragraph, build_run
from tests.fixtures.transcripts import build_edits

SENTENCE_INITIAL_FILLER = r"(?i)\bum, (?P<up>[a-z])"


def clean_docx(body, pattern=r"\bum ", **options):
    document = read_document(build_docx(body), "talk.docx")
    return document.render(build_edits(document.turns, pattern), **options)


def read_runs(data):
    paragraphs = docx.Document(io.BytesIO(data)).paragraphs
    return [[(run.text, bool(run.bold)) for run in paragraph.runs if run.text] for paragraph in paragraphs]


def resolve_revisions(data, accept):
    """Return the text after every revision is accepted, or rejected."""
    root = ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(data)).read("word/document.xml"))
    for revision in list(root.iter(f"{{{WORD_XMLNS}}}{'del' if accept else 'ins'}")):
        revision.clear()
    return "".join(root.itertext())


def test_deletion_crosses_runs_and_preserves_formatting():
    body = build_paragraph(
        build_run("Ann: ", "<w:b/>"),
        build_run("U"),
        build_run("m, fish & <chips>", "<w:b/>"),
        build_run(" today."),
    )
    assert read_runs(clean_docx(body, SENTENCE_INITIAL_FILLER)) == [
        [("Ann: ", True), ("Fish & <chips>", True), (" today.", False)]
    ]


def test_other_parts_are_unchanged():
    original, edited = (
        zipfile.ZipFile(io.BytesIO(archive_data))
        for archive_data in (build_docx(""), clean_docx(build_paragraph(build_run("so um yes"))))
    )
    assert original.namelist() == edited.namelist()
    assert [name for name in original.namelist() if original.read(name) != edited.read(name)] == [
        "word/document.xml"
    ]


def test_speech_excludes_headings_and_tracked_deletions():
    heading = '<w:pPr><w:pStyle w:val="Heading1"/></w:pPr>'
    teams = "<w:r><w:br/><w:t>Jo Park   0:03</w:t><w:br/><w:t>so we</w:t><w:br/><w:t>we left</w:t></w:r>"
    deleted = '<w:del w:id="1"><w:r><w:delText>gone</w:delText><w:br/></w:r></w:del>'
    body = (
        build_paragraph(heading, build_run("Um Um"))
        + build_paragraph(teams)
        + build_paragraph(build_run("left "), deleted, build_run("early"))
    )
    body += f"<w:tbl><w:tr><w:tc>{build_paragraph(build_run('in a cell'))}</w:tc></w:tr></w:tbl>"
    turns = read_document(build_docx(body), "talk.docx").turns
    assert [(turn.speaker, turn.text) for turn in turns] == [
        ("Jo Park", text) for text in ("so we\nwe left", "left early", "in a cell")
    ]


def test_tracked_changes_can_be_accepted_or_rejected():
    inserted = f'<w:ins w:id="7" w:author="x">{build_run(" Um, late.")}</w:ins>'
    data = clean_docx(
        build_paragraph(build_run("Um, we left.", "<w:b/>"), inserted), SENTENCE_INITIAL_FILLER, tracked=True
    )
    assert resolve_revisions(data, accept=True) == "We left. Late."
    assert resolve_revisions(data, accept=False) == "Um, we left."
    body = docx.Document(io.BytesIO(data)).element.body
    ids = body.xpath(".//w:ins/@w:id | .//w:del/@w:id")
    assert len(set(ids)) == len(ids) == 6
    assert not body.xpath(".//w:ins//w:ins | .//w:del//w:t | .//w:r//w:r")
    assert len(body.xpath("w:p/w:del/w:r/w:rPr/w:b")) == 2


@settings(max_examples=15)
@given(st.lists(st.text("um &é", max_size=6), max_size=6))
def test_result_is_independent_of_run_boundaries(texts):
    body, full_text = build_paragraph(*map(build_run, texts)), "".join(texts)
    expected = resolve_revisions(clean_docx(build_paragraph(build_run(full_text)), "um? ?"), True)
    assert resolve_revisions(clean_docx(body, "um? ?"), True) == expected
    tracked = clean_docx(body, "um? ?", tracked=True)
    assert (resolve_revisions(tracked, True), resolve_revisions(tracked, False)) == (expected, full_text)


@pytest.mark.parametrize(
    ("build_data", "message"),
    [
        (lambda: build_docx(build_paragraph(build_run("so")))[:-40], "talk.docx: not a DOCX file"),
        (lambda: build_docx("<w:p>"), "word/document.xml, line 1: malformed XML at column"),
        (lambda: build_docx("<w:p>&a;</w:p>", '<!DOCTYPE d [<!ENTITY a "b">]>'), "DOCTYPE"),
        (lambda: build_docx("<w:p>" * 2000), "nested more than 1000"),
    ],
)
def test_malformed_file_is_refused(build_data, message):
    with pytest.raises(InputError, match=message):
        read_document(build_data(), "talk.docx")


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_PART_BYTES"])
def test_unpacked_size_is_limited(limit, monkeypatch):
    monkeypatch.setattr(package, limit, 2 << 20)
    with pytest.raises(InputError, match="than 2 MB, the limit"):
        read_document(build_docx(" " * (2 << 20)), "talk.docx")


@settings(max_examples=25)
@given(st.integers(1, 3000), st.binary(min_size=1, max_size=4))
def test_corrupted_archive_is_read_or_refused(distance, noise):
    data = build_docx(build_paragraph(build_run("so um yes")))
    with contextlib.suppress(InputError):
        document = read_document(data[:-distance] + noise + data[-distance:][len(noise) :], "talk.docx")
        assert resolve_revisions(document.render(build_edits(document.turns)), True) == "so yes"


def test_sample_is_readable_by_python_docx(shared):
    data = (shared / "samples/docx/teams_export.docx").read_bytes()
    document = read_document(data, "teams.docx")
    assert document.render([]) == data
    assert all(turn.speaker and turn.timings for turn in document.turns)
    edited = docx.Document(io.BytesIO(document.render(build_edits(document.turns, "the ")))).paragraphs
    assert [paragraph.text for paragraph in edited] == [
        paragraph.text.replace("the ", "") for paragraph in docx.Document(io.BytesIO(data)).paragraphs
    ]


STYLES = (
    '<w:style w:styleId="berschrift2"><w:name w:val="heading 2"/></w:style>'
    '<w:style w:styleId="Kapitel"><w:name w:val="Kapitel"/><w:basedOn w:val="berschrift2"/></w:style>'
    '<w:style w:styleId="Title9"><w:name w:val="Answer"/></w:style>'
    '<w:style w:styleId="Secret"><w:name w:val="Secret"/><w:rPr><w:vanish/></w:rPr></w:style>'
)


def read_speech(body):
    return [turn.text for turn in read_document(build_docx(body, styles=STYLES), "talk.docx").turns]


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ('<w:pStyle w:val="berschrift2"/>', []),
        ('<w:pStyle w:val="Kapitel"/>', []),
        ('<w:pStyle w:val="Secret"/>', []),
        ('<w:pStyle w:val="Title9"/>', ["so"]),
        ('<w:pPrChange w:id="1"><w:pPr><w:pStyle w:val="Kapitel"/></w:pPr></w:pPrChange>', ["so"]),
        ("<w:rPr><w:vanish/></w:rPr>", ["so"]),
    ],
)
def test_paragraph_is_classified_by_the_name_of_its_current_style(properties, expected):
    assert read_speech(build_paragraph(f"<w:pPr>{properties}</w:pPr>", build_run("so"))) == expected


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ("<w:vanish/>", "a c"),
        ("<w:dstrike/>", "a c"),
        ('<w:rStyle w:val="Secret"/>', "a c"),
        ('<w:rStyle w:val="Secret"/><w:vanish w:val="0"/>', "a b c"),
        ('<w:strike w:val="false"/>', "a b c"),
        ('<w:rPrChange w:id="1"><w:rPr><w:strike/></w:rPr></w:rPrChange>', "a b c"),
    ],
)
def test_hidden_and_struck_runs_are_not_speech(properties, expected):
    assert read_speech(build_paragraph(build_run("a "), build_run("b ", properties), build_run("c"))) == [
        expected
    ]


def test_copied_formatting_revisions_get_unique_ids():
    properties = '<w:i/><w:rPrChange w:id="4" w:author="x"><w:rPr/></w:rPrChange>'
    data = clean_docx(build_paragraph(build_run("so um we um left", properties)), tracked=True)
    ids = docx.Document(io.BytesIO(data)).element.body.xpath(".//@w:id")
    assert len(set(ids)) == len(ids) == 7


def test_clean_verbatim_edit_removes_the_label_of_an_emptied_paragraph():
    body = build_paragraph(build_run("Ann: ", "<w:b/>"), build_run("Um")) + build_paragraph(
        build_run("Bo: yes")
    )
    document = read_document(build_docx(body), "talk.docx")
    edits = [replace(edit, kind="abandoned") for edit in build_edits(document.turns)]
    assert read_runs(document.render(edits)) == [[], [("Bo: yes", False)]]
