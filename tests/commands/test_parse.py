import pytest
from nltk import Tree


def read_sentences(output):
    return [" ".join(Tree.fromstring(line).leaves()) for line in output.splitlines()]


def test_repair_is_under_edited(cli):
    assert cli("parse", stdin="We, we don't know.\n")[:2] == (
        0,
        "(S (EDITED (NP (PRP We))) (NP (PRP we)) (VP (VBP do) (RB n't) (VP (VB know))))\n",
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Ann: Mr. Lee left the U.S. today. Did he call?\nBo: No!",
            ["Mr Lee left the U.S today", "Did he call", "No"],
        ),
        ("I chose plan B. It worked.", ["I chose plan B", "It worked"]),
        ("It starts at 9 a.m. We are late.", ["It starts at 9 a.m", "We are late"]),
        (
            "we bought a new car last year it's really nice do you have one",
            ["we bought a new car last year", "it 's really nice", "do you have one"],
        ),
        ("", []),
    ],
)
def test_input_is_split_into_sentences(cli, text, expected):
    status, output, _ = cli("parse", "--lang", "en", stdin=text)
    assert (status, read_sentences(output)) == (0, expected)


def test_sentence_continues_across_subtitle_cues(cli, tmp_path):
    cues = (
        "1\n00:00:01,000 --> 00:00:02,000\nWe walked to\n\n"
        "2\n00:00:02,000 --> 00:00:03,000\nthe café. It rained.\n"
    )
    (tmp_path / "talk.srt").write_text(cues, "utf-16", newline="\r\n")
    assert cli("parse", "talk.srt", "-o", "talk.mrg")[0] == 0
    assert read_sentences((tmp_path / "talk.mrg").read_text("utf-8")) == [
        "We walked to the café",
        "It rained",
    ]


def test_placeholder_with_parentheses_and_spaces_is_one_leaf(cli):
    output = cli("parse", stdin="We called `print(a, b)` and it worked.")[1]
    assert Tree.fromstring(output).leaves()[2] == "`print-LRB-a,_b-RRB-`"


def test_other_language_is_rejected(cli):
    status, output, stderr = cli("parse", stdin="Pues yo creo que tenemos que ir al mercado por la mañana.")
    assert (status, output) == (1, "")
    assert "only English" in stderr


def test_open_model_is_rejected(cli):
    status, output, stderr = cli("parse", "--model", "en-open", stdin="We left.")
    assert (status, output) == (2, "")
    assert "non-commercial" in stderr


def test_open_model_in_the_environment_is_rejected_unless_overridden(cli, monkeypatch):
    monkeypatch.setenv("CRFREPAIR_MODEL", "en-open")
    assert cli("parse", stdin="We left.")[:2] == (2, "")
    assert cli("parse", "--model", "en", stdin="We left.")[0] == 0
