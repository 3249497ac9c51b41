import contextlib

import pylangacq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrepair import Cleaner
from crfrepair.errors import InputError
from crfrepair.formats.chat.parser import SPOKEN_KINDS, scan_items
from crfrepair.formats.registry import read_document
from tests.fixtures.annotated import build_chat
from tests.fixtures.transcripts import build_edits


def read_chat(*lines):
    return read_document(build_chat(*lines), "talk.cha")


def clean_chat(*lines, **settings):
    document = read_chat(*lines)
    return document.render(document.find_edits(Cleaner("en", **settings)))


def mark_chat(*lines):
    return read_chat(*lines).render_annotations(Cleaner("en").analyze_turns)


def parse_with_pylangacq(data):
    return pylangacq.CHAT.from_strs([data.decode()])


def test_words_are_read_in_ordinary_spelling():
    line = "[- spa] +< (be)cau:se@s &-you_know, &+fr ice+cream (.) &=laughs 0is xxx ↫b-b↫boy +... [+ bch]"
    items = scan_items(line, 0, len(line))
    assert [item.spoken for item in items if item.kind in SPOKEN_KINDS] == [
        "because",
        "you_know",
        "fr-",
        "ice-cream",
        "boy",
    ]
    kinds = "precode linker separator pause unspoken unspoken untranscribed terminator postcode"
    assert [item.kind for item in items if item.kind not in SPOKEN_KINDS] == kinds.split()


def test_turns_have_speaker_language_and_times():
    first, second = read_chat(
        "*ANN:\tso ,\n\tyes ? •0_900•",
        "%wor:\tso •0_300• , yes •500_900• ?",
        "*BOB:\t[- spa] sí . •900_1500•",
    ).turns
    assert (first.speaker, first.text, first.language, second.language) == ("ANN", "so, yes?", "eng", "spa")
    assert [timing[2:] for timing in first.timings + second.timings] == [
        (0, 0.3, True),
        (0.5, 0.9, True),
        (0.9, 1.5, False),
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("um I want the the red one .", "I want the red one ."),
        ("&-um <we had> [//] we rented a &+sh shop .", "we rented a shop ."),
        ("<<we> [/] we went> [//] they went .", "they went ."),
        ("doggie [: dog] [* p] [/] dog barks .", "dog barks ."),
        ("we <left um> [!] early .", "we <left> [!] early ."),
        ("we <um left> [!] early .", "we <left> [!] early ."),
        ("we left , &-um .", "we left ."),
        ("&-um , we left .", "we left ."),
        ("we left um.", "we left."),
        ("we um\n\tleft . •10_20•", "we left . •10_20•"),
        ("&-um . •10_20•", "0 . •10_20•"),
        ("&=laughs um xxx .", "&=laughs xxx ."),
        ("she <ran &=sighs to> [/] ran to me .", "she &=sighs ran to me ."),
        ("<xxx to> [//] she ran .", "<xxx> [//] she ran ."),
        ("⌈2&-uh she ran⌉2 .", "⌈2she ran⌉2 ."),
        ("⌊she ran &-uh⌋ home .", "⌊she ran⌋ home ."),
        ("⌊&-uh⌋ .", "⌊ 0 ⌋ ."),
        ("she source “&-uh” twice .", "she source twice ."),
        ("°&-uh she ran° .", "°&-uh she ran° ."),
        ("she saw uh [: a] dog .", "she saw uh [: a] dog ."),
        ("she saw the xxx the dog barked .", "she saw the xxx the dog barked ."),
        ("we like <we like> [/] rice .", "we like rice ."),
    ],
)
def test_clean_deletes_words_and_their_codes(source, expected):
    assert clean_chat(f"*ANN:\t{source}", "%com:\tum um") == build_chat(f"*ANN:\t{expected}", "%com:\tum um")


def test_annotation_follows_the_level_and_the_keep_list():
    line = "*ANN:\t&-um we [//] they left ."
    assert clean_chat(line, level="none") == build_chat(line)
    assert clean_chat(line, level="fillers") == build_chat("*ANN:\twe [//] they left .")
    assert clean_chat(line, keep=["um"]) == build_chat("*ANN:\t&-um they left .")


