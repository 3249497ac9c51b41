"""The verifier against a detector that proposes every plausible cut with high probability."""

import random
import re

import pytest

from crfrepair import clean
from crfrepair.cleaning.verifier import verification
from tests.fixtures.meaning import CORRECTIONS, DISTANT_CORRECTIONS, LOOK_ALIKES

MAX_PROPOSED_LENGTH = 8


def list_rows(tables):
    """Return (language, row) for each row of `tables`, and for its lower-case, unpunctuated variant."""
    rows = []
    for language, table in tables.items():
        for row in table.strip().split("\n"):
            rows.append((language, row.removeprefix("*")))
            if not row.startswith("*"):
                rows.append((language, re.sub("[,.?]", "", row).lower()))
    return rows


def remove_marks(row):
    return re.sub("[{}|~]", "", row)


def split_words(text):
    return re.findall(r"[\w']+", text.lower())


def propose_cuts(row):
    """Return marked texts whose reparanda end at the row's interruption point."""
    before, after = re.sub("[{}]", "", row).split("|")
    starts = [match.start() for match in re.finditer(r"\S+", before)][-MAX_PROPOSED_LENGTH:]
    if "~" in after:
        return [f"{before[:start]}{{{before[start:]}}}{after}" for start in starts]
    # Without an editing term, a detector proposes a copy of the first word, a whole sentence or one word.
    onset = split_words(after)[0]
    starts = [
        start for start in starts if start in (0, starts[-1]) or split_words(before[start:])[0] == onset
    ]
    return [f"{before[:start]}{{{before[start:]}}}{after}" for start in starts]


def clean_proposals(analyze_with_stub, language, row):
    """Return the cleaned text for each proposal, in a dictionary by proposal."""
    proposals = propose_cuts(row)
    cleaned = analyze_with_stub("\n\n".join(proposals), probability=0.99, lang=language).cleaned
    return dict(zip(proposals, cleaned.split("\n\n"), strict=True))


@pytest.mark.parametrize(("language", "row"), list_rows(LOOK_ALIKES) + list_rows(DISTANT_CORRECTIONS))
def test_no_proposal_changes_the_text(analyze_with_stub, language, row):
    outputs = clean_proposals(analyze_with_stub, language, row)
    assert {proposal: output for proposal, output in outputs.items() if output != remove_marks(row)} == {}


@pytest.mark.parametrize(("language", "row"), list_rows(CORRECTIONS))
def test_correction_is_applied(analyze_with_stub, language, row):
    expected = re.sub(r"\{.*~", "", row)
    assert split_words(analyze_with_stub(row.replace("|", ""), lang=language).cleaned) == split_words(
        expected
    )


@pytest.mark.parametrize(("language", "row"), list_rows(CORRECTIONS))
def test_misplaced_proposal_gives_the_correction_or_no_change(analyze_with_stub, language, row):
    allowed = split_words(re.sub(r"\{.*~", "", row)), split_words(remove_marks(row))
    outputs = clean_proposals(analyze_with_stub, language, row)
    assert {
        proposal: output for proposal, output in outputs.items() if split_words(output) not in allowed
    } == {}


@pytest.mark.parametrize(
    ("language", "row"), [row for row in list_rows(DISTANT_CORRECTIONS) if row[1][0].isupper()]
)
def test_distant_correction_is_reported_without_a_proposal(analyze_with_stub, language, row):
    analysis = analyze_with_stub(remove_marks(row), lang=language)
    (correction,) = analysis.unresolved
    assert [analysis.tokens[index].text.lower() for index in correction.interregnum] == split_words(
        row.split("~")[1]
    )


def test_unresolved_correction_locates_both_versions(analyze_with_stub):
    analysis = analyze_with_stub("Um, inject 4 units {before lunch}, ~sorry~, uh, 6 units.")
    (correction,) = analysis.unresolved
    assert [analysis.tokens[index].text for index in (*correction.reparandum, *correction.repair)] == [
        "4",
        "units",
        "6",
        "units",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi Tom. The order has shipped. Scratch that. It ships today.", "Hi Tom. It ships today."),
        ("Hi Tom. Ask Dr. Lee about it. No, scratch that.", "Hi Tom."),
        ("Did you see the car? Strike that. Where were you standing?", "Where were you standing?"),
        ("Lock the shed tonight. Um, scratch that, leave it open.", "Leave it open."),
        ("We need nine chairs. Scratch that. Ten chairs.", "We need ten chairs."),
        ("Print twelve copies. No, wait. Twenty copies.", "Print twenty copies."),
        ("You should fry, or rather, steam the fish.", "You should steam the fish."),
        ("Scratch that. We start at noon.", "Scratch that. We start at noon."),
        ("It itches. Scratch that spot.", "It itches. Scratch that spot."),
        ("Call [NAME] today. Scratch that. Stay home.", "Call [NAME] today. Scratch that. Stay home."),
    ],
)
def test_explicit_correction_needs_no_proposal(analyze_with_stub, text, expected):
    assert analyze_with_stub(text).cleaned == expected


