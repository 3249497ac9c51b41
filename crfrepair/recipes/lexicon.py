"""Builds a language's part-of-speech lexicon from Universal Dependencies treebanks.

    python -m crfrepair.recipes.lexicon LANGUAGE TREEBANK.conllu...

The shipped lexicons come from these files, none of which is used for evaluation:

    en  en_ewt-ud-train
    es  es_gsd-ud-dev
    fr  fr_gsd-ud-dev, fr_parisstories-ud-train, fr_rhapsodie-ud-train
    de  de_gsd-ud-dev
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from crfrepair.language.lexicon import LEXICON_DIRECTORY, MIN_STEM_LENGTH, SUFFIX_LENGTHS, TAGS_BY_NAME, Tag
from crfrepair.language.tokenizer import normalize_word

MIN_WORD_TAG_FRACTION = 0.12
"""A word gets each tag that at least this fraction of its occurrences have."""
MIN_SUFFIX_TAG_FRACTION = 0.25
MIN_SUFFIX_WORD_COUNT = 8
MAX_RARE_WORD_COUNT = 3
"""Suffix statistics come from the words that occur at most this often, which resemble unlisted words."""

_FORM = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]*)*")


def read_tagged_words(lines: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Yield the normalised form and the tag set of each surface word in CoNLL-U `lines`.

    A contraction ("it's", "del") has the part of speech of its first word, and FINITE if any word has it.
    """
    rows = (line.split("\t") for line in lines if re.match(r"\d+(?:-\d+)?\t", line))
    for row in rows:
        first_id, _, last_id = row[0].partition("-")
        parts = [next(rows) for _ in range(int(first_id), int(last_id) + 1)] if last_id else [row]
        form, part_of_speech, features = normalize_word(row[1]), parts[0][3], parts[0][5]
        if part_of_speech in TAGS_BY_NAME and _FORM.fullmatch(form) and "Typo=Yes" not in features:
            is_finite = any("VerbForm=Fin" in part[5] for part in parts)
            yield form, TAGS_BY_NAME[part_of_speech] | Tag.FINITE * is_finite


def build_lexicon(tagged_words: Iterable[tuple[str, int]]) -> str:
    """Return the text of a lexicon file for `tagged_words`, pairs of a form and a tag set."""
    word_counts: dict[str, Counter[int]] = defaultdict(Counter)
    for form, tags in tagged_words:
        word_counts[form][tags] += 1
    suffix_counts: dict[str, Counter[int]] = defaultdict(Counter)
    for form, counts in word_counts.items():
        commonest_tags = counts.most_common(1)[0][0]
        if counts.total() <= MAX_RARE_WORD_COUNT and commonest_tags != Tag.PROPN:
            for length in SUFFIX_LENGTHS:
                if len(form) >= length + MIN_STEM_LENGTH:
                    suffix_counts["-" + form[-length:]][commonest_tags] += 1
    forms_by_tags: dict[str, list[str]] = defaultdict(list)
    for form, counts in word_counts.items():
        forms_by_tags[_format_common_tags(counts, MIN_WORD_TAG_FRACTION)].append(form)
    for suffix, counts in suffix_counts.items():
        if counts.total() >= MIN_SUFFIX_WORD_COUNT:
            forms_by_tags[_format_common_tags(counts, MIN_SUFFIX_TAG_FRACTION)].append(suffix)
    return "".join(
        f"{names}\t{' '.join(sorted(forms))}\n" for names, forms in sorted(forms_by_tags.items()) if names
    )


def _format_common_tags(counts: Counter[int], min_fraction: float) -> str:
    """Return the names, joined by "|", of the tags that at least `min_fraction` of the occurrences have."""
    min_count = min_fraction * counts.total()
    return "|".join(
        name
        for name, tag in TAGS_BY_NAME.items()
        if sum(count for tags, count in counts.items() if tags & tag) >= min_count
    )


def main() -> None:
    """Write the lexicon of the language and treebanks on the command line to the models directory."""
    parser = argparse.ArgumentParser(description="Build a part-of-speech lexicon from CoNLL-U treebanks.")
    parser.add_argument("language", help="the language code, which names the output file")
    parser.add_argument("treebanks", nargs="+", type=Path, help="CoNLL-U files")
    arguments = parser.parse_args()
    lines = (line for path in arguments.treebanks for line in path.read_text("utf-8").splitlines())
    output_path = LEXICON_DIRECTORY / f"{arguments.language}.lexicon"
    output_path.write_text(build_lexicon(read_tagged_words(lines)), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
