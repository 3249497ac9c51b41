from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrepair.language.pack import load_pack
from crfrepair.language.tokenizer import Punctuation, Shape, Tokenizer
from crfrepair.language.word_classes import WordClass

TEXTS = st.lists(
    st.text(st.one_of(st.sampled_from(" \n\t\0-'.,?aIwh5[]<>*`&;%\u00a0\u2003\u0301İß"), st.characters()))
)


def split_tokens(text):
    tokens = Tokenizer(load_pack("en").class_flags).tokenize([text])
    return [tokens.get_spelling(i) for i in range(len(tokens))]


@pytest.mark.parametrize(
    "parts",
    ["wh- what", "I- I- I", "the- the", "it- it's", "b- b- but", "W- What", "li- library", "a- a", "I- I'm"],
)
def test_stutters_are_split(parts):
    assert split_tokens(parts.replace(" ", "")) == parts.split()


@pytest.mark.parametrize(
    "word",
    [
        "T-test",
        "t-test",
        "D-Day",
        "G-Gundam",
        "so-so",
        "no-no",
        "can-can",
        "re-read",
        "co-coach",
        "de-debug",
        "B-B-Q",
        "A-A",
        "fifty-fifty",
        "bye-bye",
        "cha-cha-cha",
        "uh-uh",
        "no-nonsense",
        "2-2",
        "3,000",
        "10:30",
        "it's",
        "example.org/um/er.html",
        "a@b.org",
        "lib-",
    ],
)
def test_compound_is_one_token(word):
    assert split_tokens(word) == [word]


def test_punctuation_shapes_and_sound_tags():
    tokens = Tokenizer().tokenize(["So , the ER -- [door slams] 12... ok?", "! next"])
    assert tokens.punctuation.tolist() == [
        Punctuation.COMMA,
        0,
        Punctuation.DASH,
        Punctuation.ELLIPSIS,
        Punctuation.QUESTION,
        0,
    ]
    assert tokens.shape.tolist() == [Shape.CAPITAL, 0, Shape.UPPER, Shape.DIGITS, 0, 0]
    assert tokens.turn_bounds.tolist() == [0, 5, 6]


def test_spellings_of_one_word_share_an_id():
    tokens = Tokenizer().tokenize(["It’s it's ummm UMM cafe\u0301 café"])
    assert tokens.word[::2].tolist() == tokens.word[1::2].tolist()


@given(TEXTS)
def test_words_are_ordered_and_inside_their_turn(texts):
    tokens = Tokenizer(load_pack("en").class_flags).tokenize(texts)
    assert (tokens.start < tokens.end).all() and (tokens.end[:-1] <= tokens.start[1:]).all()
    for text, turn_offset, (first, stop) in zip(
        texts, tokens.turn_offsets, pairwise(tokens.turn_bounds), strict=True
    ):
        for i in range(first, stop):
            assert tokens.get_spelling(i) == text[tokens.start[i] - turn_offset : tokens.end[i] - turn_offset]


@given(TEXTS)
def test_turn_is_tokenized_independently(texts):
    batch_tokens = Tokenizer().tokenize(texts)
    for text, (first, stop) in zip(texts, pairwise(batch_tokens.turn_bounds), strict=True):
        single_tokens = Tokenizer().tokenize([text])
        for column in ("word", "punctuation", "shape", "fragment"):
            assert (
                getattr(single_tokens, column).tolist() == getattr(batch_tokens, column)[first:stop].tolist()
            )


@given(
    st.lists(st.sampled_from(["so", "we,", "--", "left.", "th-"])), st.sampled_from("\t\n\r\v\u00a0\u2003")
)
def test_every_space_character_separates_tokens(words, space):
    expected, actual = (Tokenizer().tokenize([separator.join(words)]) for separator in (" ", space))
    assert (expected.start.tolist(), expected.punctuation.tolist()) == (
        actual.start.tolist(),
        actual.punctuation.tolist(),
    )


@given(st.lists(st.lists(st.sampled_from(["a", "", ",", "I-I", "b c"]))))
def test_tokens_map_to_their_source_strings(sentences):
    tokens, string_indices = Tokenizer().tokenize_words(sentences)
    strings = [string for sentence in sentences for string in sentence]
    assert string_indices.tolist() == [i for i, string in enumerate(strings) for _ in split_tokens(string)]


def get_flags(text, **options):
    tokens = Tokenizer(load_pack("en").class_flags).tokenize([text], **options)
    return {tokens.get_spelling(index): flags for index, flags in enumerate(tokens.class_flags.tolist())}


@pytest.mark.parametrize(
    "placeholder",
    [
        "[NAME]",
        "<PERSON>",
        "[music teacher]",
        "[inaudible 00:10]",
        "(inaudible)",
        "[ __ ]",
        "`ls -l`",
        "*oil*",
    ],
)
def test_placeholder_is_one_token(placeholder):
    assert get_flags(f"visit {placeholder}, today")[placeholder] == WordClass.PLACEHOLDER


@pytest.mark.parametrize(
    "markup",
    ["<i>", "</i>", '<font color="red">', "<v Ann>", "<00:00:01.000>", "[00:02:10]", "<br/>", "&amp;"],
)
def test_formatting_is_not_a_token(markup):
    assert split_tokens(f"go {markup} home") == ["go", "home"]


@pytest.mark.parametrize(
    "tag",
    ["[MUSIC]", "(coughs)", "[BLANK_AUDIO]", "(clears throat)", "<laugh>", "[ Music playing ]", "[Risas]"],
)
def test_sound_tag_is_a_token_only_if_selected(tag):
    assert split_tokens(f"go {tag} home") == ["go", "home"]
    assert get_flags(f"go {tag} home", select_sound_tag=lambda _: True)[tag] & WordClass.SOUND


@pytest.mark.parametrize("filler", ["%HESITATION", "[UH]", "<um>", "um-um", "uh-um", "uuuhhhmmm", "urrrm"])
def test_filler_variant_gets_the_vocabulary_id_of_a_filler(filler):
    tokens = Tokenizer(load_pack("en").class_flags, {"the": 1, "uh": 2, "um": 3}).tokenize([filler])
    assert tokens.class_flags.tolist() == [WordClass.FILLER]
    assert tokens.vocabulary_id.tolist() == [2]


@pytest.mark.parametrize(
    ("written", "plain"), [("we&#8217;re", "we're"), ("th[e]-", "th-"), ("caf&eacute;", "café")]
)
def test_encoded_word_equals_its_plain_spelling(written, plain):
    first, second = Tokenizer().tokenize([written, plain]).word.tolist()
    assert first == second


@given(
    st.builds(
        str.join, st.sampled_from("'’"), st.lists(st.text("aBé5²", min_size=1), min_size=1, max_size=3)
    ),
    st.text(',.?!;:…"”)', max_size=3),
    st.sampled_from(["", "--"]),
)
def test_a_word_has_the_same_attributes_with_and_without_an_opening_quote(word, marks, dash):
    # An opening quote makes the tokenizer match its full pattern instead of stripping the marks.
    plain, quoted = (Tokenizer().tokenize([quote + word + marks + dash]) for quote in ("", "“"))
    assert plain.get_spelling(0) == quoted.get_spelling(0) == word
    for column in ("word", "stem", "punctuation", "shape", "fragment", "length"):
        assert getattr(plain, column).tolist() == getattr(quoted, column).tolist()