@pytest.mark.parametrize(("language", "filler"), [("en", "um"), ("es", "ehm")])
def test_inserting_a_filler_never_changes_which_words_are_kept(language, filler):
    generator = random.Random(0)
    texts, expected = [], []
    for _, row in list_rows({language: LOOK_ALIKES[language]}):
        words = remove_marks(row).split()
        interruption_index = len(row.split("|")[0].split())
        for index in {interruption_index, *generator.choices(range(1, len(words)), k=3)}:
            before, after = " ".join(words[:index]), " ".join(words[index:])
            if row[0].isupper() and before[-1] not in ".?":
                texts.append(f"{before.removesuffix(',')}, {filler}, {after}")
            else:
                texts.append(f"{before} {filler} {after}")
            expected.append(split_words(remove_marks(row)))
    outputs = clean("\n\n".join(texts), lang=language).split("\n\n")
    rows = zip(texts, outputs, expected, strict=True)
    assert {text: output for text, output, words in rows if split_words(output) != words} == {}


def test_copy_followed_by_a_negation_is_a_contrast(analyze_with_stub):
    row = "{Parfois le train arrive}, parfois le train arrive pas."
    assert analyze_with_stub(row, lang="fr").cleaned == remove_marks(row)


def test_pack_without_word_lists_does_not_block_repairs(analyze_with_stub, tmp_path):
    pack_path = tmp_path / "minimal.toml"
    pack_path.write_text('format = 1\nlanguage = "xx"\n[words]\nfillers = "uh"\n')
    analysis = analyze_with_stub("so {I}, I think {we had} uh we have {a} a plan", 0.7, pack_path)
    assert analysis.cleaned == "so I think we have a plan"


def test_min_confidence_above_the_rule_probability_reports_instead(analyze_with_stub):
    analysis = analyze_with_stub("Print twelve copies. No, wait. Twenty copies.", min_confidence=0.95)
    assert (len(analysis.edits), len(analysis.unresolved)) == (0, 1)


@pytest.mark.parametrize("language", ["en", "es"])
def test_random_labels_give_ordered_disjoint_repairs(analyze_with_stub, language):
    generator = random.Random(1)
    vocabulary = [
        *re.sub("[{}|~*]", "", CORRECTIONS[language]).split(),
        *["um", "ehm,", "th-", "--", "[X]"] * 8,
    ]
    vocabulary += ["No, wait.", "Scratch that.", "Borra eso.", "no", "or", "o"] * 8
    turns = []
    for _ in range(600):
        words = generator.choices(vocabulary, k=generator.randint(1, 8))
        words += generator.choices(words, k=generator.randint(0, 4))
        turns.append(" ".join(f"{{{word}}}" if generator.random() < 0.3 else word for word in words))
    analysis = analyze_with_stub("\n\n".join(turns).replace("} {", " ", 200), lang=language)
    bounds = [
        index for repair in analysis.repairs for index in (repair.reparandum.start, repair.interregnum.stop)
    ]
    assert analysis.repairs and bounds == sorted(bounds)
    for repair in (*analysis.repairs, *analysis.unresolved):
        tokens = analysis.tokens[repair.reparandum.start : repair.repair.stop]
        assert len({token.turn for token in tokens}) == 1


