import gc
import importlib.util
import sys
from itertools import chain, cycle, islice
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crfrepair import CrfRepairError, Stream, tag_sentence
from crfrepair.cleaning.pipeline import load_pipeline
from crfrepair.datasets.annotation import from_labels
from crfrepair.detection.model import list_shipped_models, load_model
from crfrepair.streaming.incremental_detector import LOOKAHEAD
from crfrepair.streaming.roles import Attempt, annotate_words

TURN_TEXT = (
    "so i i think we should uh we should take the the early train because it's it was cheaper last year "
    "and you know my sister has a has a flat near the sta- station where we can stay for a few days"
)
TURN_WORDS = TURN_TEXT.split()
EDGE_CASE_WORDS = ["uh", "um,", ",", "", "I-I", "th-", "[door", "slams]", "no,", "New York", "The.", "\0"]
PHRASES = st.one_of(
    st.sampled_from([*EDGE_CASE_WORDS, "x" * 300]).map(lambda word: [word]),
    st.builds(
        lambda start, length: TURN_WORDS[start : start + length], st.integers(0, 12), st.integers(1, 14)
    ),
)
WORD_LISTS = st.lists(PHRASES, max_size=10).map(lambda phrases: list(chain.from_iterable(phrases)))
REPETITIONS = {
    "de": "ich habe das das rote Auto gesehen",
    "en": "it was the the red one",
    "es": "pero es que que no lo sé",
    "fr": "il a pris le le train du matin",
}


class CheckingConsumer:
    """Applies a stream's updates to its own copy, and asserts the documented guarantees after each call."""

    def __init__(self, **settings):
        self.stream, self.latest_updates = Stream(**settings), []

    def apply_updates(self, updates):
        assert [update.index for update in updates] == sorted({update.index for update in updates})
        for update in updates:
            if update.index == len(self.latest_updates):
                self.latest_updates.append(update)
            else:
                assert not self.latest_updates[update.index].final
                assert update != self.latest_updates[update.index]
                self.latest_updates[update.index] = update
        assert len(self.latest_updates) == len(self.stream)
        from_labels(self.labels)  # Raises if the sequence is illegal.
        assert all((update.label != "O") == (update.role == "reparandum") for update in self.latest_updates)

    def push_words(self, words, **arguments):
        for word in words:
            self.apply_updates(self.stream.push(word, **arguments))
        return self

    def push_text(self, text, **arguments):
        return self.push_words(text.split(), **arguments)

    def rollback(self, count):
        updates = self.stream.rollback(count)
        assert not any(self.latest_updates.pop().final for _ in range(count))
        self.apply_updates(updates)

    def finish(self):
        self.apply_updates(self.stream.finish())
        assert all(update.final for update in self.latest_updates)
        return self

    @property
    def labels(self):
        return [update.label for update in self.latest_updates]

    @property
    def annotations(self):
        return [(update.word, update.label, update.role, update.speaker) for update in self.latest_updates]

    def join_words(self, role):
        return " ".join(update.word for update in self.latest_updates if update.role == role)


@pytest.fixture(scope="module")
def user_model(tmp_path_factory):
    """A model file that has no onset detector."""
    path = tmp_path_factory.mktemp("models") / "user.model"
    load_model("en").save(path)
    return path


@pytest.mark.parametrize("model", ["en", "en-open"])
def test_repair_is_labelled_at_its_onset(model):
    consumer = CheckingConsumer(model=model).push_text("and then we went to the uh")
    assert set(consumer.labels) == {"O"}
    updates = consumer.stream.push("to")
    assert [(update.word, update.role) for update in updates] == [
        ("to", "reparandum"),
        ("the", "reparandum"),
        ("uh", "interregnum"),
        ("to", "repair"),
    ]


def test_roles_of_a_substitution():
    """The example is from Purver, Hough and Howes."""
    words = ["John", "likes,", "uh,", "loves", "Mary"]
    annotations = annotate_words(load_pipeline("en"), words, 10, [Attempt(11, 12, False)], [0.0] * 5)
    assert [role for _, role in annotations] == ["fluent", "reparandum", "interregnum", "repair", "fluent"]


