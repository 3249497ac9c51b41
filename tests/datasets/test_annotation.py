from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrepair.datasets.annotation import (
    Bracket,
    Utterance,
    flatten_repetitions,
    from_labels,
    join_utterances,
    remove_types,
    select_words,
    strip_word,
    to_labels,
)
from crfrepair.datasets.readers.brackets import MAX_DEPTH, parse_brackets, read_brackets, write_brackets
from crfrepair.datasets.registry import TEXT_FORMATS, read_corpus
from crfrepair.datasets.repair_inference import infer_repairs
from crfrepair.datasets.writer import write_corpus
from crfrepair.detection.labels import remove_type
from crfrepair.errors import InputError

WORDS = st.sampled_from(["a", "a", "b", "th-", "the", "Thé,", "{F uh }", "{D well }", "{E no wait }"])


def build_phrase_strategy(min_size=0):
    def build_repair_strategy(inner):
        attempts = st.lists(inner.map("a {}".format) | WORDS, min_size=1, max_size=3).map(" + ".join)
        bracket = st.tuples(st.sampled_from(["[", "[S"]), attempts, st.just("+"), inner, st.just("]"))
        return st.lists(WORDS | bracket.map(" ".join), min_size=min_size, max_size=4).map(" ".join)

    return st.recursive(
        st.lists(WORDS, min_size=min_size, max_size=3).map(" ".join), build_repair_strategy, max_leaves=8
    )


UTTERANCES = build_phrase_strategy(1).map(parse_brackets)


def get_untyped_labels(utterance):
    return [remove_type(label) for label in to_labels(utterance)]


def flatten_line(line):
    return write_brackets(flatten_repetitions(parse_brackets(line)))


# Ostendorf and Hahn (2013), Table 1. The third row is given the opening bracket that it lacks in print.
@pytest.mark.parametrize(
    ("nested", "flattened"),
    [
        ("[than {F um } a + [[th- + th-] + than a]]", "[S than {F um } a + th- + th- + than a ]"),
        ("[a req- + [[a + a] + a] requirement]", "[S a req- + a + a + a requirement ]"),
        (
            "[[[we'll + we'll] + we'll leave it] + we'll leave it]",
            "[S we'll + we'll + we'll leave it + we'll leave it ]",
        ),
        (
            "[[And + and] of course this, + and of course [[th- + this] + this]]",
            "[S And + and of course this, + and of course [S th- + this + this ] ]",
        ),
    ],
)
def test_flattening_matches_the_paper(nested, flattened):
    assert flatten_line(nested) == flattened


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("[ re- + as requested ]", "[ re- + as requested ]"),
        ("[ we + you ] go", "[ we + you ] go"),
        ("[ on + ] it fell", "[ on + ] it fell"),
        ("[ It's, + {F uh, } it's ] cold", "[S It's, + {F uh, } it's ] cold"),
        ("[ he + [ she + she ] ]", "[ he + [S she + she ] ]"),
        ("[ [ he + she ] + she ]", "[S [ he + she ] + she ]"),
    ],
)
def test_only_copies_and_prefixes_are_repetitions(line, expected):
    assert flatten_line(line) == expected


@pytest.mark.parametrize(
    ("line", "labels"),
    [
        ("[S I + I ] go", "BE_IP_S O O"),
        ("[ to the left + {E no } right ]", "BE_O IE_O IP_O O O"),
        ("[S a {F uh } b + {F um } a b + a b ]", "BE_S IE_S IP_S O BE_S IP_S O O"),
        ("[ [S we + we ] went + I ran ]", "BE_IP_S BE_O IP_O O O"),
        ("[ {F uh } + ] so", "O O"),
    ],
)
def test_brackets_convert_to_labels(line, labels):
    assert to_labels(parse_brackets(line)) == labels.split()


@pytest.mark.parametrize(
    ("labels", "index"),
    [("IP", 1), ("O IE IP", 2), ("BE O", 2), ("BE BE IP", 2), ("O BE IE", 3), ("BE_S IP_O", 2)],
)
def test_illegal_label_sequence_reports_its_index(labels, index):
    with pytest.raises(InputError) as exception_info:
        from_labels(labels.split())
    assert exception_info.value.line == index