@pytest.mark.parametrize(
    ("marked_text", "probability", "is_deleted"),
    [
        ("The risk is that {they} we lose the contract.", 0.75, False),
        ("The risk is that {they} we lose the contract.", 0.85, True),
        ("The risk is, um, that {they} we lose the contract.", 0.75, False),
        ("{The} the risk is that {they} we lose the contract.", 0.75, True),
        ("The ri- risk is that {they} we lose the contract.", 0.75, True),
        ("The risk is, ~like~, that {they} we lose the contract.", 0.75, True),
        ("It ri- rained.\n\nThe risk is that {they} we lose the contract.", 0.75, False),
        ("the risk is that {they} we lose the contract", 0.75, True),
        ("The risk is that {we have}, we lose the contract.", 0.75, True),
        ("The risk is that {we have}, we lose the contract.", 0.65, False),
        ("The risk is {that we} -- we lose the contract.", 0.62, True),
        ("The risk is that {we} -- of all people -- lose the contract.", 0.7, False),
        ("{Which road goes} which road leads north?", 0.65, True),
        ("The risk is that {we}, they lose the contract.", 0.85, True),
        ("{Could you}, could we leave?", 0.75, True),
        ("We asked {for}, about the price.", 0.9, False),
    ],
)
def test_rewording_in_fluent_context_needs_a_high_probability(
    analyze_with_stub, marked_text, probability, is_deleted
):
    attempt = re.findall("{(.*?)}", marked_text)[-1]
    edits = analyze_with_stub(marked_text, probability).edits
    assert any(edit.text.startswith(attempt) for edit in edits) == is_deleted


@pytest.mark.parametrize(
    "marked_text",
    [
        "Was {she}, um, there on Friday?",
        "I promised {you} we would finish.",
        "{What} um we need is time.",
        "Um, {check} stock, then check prices.",
    ],
)
def test_word_that_the_next_word_continues_is_kept(analyze_with_stub, marked_text):
    assert not analyze_with_stub(marked_text, 0.99).repairs


@pytest.mark.parametrize(
    "marked_text",
    [
        "we parked {our} behind our garage",
        "the rooms {is very} were very small",
        "{could we leave now} should we leave now or later",
        "they sell {co} copper pipes",
        "she would {des} design bridges",
        "she bought {a no-} a notebook",
        "please {forgive} forgive the delay",
        "we agreed {to} {to} to postpone it",
        "it rains you know {in} in the autumn",
    ],
)
def test_self_repair_is_not_taken_for_fluent_text(analyze_with_stub, marked_text):
    assert analyze_with_stub(marked_text).cleaned == re.sub(r"\{.*\} ", "", marked_text)


@pytest.mark.parametrize(
    "marked_text",
    [
        "Obwohl der letzte Zug am Abend sehr voll {war}, war es ruhig.",
        "Die Gäste, die er eingeladen {hatte}, hatten keine Zeit.",
    ],
)
def test_verb_final_clause_before_the_same_verb_is_kept(analyze_with_stub, marked_text):
    assert not analyze_with_stub(marked_text, 0.99, "de").repairs


