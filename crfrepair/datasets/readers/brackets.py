"""Switchboard's notation: `[ I + I ] {F uh } like it`, with `[S` for a flattened repetition."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import regex

from crfrepair.datasets.annotation import AnnotationRole, Bracket, Utterance, sort_brackets
from crfrepair.errors import InputError
from crfrepair.formats.encoding import split_lines
from crfrepair.formats.speaker_labels import classify_label

MAX_DEPTH = 100

COMMENT = regex.compile(r"#\s*+(\w++(?: \w++)?)\s*+=(.*)")
"""`# key = value`, as in CoNLL-U. The key `conversation` starts a new one."""

_ITEM = regex.compile(r"\[S(?=\s)|\{[FEDCA?](?=\s)|[\[\]{}]|(?:\\.|[^\s\[\]{}])++")
_ESCAPED = regex.compile(r"\\(.)")
_SYNTAX_CHARACTER = regex.compile(r"[\[\]{}\\\s]|^\+$")
_ALPHANUMERIC = regex.compile(r"[\p{L}\p{N}]")
_SPEAKER = regex.compile(r"([^\s:\[\]{}\\#][^:\[\]{}\\]{0,59})(?<!\s):\s")
_CONJUNCTION_OR_ASIDE = str.maketrans("CA", AnnotationRole.PLAIN * 2)


def read_brackets(text: str, name: str | None = None) -> Iterator[Utterance]:
    """Yield one utterance per line, after an optional `Speaker: `. Bare punctuation stays a separate word.

    Raises:
        InputError: A line's brackets are malformed. The error names the file `name` and the line.
    """
    lines = [line.strip() for line in split_lines(text)]
    labels = [_SPEAKER.match(line) for line in lines]
    label_counts = Counter(label[1] for label in labels if label)
    conversation = ""
    for line_number, (line, label) in enumerate(zip(lines, labels, strict=True), 1):
        if comment := COMMENT.match(line):
            conversation = comment[2].strip() if comment[1] == "conversation" else conversation
        elif line:
            speaker = label[1] if label and _is_speaker(label[1], label_counts[label[1]] > 1) else ""
            try:
                utterance = _parse_line(line[len(speaker) + bool(speaker) :], attach_punctuation=False)
            except InputError as error:
                raise InputError(error.cause, name, line_number) from None
            yield replace(utterance, speaker=speaker, conversation=conversation)


def _is_speaker(label: str, is_recurring: bool) -> bool:
    is_name = classify_label(label)
    return (
        bool(is_name) or (is_recurring and is_name is not None) or (" " not in label and not label.islower())
    )


def parse_brackets(line: str) -> Utterance:
    """Parse one utterance. Bare punctuation joins the preceding word, and a backslash escapes a character.

    Raises:
        InputError: The brackets are malformed, or nest more than `MAX_DEPTH` deep.
    """
    utterance = _parse_line(line, attach_punctuation=True)
    roles = utterance.roles.translate(_CONJUNCTION_OR_ASIDE)
    return utterance if roles == utterance.roles else replace(utterance, roles=roles)


def _parse_line(line: str, attach_punctuation: bool) -> Utterance:
    words: list[str] = []
    roles: list[str] = []
    brackets: list[Bracket] = []
    open_brackets: list[tuple[int, list[int], bool]] = []
    open_roles: list[str] = []
    leading_punctuation = ""
    for item in _ITEM.findall(line):
        if item[0] == "[":
            open_brackets.append((len(words), [], item == "[S"))
            if len(open_brackets) > MAX_DEPTH:
                raise InputError(f"brackets nest more than {MAX_DEPTH} deep")
        elif item[0] == "{":
            open_roles.append(item[1:] or AnnotationRole.EDITING)
        elif item == "}":
            if not open_roles:
                raise InputError("'}' has no matching '{'")
            open_roles.pop()
        elif item in ("+", "]") and not open_brackets:
            raise InputError(f"'{item}' is outside any bracket")
        elif item == "+":
            open_brackets[-1][1].append(len(words))
        elif item == "]":
            start, interruption_points, repetition = open_brackets.pop()
            if not interruption_points:
                raise InputError(
                    "a bracket has no '+' at its interruption point (write a note as \\[note\\])"
                )
            if nonempty_points := sorted(set(interruption_points) - {start}):
                brackets.append(Bracket(start, tuple(nonempty_points), len(words), repetition))
        else:
            word = _ESCAPED.sub(r"\1", item) if "\\" in item else item
            if not attach_punctuation or word[0].isalnum() or _ALPHANUMERIC.search(word):
                words.append(leading_punctuation + word)
                roles.append(open_roles[-1] if open_roles else AnnotationRole.PLAIN)
                leading_punctuation = ""
            elif words:
                words[-1] += word
            else:
                leading_punctuation += word
    if open_brackets or open_roles:
        raise InputError(f"a '{'[' if open_brackets else '{'}' is never closed")
    return Utterance(tuple(words), sort_brackets(brackets), "".join(roles))


def escape_syntax(word: str) -> str:
    """Return `word` with a backslash before each character that the notation would read as a mark."""
    return _SYNTAX_CHARACTER.sub(r"\\\g<0>", word)


def write_brackets(utterance: Utterance) -> str:
    """Return `utterance` in the notation that `parse_brackets` reads."""
    word_count = len(utterance.words)
    closing: list[list[str]] = [[] for _ in range(word_count + 1)]
    opening: list[list[str]] = [[] for _ in range(word_count + 1)]
    for bracket in reversed(utterance.brackets):  # Inner brackets close first and open last.
        opening[bracket.start].insert(0, "[S" if bracket.repetition else "[")
        for point in bracket.interruption_points:
            closing[point].append("+")
        closing[bracket.end].append("]")
    items: list[str] = []
    for index, (word, role) in enumerate(zip(utterance.words, utterance.roles, strict=True)):
        items += closing[index] + opening[index]
        word = escape_syntax(word)
        if role == AnnotationRole.PLAIN:
            items.append(word)
        elif index and items[-1] == "}" and utterance.roles[index - 1] == role:
            items.insert(-1, word)
        else:
            items += "{" + role, word, "}"
    return " ".join(items + closing[word_count])


def write_line(utterance: Utterance) -> str:
    """Return `utterance` with its speaker label, as a line that `read_brackets` reads."""
    line = write_brackets(utterance)
    if not utterance.speaker:
        escaped = line.replace(":", "\\:", 1) if _SPEAKER.match(line) else line
        return "\\" * bool(COMMENT.match(line)) + escaped + "\n"
    speaker = regex.sub(r"[:\[\]{}\\#]", "_", utterance.speaker)[:60].strip()
    if not _is_speaker(speaker, False):
        speaker = speaker.replace(" ", "_").capitalize()
    return f"{speaker}: {line}\n"
