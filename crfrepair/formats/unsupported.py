"""Formats that are recognised only to be refused, because reading them as plain text would corrupt them."""

import re
from typing import NamedTuple

from crfrepair.errors import InputError


class UnsupportedFormat(NamedTuple):
    description: str
    hint: str
    suffixes: str
    """Space-separated, without the dot."""
    binary_signature: bytes | None = None
    """Matches the first bytes of the file."""
    text_signature: bytes | None = None
    """Matches the start of the text, ignoring case, a byte order mark and leading whitespace."""

    def build_error(self, name: str | None = None) -> InputError:
        return InputError(f"is {self.description}, which crfrepair does not read; {self.hint}", name)


_XML_PROLOG = rb"(?:<[?!][^>]*+>\s*+)*+"
_SAVE_AS_DOCX = "save it as DOCX or plain text"
_CONVERT_SUBTITLES = "convert it to SRT or WebVTT"
_TRANSCRIBE = "transcribe it first, then pass the transcript (with --media to cut the recording)"

SPREADSHEET = UnsupportedFormat("a spreadsheet", "save the sheet as CSV", "xlsx xlsm xlsb xls ods numbers")
OPEN_DOCUMENT = UnsupportedFormat("an OpenDocument or Pages document", _SAVE_AS_DOCX, "odt fodt pages")
_UNSUPPORTED_FORMATS = (
    SPREADSHEET,
    OPEN_DOCUMENT,
    UnsupportedFormat("an RTF document", _SAVE_AS_DOCX, "rtf", text_signature=rb"\{\\rtf"),
    UnsupportedFormat(
        "an HTML page",
        "save its text as plain text, Markdown or DOCX",
        "html htm xhtml mht mhtml",
        text_signature=rb"<!doctype\s+html|" + _XML_PROLOG + rb"<(?:html|head|body|meta)[\s/>]",
    ),
    UnsupportedFormat(
        "a TTML subtitle file", _CONVERT_SUBTITLES, "ttml dfxp itt", None, _XML_PROLOG + rb"<(?:\w+:)?tt[\s>]"
    ),
    UnsupportedFormat("a SAMI subtitle file", _CONVERT_SUBTITLES, "smi sami", None, rb"<sami>"),
    UnsupportedFormat("a Scenarist (SCC) caption file", _CONVERT_SUBTITLES, "scc", None, rb"Scenarist_SCC"),
    UnsupportedFormat("a MicroDVD subtitle file", _CONVERT_SUBTITLES, "", None, rb"\{\d+\}\{\d*\}"),
    UnsupportedFormat(
        "an XML document",
        "export the transcript as ELAN, TextGrid, SRT or plain text",
        "xml trs exb",
        text_signature=rb"<\?xml\s",
    ),
    UnsupportedFormat("a PDF document", "export its text as DOCX or plain text", "pdf", rb"%PDF-\d"),
    UnsupportedFormat(
        "a legacy or encrypted Office document or spreadsheet",
        "save it as DOCX or CSV without a password",
        "doc",
        rb"\xd0\xcf\x11\xe0",
    ),
    UnsupportedFormat(
        "an audio file",
        _TRANSCRIBE,
        "wav mp3 m4a m4b aac flac ogg oga opus wma aif aiff amr caf sph",
        rb"(?:RIFF|RF64)....WAVE|FORM....AIF[FC]|ID3[\x02-\x04]|OggS\0|fLaC[\0\x80]|#!AMR|caff\0|NIST_1A"
        rb"|\0...ftypM4[AB]|\xff[\xe2\xe3\xf1-\xf3\xf9-\xfb]",
    ),
    UnsupportedFormat(
        "a video file",
        _TRANSCRIBE,
        "mp4 m4v mov mkv webm avi wmv flv mpg mpeg mts mxf",
        rb"\0...(?:ftyp|moov)|RIFF....AVI |\x1a\x45\xdf\xa3|FLV\x01|\0\0\x01\xba|\x30\x26\xb2\x75",
    ),
    UnsupportedFormat(
        "a compressed file",
        "decompress it first",
        "gz bz2 xz zst 7z",
        rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf",
    ),
)


def reject_binary_format(head: bytes, name: str) -> None:
    """Raise `InputError` if `head`, the start of the file `name`, has an unsupported binary signature."""
    if b"\0" not in head and not head.startswith(b"%PDF"):  # Avoids compiling the patterns for text.
        return
    for format in _UNSUPPORTED_FORMATS:
        if format.binary_signature and re.match(format.binary_signature, head, re.DOTALL):
            raise format.build_error(name)


def reject_structured_text(text_head: bytes, suffix: str, name: str) -> None:
    """Raise `InputError` if a file that appears to be plain text has an unsupported signature or suffix."""
    if text_head.lower().startswith((b"<", b"{", b"scenarist")):  # Avoids compiling the patterns for prose.
        for format in _UNSUPPORTED_FORMATS:
            if format.text_signature and re.match(format.text_signature, text_head, re.IGNORECASE):
                raise format.build_error(name)
    for format in _UNSUPPORTED_FORMATS:
        if suffix.removeprefix(".") in format.suffixes.split():
            raise format.build_error(name)