@pytest.mark.parametrize(
    ("words", "labels", "expected"),
    [
        ("I I I go", "BE_IP BE_IP O O", "[S I + I + I ] go"),
        ("a big a a big dog", "BE IP BE_IP O O O", "[S a big + a + a big ] dog"),
        ("he she she left", "BE_IP BE_IP O O", "[ he + ] [S she + she ] left"),
        ("the the a cat", "BE_IP BE_IP O O", "[S the + [ the + ] ] a cat"),
        ("so , so , so", "BE_IP O BE_IP O O", "[S so + , [S so + , so ] ]"),
        ("wh- what", "BE_IP O", "[S wh- + what ]"),
        ("and", "BE_IP", "[ and + ]"),
    ],
)
def test_infer_repairs_from_untyped_labels(words, labels, expected):
    utterance = Utterance(tuple(words.split()), from_labels(labels.split()))
    assert write_brackets(infer_repairs(utterance, retype=True)) == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("[ a + a", "never closed"),
        ("a ]", "outside"),
        ("a + b", "outside"),
        ("[ a ]", "no '\\+'"),
        ("a }", "no matching"),
    ],
)
def test_malformed_brackets_report_line_number(line, cause):
    with pytest.raises(InputError, match=f"^c.txt:3: .*{cause}"):
        list(read_brackets(f"fine\r\n\r\n{line}\r\n", "c.txt"))


def test_nesting_depth_is_limited():
    max_depth_utterance = flatten_repetitions(parse_brackets("[ " * MAX_DEPTH + "a " + "+ a ] " * MAX_DEPTH))
    assert max_depth_utterance.brackets == (Bracket(0, tuple(range(1, MAX_DEPTH + 1)), MAX_DEPTH + 1, True),)
    with pytest.raises(InputError, match="nest more than"):
        parse_brackets("[ " * 1_000_000)


def test_long_lines_take_linear_time():
    """Quadratic work on any of these would take many minutes."""
    size = 20_000
    side_by_side = flatten_repetitions(parse_brackets("[ " + "[ a + a ] b " * size + "+ c ]"))
    assert len(side_by_side.brackets) == size + 1
    chained = infer_repairs(
        Utterance(("a",) * size, from_labels(["BE_IP"] * (size - 1) + ["O"])), retype=True
    )
    assert chained.brackets == (Bracket(0, tuple(range(1, size)), size, True),)
    assert strip_word("a" + "." * 200_000 + "b!").endswith(".b")


@given(UTTERANCES)
def test_brackets_round_trip(utterance):
    assert parse_brackets(write_brackets(utterance)) == utterance


@given(
    st.lists(
        st.text("ab[]{}+\\:#= S", min_size=1, max_size=4).filter(lambda word: word == word.strip()),
        min_size=1,
    )
)
def test_syntax_characters_are_escaped(words):
    text = "".join(header + text for header, text in write_corpus([Utterance(tuple(words))] * 2, "brackets"))
    assert list(read_brackets(text)) == [Utterance(tuple(words))] * 2


@given(UTTERANCES)
def test_labels_round_trip(utterance):
    labels = to_labels(utterance)
    attempts = replace(utterance, brackets=from_labels(labels))
    assert to_labels(attempts) == labels
    assert to_labels(completed := infer_repairs(attempts)) == labels
    assert parse_brackets(write_brackets(completed)) == completed
    assert get_untyped_labels(infer_repairs(attempts, retype=True)) == get_untyped_labels(utterance)


@given(UTTERANCES)
def test_flattening_keeps_every_interruption_point(utterance):
    def get_interruption_points(utterance):
        return {point for bracket in utterance.brackets for point in bracket.interruption_points}

    assert get_interruption_points(flatten_repetitions(utterance)) == get_interruption_points(utterance)
    assert flatten_repetitions(remove_types(utterance)) == flatten_repetitions(utterance)
    assert get_untyped_labels(flatten_repetitions(utterance, retype=False)) == get_untyped_labels(utterance)


@given(UTTERANCES, UTTERANCES)
def test_select_words_inverts_join_utterances(first, second):
    joined = join_utterances([first, second])
    assert to_labels(joined) == to_labels(first) + to_labels(second)
    assert select_words(joined, range(len(first.words), len(joined.words))) == second


@pytest.mark.parametrize("format", TEXT_FORMATS)
@given(utterances=st.lists(UTTERANCES, min_size=1, max_size=3))
def test_written_corpus_round_trips(tmp_path_factory, format, utterances):
    utterances = [
        replace(utterance, speaker="ANN") for utterance in [parse_brackets("[S so + so ]"), *utterances]
    ]
    path = tmp_path_factory.getbasetemp() / "written"
    path.write_text("".join(prefix + text for prefix, text in write_corpus(utterances, format)), "utf-8")
    corpus = read_corpus(path)
    assert corpus.format == format
    for written, read in zip(utterances, corpus.flatten_utterances(), strict=True):
        assert (list(map(strip_word, read.words)), read.speaker) == (
            list(map(strip_word, written.words)),
            "ANN",
        )
        assert get_untyped_labels(read) == get_untyped_labels(written)
        if format != "chat":
            assert (read.words, read.roles, to_labels(read)) == (
                written.words,
                written.roles,
                to_labels(written),
            )
