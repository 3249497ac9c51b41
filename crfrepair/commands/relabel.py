"""`crfrepair relabel`: add repair types to a corpus that marks only where its repairs are."""

import argparse
import logging
import sys
from pathlib import Path

from crfrepair.commands import corpus_options, options
from crfrepair.commands.files import STANDARD_STREAM, open_output
from crfrepair.errors import UsageError
from crfrepair.export.sanitizing import sanitize_text

logger = logging.getLogger("crfrepair")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.usage = "%(prog)s --typed SMALL --untyped FULL -o OUT [options]"
    for name, metavar, help_suffix in (
        ("typed", "SMALL", "to learn the types from"),
        ("untyped", "FULL", "to type"),
    ):
        parser.add_argument(
            f"--{name}", nargs="+", required=True, metavar=metavar, help=f"the corpus {help_suffix}"
        )
    parser.add_argument("-o", "--output", metavar="OUT", help="the output file (default: standard output)")
    parser.add_argument(
        "--to",
        choices=("brackets", "conll", "conllu", "chat"),
        help="the output format (default: by the extension of OUT, or else the format of FULL)",
    )
    parser.add_argument(
        "--doubts",
        type=options.make_number_parser(1, number_type=int),
        metavar="N",
        help="list the N least confident lines of OUT on standard output",
    )
    corpus_options.add_corpus_options(parser, "all; it applies to FULL", add_lang=True, add_edited=False)


def run_command(args: argparse.Namespace) -> int:
    """Write the typed corpus. Return the exit status."""
    from crfrepair.datasets.readers.brackets import write_brackets
    from crfrepair.datasets.registry import SUFFIXES, TEXT_FORMATS
    from crfrepair.training.relabel import relabel

    output = args.output or STANDARD_STREAM
    if args.doubts and output == STANDARD_STREAM:
        raise UsageError("--doubts writes to standard output, so the corpus needs a file; name one with -o")
    corpus_options.check_output_path(output, [*args.typed, *args.untyped])
    result = relabel(
        args.typed,
        args.untyped,
        lang=args.lang,
        fillers=args.fillers,
        format=args.format,
        encoding=args.encoding,
        part=args.part or "all",
        seed=args.seed,
        progress=sys.stderr.isatty(),
    )
    input_format = result.format if result.format in TEXT_FORMATS else "brackets"
    format = args.to or SUFFIXES.get(Path(output).suffix.lower(), input_format)
    with open_output(output, [*args.typed, *args.untyped]) as file:
        file.write(result.text(format).encode())
    types = [bracket.repetition for utterance in result.utterances for bracket in utterance.brackets]
    logger.info("typed %s repetitions and %s other repairs", f"{sum(types):,}", f"{types.count(False):,}")
    for line, confidence, utterance in result.doubts(args.doubts, format) if args.doubts else ():
        print(f"{output}:{line}: {confidence:.2f} {sanitize_text(write_brackets(utterance))}")
    return 0
