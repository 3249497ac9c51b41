"""`Captions`: clean text for live words, from batch cleaning of a window that slides along the turn.

The window ends at the newest word, where the verifier would take an unfinished sentence for a finished one.
An edit is therefore applied only when enough words follow it, and is dropped if the delay expires first.
"""

import re
from collections import deque
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import regex

from crfrepair.cleaning.cleaner import Cleaner
from crfrepair.errors import UsageTypeError
from crfrepair.language.markup import PLACEHOLDER, protect_placeholder_spaces
from crfrepair.streaming.validation import (
    DEFAULT_PAUSE,
    MAX_WINDOW,
    Word,
    validate_count,
    validate_pause,
    validate_rollback,
    validate_word,
)
from crfrepair.transcript import Edit, Splice, Turn, splice

DEFAULT_DELAY, MIN_DELAY, MAX_DELAY = 12, 2, 200

_CONTEXT_CHARACTERS = 160
"""The minimum length of the emitted text that stays in the window as left context."""
_MIN_RIGHT_CONTEXT = 2
"""The number of words that must follow any edit, unless its sentence ends sooner."""
_CORRECTION_RIGHT_CONTEXT = 5
"""The same for a deletion whose words are not repeated, where the verifier compares the two sides."""
_MIN_CORRECTION_PROBABILITY = 0.75
"""Words beyond the window can move the detector's probability of such a deletion by about 0.2."""
_CORRECTION_KINDS = frozenset(("substitution", "restart", "abandoned", "acknowledgement"))

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_LAST_LETTER = regex.compile(r"(?r)[\p{L}\p{M}\p{N}]")
_SENTENCE_END = re.compile(r"\w{3}[.?!](?!\S)")
"""A shorter word before a period may be an abbreviation."""
_UNCLOSED_PLACEHOLDER = re.compile(r"(?:\[[^\[\]]{0,200}|<[^\s<>][^<>]{0,200}|`[^`]{0,500})\Z")


class _Cleaners(NamedTuple):
    configured: Cleaner
    fillers_only: Cleaner


