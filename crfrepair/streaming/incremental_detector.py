"""Labels one turn a word at a time.

A state is immutable, and depends only on the previous state and the new word, so a rollback is exact. The
onset detector labels the newest words at once. Where it is uncertain, the batch detector reads the recent
words a little later, when they have right context, and the two predictions are blended.
"""

from dataclasses import dataclass

from crfrepair.cleaning.pipeline import Pipeline
from crfrepair.detection.labels import INTERRUPTS, LABELS, REPEATS
from crfrepair.language.token_view import TokenView
from crfrepair.streaming.onset_detector import LAG_COUNT, NetworkState, Prediction, load_onset_detector
from crfrepair.streaming.roles import (
    EDIT,
    EDIT_TERM_THRESHOLD,
    FLUENT,
    REPAIR,
    Annotation,
    Attempt,
    annotate_words,
)
from crfrepair.streaming.word_encoder import EncodedWord, encode_word

LOOKAHEAD = 20
"""A word's label and role depend on at most this many later words."""

_RETAINED_WORDS = LOOKAHEAD + 6
_MAX_WORD_LENGTH = 60

_BATCH_DELAY = 12
"""The batch detector runs when an uncertain word has this many words after it, or when the turn ends."""
_BATCH_RIGHT_CONTEXT = 4
"""Within a turn, the batch detector's predictions for this many of the newest words are not used."""
_BATCH_WEIGHT = 0.8
_UNCERTAIN_RANGE = 0.1, 0.88
_ONSET_THRESHOLD, _RETRACTION_THRESHOLD = 0.5, 0.15
"""A provisional label is set at the first probability and removed below the second (hysteresis)."""

# Without an onset detector, the CRF reads the newest words as if the turn ended there.
_CRF_WINDOW, _CRF_THRESHOLD = 12, 0.7
_OUTSIDE_REPAIR = frozenset((FLUENT, EDIT))
_FLUENT_PREDICTION: Prediction = [0.0, 0.0, 0.0, 0.0]
# By index into LABELS, the margins of a `Prediction`. Index 0 is the label O, which has none.
_END_MARGINS = [0.0, *(2.0 * INTERRUPTS[1:] - 1).tolist()]
_REPETITION_MARGINS = [0.0, *(2.0 * REPEATS[1:] - 1).tolist()]
_LABEL_HYSTERESIS = 0.3
_LABEL_BIASES = {
    label: (_LABEL_HYSTERESIS * end_margin, _LABEL_HYSTERESIS * repetition_margin)
    for label, end_margin, repetition_margin in zip(LABELS, _END_MARGINS, _REPETITION_MARGINS, strict=True)
}
"""Added to a word's margins in favour of its current label."""


@dataclass(slots=True)
class TurnState:
    """The most recent words of a turn. Indices count from the start of the stream.

    A state is not modified after `IncrementalDetector` has returned it.
    """

    first_index: int
    """The index of the first element of `words`, `predictions` and `annotations`."""
    finalized_index: int
    """The batch detector has read the words before this index, so the onset detector skips them."""
    words: list[str]
    predictions: list[Prediction | None]
    """None for a word that has only a filled pause or punctuation."""
    annotations: list[Annotation]
    attempts: list[Attempt]
    network_state: NetworkState | None
    token_word_indices: list[int]
    """For each token that the onset detector labels, newest first, the index of its word."""

    @property
    def end_index(self) -> int:
        return self.first_index + len(self.words)

    def copy(self, dropped_count: int = 0) -> TurnState:
        """Return a copy that can be modified, without the first `dropped_count` words."""
        return TurnState(
            self.first_index + dropped_count,
            self.finalized_index,
            self.words[dropped_count:],
            self.predictions[dropped_count:],
            self.annotations[dropped_count:],
            self.attempts,
            self.network_state,
            self.token_word_indices,
        )


