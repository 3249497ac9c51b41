"""Language packs: the language-specific data of the cleaning rules, read from a TOML file.

docs/language-packs.md specifies the format.
"""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from crfrepair.errors import InputError, UsageError
from crfrepair.language.codes import get_language_code
from crfrepair.language.context_rules import ContextRule, RuleIndex, WordSet
from crfrepair.language.lexicon import (
    FIRST_PARADIGM_BIT,
    TAGS_BY_NAME,
    PartOfSpeechLexicon,
    Tag,
    find_lexicon_path,
)
from crfrepair.language.token_view import PhraseMatcher
from crfrepair.language.tokenizer import hash_word, normalize_word
from crfrepair.language.word_classes import WordClass

FORMAT = 1

_CLASS_LISTS = {
    "fillers": WordClass.FILLER,
    "responses": WordClass.RESPONSE,
    "doubtful_fillers": WordClass.AMBIGUOUS_FILLER,
    "answers": WordClass.ANSWER,
    "numbers": WordClass.NUMBER,
    "emphasis": WordClass.EMPHASIS,
    "reduplications": WordClass.REDUPLICATION,
    "function": WordClass.FUNCTION,
    "subjects": WordClass.SUBJECT,
    "incomplete": WordClass.INCOMPLETE,
    "capitalised": WordClass.CAPITALISED,
    "links": WordClass.LINK,
    "coordinators": WordClass.COORDINATOR,
    "prefixes": WordClass.PREFIX,
    "abbreviations": WordClass.ABBREVIATION,
    "introductions": WordClass.INTRODUCTION,
    "clause_links": WordClass.CLAUSE_LINK,
    "subordinators": WordClass.SUBORDINATOR,
    "reporting": WordClass.REPORTING,
    "fronted": WordClass.FRONTED,
    "verb_leads": WordClass.VERB_LEAD,
    "compounds": WordClass.COMPOUND,
    "modifiers": WordClass.MODIFIER,
    "negations": WordClass.NEGATION,
    "relatives": WordClass.RELATIVE,
    "negative_determiners": WordClass.NEGATIVE_DETERMINER,
    "light_verbs": WordClass.LIGHT_VERB,
    "questions": WordClass.QUESTION,
}
"""The keys of [words] that set a bit of `TokenTable.class_flags`."""
_TAG_LISTS = {
    "determiners": Tag.DET,
    "prepositions": Tag.ADP,
    "auxiliaries": Tag.AUX,
    "questions": Tag.INTERROGATIVE,
    "subjects": Tag.PRON,
}
"""The keys of [words] that add a tag to the lexicon."""
_TAGS_BY_FORM = {f"@{name.lower()}": tag for name, tag in TAGS_BY_NAME.items()}
_WORD_KEYS = tuple(_CLASS_LISTS | _TAG_LISTS)
_PHRASE_KEYS = (
    *("corrections", "explicit_corrections", "retractions", "weak_corrections", "editing"),
    *("markers", "asides", "answers", "formulas", "commands", "idioms", "correlatives", "mentions"),
)
_RULE_TABLES = ("kept_fillers", "found_fillers", "kept_markers", "kept_corrections", "doubles")
_TOP_LEVEL_KEYS = (
    *("format", "language", "name", "emphasis_endings", "null_subject"),
    *("words", "lists", "paradigms", "phrases", *_RULE_TABLES),
)
_RULE_WORD_SET_KEYS = ("after", "not_after", "before", "not_before", "between", "cue", "cue_after", "opener")
_RULE_KEYS = ("words", *_RULE_WORD_SET_KEYS, "next", "reach", "comma", "below")
_DEFAULT_MAX_DISTANCE, _MAX_DISTANCE_LIMIT = 7, 50
_TYPE_NAMES = {str: "string", dict: "table", int: "whole number", float: "decimal number", bool: "boolean"}
ANY_VERB = hash_word("@verb")
"""The key in `LanguagePack.doubles` of the rules that apply to every verb."""


@dataclass(frozen=True, eq=False)
class LanguagePack:
    """A loaded pack. Phrase matchers and rule indices are named after their keys in the file."""

    language: str
    name: str
    class_flags: Mapping[str, int]
    """`WordClass` flags by normalised word, for `Tokenizer`."""
    lexicon: PartOfSpeechLexicon
    """The shipped parts of speech for `language`, if any, with the pack's tags and paradigms."""
    emphasis_endings: tuple[str, ...]
    null_subject: bool
    has_function_words: bool
    corrections: PhraseMatcher
    """Editing terms that announce a correction, including the next three matchers' phrases."""
    explicit_corrections: PhraseMatcher
    """Includes `retractions`."""
    retractions: PhraseMatcher
    weak_corrections: PhraseMatcher
    editing: PhraseMatcher
    """All editing terms, including `corrections`."""
    markers: PhraseMatcher
    asides: PhraseMatcher
    """Phrases that commas set off, including `markers`."""
    answers: PhraseMatcher
    formulas: PhraseMatcher
    commands: PhraseMatcher
    idioms: PhraseMatcher
    correlatives: PhraseMatcher
    mentions: PhraseMatcher
    kept_fillers: RuleIndex
    found_fillers: RuleIndex
    kept_markers: RuleIndex
    kept_corrections: RuleIndex
    doubles: RuleIndex


