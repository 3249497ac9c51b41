import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrepair import Turn, check_scores, clarification_scores, find_clarifications
from crfrepair.clarification import scoring
from crfrepair.clarification.features import Features
from crfrepair.clarification.model import load_clarification_model
from crfrepair.clarification.quotes import DialogueTurn
from crfrepair.clarification.scoring import IncrementalScorer, build_dialogue, score_turns
from crfrepair.errors import UsageTypeError

REQUESTS = [
    ("I'd like a table for two people.", "Two people?"),
    ("Take the second exit.", "Huh?"),
    ("She resigned this morning.", "What do you mean?"),
    ("We should meet at the depot.", "Meet where?"),
    ("I bought a theremin.", "You bought a what?"),
    ("Your balance is overdue.", "Sorry, could you say that once more?"),
    ("The train leaves at nine.", "Hang on. I didn't hear that. It's very loud in here today."),
    ("It is just outside Leeds.", "Pardon me?"),
]
OTHER_REPLIES = [
    ("I'd like a table for two people.", "What time would you like to come?"),
    ("My dog died.", "I'm so sorry."),
    ("It's raining again.", "Uh-huh."),
    ("I went to Lisbon.", "Where did you stay?"),
    ("I went to Lisbon.", "Lisbon is lovely in spring."),
    ("Do you want tea or coffee?", "Coffee."),
    ("It's hard to explain.", "I know what you mean."),
    ("They moved away.", "Huh, that's interesting."),
]

VERSION_1_SCORES = [
    ("We sent [NAME] the, the invoice (laughs).", 0.0058988),
    ("[inaudible] you sent what?", 0.0431841),
    ("The *blue* `invoice` for 5% off.", 0.0040167),
    ("%HESITATION the bl-blue one?", 0.6524975),
    ("Mm-mm, caf&eacute; &amp; <PERSON> co.", 0.0015265),
    ("So it was for the cafe?", 0.216624),
]

_WORDS = "what huh you mean two people the a yeah um sorry mill left [laughs] é wh-"
WORD_STRATEGY = st.tuples(st.sampled_from(_WORDS.split()), st.sampled_from(["", "", "", ",", ".", "?"])).map(
    "".join
)
TEXT_STRATEGY = st.lists(WORD_STRATEGY, max_size=8).map(" ".join) | st.text(max_size=9)
DIALOGUE_STRATEGY = st.lists(st.tuples(st.sampled_from("ABC"), TEXT_STRATEGY), max_size=9)


def score_reply(pair, style=str):
    return clarification_scores([("A", style(pair[0])), ("B", style(pair[1]))])[1]


def remove_punctuation(text):
    return re.sub(r"[.,?]", "", text).lower()


@pytest.mark.parametrize("pair", REQUESTS)
def test_requests_score_high(pair):
    assert score_reply(pair) > 0.5


@pytest.mark.parametrize("pair", OTHER_REPLIES)
def test_other_replies_score_low(pair):
    assert score_reply(pair) < 0.2


def test_requests_rank_first_without_punctuation():
    requests = [score_reply(pair, remove_punctuation) for pair in REQUESTS]
    assert min(requests) > max(score_reply(pair, remove_punctuation) for pair in OTHER_REPLIES)
    assert np.median(requests) > 0.5


def test_echo_scores_higher_than_new_words():
    assert score_reply(REQUESTS[0]) > score_reply(("How are you today?", "Two people?")) + 0.2


def test_check_is_not_a_request():
    turns = [("A", "Go past the mill and turn left."), ("B", "So I turn left after the mill?")]
    assert check_scores(turns)[1] > 0.5 > clarification_scores(turns)[1]


def test_repeated_phrase_is_found_across_a_backchannel():
    turns = [
        ("Ann", "Right. We ordered, um, forty um cr- crates today."),
        ("Bo", "Yeah."),
        ("Cy", "Forty crates?"),
    ]
    (result,) = find_clarifications(turns)
    assert (result.turn, result.sentence.text) == (2, "Forty crates?")
    assert (result.heard.speaker, result.heard.text) == ("Ann", "We ordered, um, forty um cr- crates today.")
    assert result.about.text == turns[0][1][result.about.start : result.about.end] == "forty um cr- crates"


