"""Builds a file's report from its parts, in memory that grows only with its speakers and exchanges."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfrepair.clarification.model import ClarificationModel
from crfrepair.clarification.quotes import Clarification
from crfrepair.clarification.scoring import IncrementalScorer, to_dialogue_turn
from crfrepair.reporting.events import EVENT_KINDS, Events
from crfrepair.reporting.report import MEASURES, Counts, Exchange, Report, sum_counts
from crfrepair.reporting.timeline import Timeline
from crfrepair.transcript import MASK, Turn

MIN_VERBATIM_RATE = 0.5
"""Filled pauses and repetitions per 100 words, below which a transcript has probably been edited."""
MIN_WORDS_FOR_VERBATIM_CHECK = 500
MIN_TIMED_FRACTION = 0.8
"""The fraction of words that must have times for the timeline to be in seconds."""

_MEASURE_BY_CLASS = {"request": "clarification_requests", "check": "checks"}
_MAX_QUOTE_LENGTH = 300
_MAX_RESPONSE_DISTANCE = 5
"""The number of turns after a request that are searched for its response."""


class ReportBuilder:
    """Accumulates the report of one file.

    Args:
        name: The file's name.
        language: The code of its language.
        model: The clarification model, or None if there is none that the user may use.
        threshold: The probability from which a turn counts as a request or check.
    """

    def __init__(
        self, name: str, language: str, model: ClarificationModel | None, threshold: float = 0.5
    ) -> None:
        self._name, self._language, self._model, self._threshold = name, language, model, threshold
        self._scorer = IncrementalScorer(model) if model and model.language == language else None
        self._counts_by_speaker: defaultdict[str | None, Counts] = defaultdict(Counts)
        self._all_speakers: set[str | None] = set()  # Including those with no counted word.
        self._word_timeline, self._time_timeline = Timeline(bin_width=5), Timeline(bin_width=1)
        self._exchanges: list[Exchange] = []
        self._turn_count = self._word_count = self._unsupported_word_count = 0

    def add_turns(self, turns: Sequence[Turn], blocks: Sequence[Events]) -> None:
        """Add the file's next `turns`. `blocks` is the result of `find_events` for them."""
        word_offsets = []  # The number of counted words before each block.
        for events in blocks:
            word_offsets.append(self._word_count)
            self._unsupported_word_count += events.unsupported_word_count
            if len(events.word_times):
                block_turns = turns[events.first_turn : events.first_turn + len(events.speaking_seconds)]
                self._add_events(block_turns, events)
        for index in range(len(self._exchanges))[-_MAX_RESPONSE_DISTANCE:]:
            self._attach_response(index, turns, 0)
        for clarification in self._find_clarifications(turns):
            turn_index = clarification.turn - self._turn_count
            block_index = bisect_right(blocks, turn_index, key=lambda events: events.first_turn) - 1
            self._add_exchange(clarification, turns, blocks[block_index], word_offsets[block_index])
        self._turn_count += len(turns)

    def build_report(self) -> Report:
        """Return the report of all the turns that were added."""
        speakers = dict(self._counts_by_speaker)
        scored_classes = self._model.classes if self._model and self._scorer and len(speakers) > 1 else ()
        unmeasured = {measure for name, measure in _MEASURE_BY_CLASS.items() if name not in scored_classes}
        for counts in speakers.values():
            for measure, unit in product(MEASURES.keys() - unmeasured, ("turns", "words", "milliseconds")):
                counts.denominators[measure, unit] = counts.total[unit]
        overall = sum_counts(speakers.values())
        is_timed = overall.timed["words"] >= MIN_TIMED_FRACTION * overall.total["words"] > 0
        timeline = self._time_timeline if is_timed else self._word_timeline
        warnings = list(self._format_warnings(overall.total))
        return Report(self._name, self._language, speakers, self._exchanges, timeline, is_timed, warnings)

    def _add_events(self, turns: Sequence[Turn], events: Events) -> None:
        counts = events.counts
        indices_by_speaker: dict[str | None, int] = {}
        turn_speakers = np.array(
            [indices_by_speaker.setdefault(turn.speaker, len(indices_by_speaker)) for turn in turns]
        )
        speakers, word_counts = list(indices_by_speaker), np.diff(events.turn_bounds)
        has_words, is_timed = word_counts > 0, ~np.isnan(events.word_times)
        first_words, spoken_turn_speakers = events.turn_bounds[:-1][has_words], turn_speakers[has_words]

        def sum_by_speaker(turn_values: Any) -> list[float]:
            sums: list[float] = np.bincount(spoken_turn_speakers, turn_values, len(speakers)).tolist()
            return sums

        def count_by_speaker(word_values: NDArray[np.int32]) -> list[Counter[str]]:
            rows = map(sum_by_speaker, np.add.reduceat(word_values, first_words, axis=1))  # (kinds, speakers)
            columns = zip(*rows, strict=True)
            return [Counter(dict(zip(EVENT_KINDS, map(int, column), strict=True))) for column in columns]

        totals = count_by_speaker(counts)
        timed_totals = count_by_speaker(counts * is_timed) if is_timed.any() else [Counter()] * len(speakers)
        turn_counts, seconds = sum_by_speaker(None), sum_by_speaker(events.speaking_seconds[has_words])
        for index, speaker in enumerate(speakers):
            if turn_counts[index]:
                totals[index].update(turns=int(turn_counts[index]), milliseconds=round(1000 * seconds[index]))
                self._counts_by_speaker[speaker] += Counts(totals[index], timed_totals[index])

        word_speakers = turn_speakers.repeat(word_counts)
        word_indices = self._word_count + np.arange(len(word_speakers), dtype=float)
        self._word_timeline.add_words(speakers, word_speakers, word_indices, counts)
        self._time_timeline.add_words(speakers, word_speakers, events.word_times, counts)
        self._word_count += len(word_speakers)

    def _find_clarifications(self, turns: Sequence[Turn]) -> Iterator[Clarification]:
        if self._scorer is None:
            return
        self._all_speakers.update([turn.speaker for turn in turns])
        dialogue_turns = list(map(to_dialogue_turn, turns))
        if len(self._all_speakers) < 2:  # A request responds to another speaker.
            self._scorer.skip_turns(dialogue_turns)
            return
        for block in self._scorer.score_turns(dialogue_turns):
            yield from block.find_clarifications(self._threshold)

    def _add_exchange(
        self, clarification: Clarification, turns: Sequence[Turn], events: Events, word_offset: int
    ) -> None:
        """Record a request or check. `events` includes its turn, and follows `word_offset` counted words."""
        sentence, heard, about = clarification.sentence, clarification.heard, clarification.about
        turn_index = clarification.turn - self._turn_count
        first_word, stop_word = events.turn_bounds[turn_index - events.first_turn :][:2].tolist()
        if first_word == stop_word or sentence is None or heard is None:
            return
        word_index = first_word + int(
            events.word_ends[first_word:stop_word].searchsorted(sentence.start, "right")
        )
        word_index = min(word_index, stop_word - 1)
        time, speaker = float(events.word_times[word_index]), turns[turn_index].speaker
        is_request = clarification.request is not None and clarification.request >= self._threshold
        kind = "request" if is_request else "check"

        counts = self._counts_by_speaker[speaker]
        counts.total[_MEASURE_BY_CLASS[kind]] += 1
        self._word_timeline.markers.append((len(self._exchanges), word_offset + word_index))
        if not isnan(time):
            counts.timed[_MEASURE_BY_CLASS[kind]] += 1
            self._time_timeline.markers.append((len(self._exchanges), time))
        exchange = Exchange(
            kind=kind,
            probability=round(getattr(clarification, kind), 3),
            turn=clarification.turn + 1,
            time=None if isnan(time) else round(time, 3),
            speaker=speaker,
            text=_format_quote(sentence.text),
            about=_format_quote(about.text) if about else None,
            previous_speaker=None if heard.speaker is None else str(heard.speaker),
            previous_text=_format_quote(heard.text),
        )
        self._exchanges.append(exchange)
        self._attach_response(len(self._exchanges) - 1, turns, turn_index + 1)

    def _attach_response(self, exchange_index: int, turns: Sequence[Turn], first_index: int) -> None:
        """Store in an exchange the next turn by another speaker, searching `turns` from `first_index`."""
        if (exchange := self._exchanges[exchange_index]).next_text is not None:
            return
        stop_index = max(exchange.turn - self._turn_count + _MAX_RESPONSE_DISTANCE, 0)
        for turn in turns[first_index:stop_index]:
            if turn.speaker != exchange.speaker and (text := _format_quote(turn.text)):
                self._exchanges[exchange_index] = replace(exchange, next_speaker=turn.speaker, next_text=text)
                return

    def _format_warnings(self, total: Counter[str]) -> Iterator[str]:
        word_count, disfluency_count = total["words"], total["filled_pauses"] + total["repetitions"]
        if (
            word_count >= MIN_WORDS_FOR_VERBATIM_CHECK
            and 100 * disfluency_count < MIN_VERBATIM_RATE * word_count
        ):
            yield (
                f"The rates can't be trusted: {word_count:,} words with almost no filled pauses or "
                f"repetitions ({disfluency_count}). Many recognisers and transcribers leave them out."
            )
        if total["loops"]:
            yield f"Long runs of one phrase ({total['loops']}) look like recogniser loops: not counted."
        if self._unsupported_word_count:
            yield f"Words in an unsupported language ({self._unsupported_word_count:,}) were not counted."
        prefix = "Clarification requests were not counted"
        if not self._counts_by_speaker:
            yield "No speech was found."
        elif len(self._counts_by_speaker) == 1:
            yield f"{prefix}: that needs at least two named speakers."
        elif self._model is None:
            yield (
                f"{prefix}: the shipped clarification model is for non-commercial use, and en-open was "
                "selected. Pass --clarification-model FILE, or --clarification-model en to accept its terms."
            )
        elif self._scorer is None:
            languages = f"the model is for {self._model.language!r}, and the speech is {self._language!r}"
            yield f"{prefix}: {languages}."


def _format_quote(text: str) -> str:
    """Return `text` as one line without masks, truncated to `_MAX_QUOTE_LENGTH` characters."""
    line = " ".join(text[: 4 * _MAX_QUOTE_LENGTH].replace(MASK, "").split())
    return line if len(line) <= _MAX_QUOTE_LENGTH else line[:_MAX_QUOTE_LENGTH].rsplit(" ", 1)[0] + " …"
