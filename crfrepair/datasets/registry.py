"""Detect the format of a corpus from its file names and content, and read one part of it."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path, PurePosixPath

import regex

from crfrepair.datasets import splits
from crfrepair.datasets.corpus import Conversation, Corpus
from crfrepair.datasets.files import FilePath, is_collection, iterate_files
from crfrepair.datasets.readers.ami import read_ami
from crfrepair.datasets.readers.brackets import read_brackets
from crfrepair.datasets.readers.chat import parse_chat
from crfrepair.datasets.readers.conll import is_row, read_conll
from crfrepair.datasets.readers.conllu import read_conllu
from crfrepair.datasets.readers.jle import is_jle_interview, parse_interview
from crfrepair.datasets.readers.pentoref import read_pentoref
from crfrepair.datasets.readers.swda import is_annotated, read_swda
from crfrepair.datasets.readers.tiers import read_tagged_tiers
from crfrepair.errors import InputError, UsageError, UsageTypeError
from crfrepair.formats.encoding import decode_bytes
from crfrepair.language.codes import get_stated_language

TEXT_FORMATS = ("brackets", "conll", "conllu", "chat")
"""The formats that can also be written."""
FORMATS = (*TEXT_FORMATS, "tiers", "swda", "ami", "jle", "pentoref")
SUFFIXES = {".conll": "conll", ".tsv": "conll", ".conllu": "conllu", ".cha": "chat"}

Source = FilePath | Corpus

_FORMATS_BY_NAME_PATTERN = {r"\.utt\.csv$": "swda", r"\.disfluency\.xml$": "ami", "_pentoref/": "pentoref"}
_SPECIFIC_SUFFIXES = (".cha", ".conll", ".conllu", ".textgrid", ".eaf")
_BRACKET_SUFFIXES = (".brackets", ".dps", ".dff")
_GENERIC_SUFFIXES = (".tsv", ".txt", "")
_DOCUMENTATION_NAME = regex.compile(
    r"(?:^|[._ -])(?:readme|licen[cs]e|copying|manifest|changelog|contributing)(?![a-z])"
)
_PART_NAME = regex.compile(r"(?<![a-z])(train|dev|test)(?![a-z])")
_TREEBANK_NAME = regex.compile(r"([a-z]{2,3})_\w+-ud-")
_CONLLU_ROW = regex.compile(r"[\d.-]+(?:\t[^\t]*){9}|[\d.-]+(?: +\S+){5} +\d+(?: +\S+){3}")
_CHAT_START = regex.compile(r"@(?:UTF8|Begin|Font|PID|Window|Languages)\b|\*\w+:\t")
_TIERED_START = regex.compile(r'\s*(?:File type ?= ?"ooTextFile|(?:<[?!][^>]*>\s*)*<ANNOTATION_DOCUMENT)')

logger = logging.getLogger("crfrepair")


def read_corpora(
    sources: Source | Iterable[Source],
    format: str | None = None,
    part: str | Sequence[str] = "all",
    language: str | None = None,
    encoding: str | None = None,
) -> list[Corpus]:
    """Read one or several corpora with `read_corpus`, and log the size of each one that is read from files.

    Raises:
        UsageError: `sources` is empty.
    """
    corpora = []
    for source in [sources] if isinstance(sources, str) or not isinstance(sources, Iterable) else sources:
        corpora.append(read_corpus(source, format, part, language, encoding))
        if corpora[-1] is not source:
            logger.info("read %s", corpora[-1])
    if not corpora:
        raise UsageError("name at least one corpus")
    return corpora


def read_corpus(
    source: Source,
    format: str | None = None,
    part: str | Sequence[str] = "all",
    language: str | None = None,
    encoding: str | None = None,
) -> Corpus:
    """Read a labelled corpus.

    Args:
        source: A file, directory or zip file. A `Corpus` is returned unchanged.
        format: One of `FORMATS`. By default it is detected.
        part: "train", "dev", "test" or "all", or several, of which the first non-empty one is read. Parts
            are Switchboard's and AMI's splits, or else the files so named. A single file is read whole.
        language: The language to read from a corpus that states several.
        encoding: The encoding of the files. By default it is detected.

    Raises:
        UsageError: `format` or `part` is unknown.
        InputError: A file is malformed, or the part has no labelled speech.
    """
    if isinstance(source, Corpus):
        return source
    if not isinstance(source, str | os.PathLike):
        raise UsageTypeError(f"a corpus must be a path or a Corpus; got {type(source).__name__}")
    parts = (part,) if isinstance(part, str) else part
    if format is not None and format not in FORMATS:
        raise UsageError(f"corpus format {format!r} is not one of {', '.join(FORMATS)}")
    if unknown_parts := [name for name in parts if name not in splits.PARTS]:
        raise UsageError(f"part {unknown_parts[0]!r} is not one of {', '.join(splits.PARTS)}")
    language = get_stated_language(language)
    format = format or _detect_published_corpus(source)
    for part_name in parts if is_collection(source) else ("all",):
        entries = _read_conversations(source, format, part_name, language, encoding)
        selected = [
            (file_format, conversation) for file_format, conversation in entries if conversation.utterances
        ]
        if language and any(conversation.language == language for _, conversation in selected):
            selected = [entry for entry in selected if entry[1].language in ("", language)]
        if selected:
            formats, conversations = zip(*selected, strict=True)
            return Corpus(
                Path(source).absolute().name, conversations, "+".join(dict.fromkeys(formats)), part_name
            )
    if "all" not in parts and is_collection(source):
        raise InputError(f"has no {' or '.join(parts)} part; choose another part, or all", source)
    raise InputError("contains no labelled speech in a supported format", source)


def detect_format(text: str, name: str = "") -> str:
    """Return the format of one file with the content `text`: one of `TEXT_FORMATS`, "tiers" or "jle"."""
    if is_jle_interview(text):
        return "jle"
    if _TIERED_START.match(text[:2000]):
        return "tiers"
    lines = (line.strip() for line in text[:100_000].splitlines())
    first_lines = list(islice((line for line in lines if line.strip(",;") and line[0] != "#"), 50))
    if first_lines and _CHAT_START.match(first_lines[0]):
        return "chat"
    if sum(bool(_CONLLU_ROW.fullmatch(line)) and not is_row(line) for line in first_lines) * 2 > len(
        first_lines
    ):
        return "conllu"
    if any(0 <= line.find("[") < line.find(" +") for line in first_lines):
        return "brackets"
    if first_lines and sum(map(is_row, first_lines)) * 2 >= len(first_lines):
        return "conll"
    return SUFFIXES.get(PurePosixPath(name.lower()).suffix, "brackets")


def _detect_published_corpus(path: FilePath) -> str | None:
    names = "\n".join(name.lower() for name, _ in iterate_files(path))
    formats = _FORMATS_BY_NAME_PATTERN.items()
    return next(
        (format for pattern, format in formats if regex.search(pattern, names, regex.MULTILINE)), None
    )


def _read_conversations(
    path: FilePath, format: str | None, part: str, language: str | None, encoding: str | None
) -> Iterator[tuple[str, Conversation]]:
    """Yield the format and content of each conversation of one part."""
    if format == "swda":
        calls = read_swda(path, splits.SWDA[part])
        for call in filter(is_annotated, calls) if is_collection(path) else calls:
            yield format, Conversation(tuple(call), language="en")
    elif format == "ami":
        if not is_collection(path):
            raise InputError("AMI's layers are read together; name the corpus's directory or zip file", path)
        for meeting in read_ami(path, splits.AMI[part]):
            yield format, Conversation(tuple(meeting), language="en")
    elif format == "pentoref":
        for dialogue in read_pentoref(path) if part == "all" else ():
            yield format, Conversation(tuple(dialogue), language="de")
    else:
        names = [name for name, _ in iterate_files(path)]
        selected_names = _select_files(names, part, language) if is_collection(path) else set(names)
        for name, read_bytes in iterate_files(path):
            if name in selected_names:
                text = decode_bytes(read_bytes(), name, encoding).text
                file_format = format or detect_format(text, name)
                yield from (
                    (file_format, conversation) for conversation in _parse_file(text, name, file_format)
                )


def _select_files(names: Iterable[str], part: str, language: str | None) -> set[str]:
    """Return the corpus files of one part. Plain text beside files of a specific format is documentation."""
    paths = {name: PurePosixPath(name.lower()) for name in names}
    has_specific_format = any(path.suffix in _SPECIFIC_SUFFIXES for path in paths.values())
    generic_suffixes = () if has_specific_format else _GENERIC_SUFFIXES
    paths = {
        name: path
        for name, path in paths.items()
        if path.suffix in (*_SPECIFIC_SUFFIXES, *_BRACKET_SUFFIXES)
        or (path.suffix in generic_suffixes and not _DOCUMENTATION_NAME.search(path.name))
    }
    paths = {name: path for name, path in paths.items() if language == _get_treebank_language(name)} or paths
    prefix_length = len(os.path.commonpath([str(path.parent) for path in paths.values()] or [""]))
    return {
        name
        for name, path in paths.items()
        if part in ("all", *_PART_NAME.findall(str(path)[prefix_length:])[-1:])
    }


def _get_treebank_language(name: str) -> str:
    """Return the language in a file name such as `fr_rhapsodie-ud-dev.conllu`, or ""."""
    match = _TREEBANK_NAME.match(PurePosixPath(name.lower()).name)
    return match[1] if match else ""


def _parse_file(text: str, name: str, format: str) -> Iterator[Conversation]:
    if format == "jle":
        yield Conversation(
            tuple(parse_interview(text, PurePosixPath(name).stem)), has_types=True, language="en"
        )
        return
    if format == "chat":
        utterances_by_language = defaultdict(list)
        for language, utterance in parse_chat(text, name):
            utterances_by_language[get_stated_language(language) or ""].append(utterance)
        for language, group in utterances_by_language.items():
            yield Conversation(tuple(group), has_types=True, has_repair_ends=False, language=language)
        return
    has_repair_ends = format in ("brackets", "tiers")
    if has_repair_ends:
        utterances = (
            list(read_brackets(text, name)) if format == "brackets" else read_tagged_tiers(text, name)
        )
        has_types = any(bracket.repetition for utterance in utterances for bracket in utterance.brackets)
    else:
        utterances, has_types = (read_conll if format == "conll" else read_conllu)(text, name)
    for _, run in groupby(utterances, lambda utterance: utterance.conversation):
        yield Conversation(tuple(run), has_types, has_repair_ends, _get_treebank_language(name))
