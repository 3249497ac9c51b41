import pytest

from crfrepair import Cleaner, Turn

COMMAS = """
I bought, uh, a kettle. -> I bought a kettle.
The kettle, um, leaks. -> The kettle leaks.
It is, uh, um, broken. -> It is broken.
And, uh, we left. -> And we left.
But, um, it rained. -> But it rained.
So, uh, we left. -> So, we left.
If it rains, um, bring a coat. -> If it rains, bring a coat.
If we buy, um, the van, we can go. -> If we buy the van, we can go.
The shop sells, um, nails, screws, and glue. -> The shop sells nails, screws, and glue.
The man, uh, who called is here. -> The man who called is here.
That looks, um, too big. -> That looks too big.
It's late, uh, right? -> It's late, right?
I think, um, we should go. -> I think we should go.
I, uh, forgot. -> I forgot.
Could you, uh, pass the salt? -> Could you pass the salt?
The train, uh, leaves at six, and we're late. -> The train leaves at six, and we're late.
We need, um, cups, plates and forks. -> We need cups, plates and forks.
She bought, um, apples, pears, and plums. -> She bought apples, pears, and plums.
Pack socks, um, boots, uh, and a hat. -> Pack socks, boots, and a hat.
The red, um, folder is here. -> The red folder is here.
Salt, um, and pepper. -> Salt and pepper.
No, uh, it's fine. -> No, it's fine.
Okay, um, next slide. -> Okay, next slide.
Thanks, uh, Maria. -> Thanks, Maria.
However, um, sales fell. -> However, sales fell.
Yesterday, um, we closed early. -> Yesterday, we closed early.
On Monday, uh, the shop is shut. -> On Monday, the shop is shut.
Sam, um, can you help? -> Sam, can you help?
If it rains, uh, we stay in. -> If it rains, we stay in.
When you get it, um, call me. -> When you get it, call me.
If it rains, uh, the match is off. -> If it rains, the match is off.
It was cheap, um, but it broke. -> It was cheap, but it broke.
It rained, uh, and we left. -> It rained, and we left.
I liked it, um, but it broke. -> I liked it, but it broke.
We sold the van, uh, which was old. -> We sold the van, which was old.
Pack socks, uh, shirts and a hat. -> Pack socks, shirts and a hat.
Pack socks, shirts, uh, and a hat. -> Pack socks, shirts, and a hat.
Pack socks, shirts, uh, ties, and a hat. -> Pack socks, shirts, ties, and a hat.
I need eggs, um, milk, and bread. -> I need eggs, milk, and bread.
Take a pen, um, a pad, and a ruler. -> Take a pen, a pad, and a ruler.
My aunt, who lives in York, uh, breeds dogs. -> My aunt, who lives in York, breeds dogs.
My aunt, uh, who lives in York, breeds dogs. -> My aunt, who lives in York, breeds dogs.
For example, um, cats purr. -> For example, cats purr.
Please turn, uh, it off. -> Please turn it off.
It was, uh, you know, hard. -> It was, you know, hard.
It was, you know, uh, hard. -> It was, you know, hard.
It's cold, um, isn't it? -> It's cold, isn't it?
He said, uh, "Go home." -> He said, "Go home."
Dial 4, uh, 5, 6. -> Dial 4, 5, 6.
Well, uh I doubt it. -> Well, I doubt it.
We need uh, more. -> We need more.
It's in the, uh drawer. -> It's in the drawer.
Yes um, I did. -> Yes, I did.
Well, {I}, I doubt it. -> Well, I doubt it.
We took, uh, {the}, the bus. -> We took the bus.
Yes, um, {we}, we did. -> Yes, we did.
It was {the}, ~you know~, the best. -> It was the best.
It was {the}, you know, the best. -> It was the best.
He takes warfarin, uh, digoxin, uh, furosemide. -> He takes warfarin, digoxin, furosemide.
He takes warfarin, uh, digoxin. -> He takes warfarin, digoxin.
We buy flour, um, sugar and butter. -> We buy flour, sugar and butter.
We toured Lyon, um, Nice, and, um, Lille. -> We toured Lyon, Nice, and Lille.
I felt tired, um, dizzy, and sick. -> I felt tired, dizzy, and sick.
We found a dent, um, no rust. -> We found a dent, no rust.
We own vans, um, some big, some small. -> We own vans, some big, some small.
This is Anna, um, Berg. -> This is Anna Berg.
We expect revenue, uh, growth. -> We expect revenue growth.
They sanitize, um, the tools. -> They sanitize the tools.
Refrigerate, um, the dough. -> Refrigerate the dough.
Give me, um, the keys. -> Give me the keys.
No, I can't, um, I'm away. -> No, I can't, I'm away.
Take it at night, um, ideally with food. -> Take it at night, ideally with food.
That covers the budget, um, what we need is time. -> That covers the budget, what we need is time.
It was so cold, so, um, damp. -> It was so cold, so damp.
"""

