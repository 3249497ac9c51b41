"""Words that resemble fillers or repetitions. Braces mark the reparanda that the stub detector proposes."""

import re

import pytest

FLUENT_ROWS = """
Tighten the 8 mm nut.
the gap is about three mm
It moved by a few mm overnight.
Give the width in mm, please.
Use a 0.2 um filter.
a 100 Ah battery
His pressure was 120 over 80 mm Hg.
She works nights in the ER.
they rushed her to the er last night
TAKE HIM TO THE ER NOW.
He studied at UM and then at UH.
ER visits doubled.
The ICU, ER, and pharmacy were told.
We met Mr. Um and Dr. Er at noon.
Ask Joon Um about it.
To err is human.
Did the trial court err in holding that?
If we err, we err on the safe side.
Every "uh" was edited out.
She wrote 'um' in the margin.
He said “uh, um” and sat down.
"Um," he said.
The word um is not in the script.
Avoid words like um, uh and er.
please don't say um so often
Stop saying um.
Do you say uh a lot?
Get 'er done.
Write to um@example.org or see /um/ for more.
The tag is #um today.
Uh huh, that's the one.
mm hmm
Uh oh, it broke.
Uh uh, not me.
Hmm?
Mm.
Nice day, eh?
{No}, no, I paid already.
{yeah} yeah that works
{Okay}, {okay}, okay.
he said {no} no and left
{Ha} {ha} ha, very funny.
{Bye} bye now.
My pin is {4} 4 {9} 9.
call {five} {five} five {one two} one two
It was {nineteen} nineteen.
room {one oh} one oh
It takes {two}, three days.
the code is {four}, uh, four, one -> the code is four, four, one
It's spelled H, A, W, A, {I}, I.
That is {A}, A, R, O, N.
the postcode ends {j} j
You need {A} A batteries.
Pack, {A}, a tent and, B, a stove.
{tango} tango seven
The sign read "{to} to" by mistake.
He typed '{and} and' again.
Is {"that"} that important?
We flew to {Pago} Pago.
They love {Duran} Duran.
I moved to {New York}, New York.
we ordered {mahi} mahi
It's a {tiny}, tiny room.
That is {really} really good.
{Many}, many thanks.
It went {way} way over budget.
It was {so}, so good.
a {gloomy}, gloomy day
He drove {recklessly}, recklessly fast.
It rained {more and} more and more.
It went {on and} on and on.
We got closer {and closer} and closer.
They tried {again and} again.
{Knock} knock.
and {blah} {blah} blah
{Come on}, come on, we're late.
{Thank you}, thank you, everyone.
{I know}, I know.
{It works}. It works.
{Is it on}? Is it on?
We can fix {it}. It is simple.
They chose {blue}. Blue was cheaper.
He wished he {had} had more time.
I think {that} that was a mistake.
The fact {that} that door sticks annoys me.
She told me {that} that was the plan.
All it {was} was a loose wire.
What this {is}, is a delay.
The question {is}, is it safe?
They {do} do weddings.
What we {do} do is listen.
You can sign {in} in the lobby.
turn the heating {on} on friday
Come {by} by six.
Hand the essay {in} in person.
That's what I asked {for} for my birthday.
I need someone to talk {to} to pass the time.
When you find {it}, it will be obvious.
If you like {it}, it's yours.
I told {you} you were right.
Thank {you}, you can go.
If you do {that}, that will break it.
When we got {there}, there was a queue.
I gave {her} her keys.
{May} may join us later.
I think {Will} will win.
the {can} can be recycled
{Mark} mark this page.
We sell them {in shops}, in markets, and in stalls.
It's {for you}, for me and for them.
Try {example.com}, example.com.au today.
Mail {ann@example.org}, ann@example.org.uk today.
come {on friday} ~or~ on saturday
come {on friday or} on saturday
Take {the bus} and the train.
{The van} -- the white one -- was towed.
Bring {the key} (the brass one) along.
By {soon} ~I mean~ soon.
She said {so}, so we stayed.
If they {write Friday}, ~I mean~ Friday.
I'll come on {Tuesday}, ~I mean~.
Both {pre-} and post-war designs sold.
a two- or three-day course
first-, second- and third-class seats
short- to medium-term loans
the 5- and 10-year bonds
Check the water- and windproof layers.
car- and bike-sharing schemes
She got an {A-} in algebra.
His blood is O- so he can donate.
The shed- the old one- fell down.
I was going- well, never mind.
an {inter-}\\nnational crew
We use {non-} GAAP figures.
Ask the {kitchen-} staff.
Ah, now I see.
Count each um as one.
I did what I had {to} to get by.
I like {this}, this is good.
{The firm accepts no} liability.
{we have} ~no~ choice
{i don't think} i should go
{Where does it go? Does it go} -- go on top?
Uh hmm.
They sold the {shed} -- a bargain.
The shed -- the one by the {gate} -- fell.
I take {tea}, ~no~ sugar.
We could {drive}, ~or rather~ than drive, walk.
You are not {seeing it clearly}. ~Sorry~. Cats never see it.
We came to {a valley where} ~no~ Roman had been.
It rained, and how {come} ~no~ one noticed?
The {cat} catalogue came.
No, {we can't}, we don't have time.
I hope {they} can, they have the time.
{Some birds} sing, some birds dance.
Eat what {you want}, when you want.
Width (mm) is on the label.
Convert inches to mm.
Fit a ten uH coil.
{Wait}, wait, not yet.
It's about {location}, {location}, location.
the code is {forty-four} forty-four
She came, {she saw}, she left.
{She came}, {she saw}, she left.
The T-test ran on D-Day.
Please re-read the co-op rules.
"""

