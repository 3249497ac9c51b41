import re
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crfrepair import Captions, Cleaner, CrfRepairError, clean
from crfrepair.cleaning.pipeline import METHODS
from tests.fixtures.meaning import DISTANT_CORRECTIONS, LOOK_ALIKES

STORY = (
    "Um, so I, I think we should, uh, we should take the the early train. It was cheaper last year, and my "
    "sister has a, has a flat near the sta- station. Uh, we can stay there for a, um, few days [laughs] and "
    "then we, we can go on to the coast, if the weather is good."
)
FLUENT_SENTENCES = {
    "de": "Danach gingen wir mit den anderen noch einmal die ganze Liste durch.",
    "en": "Afterwards the whole team went through the list again before lunch.",
    "es": "Luego todo el equipo repasó la lista otra vez antes de comer.",
    "fr": "Ensuite toute notre équipe a relu la liste avant le déjeuner.",
}
OTHER_LOOK_ALIKES = {
    "de": [
        "Anna stimmte mit Nein, Jonas stimmte mit Ja.",
        "Nehmen Sie die Tablette morgens, nicht abends.",
        "Das sind die Leute, die die Miete zahlen.",
        "Er kommt um acht Uhr nach Hause.",
    ],
    "fr": [
        "Anne a voté non, Paul a voté oui.",
        "Prenez le comprimé le matin, pas le soir.",
        "Nous nous sommes levés très très tôt.",
    ],
}


def push_words(words, captions=None):
    """Return the output of each call, `finish` included."""
    captions = captions or Captions()
    return [*map(captions.push, words), captions.finish()]


def caption_text(text, cleaner=None, **settings):
    return "".join(push_words(text.split(), Captions(cleaner, **settings))).removesuffix("\n")


def split_words(text):
    return re.findall(r"\w+", text.lower())


def list_look_alikes(language):
    if language in OTHER_LOOK_ALIKES:
        return OTHER_LOOK_ALIKES[language]
    rows = f"{LOOK_ALIKES[language]}{DISTANT_CORRECTIONS[language]}".splitlines()
    return [re.sub(r"^\*|[|~{}]", "", row).strip() for row in rows if row]


@pytest.mark.parametrize("level", ["none", "fillers", "standard"])
@pytest.mark.parametrize("shift", range(5))
def test_output_equals_batch_cleaning_at_every_window_position(level, shift):
    text = " ".join([*["Right.", "Fine.", "Good.", "Yes."][:shift], STORY])
    assert caption_text(text, Cleaner(level=level)) == clean(text, level=level)


@pytest.mark.parametrize("language", FLUENT_SENTENCES)
@pytest.mark.parametrize("method", METHODS)
def test_look_alikes_lose_no_word_that_batch_cleaning_keeps(language, method):
    cleaner, sentences = Cleaner(language, method=method), list_look_alikes(language)
    # Each method reads a different part of a long list, and the delay varies by sentence.
    if len(sentences) > 10:
        sentences = sentences[METHODS.index(method) :: len(METHODS)]
    for index, sentence in enumerate(sentences):
        text = f"{sentence} {FLUENT_SENTENCES[language]}"
        output = caption_text(text, cleaner, delay=(3, 5, 8, 12)[index % 4])
        assert not Counter(split_words(cleaner.clean(text))) - Counter(split_words(output)), output


@pytest.mark.parametrize("delay", range(2, 13))
def test_correction_is_deleted_whole_or_not_at_all(delay):
    template = "The hearing is on {}Thursday in the large room on the second floor."
    output = caption_text(template.format("Monday, sorry, on "), delay=delay)
    assert output in (template.format("Monday, sorry, on "), template.format(""))
    assert delay < 12 or output == template.format("")


@pytest.mark.parametrize("delay", [2, 5, 12])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ("<", ">"), ("`", "`")])
def test_long_placeholder_is_kept(delay, opening, closing):
    content = "note um the the first line " + "of a very long remark that goes on and um goes further " * 3
    text = f"She wrote {opening}{content[:190].strip()}{closing} on the board"
    output = caption_text(f"{text} and um then she left the room with everybody else", delay=delay)
    assert output == f"{text} and then she left the room with everybody else"


