"""The public cleaning API, with the shipped models."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import crfrepair
from crfrepair import Cleaner, Turn, analyze, clean, clean_texts, tag_sentence, tag_sentences
from crfrepair.errors import UsageError, UsageTypeError
from crfrepair.transcript import Timing


def test_clean_removes_disfluencies():
    assert clean("Um, I, I think the, the bus has, uh, gone.") == "I think the bus has gone."
    assert clean("") == "" and clean(" \n") == " \n"


@pytest.mark.parametrize("level", ["none", "standard", "clean-verbatim"])
@pytest.mark.parametrize("lang", ["auto", "en"])
def test_clean_texts_equals_clean_on_each_text(lang, level, monkeypatch):
    texts = [
        "We saw the",
        "the dog, um, there.",
        "",
        "Right.",
        "ANN: It was, uh, late.\nBEN: Mm-hmm.\nANN: We, we left.",
        "Yeah.",
        "Necesito, eh, la la carpeta.",
        "[MUSIC]",
    ]
    expected = [clean(text, lang=lang, level=level) for text in texts]
    assert clean_texts(iter(texts), lang=lang, level=level) == expected
    monkeypatch.setattr("crfrepair.cleaning.cleaner.BLOCK_CHARACTERS", 20)
    assert clean_texts(texts, lang=lang, level=level) == expected


@pytest.mark.parametrize("dtype", [object, "str", "string"])
def test_clean_texts_passes_missing_values_through(dtype):
    pandas = pytest.importorskip("pandas")
    column = pandas.Series(["Um, yes.", None, float("nan"), "Uh, no."], dtype=dtype)
    pandas.testing.assert_series_equal(
        pandas.Series(clean_texts(column), dtype=dtype),
        column.replace({"Um, yes.": "Yes.", "Uh, no.": "No."}),
    )
    assert clean_texts([]) == [] and clean_texts([None, ""]) == [None, ""]


def test_remove_deletes_listed_tags_only():
    assert clean("We left. [BLANK_AUDIO] [MUSIC]", remove=["[blank_audio]"]) == "We left. [MUSIC]"


def test_tagging_returns_one_label_per_token():
    assert tag_sentence(["i", "saw", "the", "the", "dog"]) == ["O", "O", "BE_IP_S", "O", "O"]
    assert tag_sentence(iter(["in", "the", ",", "in", "the", "house", "."])) == ["BE_S", "IP_S", *"OOOOO"]
    assert tag_sentence(["I-I", "saw", "it"]) == ["O", "O", "O"]
    assert tag_sentences([[], [""], [",", "."], ["we", "we", "left"]]) == [
        [],
        ["O"],
        [*"OO"],
        ["BE_IP_S", *"OO"],
    ]
    assert tag_sentence([]) == [] and tag_sentences([]) == []


def test_analysis_positions_index_the_text():
    text = "ANN: Hello there.\n\nBEN: Uh, we, we left."
    analysis = analyze(text)
    assert [text[token.start : token.end] for token in analysis.tokens] == [
        "Hello",
        "there",
        "Uh",
        "we",
        "we",
        "left",
    ]
    assert [(token.speaker, token.turn) for token in analysis.tokens[1:3]] == [("ANN", 0), ("BEN", 1)]
    assert [repair.reparandum for repair in analysis.repairs] == [range(3, 4)]
    assert (analysis.cleaned, analysis.language) == ("ANN: Hello there.\n\nBEN: We left.", "en")


def test_tokens_have_only_exact_timings():
    turn = Turn(
        "we left early", offset=10, timings=(Timing(10, 12, 1.0, 1.5), Timing(13, 23, 2.0, 4.0, False))
    )
    tokens = Cleaner().analyze_turns([turn]).tokens
    assert [(token.start_time, token.end_time) for token in tokens] == [
        (1.0, 1.5),
        (None, None),
        (None, None),
    ]


def test_cleaner_is_thread_safe_and_small_when_pickled():
    cleaner = Cleaner(level="fillers", keep=["um"])
    texts = [f"Um, room {number}, uh, is free." for number in range(200)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(cleaner.clean, texts)) == [
            f"Um, room {number} is free." for number in range(200)
        ]
    assert len(data := pickle.dumps(cleaner)) < 300 and pickle.loads(data) == cleaner


def test_for_turns_fixes_the_language():
    cleaner = Cleaner(level="tight").for_turns([Turn("we left")])
    assert (cleaner.level, cleaner.analyze("se fue").language) == ("tight", "en")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tag_sentence("a string"), UsageTypeError, "list of tokens, not a string"),
        (lambda: tag_sentences(["a", "list"]), UsageTypeError, "list of tokens, not a string"),
        (lambda: tag_sentences("a string"), UsageTypeError, "not str"),
        (lambda: tag_sentence(["a", None]), UsageTypeError, "only strings, not NoneType"),
        (lambda: clean(["a", "list"]), UsageTypeError, "must be a string, not list"),
        (lambda: clean("", level="most"), UsageError, "choose from none, fillers, standard, tight"),
        (lambda: Cleaner(method="magic"), UsageError, "unknown method"),
        (lambda: clean_texts("a string"), UsageTypeError, "list of strings, not str"),
        (lambda: clean_texts(["a", 3]), UsageTypeError, r"texts\[1\] must be a string or missing, not int"),
        (lambda: Cleaner(lang="xx"), UsageError, "no pack"),
        (lambda: Cleaner(lang=None), UsageTypeError, "lang must be a name"),
        (lambda: Cleaner(keep="um"), UsageTypeError, "keep must be a list"),
        (lambda: Cleaner(remove=["..."]), UsageError, "contains no letter"),
        (lambda: Cleaner(keep=["Um"], remove=["um"]), UsageError, "both keep and remove"),
        (lambda: Cleaner(min_confidence=float("nan")), UsageError, "from 0 to 1"),
    ],
)
def test_invalid_argument_is_rejected(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_public_names_are_imported_lazily():
    assert all(getattr(crfrepair, name) for name in crfrepair.__all__)
    assert (
        subprocess.run(
            [sys.executable, "-c", "import crfrepair, sys; sys.exit('numpy' in sys.modules)"]
        ).returncode
        == 0
    )
