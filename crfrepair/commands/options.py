"""Command-line options that several commands share."""

import argparse
import logging
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice

from crfrepair.cleaning.cleaner import Cleaner
from crfrepair.cleaning.levels import LEVELS
from crfrepair.cleaning.pipeline import METHODS
from crfrepair.commands.files import read_input
from crfrepair.errors import UsageError
from crfrepair.formats.document import Document
from crfrepair.formats.encoding import decode_bytes, normalize_encoding
from crfrepair.formats.registry import FORMATS

DETECTION_OPTIONS = ("lang", "method", "model", "min_confidence")
REMOVAL_OPTIONS = ("level", "keep", "keep_file", "remove", "remove_file")
MIN_PARALLEL_PARTS = 3
"""The number of parts that `resolve_language` reads. A file with fewer is processed without workers."""

_LEVEL_HELP = {
    "none": "nothing",
    "fillers": "filled pauses and word fragments",
    "standard": "also repetitions and corrections",
    "tight": "also discourse markers",
    "clean-verbatim": "also false starts, acknowledgements and sound tags",
}
_METHOD_HELP = {
    "full": "the CRF with neural rescoring",
    "crf": "the CRF alone, which is faster",
    "dime": "a decision tree and a repetition rule",
}

logger = logging.getLogger("crfrepair")


def add_cleaner_options(
    parser: argparse.ArgumentParser, has_removal_options: bool = True, default_language_help: str = "auto"
) -> None:
    """Add the options that `make_cleaner` reads.

    Args:
        parser: The command's parser.
        has_removal_options: Whether the command deletes words. If not, only detection options are added.
        default_language_help: How the help text describes the default language.
    """
    group = parser.add_argument_group("detection")
    group.add_argument(
        "--lang", default="auto", help=f"a language code or a pack file (default: {default_language_help})"
    )
    method_help = "; ".join(f"{method}: {_METHOD_HELP[method]}" for method in METHODS)
    group.add_argument("--method", choices=METHODS, default="full", help=f"{method_help} (default: full)")
    group.add_argument(
        "--model",
        help="the name of a shipped model, or a model file written by train "
        "(default: $CRFREPAIR_MODEL, or else the language's model)",
    )
    group.add_argument(
        "--min-confidence",
        type=make_number_parser(0, 1),
        metavar="P",
        help="ignore repairs whose probability is below P",
    )
    if not has_removal_options:
        parser.set_defaults(level="standard", keep=[], remove=[], keep_file=[], remove_file=[])
        return
    group = parser.add_argument_group("removal")
    level_help = "; ".join(f"{level}: {_LEVEL_HELP[level]}" for level in LEVELS)
    group.add_argument(
        "--level", choices=LEVELS, default="standard", help=f"{level_help} (default: standard)"
    )
    for option, frequency in ("keep", "never"), ("remove", "always"):
        group.add_argument(
            f"--{option}",
            action="append",
            default=[],
            metavar="A,B",
            help=f"words or phrases that are {frequency} removed",
        )
        group.add_argument(
            f"--{option}-file",
            action="append",
            default=[],
            metavar="FILE",
            help=f"like --{option}, from a file with one phrase per line",
        )


def add_format_options(parser: argparse.ArgumentParser) -> None:
    """Add --format, --column and --encoding."""
    group = parser.add_argument_group("input format")
    group.add_argument("--format", help=f"{', '.join(FORMATS)} (default: detected from the name and content)")
    group.add_argument(
        "--column", "--tier", metavar="NAME", help="the column, field or tiers that contain the speech"
    )
    add_encoding_option(group)


def add_encoding_option(group: argparse._ActionsContainer) -> None:
    """Add --encoding to a parser or an argument group."""
    group.add_argument(
        "--encoding",
        type=_parse_encoding,
        metavar="NAME",
        help="the input's encoding, such as cp1251 (default: UTF-8, UTF-16 or Windows-1252, detected)",
    )


def _parse_encoding(name: str) -> str:
    try:
        normalize_encoding(name)
    except UsageError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return name


def make_number_parser(
    minimum: float, maximum: float = math.inf, number_type: type[float] | type[int] = float
) -> Callable[[str], float]:
    """Return an argparse `type` for a finite `number_type` from `minimum` to `maximum`, inclusive."""

    def parse_number(text: str) -> float:
        with suppress(ValueError):
            if minimum <= (value := number_type(text)) <= maximum and value < math.inf:
                return value
        bounds = f"of at least {minimum:g}" if maximum == math.inf else f"from {minimum:g} to {maximum:.10g}"
        description = "a whole number" if number_type is int else "a number"
        raise argparse.ArgumentTypeError(f"{text!r} is not {description} {bounds}")

    return parse_number


def format_flag(destination: str) -> str:
    """Return the flag for an argparse destination, such as `--keep-file` for `keep_file`."""
    return f"--{destination.replace('_', '-')}"


def get_given_flags(args: argparse.Namespace, destinations: Iterable[str]) -> list[str]:
    """Return the flags of those `destinations` that the user specified."""
    return [format_flag(name) for name in destinations if name in args.given_options]


def make_cleaner(args: argparse.Namespace) -> Cleaner:
    """Create a `Cleaner` from the options of `add_cleaner_options`, and warn of any that has no effect.

    Raises:
        UsageError: An option has an invalid value, or --remove is combined with --level none.
        OSError: A phrase file cannot be read.
    """
    if args.level == "none" and (args.remove or args.remove_file):
        raise UsageError("--level none removes nothing, so it cannot be combined with --remove")
    if args.level in ("none", "fillers"):
        for flag in get_given_flags(args, ("method", "min_confidence")):
            logger.warning("%s has no effect with --level %s, which removes no repairs", flag, args.level)
    return Cleaner(
        lang=args.lang,
        level=args.level,
        method=args.method,
        model=args.model,
        keep=_read_phrases(args.keep, args.keep_file),
        remove=_read_phrases(args.remove, args.remove_file),
        min_confidence=args.min_confidence,
    )


def _read_phrases(option_values: Iterable[str], file_names: Iterable[str]) -> list[str]:
    lines = list(option_values)
    for name in file_names:
        file_lines = decode_bytes(read_input(name), name).text.splitlines()
        lines += [line for line in file_lines if not line.lstrip().startswith("#")]
    phrases = (phrase.strip() for line in lines for phrase in line.replace(";", ",").split(","))
    return list(filter(None, phrases))


def resolve_language(cleaner: Cleaner, parts: Iterator[Document]) -> tuple[Cleaner, list[Document]]:
    """Identify the language of a file that is read in parts, so that every part uses the same one.

    Args:
        cleaner: A cleaner whose language may be "auto".
        parts: The file's parts. Up to `MIN_PARALLEL_PARTS` of them are consumed.

    Returns:
        The cleaner to use for the whole file, and the consumed parts.
    """
    first_parts = list(islice(parts, MIN_PARALLEL_PARTS))
    if len(first_parts) > 1:
        cleaner = cleaner.for_turns([turn for part in first_parts for turn in part.turns])
    return cleaner, first_parts
