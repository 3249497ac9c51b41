"""Fuzzes the readers: `pip install atheris`, then `python -m benchmarks.fuzz -max_total_time=300`.

The first byte of an input selects the format. A reader may refuse the rest. Otherwise it must return the file
byte for byte without edits, and must accept its own output after cleaning, annotating and retiming.
"""

import io
import logging
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["crfrepair.formats", "crfrepair.export"]):
    import crfrepair.formats.chat.document
    import crfrepair.formats.ctm
    import crfrepair.formats.subtitles.document
    import crfrepair.formats.tables.delimited
    import crfrepair.formats.tables.records
    import crfrepair.formats.tiered.elan
    import crfrepair.formats.tiered.textgrid  # noqa: F401
    from crfrepair.export import edit_list
    from crfrepair.formats.bracket_notation import AnnotatableDocument
    from crfrepair.formats.document import RetimableDocument
    from crfrepair.formats.docx import DocxDocument
    from crfrepair.formats.registry import FORMATS, detect_format, read_document

from crfrepair import Cleaner
from crfrepair.errors import InputError
from tests.fixtures import annotated, transcripts
from tests.fixtures.timed_speech import build_speech

TARGETS = [*FORMATS, "edits"]
# Cleaning may remove the only cue, or the only words that identified the speech.
ACCEPTED_CAUSES = ("expected a cue", "which tier", "which column", "unknown recogniser layout")
SPEECH = build_speech(
    [("Ann", "Um, we we um, wh-what é, uh."), ("Bob", "Um."), ("Ann", "So the the 3")], cue_words=4
)
CHAT = annotated.build_chat(
    "*ANN:\t⌈um <we &+th> [/] we⌉ , the the ‹a dog› [: cat] (.) xxx [//] &-uh . •0_9•",
    "%mor:\tco|um pro|we cm|cm det|the det|the det|a n|cat~x|y .",
    "%gra:\t1|2|A 2|0|ROOT 3|2|B 4|5|C 5|6|D 6|2|E 7|6|F 8|2|G 9|2|H",
    "%wor:\tum •0_1• we •1_2• we the •3_4• the a dog uh .",
    "%pho:\ta b c d e f g (.) h i",
)
HANDWRITTEN_SEEDS = [
    ("sbv", "0:00:01.000,0:00:02.000\nUm, we[br]we left\n\n0:00:02.000,0:00:03.000\nUh.\n"),
    ("kaldi", "utt1 um we we left\nutt2 uh\n"),
    (
        "ass",
        "[Events]\nFormat: Start, End, Style, Name, Text\n"
        "Dialogue: 0:00:01.00,0:00:02.00,a,Ann,{\\i1}Um,\\Nwe\\hwe left{\\i0}\n"
        "Dialogue: 0:00:00.50,0:00:02.00,b,,Uh.\nComment: 0:00:01.00,0:00:02.00,a,,um\n",
    ),
    (
        "vtt",
        "WEBVTT\n\nNOTE a\n\n00:01.000 --> 00:02.000\n<u>Um,</u> we&#39;re <lang de>um</lang>\n\n"
        "00:02.000 --> 00:03.000\nUm, <u>we&#39;re</u> <lang de>um</lang>\n",
    ),
]
CLEANER = Cleaner("en", method="crf")
CHAT_DOCUMENT = read_document(CHAT, "input")


def check_input(data: bytes) -> None:
    format, data = TARGETS[sum(data[:1]) % len(TARGETS)], data[1:]
    if format == "edits":
        with suppress(InputError):
            CHAT_DOCUMENT.render(edit_list.load_edits(data, "input", CHAT_DOCUMENT.turns, CHAT))
        return
    if format == "docx":
        with zipfile.ZipFile(archive_file := io.BytesIO(), "w") as archive:
            archive.writestr("word/document.xml", data)
        data = archive_file.getvalue()
    try:
        document = read_document(data, "input", format, encoding="utf-8")
        outputs = [document.render(edits := document.find_edits(CLEANER))]
    except InputError:
        return
    assert document.render([]) == data
    if isinstance(document, AnnotatableDocument):
        outputs.append(document.render_annotations(CLEANER.analyze_turns))
    if isinstance(document, DocxDocument):
        outputs.append(document.render(edits, tracked=True))
    if isinstance(document, RetimableDocument):
        with suppress(InputError):
            outputs.append(document.retime(lambda time: max(time - 1, 0)))
    for output in outputs:
        try:
            read_document(output, "output", format, encoding="utf-8")
        except InputError as error:
            assert any(cause in error.cause for cause in ACCEPTED_CAUSES), (error, output)


def build_seeds() -> list[tuple[str, bytes]]:
    """Return (format, content) pairs. The content of a DOCX seed is its main part."""
    seeds = [("chat", CHAT), *((format, text.encode()) for format, text in HANDWRITTEN_SEEDS)]
    for name, write in (transcripts.WRITERS | transcripts.RECOGNISER_WRITERS | annotated.WRITERS).items():
        data = content.encode() if isinstance(content := write(SPEECH), str) else content
        if (format := detect_format(b"", name)) == "docx":
            data = zipfile.ZipFile(io.BytesIO(data)).read("word/document.xml")
        seeds.append((format, data))
    edits = edit_list.serialize_edits(CHAT_DOCUMENT.find_edits(CLEANER), CHAT_DOCUMENT.turns, CHAT, "input")
    return [*seeds, ("edits", edit_list.dump_edits(edits).encode())]


def main() -> None:
    logging.disable()
    with tempfile.TemporaryDirectory() as seed_directory:
        for index, (format, data) in enumerate(build_seeds()):
            Path(seed_directory, str(index)).write_bytes(bytes([TARGETS.index(format)]) + data)
        atheris.Setup([*sys.argv, "-timeout=10", seed_directory], check_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