def test_fragment_is_a_reparandum():
    consumer = CheckingConsumer().push_text("we stayed near the sta- station")
    assert [update.role for update in consumer.latest_updates[-2:]] == ["reparandum", "repair"]


def test_edit_terms_are_distinguished_from_content_words():
    consumer = CheckingConsumer().push_text("and it was um you know quite cheap").finish()
    assert consumer.join_words("edit") == "um you know"
    assert CheckingConsumer().push_text("do you know the way").join_words("edit") == ""


@pytest.mark.parametrize(("text", "word"), [("we drove to the ER", "ER"), ("she said uh huh", "uh")])
def test_word_spelled_like_a_filler_ends_as_fluent(text, word):
    assert word in CheckingConsumer().push_text(text).finish().join_words("fluent").split()


@pytest.mark.parametrize("model", list_shipped_models())
def test_final_labels_of_a_repetition_equal_the_batch_labels(model):
    language = load_model(model).language
    words = REPETITIONS[language].split()
    labels = CheckingConsumer(model=model).push_words(words).finish().labels
    assert labels == tag_sentence(words, lang=language, model=model)
    assert labels.count("BE_IP_S") == 1


@pytest.mark.parametrize("method", ["full", "crf", "dime"])
def test_model_without_an_onset_detector_labels_before_the_turn_ends(user_model, method):
    consumer = CheckingConsumer(model=user_model, method=method).push_text("it was the the dog")
    assert method == "dime" or consumer.join_words("reparandum") == "the"
    assert consumer.push_words(TURN_WORDS).finish().labels[:5] == ["O", "O", "BE_IP_S", "O", "O"]


def test_environment_variable_selects_the_default_model(monkeypatch):
    monkeypatch.setenv("CRFREPAIR_MODEL", "en-open")
    assert Stream()._detector._pipeline.model is load_model("en-open")
    assert Stream("es")._detector._pipeline.model is load_model("es")
    assert Stream(model="en")._detector._pipeline.model is load_model("en")


def test_min_confidence_replaces_the_thresholds():
    assert set(CheckingConsumer(min_confidence=1).push_text("it was a the red one").finish().labels) == {"O"}


def test_words_of_a_long_turn_become_final_in_order():
    consumer = CheckingConsumer(window=5).push_words(TURN_WORDS * 3)
    pending_count = 5 + LOOKAHEAD
    expected = [True] * (len(TURN_WORDS) * 3 - pending_count) + [False] * pending_count
    assert [update.final for update in consumer.latest_updates] == expected
    assert consumer.finish().join_words("reparandum").count("we should the") == 3


@settings(max_examples=25)
@given(WORD_LISTS)
def test_annotation_is_fixed_after_the_lookahead(words):
    consumer, fixed_annotations = CheckingConsumer(), []
    for word in words:
        annotations = consumer.push_words([word]).annotations
        assert annotations[: len(fixed_annotations)] == fixed_annotations
        fixed_annotations = annotations[:-LOOKAHEAD]
    assert consumer.finish().annotations[: len(fixed_annotations)] == fixed_annotations


@pytest.mark.parametrize("has_onset_detector", [True, False])
@settings(max_examples=20)
@given(
    st.lists(st.tuples(WORD_LISTS, st.integers(0, 8), st.sampled_from([None, None, "A", "B"])), max_size=4)
)
def test_rollback_equals_never_pushing_the_words(user_model, has_onset_detector, steps):
    arguments = {"window": 8, "model": "en" if has_onset_detector else user_model}
    revised, retained_words = CheckingConsumer(**arguments), []
    for words, requested_count, speaker in steps:
        revised.push_words(words, speaker=speaker)
        retained_words += [(word, speaker) for word in words]
        revised.rollback(count := min(requested_count, revised.stream.revisable))
        del retained_words[len(retained_words) - count :]
    direct = CheckingConsumer(**arguments)
    for word, speaker in retained_words:
        direct.push_words([word], speaker=speaker)
    assert revised.annotations == direct.annotations
    for consumer in revised, direct:
        consumer.push_words(TURN_WORDS[:6]).finish()
    assert revised.annotations == direct.annotations


