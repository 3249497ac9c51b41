import csv
import io
import math
import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrepair import check_scores, clarification_scores
from crfrepair.clarification.model import load_clarification_model
from crfrepair.clarification.quotes import DialogueTurn
from crfrepair.datasets.readers.dialogue_acts import Conversation, read_acts
from crfrepair.errors import InputError, ModelError, UsageError
from crfrepair.evaluation.clarification import (
    compute_metrics,
    evaluate_clarification,
    format_scores,
)
from crfrepair.training.clarification import train_clarification
from crfrepair.training.clarification_folds import cross_validate_clarification, split_folds

STATEMENTS = ["la cita es el lunes", "necesito su número", "son veinte euros", "vale gracias", "muy bien"]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Spanish calls, where only the user's labels can teach what a request is."""
    rng, text = random.Random(0), io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["conversation", "speaker", "text", "label"])
    for call in range(8):
        for turn in range(30):
            is_request = turn and rng.random() < 0.15
            utterance = rng.choice(["mande", "cómo dice"] if is_request else STATEMENTS)
            writer.writerow([call, "AB"[turn % 2], utterance, "request" if is_request else ""])
    path = tmp_path_factory.mktemp("turns") / "calls.csv"
    path.write_text(text.getvalue(), "utf-8")
    return path


@pytest.fixture(scope="module")
def model(table):
    train_clarification([table], table.with_suffix(".model"))
    return table.with_suffix(".model")


def test_model_learns_custom_labels(model):
    turns = [("x", "son veinte euros"), ("y", "mande"), ("x", "muy bien")]
    assert [score > 0.5 for score in clarification_scores(turns, model=model)] == [False, True, False]
    with pytest.raises(ModelError, match="no turns labelled 'check'"):
        check_scores(turns, model=model)


def test_training_is_repeatable(table, model, tmp_path):
    train_clarification([table], tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == model.read_bytes()


def test_evaluation_reports_scores(table, model):
    (row,) = evaluate_clarification([table], model=model)["classes"]
    assert (row["class"], row["turns"], row["f"]) == ("request", 240, 1)
    assert row["expected"] == row["positive"]
    results = cross_validate_clarification([table], folds=2)
    assert results["classes"][0]["area"] > 0.95
    assert "request" in format_scores(results)
    with pytest.raises(UsageError, match="conversations, 8; got 9"):
        cross_validate_clarification([table], folds=9)


def test_report_uses_trained_model(cli, model):
    options = "--to", "requests", "--clarification-model", model, "--lang", "en"  # as it was trained
    assert (
        '"request"' in cli("report", *options, stdin="A: son veinte euros\nB: mande\nA: vale\nB: bien\n")[1]
    )


def test_each_conversation_is_in_one_fold():
    folds = split_folds("abcdefgabc", 3)
    assert sorted(name for fold in folds for name in fold) == list("abcdefg")


def test_f_where_precision_equals_recall():
    acts = ["request", "", "request", "", None]
    conversation = Conversation("c", "table", [DialogueTurn("A", "x")] * 5, acts, ("request",))
    scores = np.array([[0.9, 0.6, 0.6, 0.1, 1.0], [math.nan] * 5]).T
    (row,) = compute_metrics([conversation], [scores])
    assert (row["turns"], row["f"], row["recall"]) == (4, 0.75, 1)
    assert row["area"] == pytest.approx(0.5 + 0.5 * 2 / 3)


def test_too_few_examples_are_rejected(tmp_path):
    (tmp_path / "few.csv").write_text("speaker,text,label\nA,hello,\nB,huh,request\n")
    with pytest.raises(InputError, match="at least 5"):
        train_clarification([tmp_path / "few.csv"], tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_damaged_models_are_rejected(model, tmp_path):
    valid_model = load_clarification_model(model)
    replace(valid_model, weights=replace(valid_model.weights, biases=valid_model.weights.biases[:5])).save(
        tmp_path / "odd"
    )
    (tmp_path / "cut").write_bytes(model.read_bytes()[:9999])
    for name in "odd", "cut", "absent":
        with pytest.raises(ModelError, match=name):
            load_clarification_model(tmp_path / name)


@pytest.mark.parametrize(
    "data",
    [
        "speaker,text,label\nZoé,Two?,request\nAl,Yes,0\nZoé,So two,check\n".encode(),
        "My calls\r\n\r\nLabel;Speaker ;TEXT\r\nBR;Zoé;Two?\r\n;;\r\n0;Al;Yes\r\nbu;Zoé;So two".encode(
            "utf-16"
        ),
        '\ufeff"speaker"\t"text"\t"act"\nZoé\tTwo?\t1.0\nAl\tYes\t0.0\nZoé\tSo two\tCheck\n'.encode(),
    ],
)
def test_reads_table_variants_and_encodings(tmp_path, data):
    (tmp_path / "turns.csv").write_bytes(data)
    (conversation,) = read_acts(tmp_path / "turns.csv")
    assert [turn[:2] for turn in conversation.turns] == [("Zoé", "Two?"), ("Al", "Yes"), ("Zoé", "So two")]
    assert conversation.acts == ("request", "0", "check")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("speaker,text\nA,hi\n", "no header names"),
        ("speaker,text,label\nA,well, no,request\n", "turns.csv:2: more cells"),
        ("speaker,text,label\nA,hi,\n,no,\n", "turns.csv:3: this turn has no speaker"),
        ('speaker,text,label\nA,"hi,\nB,no,request\n', "unexpected end"),
        ("speaker,text,label\n", "contains no labelled turns"),
    ],
)
def test_malformed_tables_are_rejected(tmp_path, text, cause):
    (tmp_path / "turns.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_acts(tmp_path / "turns.csv")


@given(st.text('ab,;"\t\r\n\0', max_size=30))
def test_arbitrary_table_is_parsed_or_rejected(tmp_path_factory, body):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(f"speaker,text,label\n{body}".encode())
    try:
        assert all(len(conversation.turns) == len(conversation.acts) > 0 for conversation in read_acts(path))
    except InputError as error:
        assert "any.csv" in str(error)


def test_published_corpus_layouts(tmp_path):
    files = {
        "swda/sw_1_2.utt.csv": 'conversation_no,act_tag,caller,text\n2,sd,A,"[ a, + {F uh, } a ] cat. /"\n'
        "2,br^m,B,<laughter> Cat? /\n",
        "mrda/m.dadb": "1,2,m-1,A,,s,c,me1\n2,3,m-2,A,,s^fa|qy^br^bu,c,fe2\n",
        "mrda/m.trans": "m-1,a cat ==,x\nm-2,sorry | cat ?,x\n",
        "map/test/q1.txt": "g|a cat|instruct\nf|cat|check\n",
        "map/val/q1.txt": "g|a cat|instruct\nf|cat|check\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (swda,), (mrda,), (maptask,) = (read_acts(tmp_path / name) for name in ("swda", "mrda", "map"))
    assert [turn.text for turn in swda.turns] == ["a, uh, a cat.", "Cat?"]
    assert (swda.get_labels("request"), swda.get_labels("check")) == ([False, True], [None, None])
    assert list(mrda.turns) == [("me1", "a cat --", 1, 2), ("fe2", "sorry cat ?", 2, 3)]
    assert (
        mrda.get_labels("request") == mrda.get_labels("check") == maptask.get_labels("check") == [False, True]
    )


def test_map_task_check_count_matches_published_count(shared):
    conversations = read_acts(shared / "corpora" / "maptask.zip")
    assert (
        len(conversations),
        sum(sum(conversation.get_labels("check")) for conversation in conversations),
    ) == (128, 2133)
