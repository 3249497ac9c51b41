"""Parts of speech by word form, for the rules. `crfrepair.recipes.lexicon` builds the shipped files.

A lexicon file is UTF-8 text. Each line is tag names joined by "|", a tab, and the space-separated forms that
have those tags. A form that starts with "-" is a suffix, which applies to unlisted words.
"""

from bisect import bisect_right
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Final

LEXICON_DIRECTORY = Path(__file__).parents[1] / "models"
SUFFIX_LENGTHS = (4, 3, 2, 1)
MIN_STEM_LENGTH = 2


class Tag:
    """Bits of a tag set: the Universal Dependencies parts of speech, and three features.

    They are plain integers, because enum members slow down every bit test.
    """

    NOUN: Final = 1 << 0
    PROPN: Final = 1 << 1
    VERB: Final = 1 << 2
    ADJ: Final = 1 << 3
    ADV: Final = 1 << 4
    NUM: Final = 1 << 5
    AUX: Final = 1 << 6
    PRON: Final = 1 << 7
    DET: Final = 1 << 8
    ADP: Final = 1 << 9
    CCONJ: Final = 1 << 10
    SCONJ: Final = 1 << 11
    PART: Final = 1 << 12
    INTJ: Final = 1 << 13
    FINITE: Final = 1 << 14
    """A finite verb or auxiliary, or a contraction that includes one."""
    INTERROGATIVE: Final = 1 << 15
    """A question word. Only packs assign this tag."""
    GUESSED: Final = 1 << 16
    """The word is unlisted: its other tags are NOUN and those that its suffix suggests."""


TAGS_BY_NAME: Mapping[str, int] = {name: bit for name, bit in vars(Tag).items() if name.isupper()}
FIRST_PARADIGM_BIT = 1 << 20
"""From this bit upwards, a tag set holds one bit for each of the pack's paradigms that lists the word."""


class PartOfSpeechLexicon:
    """The parts of speech that each word commonly has. The file is read at the first lookup.

    The object is false if it has no file, in which case most words have no tags.

    Args:
        path: The lexicon file, or None.
        pack_tags: Additional tags and paradigm bits by normalised word.
    """

    def __init__(self, path: Path | None, pack_tags: Mapping[str, int]) -> None:
        self._path, self._pack_tags = path, pack_tags

    def __bool__(self) -> bool:
        return self._path is not None

    @cached_property
    def _tags_by_form(self) -> dict[str, int]:
        return _read_lexicon(self._path) if self._path else {}

    @cached_property
    def _sorted_forms(self) -> list[str]:
        return sorted(self._tags_by_form)

    def has_completion(self, form: str) -> bool:
        """Return whether a longer listed word starts with `form`."""
        index = bisect_right(self._sorted_forms, form)
        return index < len(self._sorted_forms) and self._sorted_forms[index].startswith(form)

    def get_tags(self, form: str) -> int:
        """Return the bit set of `Tag` for a normalised word, guessed from its suffix if it is unlisted."""
        pack_tags = self._pack_tags.get(form, 0)
        if self._path is None:
            return pack_tags
        tags_by_form = self._tags_by_form
        if (tags := tags_by_form.get(form, 0)) or pack_tags % FIRST_PARADIGM_BIT:
            return tags | pack_tags
        head, _, tail = form.partition("'")
        if head and tail:  # An elided word ("l'eau") or a clitic ("Ann's") is ignored.
            form = tail if len(head) < 3 and head + "'" in tags_by_form else head
            if tags := tags_by_form.get(form, 0):
                return tags | pack_tags
        for length in SUFFIX_LENGTHS:
            if len(form) >= length + MIN_STEM_LENGTH and (tags := tags_by_form.get("-" + form[-length:], 0)):
                break
        return tags | pack_tags | Tag.NOUN | Tag.GUESSED


def find_lexicon_path(language: str) -> Path | None:
    """Return the shipped lexicon file for a language code, or None."""
    path = LEXICON_DIRECTORY / f"{language}.lexicon"
    return path if len(language) <= 3 and language.isalpha() and path.is_file() else None


@cache
def _read_lexicon(path: Path) -> dict[str, int]:
    tags_by_form: dict[str, int] = {}
    for line in path.read_text("utf-8").splitlines():
        names, forms = line.split("\t")
        tags_by_form |= dict.fromkeys(forms.split(), sum(TAGS_BY_NAME[name] for name in names.split("|")))
    return tags_by_form