def test_rollback_returns_the_restored_labels():
    stream = CheckingConsumer().push_text("it was the the").stream
    assert [(update.index, update.label) for update in stream.rollback(1)] == [(2, "O")]
    assert stream.rollback(0) == []
    assert stream.push("dog")[0].index == 3


def test_rollback_past_the_window_raises_and_changes_nothing():
    consumer = CheckingConsumer(window=4).push_words(TURN_WORDS)
    consumer.rollback(3)
    with pytest.raises(ValueError, match="cannot roll back 2 words: the window is 4 words"):
        consumer.stream.rollback(2)
    consumer.rollback(1)
    assert (
        consumer.finish().annotations == CheckingConsumer().push_words(TURN_WORDS[:-4]).finish().annotations
    )
    with pytest.raises(CrfRepairError, match="cannot roll back 1 word:"):
        consumer.stream.rollback(1)


@pytest.mark.parametrize(
    ("first_arguments", "second_arguments", "expected"),
    [
        ({"speaker": "A"}, {"speaker": "A"}, "the"),
        ({"speaker": "A"}, {}, "the"),
        ({"speaker": 0}, {"speaker": 1}, ""),
        ({"start_time": 1, "end_time": 2}, {"start_time": 3}, "the"),
        ({"start_time": 1, "end_time": 2}, {"start_time": 30}, ""),
    ],
)
def test_no_repair_crosses_a_speaker_change_or_long_silence(first_arguments, second_arguments, expected):
    consumer = CheckingConsumer().push_text("it was the", **first_arguments)
    consumer.push_text("the red one", **second_arguments).finish()
    assert consumer.join_words("reparandum") == expected
    assert consumer.latest_updates[0].end_time == first_arguments.get("end_time")


def test_push_after_finish_starts_a_new_turn():
    consumer = CheckingConsumer().finish().push_text("it was the").finish().push_text("the red one").finish()
    assert (consumer.labels, consumer.stream.finish()) == (["O"] * 6, [])


@pytest.mark.parametrize(
    "call",
    [
        lambda: Stream().push(["two", "words"]),
        lambda: Stream().push("a", "0:01"),
        lambda: Stream().push("a", float("nan")),
        lambda: Stream().push("a", 10**400),
        lambda: Stream().push("a", speaker=["A"]),
        lambda: Stream().rollback(-1),
        lambda: Stream().rollback(0.5),
        lambda: Stream().rollback(1),
        lambda: Stream(window=-1),
        lambda: Stream(pause=0),
        lambda: Stream(method="best"),
        lambda: Stream("klingon"),
    ],
)
def test_invalid_arguments_raise(call):
    with pytest.raises(CrfRepairError):
        call()


@pytest.mark.parametrize("words", [TURN_WORDS, ["the"], ["um"]])
def test_memory_does_not_grow_with_the_turn(words):
    stream, source, block_counts = Stream(window=0), cycle(words), []
    for _ in range(2):
        for word in islice(source, 400):
            stream.push(word)
        gc.collect()
        block_counts.append(sys.getallocatedblocks())
    assert block_counts[1] - block_counts[0] < 300


def test_live_captions_example_follows_partial_results():
    path = Path(__file__).parents[2] / "examples" / "live_captions.py"
    example = importlib.util.module_from_spec(spec := importlib.util.spec_from_file_location("example", path))
    spec.loader.exec_module(example)
    hypotheses_and_captions = [
        ("it was", False, "it was"),
        ("it was the the", False, "it was the"),
        ("it was the third", False, "it was the third"),
        ("it was the third uh", False, "it was the third"),
        ("it was the third uh one", True, "it was the third one"),
        ("we we left", False, "we left"),
    ]
    captions = example.generate_captions((text, is_final) for text, is_final, _ in hypotheses_and_captions)
    assert list(captions) == [(caption, is_final) for _, is_final, caption in hypotheses_and_captions]