@cache
def list_shipped_packs() -> dict[str, Path]:
    """Return the pack files by language code: from the installed package, or from rules/ in a checkout."""
    package_directory = Path(__file__).parents[1]
    installed_directory = package_directory / "packs"
    directory = installed_directory if installed_directory.is_dir() else package_directory.parent / "rules"
    return {path.stem: path for path in sorted(directory.glob("*.toml"))}


def has_pack(language: str | PathLike[str]) -> bool:
    """Return whether `language` is the code of a shipped pack or the path of a .toml file."""
    name = fspath(language).lower()
    return name.endswith(".toml") or get_language_code(name) in list_shipped_packs()


def build_minimal_pack(
    language: str, fillers: Sequence[str], editing: Sequence[str], markers: Sequence[str]
) -> LanguagePack:
    """Return a pack for `language` that holds only these fillers, editing terms and discourse markers."""
    words, phrases = {"fillers": " ".join(fillers)}, {"editing": list(editing), "markers": list(markers)}
    return _build_pack({"format": FORMAT, "language": language, "words": words, "phrases": phrases})


def load_pack(language: str | PathLike[str]) -> LanguagePack:
    """Load a pack. Each file is parsed once, and again only if it changes.

    Args:
        language: A language code such as "en" or "en-GB", or the path of a .toml file.

    Returns:
        The pack.

    Raises:
        UsageError: No pack is shipped for the code.
        InputError: The file cannot be read or is not a valid pack.
    """
    name = fspath(language)
    if not name.lower().endswith(".toml"):
        if shipped_path := list_shipped_packs().get(get_language_code(name)):
            return _read_pack(shipped_path, 0)
        choices = ", ".join(list_shipped_packs())
        raise UsageError(
            f"no pack for the language {name!r}: choose from {choices}, or give a .toml pack file"
        )
    try:
        return _read_pack(Path(name).absolute(), Path(name).stat().st_mtime_ns)
    except OSError as error:
        raise InputError(f"cannot read this pack: {error.strerror}", name) from None


