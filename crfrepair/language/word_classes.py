"""The word classes that a language pack or the tokenizer assigns."""

from typing import Final


class WordClass:
    """Bits of `TokenTable.class_flags`. Plain integers, because enum members slow down every bit test.

    docs/language-packs.md defines the classes that come from a pack's [words] table.
    """

    FILLER: Final = 1 << 0
    RESPONSE: Final = 1 << 1
    AMBIGUOUS_FILLER: Final = 1 << 2
    ANSWER: Final = 1 << 3
    NUMBER: Final = 1 << 4
    EMPHASIS: Final = 1 << 5
    REDUPLICATION: Final = 1 << 6
    FUNCTION: Final = 1 << 7
    SUBJECT: Final = 1 << 8
    INCOMPLETE: Final = 1 << 9
    CAPITALISED: Final = 1 << 10
    LINK: Final = 1 << 11
    COORDINATOR: Final = 1 << 12
    PREFIX: Final = 1 << 13
    ABBREVIATION: Final = 1 << 14
    INTRODUCTION: Final = 1 << 15
    CLAUSE_LINK: Final = 1 << 16
    SUBORDINATOR: Final = 1 << 17
    REPORTING: Final = 1 << 18
    FRONTED: Final = 1 << 19
    VERB_LEAD: Final = 1 << 20
    COMPOUND: Final = 1 << 21
    MODIFIER: Final = 1 << 22
    NEGATION: Final = 1 << 23
    RELATIVE: Final = 1 << 24
    PLACEHOLDER: Final = 1 << 25
    """Set by the tokenizer on `[NAME]`, `<PERSON>`, `[inaudible]`, inline code and an emphasised word."""
    SOUND: Final = 1 << 26
    """Set by the tokenizer on a sound tag such as `[MUSIC]` or `(coughs)`."""
    NEGATIVE_DETERMINER: Final = 1 << 27
    LIGHT_VERB: Final = 1 << 28
    QUESTION: Final = 1 << 29