TERMINATORS_AND_CAPITALS = """
Uh, um. ->
Um, yes. -> Yes.
um, yes -> yes
It broke. Uh, we fixed it. -> It broke. We fixed it.
It broke, um. We fixed it. -> It broke. We fixed it.
It broke, um. Uh, we fixed it. -> It broke. We fixed it.
It broke, um. {We}, we fixed it. -> It broke. We fixed it.
It broke. Um... we fixed it. -> It broke. We fixed it.
It broke. Um. -> It broke.
Really? Uh, why? -> Really? Why?
That's all, um! -> That's all!
I wonder, um... -> I wonder...
I wonder... um... maybe not. -> I wonder... maybe not.
We need, uh... more time. -> We need more time.
It was sort of, um... Never mind. -> It was sort of... Never mind.
and then, uh -> and then
Three things, uh: speed, cost, size. -> Three things: speed, cost, size.
It failed; um, we retried. -> It failed; we retried.
Uh, iPhones are dear. -> iPhones are dear.
Um, example.org is down. -> example.org is down.
Uh, élan matters. -> Élan matters.
{I}, ~I mean~, we agree. -> We agree.
Then {I}, ~I mean~, we agreed. -> Then we agreed.
Ask {Tom}, ~sorry~, the manager. -> Ask the manager.
{Tom}, ~sorry~, the manager left. -> The manager left.
Ask Dr. uh Smith. -> Ask Dr. Smith.
Come at 5 p.m., uh, but call first. -> Come at 5 p.m., but call first.
The U.S., uh, economy grew. -> The U.S. economy grew.
Ship it {to Lyon}. ~Sorry, I mean~ to Lille. -> Ship it to Lille.
Send it {to Bob}. ~No, wait~. To Alice. -> Send it to Alice.
Paint it {green}. ~Sorry~. Blue. -> Paint it blue.
Call {Bob}. ~Sorry~. Alice. -> Call Alice.
It costs {$5}, ~I mean~, $6. -> It costs $6.
Up {50%}, ~no~, 60%. -> Up 60%.
Up 50%, uh, this year. -> Up 50% this year.
It is, uh, -5 outside. -> It is -5 outside.
It is {-5}, ~sorry~, 5 outside. -> It is 5 outside.
It costs, uh, $5. -> It costs $5.
The dogs', uh, bowls. -> The dogs' bowls.
Tom &, uh, Jerry. -> Tom & Jerry.
It works for them, um... My worry is cost. -> It works for them... My worry is cost.
We have to, um, Find a plumber. -> We have to find a plumber.
We stayed, and, um, They left. -> We stayed, and they left.
Give it to, um, Mark today. -> Give it to Mark today.
We drove to, um, Reading. -> We drove to Reading.
Um, 'cause it's late. -> 'Cause it's late.
"""