@lru_cache(maxsize=32)
def _read_pack(path: Path, modification_time: int) -> LanguagePack:
    """Parse the pack at `path`. `modification_time` is only part of the cache key."""
    try:
        return _build_pack(tomllib.loads(path.read_text("utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError("a pack must be saved as UTF-8", path) from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}", path) from None
    except RecursionError:
        raise InputError("lists or tables are nested too deeply", path) from None
    except InputError as error:
        raise InputError(error.cause, path) from None


def _build_pack(document: dict[str, Any]) -> LanguagePack:
    if document.get("format") != FORMAT:
        raise InputError(f"this version reads packs with `format = {FORMAT}`, not {document.get('format')!r}")
    _check_keys(document, _TOP_LEVEL_KEYS, "the pack")
    if not (language := _get_value(document, "language", "")):
        raise InputError('`language` must give a code, such as "en"')
    word_table, list_table, paradigm_table, phrase_table = (
        _get_value(document, key, dict[str, Any]()) for key in ("words", "lists", "paradigms", "phrases")
    )
    _check_keys(word_table, _WORD_KEYS, "[words]")
    _check_keys(phrase_table, _PHRASE_KEYS, "[phrases]")
    word_lists = _WordLists(dict.fromkeys(_WORD_KEYS, "") | paradigm_table | list_table | word_table)
    paradigm_bits = {name: FIRST_PARADIGM_BIT << number for number, name in enumerate(paradigm_table)}
    lexicon = PartOfSpeechLexicon(
        find_lexicon_path(language), word_lists.collect_flags({**paradigm_bits, **_TAG_LISTS})
    )
    phrases = {key: _get_array(phrase_table, key, str) for key in _PHRASE_KEYS}
    phrases["explicit_corrections"] += phrases["retractions"]
    phrases["corrections"] += phrases["explicit_corrections"] + phrases["weak_corrections"]
    phrases["editing"] += phrases["corrections"]
    phrases["asides"] += phrases["markers"]
    fields: dict[str, Any] = {key: PhraseMatcher(texts) for key, texts in phrases.items()}
    fields |= {key: _build_rule_index(document, key, word_lists, lexicon.get_tags) for key in _RULE_TABLES}
    return LanguagePack(
        language=language,
        name=_get_value(document, "name", language),
        class_flags=word_lists.collect_flags(_CLASS_LISTS),
        lexicon=lexicon,
        emphasis_endings=tuple(normalize_word(_get_value(document, "emphasis_endings", "")).split()),
        null_subject=_get_value(document, "null_subject", False),
        has_function_words=bool(word_lists.get_forms("function")),
        **fields,
    )


class _WordLists:
    """Named word lists, in which `$name` includes another list."""

    def __init__(self, texts: dict[str, Any]) -> None:
        self._texts = texts
        self._expanded: dict[str, frozenset[str] | None] = {}  # None while a list is being expanded

    def get_forms(self, name: str) -> frozenset[str]:
        """Return the normalised words of the list `name`."""
        if name not in self._texts:
            raise InputError(f"there is no list named ${name}")
        if name not in self._expanded:
            self._expanded[name] = None
            self._expanded[name] = self.expand_text(_get_value(self._texts, name, ""))
        if (forms := self._expanded[name]) is None:
            raise InputError(f"the list ${name} includes itself")
        return forms

    def expand_text(self, text: str) -> frozenset[str]:
        """Return the normalised words of `text`, with those of the lists that it includes."""
        items = [item.removesuffix(",") or "," for item in text.split()]
        if "." in items:  # "." matches any punctuation, so it implies ",".
            items.append(",")
        forms = frozenset(normalize_word(item) for item in items if item[0] != "$")
        return forms.union(*(self.get_forms(item[1:]) for item in items if item[0] == "$"))

    def collect_flags(self, bits_by_list: Mapping[str, int]) -> dict[str, int]:
        """Return, for each word, the union of the bits of the lists that hold it."""
        flags: dict[str, int] = {}
        for name, bit in bits_by_list.items():
            for form in self.get_forms(name):
                flags[form] = flags.get(form, 0) | bit
        return flags


def _build_rule_index(
    document: dict[str, Any], table_name: str, word_lists: _WordLists, get_tags: Callable[[str], int]
) -> RuleIndex:
    rules_by_word: dict[int, tuple[ContextRule, ...]] = {}
    for table in _get_array(document, table_name, dict):
        _check_keys(table, _RULE_KEYS, f"[[{table_name}]]")
        forms = word_lists.expand_text(_get_value(table, "words", ""))
        if not forms:
            raise InputError(f"each [[{table_name}]] needs `words`")
        rule = _build_rule(table, word_lists, get_tags)
        for word_id in map(hash_word, forms):
            rules_by_word[word_id] = *rules_by_word.get(word_id, ()), rule
    return rules_by_word


def _build_rule(table: dict[str, Any], word_lists: _WordLists, get_tags: Callable[[str], int]) -> ContextRule:
    max_distance = _get_value(table, "reach", _DEFAULT_MAX_DISTANCE)
    if not 1 <= max_distance <= _MAX_DISTANCE_LIMIT:
        raise InputError(f"`reach` must be from 1 to {_MAX_DISTANCE_LIMIT}, not {max_distance}")
    word_sets = {
        key: _build_word_set(word_lists.expand_text(_get_value(table, key, "")), get_tags)
        for key in _RULE_WORD_SET_KEYS
    }
    next_phrases = None
    if texts := _get_array(table, "next", str):
        next_phrases = (
            PhraseMatcher(text for text in texts if not text.endswith(".")),
            PhraseMatcher(text for text in texts if text.endswith(".")),
        )
    return ContextRule(
        **word_sets,
        max_distance=max_distance,
        next_phrases=next_phrases,
        comma=_get_value(table, "comma", False),
        below=_get_value(table, "below", 2.0),
    )


def _build_word_set(forms: frozenset[str], get_tags: Callable[[str], int]) -> WordSet | None:
    """Return the set of `forms`, in which "@verb" stands for every word with `Tag.VERB`; None if empty."""
    if not forms:
        return None
    tags = sum(tag for form, tag in _TAGS_BY_FORM.items() if form in forms)
    return WordSet(frozenset(map(hash_word, forms)), tags, get_tags)


def _get_value[T](table: dict[str, Any], key: str, default: T) -> T:
    """Return `table[key]`, which must have the type of `default`."""
    value = table.get(key, default)
    if type(value) is not type(default):
        raise InputError(f"`{key}` must be a {_TYPE_NAMES[type(default)]}")
    return value


def _get_array[T](table: dict[str, Any], key: str, item_type: type[T]) -> list[T]:
    items = table.get(key, [])
    if not isinstance(items, list) or not all(isinstance(item, item_type) for item in items):
        raise InputError(f"`{key}` must be an array of {_TYPE_NAMES[item_type]}s")
    return list(items)


def _check_keys(table: dict[str, Any], valid_keys: tuple[str, ...], location: str) -> None:
    for key in table:
        if key not in valid_keys:
            raise InputError(f"unknown key `{key}` in {location}: the keys are {', '.join(valid_keys)}")
