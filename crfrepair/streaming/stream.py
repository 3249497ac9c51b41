"""`Stream`: labels words as they arrive, and rolls back those that a recogniser retracts."""

from collections import deque
from dataclasses import dataclass
from os import PathLike

from crfrepair.cleaning.cleaner import Cleaner
from crfrepair.cleaning.pipeline import load_pipeline
from crfrepair.streaming.incremental_detector import LOOKAHEAD, IncrementalDetector, TurnState
from crfrepair.streaming.roles import FLUENT, WordRole
from crfrepair.streaming.validation import (
    DEFAULT_PAUSE,
    DEFAULT_WINDOW,
    MAX_WINDOW,
    Word,
    validate_count,
    validate_pause,
    validate_rollback,
    validate_word,
)


@dataclass(frozen=True, slots=True)
class Update:
    """The current label and role of one word. It replaces any earlier update with the same index."""

    index: int
    """The word's position in the stream, from 0."""
    word: str
    label: str
    """One of the nine labels of `tag_sentence`."""
    role: WordRole
    final: bool
    """True in a word's last update: the word can no longer change or be rolled back."""
    start_time: float | None = None
    end_time: float | None = None
    speaker: str | None = None


class Stream:
    """Labels words as they are spoken. A stream must not be shared between threads.

    >>> stream = Stream()
    >>> for word in "it was the the".split():
    ...     updates = stream.push(word)
    >>> [(update.index, update.label, update.role) for update in updates]
    [(2, 'BE_IP_S', 'reparandum'), (3, 'O', 'repair')]

    Args:
        lang: A language code or a pack file. "auto" selects the model's language, or else English.
        window: The maximum number of words that can be rolled back, from 0 to 1,000.
        pause: The seconds between two words' times that end a turn.
        method: As for `Cleaner`. It selects the batch detector that revises the provisional labels.
        model: As for `Cleaner`, including the default from the environment variable CRFREPAIR_MODEL.
        min_confidence: As for `Cleaner`.

    Raises:
        UsageError: A setting has an invalid value, or the model does not have `method`.
        UsageTypeError: A setting has the wrong type.
        ModelError: The model is missing or damaged.
    """

    def __init__(
        self,
        lang: str | PathLike[str] = "auto",
        *,
        window: int = DEFAULT_WINDOW,
        pause: float = DEFAULT_PAUSE,
        method: str = "full",
        model: str | PathLike[str] | None = None,
        min_confidence: float | None = None,
    ) -> None:
        settings = Cleaner(lang, method=method, model=model, min_confidence=min_confidence)
        self.window, self.pause = validate_count("window", window, 0, MAX_WINDOW), validate_pause(pause)
        pipeline = load_pipeline(settings.lang, settings.model)
        self._detector = IncrementalDetector(pipeline, method, settings.min_confidence)
        self._state = self._detector.start_turn(0)
        self._last_word = Word("")
        self._pending: list[Update] = []
        """The latest update of each word that is not final."""
        self._history: deque[tuple[TurnState, Word, list[Update]]] = deque(maxlen=self.window)
        """The three attributes above, as they were before each word that can be rolled back."""

    def __len__(self) -> int:
        """Return the number of words so far, which is the index of the next one."""
        return self._state.end_index

    @property
    def revisable(self) -> int:
        """The number of words that can be rolled back now."""
        return len(self._history)

    def push(
        self,
        word: str,
        start_time: float | None = None,
        end_time: float | None = None,
        speaker: str | int | None = None,
    ) -> list[Update]:
        """Add the next word. A change of speaker or a gap of `pause` seconds starts a new turn.

        Args:
            word: One word, with or without punctuation.
            start_time: The word's start in seconds.
            end_time: The word's end in seconds.
            speaker: A name or number. None means the speaker of the previous word.

        Returns:
            An update for each word that is new, has changed or has become final, in order of index.

        Raises:
            UsageTypeError: An argument has the wrong type.
            UsageError: A time is not finite.
        """
        new_word = validate_word(self._last_word, word, start_time, end_time, speaker)
        previous, state = self._pending, self._state
        index = state.end_index
        pending = [*previous, Update(index, word, "O", "fluent", False, *new_word[1:])]
        if starts_turn := new_word.starts_turn(self._last_word, self.pause):
            _apply_annotations(pending, self._detector.finish_turn(state))
            state = self._detector.start_turn(index)
        state = self._detector.add_word(state, word)
        default_annotations = [*self._state.annotations[1 - LOOKAHEAD :], FLUENT]
        if is_revised := starts_turn or state.annotations[-LOOKAHEAD:] != default_annotations:
            _apply_annotations(pending, state)
        self._history.append((self._state, self._last_word, previous))
        # A label depends on the LOOKAHEAD words after it, so it is final once they have left the window too.
        final_count = int(len(pending) > self.window + LOOKAHEAD)
        self._state, self._last_word, self._pending = state, new_word, pending[final_count:]
        if final_count:
            pending[0] = _finalize_update(pending[0])
        if not is_revised:
            return [*pending[:final_count], pending[-1]]
        return [new for old, new in zip(previous, pending, strict=False) if new is not old] + pending[-1:]

    def rollback(self, n: int) -> list[Update]:
        """Remove the last `n` words, as if they had never been pushed.

        Returns:
            An update for each earlier word whose label or role has changed as a result.

        Raises:
            UsageError: `n` is negative or exceeds `revisable`. The stream is unchanged.
            UsageTypeError: `n` is not an integer.
        """
        if not validate_rollback(n, self.revisable, self.window):
            return []
        previous = self._pending
        for _ in range(n):
            self._state, self._last_word, restored = self._history.pop()
        self._pending = [update for update in restored if update.index >= previous[0].index]
        return [new for old, new in zip(previous, self._pending, strict=False) if new != old]

    def finish(self) -> list[Update]:
        """End the turn. Words pushed later start a new one.

        Returns:
            The final update of each word that has not had one.
        """
        pending = self._pending.copy()
        _apply_annotations(pending, self._detector.finish_turn(self._state))
        self._state, self._pending = self._detector.start_turn(len(self)), []
        self._history.clear()
        return list(map(_finalize_update, pending))


def _apply_annotations(updates: list[Update], state: TurnState) -> None:
    """Replace each of the consecutive `updates` whose label or role differs from that in `state`."""
    if updates:
        for offset, (label, role) in enumerate(state.annotations, state.first_index - updates[0].index):
            if offset >= 0 and ((update := updates[offset]).role != role or update.label != label):
                updates[offset] = _revise_update(update, label, role, False)


def _finalize_update(update: Update) -> Update:
    return _revise_update(update, update.label, update.role, True)


def _revise_update(old: Update, label: str, role: WordRole, final: bool) -> Update:
    return Update(old.index, old.word, label, role, final, old.start_time, old.end_time, old.speaker)