class Captions:
    """Cleans words as they are spoken. Each call returns text that will not change, and each turn is a line.

    >>> captions = Captions()
    >>> "".join([*map(captions.push, "Um, I, I need two, uh, tickets.".split()), captions.finish()])
    'I need two tickets.\\n'

    Args:
        cleaner: Supplies the language, level and method. The default is `Cleaner()`.
        delay: From 2 to 200. A word is returned at most `delay + window` words after it was pushed.
        window: The maximum number of words that can be rolled back, from 0 to 1,000.
        pause: The seconds between two words' times that end a turn.

    Raises:
        UsageError: A setting has an invalid value.
        UsageTypeError: A setting has the wrong type.
        ModelError: The model is missing or damaged.
    """

    def __init__(
        self,
        cleaner: Cleaner | None = None,
        *,
        delay: int = DEFAULT_DELAY,
        window: int = 0,
        pause: float = DEFAULT_PAUSE,
    ) -> None:
        if not isinstance(cleaner, Cleaner | None):
            raise UsageTypeError(f"cleaner must be a Cleaner, not {type(cleaner).__name__}")
        self._cleaner = cleaner or Cleaner()
        self.delay = validate_count("delay", delay, MIN_DELAY, MAX_DELAY)
        self.window, self.pause = validate_count("window", window, 0, MAX_WINDOW), validate_pause(pause)
        self._cleaners_by_language: dict[str, _Cleaners] = {}
        self._turn_cleaners: _Cleaners | None = None
        self._revisable_words: deque[Word] = deque()
        self._last_committed_word = Word("")
        self._context = ""
        """The end of the turn's emitted text."""
        self._pending = ""
        """The rest of the turn. It starts with the trailing punctuation of the last emitted word."""
        self._cleaner.clean("a a")  # Loads the model now, so that no call to `push` waits for it.

    @property
    def revisable(self) -> int:
        """The number of words that can be rolled back now."""
        return len(self._revisable_words)

    def push(
        self,
        word: str,
        start_time: float | None = None,
        end_time: float | None = None,
        speaker: str | int | None = None,
    ) -> str:
        """Add the next word. The arguments and exceptions are those of `Stream.push`.

        Returns:
            The text to append to the output, which is often empty.
        """
        words = self._revisable_words
        previous = words[-1] if words else self._last_committed_word
        words.append(validate_word(previous, word, start_time, end_time, speaker))
        return self._commit_word(words.popleft()) if len(words) > self.window else ""

    def rollback(self, n: int) -> str:
        """Remove the last `n` words, and return "". The exceptions are those of `Stream.rollback`."""
        for _ in range(validate_rollback(n, self.revisable, self.window)):
            self._revisable_words.pop()
        return ""

    def finish(self) -> str:
        """End the turn, and return the rest of its text. Words pushed later start a new turn."""
        texts = [self._commit_word(self._revisable_words.popleft()) for _ in range(self.revisable)]
        return "".join(texts) + self._end_turn()

    def _commit_word(self, word: Word) -> str:
        """Append a word that can no longer be rolled back, and return the text whose delay has expired."""
        output = self._end_turn() if word.starts_turn(self._last_committed_word, self.pause) else ""
        self._last_committed_word = word
        for part in word.text.split():
            self._pending += " " + part if self._context or self._pending else part
            if self._pending.count(" ") + (not self._context) > self.delay:
                output += self._emit_oldest_words()
        return output

    def _end_turn(self) -> str:
        output = ""
        if self._pending:
            edits = self._find_edits(self._context + self._pending)
            self._pending = self._apply_edits(edits, len(self._pending))
            output = self._emit_text(len(self._pending))
        output += "\n" * bool(self._context)
        self._context, self._pending, self._turn_cleaners = "", "", None
        return output

    def _emit_oldest_words(self) -> str:
        """Clean and emit about a third of the pending words, to avoid a cleaner run for every word."""
        text, context_length = self._context + self._pending, len(self._context)
        word_lengths = (len(word) + 1 for word in self._pending.split(" "))
        word_ends = [*accumulate(word_lengths, initial=context_length - 1)][2 if self._context else 1 :]
        stop = word_ends[self.delay // 3]  # Like all positions below, an index into `text`.

        edits = [edit for edit in self._find_edits(text) if edit.start < stop]
        if unverified := next((edit for edit in edits if not _has_right_context(edit, text)), None):
            stop = max((end for end in word_ends if end <= unverified.start), default=word_ends[0])
            if stop > unverified.start:
                # The delay has expired, so only fillers are deleted. The newest word may start "uh huh".
                edits = self._find_filler_edits(text[: word_ends[-2]], _find_unclosed_placeholder(text))
            edits = [edit for edit in edits if edit.start < stop]
        if edits and edits[-1].kind == "loop" and edits[-1].start > context_length:
            # Withhold the retained first copy, which the detector needs if the loop continues.
            earlier_words = list(_WORD.finditer(text, context_length, edits[-1].start))
            withheld_words = earlier_words[-_get_period(_WORD.findall(edits[-1].text)) :]
            stop = max(withheld_words[0].start() - 1, context_length) if withheld_words else stop

        expired_text = self._apply_edits(edits, stop - context_length)
        self._pending = self._apply_edits(edits, len(self._pending))
        return self._emit_text(_get_stable_length(expired_text))

    def _apply_edits(self, edits: list[Edit], length: int) -> str:
        """Return the first `length` characters of the pending text, with `edits` applied."""
        offset = len(self._context)
        splices = (piece for edit in edits for piece in edit.splices if piece.start < offset + length)
        return splice(self._pending[:length], splices, offset)

    def _emit_text(self, length: int) -> str:
        """Move the first `length` pending characters to the context. Return them, after any speaker label."""
        output = self._pending[:length].rstrip()
        speaker = " ".join((self._last_committed_word.speaker or "").split())
        label = f"{speaker}: " if speaker and output and not self._context else ""
        self._context, self._pending = self._context + output, self._pending[len(output) :]
        if (excess := len(self._context) - _CONTEXT_CHARACTERS) > 0:
            # The context never starts inside a placeholder, whose words would then be taken for speech.
            text = self._context + self._pending
            limit = min(excess, _find_unclosed_placeholder(text))
            self._context = self._context[protect_placeholder_spaces(text).rfind(" ", 0, limit) + 1 :]
        return label + output

    def _find_edits(self, text: str) -> list[Edit]:
        """Return the edits of `text`, which starts with the context, that change only the pending part."""
        edits, context_length = self._get_cleaners(text).configured.edits([Turn(text)]), len(self._context)
        if late := next((edit for edit in edits if edit.start < context_length < edit.end), None):
            # Its first words have been emitted, so the repair stays whole, apart from its fillers.
            if late.kind == "loop":
                inner_edits = [_restrict_loop(late, text, context_length)]
            else:
                inner_edits = self._find_filler_edits(text, late.end)
            edits = inner_edits + [edit for edit in edits if edit.start >= late.end]
        return self._select_pending_edits(edits)

    def _find_filler_edits(self, text: str, stop: int) -> list[Edit]:
        """Return the pending edits of the level `fillers` that start before `stop`."""
        edits = self._get_cleaners(text).fillers_only.edits([Turn(text)])
        return self._select_pending_edits([edit for edit in edits if edit.start < stop])

    def _get_cleaners(self, text: str) -> _Cleaners:
        """Return the cleaners for the language of the turn, whose first window is `text`.

        They still detect a later window in another language. They are reused, so that a language without a
        pack is logged only once.
        """
        if self._turn_cleaners is None:
            cleaner = self._cleaner.for_turns([Turn(text)])
            if cleaner.language not in self._cleaners_by_language:
                fillers_only = replace(cleaner, level="fillers").for_turns([Turn(text)])
                self._cleaners_by_language[cleaner.language] = _Cleaners(cleaner, fillers_only)
            self._turn_cleaners = self._cleaners_by_language[cleaner.language]
        return self._turn_cleaners

    def _select_pending_edits(self, edits: list[Edit]) -> list[Edit]:
        return [edit for edit in edits if all(piece.start >= len(self._context) for piece in edit.splices)]


def _has_right_context(edit: Edit, text: str) -> bool:
    """Return whether enough of `text` follows `edit` that later words are unlikely to change the verdict."""
    if edit.end > _find_unclosed_placeholder(text):
        return False
    following_count = len(_WORD.findall(text, edit.end))
    if edit.kind == "loop":
        # One word repeated with commas is a roll call if a later copy ends the sentence.
        is_list = "," in edit.text and _get_period(_WORD.findall(edit.text)) == 1
        return following_count > 0 or not is_list
    if edit.kind in ("substitution", "restart") and edit.probability < _MIN_CORRECTION_PROBABILITY:
        return False
    if _SENTENCE_END.search(text, edit.end) or (edit.kind == "sound" and not edit.text[-1].isalnum()):
        return True
    if edit.kind in _CORRECTION_KINDS:
        return following_count >= _CORRECTION_RIGHT_CONTEXT
    if edit.kind == "repetition":
        return following_count > min(len(edit.text.split()), _CORRECTION_RIGHT_CONTEXT - 1)
    return following_count >= _MIN_RIGHT_CONTEXT


def _find_unclosed_placeholder(text: str) -> int:
    """Return the start of a placeholder or code span that later words may close, or else `len(text)`."""
    if "[" not in text and "<" not in text and "`" not in text:
        return len(text)
    masked_text = re.sub(PLACEHOLDER, lambda match: " " * len(match[0]), text)
    match = _UNCLOSED_PLACEHOLDER.search(masked_text)
    return match.start() if match else len(text)


def _get_stable_length(text: str) -> int:
    """Return the length of `text` without its last word's punctuation, which a later edit may delete."""
    if last_letter := _LAST_LETTER.search(text):
        return len(text) if " " in text[last_letter.end() :].rstrip() else last_letter.end()
    return len(text) if " " in text.strip() else 0


def _get_period(words: list[str]) -> int:
    """Return the length of the shortest phrase whose copies make up `words`."""
    forms = [word.casefold() for word in words]
    return next((size for size in range(1, len(forms)) if forms[size:] == forms[:-size]), len(forms))


def _restrict_loop(loop: Edit, text: str, start: int) -> Edit:
    """Return an edit that deletes only the whole copies of `loop` after position `start`."""
    words = list(_WORD.finditer(text, loop.start, loop.end))
    period = _get_period([word[0] for word in words])
    copy_ends = [word.end() for word in words if word.end() >= start][::period]
    return replace(loop, start=start, splices=(Splice(copy_ends[0], copy_ends[-1]),))