ALIGNED = (
    "*ANN:\tum it's it's the dog . •0_500•",
    "%mor:\tco|um pro|it~cop|be pro|it~cop|be det|the n|dog .",
    "%gra:\t1|3|COM 2|3|SUBJ 3|0|ROOT 4|5|SUBJ 5|3|CONJ 6|7|DET 7|5|PRED 8|3|PUNCT",
    "%wor:\tum •0_100• it's •100_200• it's •200_300• the •300_400• dog •400_500• .",
    "%pho:\tʌm ɪts ɪts ðə dɔg",
)
REALIGNED = "%mor:\tpro|it~cop|be det|the n|dog .", "%gra:\t1|2|SUBJ 2|0|ROOT 3|4|DET 4|2|PRED 5|2|PUNCT"


def test_clean_keeps_dependent_tiers_aligned():
    document = read_chat(*ALIGNED)
    result = document.render(build_edits(document.turns, "um it's "))
    sounds = "%wor:\tit's •200_300• the •300_400• dog •400_500• .", "%pho:\tɪts ðə dɔg"
    assert result == build_chat("*ANN:\tit's the dog . •0_500•", *REALIGNED, *sounds)
    assert parse_with_pylangacq(result).words() == ["it's", "the", "dog", "."]


def test_marked_words_are_removed_from_morphology():
    result = mark_chat(*ALIGNED)
    assert result == build_chat("*ANN:\t&-um it's [/] it's the dog . •0_500•", *REALIGNED, *ALIGNED[3:])
    assert [token.mor for token in parse_with_pylangacq(result).tokens()][:4] == ["it", "be", "the", "dog"]


@pytest.mark.parametrize(
    ("source", "marks"),
    [
        ("um I was I was at the sh- shop .", "&-um <I was> [/] I was at the &+sh shop ."),
        ("it was the uh the dog .", "it was the [/] &-uh the dog ."),
        ("it was <the> [>] the dog .", "it was <the> [>] [/] the dog ."),
        ("it was <the the dog> [!] .", "it was <the [/] the dog> [!] ."),
        ("she saw uh [: a] dog .", "she saw uh [: a] dog ."),
        ("⌈um she ran⌉ .", "⌈&-um she ran⌉ ."),
        ("&-um it was the [/] the dog .", "&-um it was the [/] the dog ."),
    ],
)
def test_tag_adds_marks_once(source, marks):
    assert mark_chat(f"*ANN:\t{source}") == build_chat(f"*ANN:\t{marks}") == mark_chat(f"*ANN:\t{marks}")
    assert (
        parse_with_pylangacq(mark_chat(f"*ANN:\t{source}")).words()
        == parse_with_pylangacq(clean_chat(f"*ANN:\t{source}")).words()
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (build_chat("*ANN:\tso .", "*BOB:\t<we left ."), "talk.cha:8: unmatched <"),
        (build_chat("*ANN:\twe [/ left ."), r"talk.cha:7: unmatched \["),
        (build_chat("*ANN:\tso . •10_"), "talk.cha:7: unmatched time bullet"),
        (build_chat("so we left"), "talk.cha:7: a CHAT line must start"),
        (build_chat("*ANN:\twe left .")[:-9], "talk.cha:7: the file ends before @End"),
        (build_chat("*ANN:\t" + "<" * 5000), "nested more than 50"),
    ],
)
def test_malformed_file_reports_its_line(data, message):
    with pytest.raises(InputError, match=message):
        read_document(data, "talk.cha")


ITEMS = "we the the um &-uh &+th th- < > <we> [/] [//] [!] , (.) xxx &=laughs •1_2• . I-I 0"


@given(st.lists(st.sampled_from(ITEMS.split()), max_size=12), st.sampled_from([" ", "\n\t"]))
def test_output_is_parseable_and_adds_no_word(items, separator):
    line, original = f"*ANN:\t{separator.join(items)} .", None
    with contextlib.suppress(InputError):
        original = read_chat(line)
    if original:
        assert original.render([]) == build_chat(line)
        letters = iter("".join(turn.text for turn in original.turns).lower())
        cleaned = "".join(turn.text for turn in read_document(clean_chat(line), "talk.cha").turns).lower()
        assert all(letter in letters for letter in cleaned if letter.isalpha())
        assert [turn.text for turn in read_document(mark_chat(line), "talk.cha").turns] == [
            turn.text for turn in original.turns
        ]