@pytest.mark.parametrize("filler_count", range(6))
def test_answer_after_a_run_of_fillers_is_kept(filler_count):
    text = "She said " + "um " * filler_count + "uh huh and then she left"
    assert caption_text(text, Cleaner("en"), delay=2) == "She said uh huh and then she left"


def test_roll_call_is_not_a_loop():
    text = "Present, " + "present, " * 14 + "present."
    assert caption_text(text, Cleaner("en")) == clean(text, lang="en")


def test_language_is_identified_for_each_turn():
    captions, german = Captions(), "Er kommt um acht Uhr nach Hause, und dann essen wir mit den Kindern."
    assert "".join(push_words(german.split(), captions)) == german + "\n"
    assert "".join(push_words(["Um,", "we", "left."], captions)) == "We left.\n"


def test_language_without_a_pack_is_logged_once(caplog):
    text = "Ele comprou um carro e um livro para a sua irmã, que não estava em casa. " * 5
    assert caption_text(text) == text.strip()
    assert len(caplog.records) == 1


@pytest.mark.parametrize(("delay", "window"), [(2, 0), (12, 0), (6, 5)])
def test_latency_is_at_most_delay_plus_window(delay, window):
    words = ("the quick brown fox jumps over a lazy dog and runs into our garden " * 3).split()
    outputs = push_words(words, Captions(delay=delay, window=window))
    assert "".join(outputs).split() == words
    for pushed_count in range(len(words)):
        assert pushed_count - len("".join(outputs[:pushed_count]).split()) <= delay + window


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from([*STORY.split()[:14], "-", "...", "", "I-I", '"um"', "[a", "b]"]), max_size=50),
    st.integers(2, 12),
)
def test_output_words_are_a_subsequence_of_the_input(words, delay):
    text = "".join(push_words(words, Captions(delay=delay)))
    input_words = iter(split_words(" ".join(words)))
    assert all(word in input_words for word in split_words(text))
    assert text == "" or text == " ".join(text.split()) + "\n"


@pytest.mark.parametrize(("word", "expected"), [("um", ""), ("the", "the "), ("-", "- " * 300)], ids=len)
def test_endless_repetition_uses_bounded_memory(word, expected):
    captions = Captions()
    outputs = list(map(captions.push, ["We", "saw", *[word] * 300]))
    assert len(captions._pending) < 100
    assert "".join(outputs + push_words(["dogs."], captions)) == f"We saw {expected}dogs.\n"


def test_recognizer_loop_is_cut_after_a_few_copies():
    output = caption_text("We left. " + "Thank you for watching. " * 40 + "Then it rained.")
    assert re.fullmatch(r"We left. (Thank you for watching. ){1,4}Then it rained.", output)


def test_each_turn_is_a_line_with_its_speaker():
    captions = Captions()
    words = [("We", "Ann"), ("we", None), ("left.", None), ("Um,", "Bob"), ("uh,", None), ("Why?", "Cy")]
    output = "".join(captions.push(word, speaker=speaker) for word, speaker in words) + captions.finish()
    assert output == "Ann: We left.\nCy: Why?\n"


def test_no_repair_crosses_a_long_silence():
    captions = Captions()
    words = [("Take", 0), ("the", 0.5), ("the", 9), ("train.", 9.5)]
    output = "".join(captions.push(word, start_time) for word, start_time in words) + captions.finish()
    assert output == "Take the\nthe train.\n"


def test_rollback_equals_never_pushing_the_words():
    captions, outputs = Captions(window=3), []
    for word in STORY.split():
        outputs += captions.push(word), captions.push(word, speaker="X"), captions.push("no")
        outputs.append(captions.rollback(2))
    assert "".join(outputs) + captions.finish() == caption_text(STORY) + "\n"
    with pytest.raises(CrfRepairError, match="cannot roll back"):
        captions.rollback(1)


@pytest.mark.parametrize(("probability", "is_deleted"), [(0.6, False), (0.9, True)])
def test_uncertain_rewording_is_not_deleted_before_the_turn_ends(monkeypatch, probability, is_deleted):
    find_edits = Cleaner.edits
    monkeypatch.setattr(
        Cleaner,
        "edits",
        lambda *arguments: [replace(edit, probability=probability) for edit in find_edits(*arguments)],
    )
    text = "We leave on Monday, I mean, on Friday and " + FLUENT_SENTENCES["en"].lower()
    assert ("Monday" not in caption_text(text)) == is_deleted
