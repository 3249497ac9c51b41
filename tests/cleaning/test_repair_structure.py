import pytest

from crfrepair.detection.loops import MAX_PHRASE_LENGTH


def describe_repairs(analysis):
    def join_tokens(indices):
        return " ".join(analysis.tokens[i].text for i in indices)

    return [
        (join_tokens(r.reparandum), join_tokens(r.interregnum), join_tokens(r.repair), r.kind)
        for r in analysis.repairs
    ]


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("I saw {the} the dog", ("the", "", "the", "repetition")),
        ("{we were} uh we were late", ("we were", "uh", "we were", "repetition")),
        ("{I} {I was} I was late", ("I I was", "", "I was", "repetition")),
        ("rent {a sm-} a small van", ("a sm-", "", "a small", "repetition")),
        ("{it's} um {it's} ~you know~ it's late", ("it's um it's", "you know", "it's", "repetition")),
        ("I have {no}, ~no~ idea", ("no", "", "no", "repetition")),
        ("{I}, I mean it", ("I", "", "I", "repetition")),
        ("{she was} she is here", ("she was", "", "she is", "substitution")),
        (
            "go {on Friday} uh ~I mean~ on Monday then",
            ("on Friday", "uh I mean", "on Monday", "substitution"),
        ),
        ("paint it {red} ~no wait~ blue today", ("red", "no wait", "blue", "substitution")),
        ("get {the van} -- the big van out", ("the van", "", "the big van", "substitution")),
        ("{he} ~or rather~ she wrote it", ("he", "or rather", "she", "substitution")),
        ("take {the} no entry road", ("the", "", "no", "substitution")),
        ("{we should} uh where is it", ("we should", "uh", "", "restart")),
    ],
)
def test_repair_structure(analyze_with_stub, marked, expected):
    assert describe_repairs(analyze_with_stub(marked)) == [expected]


def test_adjacent_attempts_keep_their_interruption_points_and_labels(analyze_with_stub):
    analysis = analyze_with_stub("{at two}, ~no~, {at three}, uh, ~sorry~, at four", probability=0.75)
    (repair,) = analysis.repairs
    assert (repair.interruption_points, repair.probability) == ((2, 5), 0.75)
    assert [t.label for t in analysis.tokens] == ["BE_O", "IP_O", "O", "BE_O", "IP_O", "O", "O", "O", "O"]
    assert [t.role for t in analysis.tokens] == [
        "word",
        "word",
        "editing",
        "word",
        "word",
        "filler",
        "editing",
        "word",
        "word",
    ]
    assert analysis.cleaned == "at four"


def test_no_repair_crosses_a_turn(analyze_with_stub):
    assert analyze_with_stub("A: I saw {the}\nB: uh the dog").cleaned == "A: I saw the\nB: the dog"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("and " + "we " * 9 + "won", "and we won"),
        ("Thanks for watching. " * 5 + "Bye.", "Thanks for watching. Bye."),
        ("I saw it. " + "Close it. " * 4 + "Done.", "I saw it. Close it. Done."),
        ("so " + "I went to the " * 4 + "shop", "so I went to the shop"),
        ("The rest of it is in the other box.\n" * 3, "The rest of it is in the other box.\n\n\n"),
        ("it was " + "very " * 40 + "good", "it was very good"),
    ],
)
def test_loops_collapse(analyze_with_stub, text, expected):
    analysis = analyze_with_stub(text)
    assert analysis.cleaned == expected
    assert [repair.kind for repair in analysis.repairs] == ["loop"]


@pytest.mark.parametrize(
    "text",
    [
        "dial " + "0 " * 12,
        "one two " * 8,
        "ha " * 20,
        "No, " * 8 + "never.",
        "very " * 6 + "good",
        "on and " * 4 + "on",
        "Thank you. " * 3,
        "Close it.\n\n" * 6,
    ],
)
def test_intentional_repeat_is_not_a_loop(analyze_with_stub, text):
    assert analyze_with_stub(text).cleaned == text


def test_a_loop_replaces_the_detectors_repairs_inside_it(analyze_with_stub):
    analysis = analyze_with_stub("{so} so {they} they {they} they they they they left {a} a note")
    assert [repair.kind for repair in analysis.repairs] == ["repetition", "loop", "repetition"]
    assert analysis.cleaned == "so they left a note"


def test_loop_limits(analyze_with_stub):
    phrase = " ".join(f"word{i}" for i in range(MAX_PHRASE_LENGTH))
    assert analyze_with_stub(" ".join([phrase] * 3)).cleaned == phrase
    assert analyze_with_stub("the " * 20_000 + "end").cleaned == "the end"
