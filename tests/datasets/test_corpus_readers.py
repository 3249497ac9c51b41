import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrepair.datasets.annotation import to_labels
from crfrepair.datasets.augmentation import remove_fragments
from crfrepair.datasets.readers.brackets import write_brackets
from crfrepair.datasets.readers.chat import parse_chat
from crfrepair.datasets.registry import TEXT_FORMATS, read_corpus
from crfrepair.datasets.writer import write_corpus
from crfrepair.errors import InputError


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, name="corpus.txt", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_corpus(tmp_path / name, **options)

    return read_text


def format_lines(corpus, fillers=()):
    return [write_brackets(utterance) for utterance in corpus.flatten_utterances(fillers)]


def build_conllu(*rows):
    """Rows of `id form head relation [misc]`."""
    cells = ((*row.split(), "_")[:5] for row in rows)
    return "".join(
        f"{node_id}\t{form}\t_\tX\t_\t_\t{head}\t{relation}\t_\t{misc}\n"
        for node_id, form, head, relation, misc in cells
    )


def test_untyped_brackets_are_flattened_and_typed_brackets_are_kept(read_text):
    assert format_lines(read_text("[ I + I ] {F uh } let it be\n")) == ["[S I + I ] {F uh } let it be"]
    assert format_lines(read_text("[ I + I ] ran\n[S we + he ] sat\n")) == [
        "[ I + I ] ran",
        "[S we + he ] sat",
    ]


def test_brackets_with_speakers_and_conversations(read_text):
    corpus = read_text(
        "# conversation = one\nDr. Ruiz: {C and } so .\nhe said: go\n"
        "# conversation = two\nB: \\[sighs\\] no\n"
    )
    actual = [
        [
            (utterance.conversation, utterance.speaker, utterance.words)
            for utterance in conversation.utterances
        ]
        for conversation in corpus.conversations
    ]
    assert actual == [
        [("one", "Dr. Ruiz", ("and", "so", ".")), ("one", "", ("he", "said:", "go"))],
        [("two", "B", ("[sighs]", "no"))],
    ]
    assert format_lines(corpus)[0] == "{C and } so ."