class IncrementalDetector:
    """Computes the successive states of a turn. `method` and `min_confidence` are those of `Cleaner`."""

    def __init__(self, pipeline: Pipeline, method: str, min_confidence: float | None) -> None:
        self._pipeline, self._method, self._min_confidence = pipeline, method, min_confidence
        model = pipeline.model if method != "dime" else None
        self._onset_detector = load_onset_detector(model) if model else None
        if not (model and self._onset_detector):
            # The batch detector's labels are stored as probabilities 0 and 1.
            self._thresholds = 0.5, 0.5, 0.5
        elif min_confidence is None:
            self._thresholds = model.threshold, _ONSET_THRESHOLD, _RETRACTION_THRESHOLD
        else:
            self._thresholds = min_confidence, min_confidence, min_confidence

    def start_turn(self, first_index: int) -> TurnState:
        """Return the state of an empty turn whose first word will have `first_index`."""
        network_state = self._onset_detector.initial_state if self._onset_detector else None
        return TurnState(first_index, first_index, [], [], [], [], network_state, [])

    def add_word(self, previous: TurnState, word: str) -> TurnState:
        """Return the state after `word`."""
        word = word[:_MAX_WORD_LENGTH]
        encoded = encode_word(self._pipeline, word)
        state = previous.copy(len(previous.words) == _RETAINED_WORDS)
        state.words.append(word)
        state.predictions.append(_FLUENT_PREDICTION if encoded.tokens else None)
        state.annotations.append(EDIT if encoded.has_filler and not encoded.tokens else FLUENT)
        end_index = state.end_index
        if self._onset_detector:
            self._apply_onset_detector(state, encoded)
        elif encoded.tokens:
            self._apply_crf(state)

        due_index = end_index - 1 - _BATCH_DELAY
        is_due = due_index >= state.finalized_index and self._is_uncertain(
            state.predictions[due_index - state.first_index]
        )
        if is_due:
            self._apply_batch_detection(state, end_index - _BATCH_RIGHT_CONTEXT)
        if self._decode_attempts(state) or _needs_context_rules(state):
            self._annotate(state)
        else:
            _annotate_edit_terms(state)
        return state

    def finish_turn(self, previous: TurnState) -> TurnState:
        """Return the state at the end of the turn, when no word needs more right context."""
        state = previous.copy()
        if any(
            map(self._is_uncertain, state.predictions[max(state.finalized_index - state.first_index, 0) :])
        ):
            self._apply_batch_detection(state, state.end_index)
            self._decode_attempts(state)
            self._annotate(state)
        elif state.predictions[-1:] == [None]:  # A final filler has not passed the context rules yet.
            self._annotate(state)
        return state

    def _is_uncertain(self, prediction: Prediction | None) -> bool:
        if prediction is None or not self._onset_detector:
            return prediction is not None
        return _UNCERTAIN_RANGE[0] < prediction[0] < _UNCERTAIN_RANGE[1]

    def _apply_onset_detector(self, state: TurnState, word: EncodedWord) -> None:
        """Run one network step for each token of the newest `word`, and store the predictions."""
        assert self._onset_detector and state.network_state
        if not word.tokens:
            state.network_state = state.network_state.add_gap(word.punctuation, word.has_filler)
            return
        first_index, word_predictions, newest_index = (
            state.first_index,
            state.predictions,
            state.end_index - 1,
        )
        for token in word.tokens:
            state.network_state, predictions = self._onset_detector.read_token(state.network_state, token)
            state.token_word_indices = [newest_index, *state.token_word_indices[: LAG_COUNT - 1]]
        predictions[0][0] = 0.0  # A word is labelled only after another has followed it.
        min_index, previous_index = max(state.finalized_index, first_index), -1
        for index, prediction in zip(state.token_word_indices, predictions, strict=False):
            if index >= min_index and index != previous_index:  # A word's last token decides its label.
                word_predictions[index - first_index] = prediction
            previous_index = index

    def _apply_crf(self, state: TurnState) -> None:
        """Label the newest words with the fastest batch method and a high threshold."""
        method = "dime" if self._method == "dime" else "crf"
        start_index = max(state.end_index - _CRF_WINDOW, state.first_index)
        threshold = max(_CRF_THRESHOLD, self._min_confidence or 0)
        for index, prediction in self._detect(state, start_index, method, threshold).items():
            offset, is_newest = index - state.first_index, index == state.end_index - 1
            previous = state.predictions[offset]
            # The window's first words lack left context, so only `_apply_batch_detection` removes a label.
            if index >= state.finalized_index and previous and prediction[0] >= previous[0]:
                state.predictions[offset] = [0.0, *prediction[1:]] if is_newest else prediction

    def _apply_batch_detection(self, state: TurnState, stop_index: int) -> None:
        """Run the batch detector on the retained words, and update the predictions before `stop_index`."""
        detected = self._detect(state, state.first_index, self._method, self._min_confidence)
        for index in range(max(state.end_index - LOOKAHEAD, state.first_index), stop_index):
            if previous := state.predictions[index - state.first_index]:
                prediction = detected.get(index, _FLUENT_PREDICTION)
                if self._onset_detector:
                    prediction = [
                        _BATCH_WEIGHT * new + (1 - _BATCH_WEIGHT) * old
                        for new, old in zip(prediction, previous, strict=True)
                    ]
                state.predictions[index - state.first_index] = prediction
        state.finalized_index = stop_index

    def _detect(
        self, state: TurnState, start_index: int, method: str, min_confidence: float | None
    ) -> dict[int, Prediction]:
        """Return a batch detector's predictions for the words from `start_index` on, by word index."""
        words = state.words[start_index - state.first_index :]
        tokens, word_offsets = self._pipeline.tokenizer.tokenize_words([words])
        if not len(tokens):
            return {}
        detection = self._pipeline.detect(TokenView(tokens), method, min_confidence)
        probabilities = detection.probability if self._onset_detector else detection.labels > 0
        columns = (word_offsets + start_index, detection.labels, probabilities, detection.marker)
        return {
            index: [probability, _END_MARGINS[label], _REPETITION_MARGINS[label], term_probability]
            for index, label, probability, term_probability in zip(
                *(column.tolist() for column in columns), strict=True
            )
        }

    def _decode_attempts(self, state: TurnState) -> bool:
        """Set `state.attempts` from the predictions, and return whether they have changed.

        An attempt that starts more than LOOKAHEAD words back is fixed as a whole, so the labels stay legal.
        """
        first_index = state.first_index
        start_index = max(state.end_index - LOOKAHEAD, first_index)
        previous_attempts = [attempt for attempt in state.attempts if attempt.stop > first_index]
        attempts = [attempt for attempt in previous_attempts if attempt.start < start_index]
        if attempts:
            start_index = max(start_index, attempts[-1].stop)

        final_threshold, onset_threshold, retraction_threshold = self._thresholds
        min_threshold = min(self._thresholds)
        attempt_start, attempt_stop, repetition_margin = -1, -1, 0.0
        for index, prediction in enumerate(state.predictions[start_index - first_index :], start_index):
            if prediction is None or (attempt_start < 0 and prediction[0] < min_threshold):
                continue
            label = state.annotations[index - first_index][0]
            if index < state.finalized_index:
                threshold = final_threshold
            else:
                threshold = onset_threshold if label == "O" else retraction_threshold
            end_bias, repetition_bias = _LABEL_BIASES[label]
            if is_reparandum := prediction[0] >= threshold:
                attempt_start, attempt_stop = index if attempt_start < 0 else attempt_start, index + 1
                repetition_margin += prediction[2] + repetition_bias
            if attempt_start >= 0 and (not is_reparandum or prediction[1] + end_bias > 0):
                attempts.append(Attempt(attempt_start, attempt_stop, repetition_margin > 0))
                attempt_start, repetition_margin = -1, 0.0
        if attempt_start >= 0:
            attempts.append(Attempt(attempt_start, attempt_stop, repetition_margin > 0))
        state.attempts = attempts
        return attempts != previous_attempts

    def _annotate(self, state: TurnState) -> None:
        """Recompute the annotations of the last LOOKAHEAD words."""
        term_probabilities = [prediction[3] if prediction else 0.0 for prediction in state.predictions]
        annotations = annotate_words(
            self._pipeline, state.words, state.first_index, state.attempts, term_probabilities
        )
        state.annotations[-LOOKAHEAD:] = annotations[-LOOKAHEAD:]


def _needs_context_rules(state: TurnState) -> bool:
    """Return whether the newest word follows a possible filler, or may continue a repair."""
    if len(state.words) < 2:
        return False
    if state.annotations[-2] in _OUTSIDE_REPAIR:
        return state.predictions[-2] is None
    if state.attempts and (attempt := state.attempts[-1]).is_repetition:
        # The repair of a repetition is complete when it is as long as the attempt.
        length = attempt.stop - attempt.start
        return state.annotations[-1 - length : -1].count(REPAIR) < length
    return True


def _annotate_edit_terms(state: TurnState) -> None:
    """Annotate the newest words outside repairs from their edit-term probabilities."""
    for offset in range(-min(len(state.words), 3), 0):
        if (prediction := state.predictions[offset]) and state.annotations[offset] in _OUTSIDE_REPAIR:
            state.annotations[offset] = EDIT if prediction[3] >= EDIT_TERM_THRESHOLD else FLUENT