def test_shared_function_words_are_not_a_repeated_phrase():
    (result,) = find_clarifications([("A", "Do you have the voucher?"), ("B", "What do you mean?")])
    assert result.about is None


def test_word_times_give_pauses_and_overlaps():
    turns = [
        DialogueTurn("A", "it was late", 0, 4),
        DialogueTurn("B", "why", 1, 2),
        DialogueTurn("A", "the bus", 5.5, 6),
    ]
    values = Features(build_dialogue(turns), load_clarification_model().lexicon).compute_high_level()
    assert values["overlap"].tolist() == [0, 3, 0]
    assert values["fully overlapped"].tolist() == [False, True, False]
    assert values["silence"].tolist() == [0, 0, 3.5]


@given(DIALOGUE_STRATEGY, st.integers(0, 9))
def test_scores_are_probabilities_that_ignore_later_turns(turns, prefix_length):
    scores = clarification_scores(turns)
    assert len(scores) == len(turns) and all(type(score) is float and 0 <= score <= 1 for score in scores)
    assert clarification_scores(turns[:prefix_length]) == scores[:prefix_length]
    assert len(find_clarifications(turns, threshold=0)) == len(turns)


def test_scores_ignore_case_and_speaker_names():
    turns = [(speaker, text) for pair in REQUESTS for speaker, text in zip("AB", pair, strict=True)]
    assert clarification_scores(
        (ord(speaker), text.upper()) for speaker, text in turns
    ) == clarification_scores(turns)
    assert clarification_scores([Turn(text, speaker) for speaker, text in turns]) == clarification_scores(
        turns
    )


def test_block_size_does_not_change_results(monkeypatch):
    lines = [text for pair in REQUESTS + OTHER_REPLIES for text in pair]
    turns = [("ABC"[index * index % 7 % 3], lines[index * 7 % len(lines)]) for index in range(900)]
    expected = find_clarifications(turns, threshold=0)
    monkeypatch.setattr(scoring, "_BLOCK_CHARACTERS", 3000)
    assert find_clarifications(turns, threshold=0) == expected


def test_empty_input_gives_no_scores():
    assert clarification_scores([]) == []
    assert clarification_scores([("A", ""), ("B", "[laughs] ?")]) == [0, 0]


@pytest.mark.parametrize("turns", ["A: hi", None, ["hi"], [("A",)], [("A", 3)], [(["A"], "hi")]])
def test_wrong_types_raise(turns):
    with pytest.raises(UsageTypeError, match="speaker, text"):
        clarification_scores(turns)


def test_skipped_turns_are_context():
    model, turns = load_clarification_model(), [DialogueTurn("A", text) for text, _ in REQUESTS]
    reply = DialogueTurn("B", "Outside Leeds?")
    scorer = IncrementalScorer(model)
    scorer.skip_turns(turns)
    (block,) = scorer.score_turns([reply])
    assert block.compute_turn_scores().tolist() == score_turns(model, [*turns, reply])[-1:].tolist()


@pytest.mark.parametrize("column_count", [8, 3])
def test_packed_row_sums_equal_plain_sums(column_count):
    dialogue = build_dialogue([DialogueTurn("A", "word " * length) for length in (1, 32, 33, 100)])
    rows = np.random.default_rng(0).integers(-1023, 1024, (166, column_count), np.int16)
    rows[:, :2] = 1023, -1023
    assert np.array_equal(dialogue.sum_rows_by_sentence(rows), dialogue.sum_by_sentence(rows))


def test_scores_equal_those_of_the_first_release():
    """Changes to the cleaning tokenizer, such as placeholders, must not reach a stored model."""
    texts, expected_scores = zip(*VERSION_1_SCORES, strict=True)
    turns = [("AB"[index % 2], text) for index, text in enumerate(texts)]
    assert check_scores(turns) == pytest.approx(expected_scores, abs=1e-6)