def test_samples_are_readable_by_pylangacq(shared, tmp_path):
    for path in sorted(shared.glob("samples/chat/*.cha")):
        document, cleaner = read_document(path.read_bytes(), path.name), Cleaner()
        assert document.render([]) == path.read_bytes()
        original = pylangacq.read_chat(path, strict=False).utterances()
        for result in (
            document.render(document.find_edits(cleaner)),
            document.render_annotations(cleaner.analyze_turns),
        ):
            (tmp_path / path.name).write_bytes(result)
            cleaned = pylangacq.read_chat(tmp_path / path.name).utterances()
            assert [(utterance.participant, utterance.time_marks) for utterance in cleaned] == [
                (utterance.participant, utterance.time_marks) for utterance in original
            ]


@pytest.mark.parametrize(
    ("main_tier", "tier", "expected"),
    [
        ("&-uh (..) she ran .", "%pho:\tʌ (..) ʃi ɹæn", "%pho:\t(..) ʃi ɹæn"),
        ("&-uh (..) she ran .", "%xphoaln:\tʌ↔ʌ (..)↔∅ ʃ↔s ɹ↔w", "%xphoaln:\t(..)↔∅ ʃ↔s ɹ↔w"),
        ("yyy &-uh &~ba ran .", "%mod:\tda ʌ ba ɹæn", "%mod:\tda ba ɹæn"),
        ("‹she ran› &-uh home .", "%pho:\tʃiɹæn ʌ hom", "%pho:\tʃiɹæn hom"),
        ("&+sh she ran .", "%xmodsyl:\tʃ:O ʃ:Oi:N ɹ:O", "%xmodsyl:\tʃ:Oi:N ɹ:O"),
        (
            "she &-uh ran .",
            "%xphoint:\tʃ •0_1• i •1_2• / ʌ •2_3• / ɹ •3_4•",
            "%xphoint:\tʃ •0_1• i •1_2• / ɹ •3_4•",
        ),
        ("&-uh she ran .", "%xphoint:\tʌ •0_1• / ʃ •1_2• / ɹ •3_4•", "%xphoint:\tʃ •1_2• / ɹ •3_4•"),
        ("&-uh (.) she ran .", "%sin:\t0 g:girl:dpoint 0", "%sin:\tg:girl:dpoint 0"),
        ("&+no no more .", "%wor:\tno •5_6• more •6_7• .", "%wor:\tno •5_6• more •6_7• ."),
        ("&+no no more .", "%wor:\tno •1_2• no •5_6• more •6_7• .", "%wor:\tno •5_6• more •6_7• ."),
    ],
)
def test_dependent_tier_follows_its_membership_rules(main_tier, tier, expected):
    assert clean_chat(f"*ANN:\t{main_tier}", tier).splitlines()[-2] == build_chat(expected).splitlines()[-2]


def test_phonological_group_is_never_split():
    lines = "*ANN:\t‹&-uh she› ran .", "%pho:\tʌʃi ɹæn"
    assert read_chat(*lines).find_edits(Cleaner("en")) == []


def test_emptied_tier_is_removed():
    assert clean_chat("*ANN:\t&=sighs &-uh .", "%pho:\tʌ", "%wor:\tuh •0_9• .") == build_chat(
        "*ANN:\t&=sighs ."
    )


def test_retrace_mark_is_never_left_last():
    line = "*ANN:\tshe <ran to> [//] &-uh +..."
    assert clean_chat(line, level="fillers") == build_chat("*ANN:\tshe ran to +...")
    assert clean_chat(line, "%mor:\tpro|she +...", level="fillers") == build_chat(line, "%mor:\tpro|she +...")


def test_new_fragment_is_removed_from_word_times():
    result = mark_chat("*ANN:\tthe sh- shop .", "%wor:\tthe •0_1• sh •1_2• shop •2_3• .")
    assert result == build_chat("*ANN:\tthe &+sh shop .", "%wor:\tthe •0_1• shop •2_3• .")


def test_long_silence_inside_an_utterance_ends_a_turn():
    document = read_chat(
        "*ANN:\tso yes &-uh . •0_9900•", "%wor:\tso •0_500• yes •9000_9500• uh •9500_9900• ."
    )
    assert [turn.text for turn in document.turns] == ["so", "yes uh."]
    assert [edit.turn for edit in document.find_annotated_edits()] == [1]


def test_retime_maps_every_bullet():
    document = read_chat("*ANN:\tso 10_20 . •1000_4000•", "%wor:\tso •1000_1500• .")
    expected = build_chat("*ANN:\tso 10_20 . •0_2000•", "%wor:\tso •0_1• .")
    assert document.retime(lambda time: max(time - 2, 0)) == expected