@pytest.mark.parametrize(
    ("language", "marked_text"),
    [
        ("en", "I don't mean {the cat}, ~I mean~ the dog."),
        ("en", "I never said {red}, ~I meant~ blue."),
        ("en", "{I didn't mean you}, ~I meant~ your brother."),
        ("en", "i did not mean {june} ~i meant~ july"),
        ("en", "Don't make that {two}, ~make that~ three."),
        ("es", "No quise decir {lunes}, ~quise decir~ martes."),
        ("en", "Would they rather {rent} ~or rather~ buy?"),
        ("en", "She gave {a firm} ~no~, a very firm no."),
        ("en", "Start {the car}. ~No, wait~. The kids need coats."),
        ("en", "Close {the gate}, ~no wait~, the van is coming."),
        ("en", "{The shop is shut}. ~No, wait~. The bus has arrived."),
        ("en", "What {is lost} is lost."),
        ("en", "whatever {happens} happens"),
        ("en", "What {will be} will be."),
        ("en", "{he is} old she is older"),
        ("en", "{he is old} she is older"),
        ("en", "Given where {we're at}, we should wait."),
        ("en", "from what {i have seen} i have doubts"),
        ("en", "I know where {we are}, we are in Leeds."),
        ("en", "If {you don't}, you don't get paid."),
        ("en", "since {we are in} we should eat"),
        ("en", "With the staff that {we have}, we are happy."),
        ("en", "The deals that we {did}, were vital."),
        ("en", "Whoever the owner {is}, has to pay."),
        ("en", "Once you know {that}, that's enough."),
        ("en", "I gave it to {the nurse}, the nurse lost it."),
        ("en", "We met {people}, people who had left."),
        ("es", "Si {puedes}, puedes venir mañana."),
        ("en", "We had to {re}… state the results."),
        ("en", "It was {un} -- safe to drive."),
        ("en", "They were {over}... paid."),
        ("es", "Es {im}… posible hacerlo."),
        ("en", "Go {now}, ~or rather~ later than never."),
        ("en", "Would you like to {stay}, ~or rather~ go home?"),
        ("en", "He was {tall} ~or rather~ thin."),
        ("en", "Would you {rather fly} ~or~ rather drive?"),
        ("en", "{my uncle} my favourite uncle lives there"),
        ("en", "we need {a plan} a real plan"),
        ("en", "this is {urgent} very urgent"),
        ("es", "{mi hermano} mi hermano mayor vive allí"),
        ("en", "the code is {a} a seven seven"),
        ("es", "el código es nueve {e} e tres"),
        ("es", "la matrícula es be {de} de cuatro"),
        ("en", "my friend {jia} jia is coming"),
        ("en", "play {wham} wham on the speaker"),
        ("en", "we listened to {talk} talk"),
        ("en", "{It wasn't Monday} ~I meant~, it was Friday."),
        ("en", "{it wasn't monday} ~i meant~ it was friday"),
        ("en", "That is {the street} ~I meant~, the street by the park."),
        ("en", "It {may} ~or~ may not rain."),
        ("en", "Sales rose {like} for like."),
        ("en", "{We are}, we believe, on track."),
        ("en", "{i thought} i was going to faint"),
        ("es", "{pensaba que} tenía que ver con eso"),
        ("en", "Two things. {A}, this is late."),
        ("en", "They are my {friends}' friends."),
        ("en", "I lost {4 kilos after my} 1st visit and 2 kilos after that."),
        ("en", "So {that's} that."),
        ("en", "When {we moved}, we moved far away from where we had grown up and gone to school."),
        ("en", "How old it {is} is unknown."),
        ("en", "what are you waiting {for} for so long"),
        ("en", "the film was just {so} so"),
        ("en", "{rules are} rules is all he said"),
        ("en", 'The sign {says} "~sorry~, closed today" in red.'),
        ("en", "{we should} leave early"),
        ("es", "{Tenemos que} salir pronto."),
        ("en", "Sorry {to check this}, just have to check this with Ann."),
        ("en", "this is {a live recording} all live recordings are free"),
        ("en", "the good news {is this} is a cure"),
        ("en", "Yes, {I}, in fact, know."),
        ("en", "Here {it is}, it is small."),
        ("en", "It is what I was thinking {of}, of course."),
        ("es", "mi correo es {e} e eme arroba"),
        ("en", "That {was} what was planned."),
        ("en", "Take {an} anti-inflammatory."),
        ("en", "They didn't design {a} -- it wasn't planned."),
        ("en", "They don't even {have the}… You have to go."),
        ("en", "we sat {in the} attic in the dark"),
        ("en", "Not {the blue one}, ~I mean~ the red one."),
        ("en", "It is not {June}, ~I meant~ July."),
        ("en", "please shut {the gate} ~no wait~ the van is coming"),
        ("en", "I'll shut {the gate}. ~No, wait~. The van's coming."),
        ("en", "If {I pay}, I pay cash."),
        ("en", "when {we lose} we lose together"),
        ("en", "It took {three years}, three years we never got back."),
        ("en", "we miss you {so} so much"),
        ("en", "Where she {was} was a secret."),
        ("en", "The server they're relying {on} on Mondays is slow."),
        ("en", "The team that we spoke {with} with Ann has left."),
    ],
)
def test_fluent_reading_of_a_term_or_copy_is_kept(analyze_with_stub, language, marked_text):
    assert analyze_with_stub(marked_text, 0.99, language).cleaned == remove_marks(marked_text)


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [
        ("I booked {June}, ~I meant~ July.", "I booked July."),
        ("Don't come on {Monday}, ~I mean~, Friday.", "Don't come on Friday."),
        ("I would rather {walk}, ~or rather~, run.", "I would rather run."),
        ("Close {the gate}. ~No, wait~. The door.", "Close the door."),
        ("Close {the gate}. ~No, wait~. The garden gate.", "Close the garden gate."),
        ("If {I pay}, I pay cash, it is cheaper.", "If I pay cash, it is cheaper."),
        ("{I can't go}, ~I meant~ I can go.", "I can go."),
        ("What {is missing} is missing?", "What is missing?"),
        ("From what {we} -- we saw, it works.", "From what we saw, it works."),
        ("Get {the van} -- the big van out.", "Get the big van out."),
        ("Can you come {Monday}, ~or rather~ Tuesday?", "Can you come Tuesday?"),
        ("It takes {a} a two hour drive.", "It takes a two hour drive."),
        ("Please {print}, ~I mean~, archive the log.", "Please archive the log."),
        ("{It's a cat}, ~correction~, it's a fox.", "It's a fox."),
        ("{We saw a}... ~You know~ what I mean?", "You know what I mean?"),
    ],
)
def test_repair_that_resembles_a_fluent_reading_is_deleted(analyze_with_stub, marked_text, expected):
    assert analyze_with_stub(marked_text).cleaned == expected