DASHES_AND_QUOTES = """
We took {the} -- the bus. -> We took the bus.
We took {the}—the bus. -> We took the bus.
We took the -- uh -- bus. -> We took the bus.
We took the—uh—bus. -> We took the—bus.
The van -- uh, the old one -- broke. -> The van -- the old one -- broke.
The van, uh -- the old one -- broke. -> The van -- the old one -- broke.
The van -- the old one, uh -- broke. -> The van -- the old one -- broke.
I was about to, uh -- -> I was about to --
She asked, "Uh, why?" -> She asked, "Why?"
She asked, “Uh, why, um?” -> She asked, “Why?”
"Wait, um," he said. -> "Wait," he said.
"Wait," uh, he said. -> "Wait," he said.
He said "stop" uh and left. -> He said "stop" and left.
He called it, uh, "modern". -> He called it "modern".
Um, "modern" is the word. -> "Modern" is the word.
"{I}, I can't," she said. -> "I can't," she said.
Type {"red"}, ~I mean~, "blue". -> Type "blue".
The tyre (the spare, uh) is flat. -> The tyre (the spare) is flat.
The tyre (um, uh) is flat. -> The tyre is flat.
¿Eh, cuánto? -> ¿Cuánto?
Bien. ¡Um! Vamos. -> Bien. Vamos.
"""

LAYOUT = [
    ("We need,\nuh, more.", "We need\nmore."),
    ("We need, uh,\nmore.", "We need\nmore."),
    ("We need, uh,\r\nmore.", "We need\r\nmore."),
    ("We need\num\nmore.", "We need\n\nmore."),
    ("We saw {the}\nthe dog.", "We saw\nthe dog."),
    ("{We saw\nthe} we saw the dog.", "\nWe saw the dog."),
    ("See you Friday,\nuh?", "See you Friday?\n"),
    ("It shut\num. The end.", "It shut\nThe end."),
    ("Done.\nUm.\nNext.", "Done.\n\nNext."),
    ("  Um, indented.", "  Indented."),
    ("Done.  Um, next.", "Done.  Next."),
    ("a\tuh\tb", "a\tb"),
    ("we\u00a0uh\u00a0left", "we\u00a0left"),
    ("ANNA: Um.\nBEN: Uh, fine.", "ANNA: \nBEN: Fine."),
    ("We, uh, [laughs] left.", "We [laughs] left."),
    ("We [laughs] uh, left.", "We [laughs] left."),
    ("Um, [sighs] we left.", "[sighs] We left."),
    ("[sighs] Um, we left.", "[sighs] We left."),
    ("{I}, [coughs] I left.", "[coughs] I left."),
    ("We, uh, [laughs], left.", "We [laughs] left."),
    ("We left [um] early.", "We left early."),
    ("<i>Um, we left.</i>", "<i>We left.</i>"),
    ("<i>We left, um</i>", "<i>We left</i>"),
    ("We <i>um, left</i>", "We <i>left</i>"),
    ("we um<br>left", "we <br>left"),
    ("♪ Um, la la ♪", "♪ La la ♪"),
]


@pytest.mark.parametrize(
    "row", [*filter(None, (COMMAS + TERMINATORS_AND_CAPITALS + DASHES_AND_QUOTES).split("\n"))]
)
def test_punctuation_and_letter_case_are_adjusted(analyze_with_stub, row):
    marked_text, _, expected = row.partition(" ->")
    assert analyze_with_stub(marked_text).cleaned == expected.strip()


@pytest.mark.parametrize(("marked_text", "expected"), LAYOUT)
def test_line_breaks_whitespace_and_tags_are_preserved(analyze_with_stub, marked_text, expected):
    assert analyze_with_stub(marked_text).cleaned == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Um, we went home.**", "**We went home.**"),
        ("So **um, we went** home.", "So **we went** home."),
        ("We **went home, um**.", "We **went home**."),
        ("We went **um, uh** home.", "We went home."),
        ("It is length * uh width.", "It is length * width."),
    ],
)
def test_unmasked_asterisks_are_paired_like_quotation_marks(text, expected):
    assert Cleaner(lang="en", level="fillers").analyze_turns([Turn(text)]).cleaned == expected