@pytest.mark.parametrize(
    "text",
    [
        "le\tBE_IP_S\nle\tO\nthé\tO\n\nnon\tO\n",
        '"le"\t"BE_IP"\n"le"\t"O"\n"thé"\t"O"\n\n"non"\t"O"\n',
        "le BE_IP\nle O\nthé O\n\n\nnon O",
        "Word\tLabel\r\nle\tbe.ip\r\nle\to\r\nthé\tO\t\r\n\t\r\nnon\tO\r\n",
        "1\tle\tDET\tBE-IP\n2\tle\tDET\tO\n3\tthé\tNOUN\tO\n\n1\tnon\tINTJ\tO\n",
        '-DOCSTART- O\n\nle;BE_IP\n"le";"O"\nthé;O\n;\nnon;O\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_conll_variants_and_encodings(read_text, text, encoding):
    assert format_lines(read_text(text, encoding=encoding)) == ["[S le + le ] thé", "non"]


def test_conll_tags_are_optional(read_text):
    first, second = read_text("# speaker = Ann\n#\tSYM\tO\n\n1\tO\n2\tO\n").flatten_utterances()
    assert (first.words, first.tags, first.speaker) == (("#",), ("SYM",), "Ann")
    assert (second.words, second.tags) == (("1", "2"), ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tO\nb\tB-PER\nc\tO\n", ":2: unknown label 'B-PER'"),
        ("a\tO\n\nb\tO\nc\tIP\n", ":4: label IP cannot follow O"),
        ("a\tO\nb\tBE\n\nc\tO\n", ":2: the last reparandum has no IP"),
        ("a\tO\nb\nc\tO\n", ":2: a line needs a word and its label"),
        ("a\tBE_IP\na\tO\n\nb\tBE_IP_S\n", ":4: BE_IP_S is one of the 9 labels"),
        (build_conllu("1 a 0 root", "3 b 1 dep"), ":2: word 2 should come next"),
        (build_conllu("1 a 0 root", "2 b 7 dep"), ":2: the head 7 is past the end"),
        (build_conllu("1 a 2 reparandum", "2 b 1 dep"), ":1: the heads form a cycle"),
        (build_conllu("1 a 0 root", "2 b 1 dep") + "3\tc\n", ":3: CoNLL-U has 10 columns"),
        ("@Begin\n*A:\t<we [/] we .\n@End\n", ":2: unmatched <"),
        ("\n \n", ": contains no labelled speech"),
        ("\0\1\2\3" * 9, ": not a text file"),
    ],
)
def test_errors_report_file_and_line(read_text, text, message):
    with pytest.raises(InputError, match="corpus.txt" + message):
        read_text(text)


def test_conllu_words_are_joined_as_written(read_text):
    rows = (
        *(
            "1 j' 2 nsubj SpaceAfter=No",
            "2 ai 8 reparandum SpaceAfter=No",
            "3 , 2 punct",
            "4 euh 2 discourse",
        ),
        *("5 j~ 6 reparandum", "6 j' 8 nsubj SpaceAfter=No", "7 ai 8 aux", "8 pris 0 root", "8.1 vu _ _"),
        *("9-10 du _ _", "9 de 11 case", "10 le 11 det", "11 thé 8 obj"),
    )
    corpus = read_text("# speaker = L1\n" + build_conllu(*rows), "fr_talk-ud-dev.conllu")
    assert format_lines(corpus, {"euh"}) == ["[S j'ai, + {F euh } j- + j'ai ] pris du thé"]
    assert (corpus.conversations[0].language, corpus.flatten_utterances()[0].speaker) == ("fr", "L1")


def test_conllu_shared_subject_is_not_in_reparandum(read_text):
    rows = "1 les 2 det", "2 prix 3 nsubj", "3 sont 5 reparandum", "4 sont 5 cop", "5 bas 0 root"
    assert format_lines(read_text(build_conllu(*rows))) == ["les prix [S sont + sont ] bas"]


CHAT = """@UTF8
@Begin
@Languages:\teng, spa
*ANN:\t<we &+w> [/] &-um we went (.) <to Rome> [//] to Pisa@s , (be)cause &=laughs xxx . \x15500_2000\x15
%com:\ta note
*BOB:\t[- spa] <el [/] el perro> [///] la gata +...
*ANN:\txxx .
@End
"""


def test_reads_chat(read_text):
    (english, first), (spanish, second) = parse_chat(CHAT, "talk.cha", pause="...")
    assert (english, spanish, first.conversation, first.times[0]) == ("eng", "spa", "talk", (0.5, 2.0))
    assert first.words[4] == "went..." and set(second.roles) == {"?"}
    assert format_lines(read_text(CHAT, language="en")) == [
        "[S we w- + {F um } we went ] [ to Rome + ] to Pisa, because."
    ]
    (utterance,) = read_text(CHAT, language="es").flatten_utterances()
    assert to_labels(utterance) == ["BE_IP_S", "BE_O", "IP_O", "O", "O"]


def test_written_chat_is_valid_for_another_reader(read_text, tmp_path):
    pylangacq = pytest.importorskip("pylangacq")
    utterances = read_text(
        "Ann: [S we w- + {F um } we went ] [ to Rome, + to Pisa ] today?\n"
    ).flatten_utterances()
    (tmp_path / "out.cha").write_text(
        "".join(prefix + text for prefix, text in write_corpus(utterances, "chat", "en"))
    )
    assert pylangacq.read_chat(str(tmp_path / "out.cha")).words() == [
        "we",
        "went",
        "to",
        "Pisa",
        "today",
        "?",
    ]


def build_call_csv(number, *rows):
    body = "".join(f'{number},{act},{caller},"{text}",{pos}\n' for act, caller, text, pos in rows)
    return f"sw_0001_{number}.utt.csv", "conversation_no,act_tag,caller,text,pos\n" + body


@pytest.fixture
def swda(tmp_path):
    calls = (
        build_call_csv(
            2001,
            ("sd", "A", "{D Well, } [ I, + --", "[ I/PRP ]"),
            ("b", "B", "<laughter> Yes. / *[[a comment]]", "Yes/UH"),
            ("+", "A", "-- {F uh, } I ] can't. /", ""),
            ("%", "A", "{C So } we, -/", "So/RB we/PRP"),
            ("sd", "B", "[ broken /", ""),
        ),
        build_call_csv(2002, ("sd", "A", "I I was never marked /", "")),
        build_call_csv(4010, ("sd", "A", "[ te-, + test ] /", "")),
        build_call_csv(4600, ("sd", "A", "[ de-, + dev ] /", "")),
    )
    with zipfile.ZipFile(tmp_path / "calls.zip", "w") as archive:
        for name, text in calls:
            archive.writestr(f"swda/{name}", text)
        archive.extractall(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ["calls.zip", "swda"])
def test_reads_swda_parts(swda, name):
    train = read_corpus(swda / name, part="train")
    assert format_lines(train) == ["{D Well, } [S I, + {F uh, } I ] can't.", "Yes.", "{? So we, }"]
    assert [utterance.tags for utterance in train.flatten_utterances()] == [(), ("UH",), ("RB", "PRP")]
    assert format_lines(read_corpus(swda / name, part=("test", "all"))) == ["[S te-, + test ]"]
    assert format_lines(read_corpus(swda / name, part="dev")) == ["[S de-, + dev ]"]
    assert len(read_corpus(swda / name).conversations) == 3


def test_reads_ami(tmp_path):
    def build_element(tag, body="", **attributes):
        pairs = "".join(f' {key.replace("_", ":")}="{value}"' for key, value in attributes.items())
        return f"<{tag}{pairs}>{body}</{tag}>"

    def build_child_link(first, last):
        return build_element("nite:child", href=f"w.xml#id(w{first})..id(w{last})")

    def build_disfluency(kind, body):
        return build_element(
            "dsfl", build_element("nite:pointer", role="dsfl-type", href=f"t#id(ami_dsfl_{kind})") + body
        )

    marks = [{"trunc": "true"}, {}, {}, {}, {"punc": "true"}, {}, {}]
    words = enumerate(zip(["re", "um", "red", "keys", ".", "it", "are"], marks, strict=True))
    repair = (
        build_disfluency(19, build_child_link(0, 0))
        + build_disfluency(5, build_child_link(1, 1))
        + build_disfluency(18, build_child_link(2, 2))
    )
    layers = {
        "words": "".join(
            build_element("w", word, nite_id=f"w{index}", starttime=index, endtime=index + 1, **attributes)
            for index, (word, attributes) in words
        ),
        "segments": build_element("segment", build_child_link(0, 4))
        + build_element("segment", build_child_link(5, 6)),
        "disfluency": build_disfluency(12, repair)
        + build_disfluency(7, build_disfluency(19, build_child_link(6, 6))),
    }
    for layer, body in layers.items():
        root = build_element("nite:root", body, xmlns_nite="http://nite.sourceforge.net/")
        (tmp_path / f"ES2006a.B.{layer}.xml").write_text(root)
    corpus = read_corpus(tmp_path, part=("test", "dev"))
    assert (corpus.format, corpus.part, format_lines(corpus)) == (
        "ami",
        "dev",
        ["[S re- + {F um } red ] keys.", "it are"],
    )
    with pytest.raises(InputError, match="has no train part"):
        read_corpus(tmp_path, part="train")
    (tmp_path / "ES2006a.B.words.xml").write_text("<w>")
    with pytest.raises(InputError, match="words.xml: not readable XML"):
        read_corpus(tmp_path)


def test_directory_parts_are_selected_by_file_name(tmp_path):
    directory = tmp_path / "test"
    (directory / ".git").mkdir(parents=True)
    for name in "fr_a-ud-train.conllu", "fr_a-ud-test.conllu", "it_b-ud-test.conllu", ".git/x.conllu":
        (directory / name).write_text(build_conllu(f"1 {name} 0 root"))
    (directory / "notes.txt").write_text("[ unbalanced")
    assert format_lines(read_corpus(directory, part="train")) == ["fr_a-ud-train.conllu"]
    assert format_lines(read_corpus(directory, part="test", language="French")) == ["fr_a-ud-test.conllu"]
    assert len(format_lines(read_corpus(directory))) == 3
    assert read_corpus(directory / "fr_a-ud-test.conllu", part="train").part == "all"


def test_directory_reader_skips_only_documentation(tmp_path):
    for name in "README.txt", "LICENSE", "manifesto.txt":
        (tmp_path / name).write_text(name)
    assert format_lines(read_corpus(tmp_path)) == ["manifesto.txt"]
    (tmp_path / "a.brackets").write_text("one")
    (tmp_path / "driving_licence.conllu").write_text(build_conllu("1 two 0 root"))
    assert format_lines(read_corpus(tmp_path)) == ["one", "two"]


def test_missing_and_broken_archives(read_text, tmp_path):
    with pytest.raises(FileNotFoundError):
        read_corpus(tmp_path / "absent.conllu")
    with pytest.raises(InputError, match="not a readable zip"):
        read_text("PK", "corpus.zip")


PIECES = [
    *'[]{}+<>\\#=:;,"\t\t\n\n ',
    "[S ",
    "{F ",
    "a",
    "BE",
    "IP",
    "O",
    "1",
    "2",
    "1-2",
    "_",
    "*A:\t",
    "[/]",
    "&+",
]
ROWS = st.tuples(
    st.sampled_from("a,~"), st.integers(0, 4), st.sampled_from(["reparandum", "punct", "discourse"])
)
TREES = st.lists(ROWS, max_size=5).map(
    lambda nodes: build_conllu(
        *(f"{node_id} {form} {head} {relation}" for node_id, (form, head, relation) in enumerate(nodes, 1))
    )
)


@pytest.mark.parametrize("format", TEXT_FORMATS)
@given(text=st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | TREES)
def test_arbitrary_text_is_parsed_or_rejected(tmp_path_factory, format, text):
    path = tmp_path_factory.getbasetemp() / "any"
    path.write_text(text)
    with suppress(InputError):
        for utterance in read_corpus(path, format).flatten_utterances():
            assert len(to_labels(utterance)) == len(utterance.words) == len(utterance.roles)


def test_switchboard_test_counts_match_published_counts(shared):
    utterances = map(
        remove_fragments, read_corpus(shared / "corpora/swda.zip", part="test").flatten_utterances()
    )
    pairs = [
        pair for utterance in utterances for pair in zip(to_labels(utterance), utterance.roles, strict=True)
    ]
    assert len(pairs) == pytest.approx(46_580, rel=0.01)
    assert sum(label != "O" and role != "F" for label, role in pairs) == pytest.approx(2_372, rel=0.01)