def test_second_attempt_is_not_deleted_without_the_first(analyze_with_stub):
    assert not analyze_with_stub("We can't, {we}... Frankly, it is too late.").repairs


@pytest.mark.parametrize(
    "text",
    [
        "I dis- agree with that.",
        "I dis- uh agree with that.",
        "The cyst is 4, um, mm wide.",
        "We compared pre- um and post-war prices.",
        "We compared pre- and, um, post-war prices.",
        "He stayed in the, um, ER until dawn.",
    ],
)
def test_word_part_or_unit_is_kept_beside_a_filler(analyze_with_stub, text):
    expected = [word for word in split_words(text) if word not in ("uh", "um")]
    assert split_words(analyze_with_stub(text).cleaned) == expected


@pytest.mark.parametrize("language", ["en", "es"])
def test_screening_accepts_only_repetitions_that_pass_the_checks(analyze_with_stub, monkeypatch, language):
    generator = random.Random(2)
    turns = []
    for _, row in list_rows({language: LOOK_ALIKES[language]}) * 4:
        words = remove_marks(row).split()
        start = generator.randrange(len(words))
        phrase = " ".join(words[start : start + generator.choice([1, 1, 2, 3])]).rstrip(",.?")
        attempt = f"{{{phrase}}}" + generator.choice(["", "", ",", " --", " uh"])
        turns.append(" ".join([*words[:start], *[attempt] * generator.choice([1, 1, 2]), *words[start:]]))
    screened = analyze_with_stub("\n\n".join(turns), lang=language)
    monkeypatch.setattr(verification, "find_plain_repetitions", lambda _, repairs: [False] * len(repairs))
    checked = analyze_with_stub("\n\n".join(turns), lang=language)
    assert len(screened.repairs) > len(turns) / 2
    rows = zip(turns, screened.cleaned.split("\n\n"), checked.cleaned.split("\n\n"), strict=True)
    assert [turn for turn, output, expected in rows if output != expected] == []


@pytest.mark.parametrize(
    ("language", "proposal"),
    [
        ("en", "we may {go out} ~or~ stay in the hotel"),
        ("en", "{we drove to} the coast we drove to the lake"),
        ("es", "{un billete para} el niño un billete para la madre"),
    ],
)
def test_first_of_two_parallel_phrases_is_kept(analyze_with_stub, language, proposal):
    assert analyze_with_stub(proposal, probability=0.99, lang=language).cleaned == remove_marks(proposal)


@pytest.mark.parametrize(
    ("proposal", "probability", "expected"),
    [
        ("Move the chairs to {the hall}, ~sorry~, the porch.", 0.6, None),
        ("Move the chairs to {the hall}, ~sorry~, the porch.", 0.9, "Move the chairs to the porch."),
        ("We leave on {Monday}, ~sorry~, Friday.", 0.6, "We leave on Friday."),
        ("{Ha} Ha Tonka is a state park.", 0.99, None),
    ],
)
def test_unanchored_correction_or_name_needs_evidence(analyze_with_stub, proposal, probability, expected):
    assert analyze_with_stub(proposal, probability=probability).cleaned == (
        expected or remove_marks(proposal)
    )


@pytest.mark.parametrize(
    ("language", "proposal"),
    [
        ("en", "{we left I-}~I mean~ we stayed"),
        ("en", "we left on {the s-}~sorry~ the ninth"),
        ("fr", "{pour} la,no"),
    ],
)
def test_adjacent_tokens_and_very_short_turns_only_lose_words(analyze_with_stub, language, proposal):
    cleaned = analyze_with_stub(proposal, lang=language).cleaned
    assert set(split_words(cleaned)) <= set(split_words(remove_marks(proposal)))