DISFLUENT_ROWS = """
I have {no}, no idea. -> I have no idea.
We hired {two, no, six}, no, ten people. -> We hired ten people.
We hired {two}, {no, six}, ~no~, ten people. -> We hired ten people.
It's {very} -- very good. -> It's very good.
We {had}, had a dog. -> We had a dog.
{That} that was fine. -> That was fine.
I think {that} that we should go. -> I think that we should go.
It {is} is late. -> It is late.
What {is} is the plan? -> What is the plan?
We live {in} in the city. -> We live in the city.
{Do} do you mind? -> Do you mind?
It's {in} in the drawer. -> It's in the drawer.
I think {it}, it will do. -> I think it will do.
and {you} you can go -> and you can go
I {will} will call. -> I will call.
{Can} can you help? -> Can you help?
{So}, so what now? -> So what now?
{I} {I} I left. -> I left.
{I} I I left. -> I left.
{We} {we} left. -> We left.
It's {a} a trap. -> It's a trap.
Please {send} send it. -> Please send it.
Come at {two}, ~no~, three. -> Come at three.
Try {example.com}, ~sorry~, example.com.au today. -> Try example.com.au today.
Say {yes}, ~I mean~, no. -> Say no.
It was {Bora Bora}, ~sorry~, Tahiti. -> It was Tahiti.
We went to {the}. The store was shut. -> We went to the store was shut.
{Can you}, can you, uh, hear me? -> Can you hear me?
he said um we should go -> he said we should go
We sold nine um units. -> We sold nine units.
it's in the er bottom drawer -> it's in the bottom drawer
It was, err, fine. -> It was fine.
it was errr fine -> it was fine
Hmm, I doubt it. -> I doubt it.
uh uh I think so -> I think so
UM, WE LEFT AT 5. -> WE LEFT AT 5.
the hosp- the clinic -> the the clinic
the car- carpet -> the carpet
the lib— library -> the library
wh-what, th-the-the end -> what, the end
It grew 5% um last year. -> It grew 5% last year.
We need, ah, more. -> We need more.
I went to the lib-. Then it shut. -> I went to the. Then it shut.
the g-\\nkitchen -> the\\nkitchen
Get {the red, or no, make} ~that~ the blue. -> Get the blue.
Come on {Friday}, make that Monday. -> Come on Monday.
{Ac-} ~actually~ it works. -> Actually it works.
We took {the red} -- the blue van. -> We took the blue van.
We st- and then left. -> We and then left.
"""


def split_rows(table):
    return [line.replace("\\n", "\n") for line in table.strip().split("\n")]


@pytest.mark.parametrize("row", split_rows(FLUENT_ROWS))
def test_fluent_speech_is_kept(analyze_with_stub, row):
    marked, _, expected = row.partition(" -> ")
    assert analyze_with_stub(marked).cleaned == (expected or re.sub("[{}~]", "", marked))


@pytest.mark.parametrize("row", split_rows(DISFLUENT_ROWS))
def test_real_disfluency_is_deleted(analyze_with_stub, row):
    marked, expected = row.split(" -> ")
    assert analyze_with_stub(marked).cleaned == expected


def test_content_word_repeat_needs_high_probability(analyze_with_stub):
    assert analyze_with_stub("the {test} test passed", probability=0.55).cleaned == "the test test passed"
    assert analyze_with_stub("{the} the test passed", probability=0.55).cleaned == "the test passed"


def test_noun_in_a_compound_is_not_an_editing_term(analyze_with_stub):
    assert (
        analyze_with_stub("uh the {error} ~correction~ code", probability=0.7).cleaned
        == "the error correction code"
    )


def test_rejected_repair_is_absent_from_the_analysis(analyze_with_stub):
    analysis = analyze_with_stub("It's {very}, very good.")
    assert analysis.repairs == () and {token.label for token in analysis.tokens} == {"O"}


def test_guarded_filler_is_not_an_interregnum(analyze_with_stub):
    assert analyze_with_stub("We rang {the} ER doctors.").cleaned == "We rang the ER doctors."


@pytest.mark.parametrize(
    ("marked", "lang"),
    [
        ("They say {it's red}; ~actually~, it's green.", "en"),
        ("Everyone believes that {he is German}, ~actually~, he is French.", "en"),
        ("{we} the tenants request a meeting", "en"),
        ("Our neighbour {Ling} Ling called.", "en"),
        ("{pase lo que} pase lo termino", "es"),
        ("{digan lo que} digan lo hago", "es"),
    ],
)
def test_reported_clause_apposition_name_and_concessive_are_kept(analyze_with_stub, marked, lang):
    assert analyze_with_stub(marked, lang=lang).cleaned == re.sub("[{}~]", "", marked)


def test_explicit_correction_replaces_a_reported_clause(analyze_with_stub):
    assert analyze_with_stub("They say {it's red}, ~no wait~, it's green.").cleaned == "They say it's green."
