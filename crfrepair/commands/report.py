"""`crfrepair report`: repair rates and clarification requests by speaker."""

import argparse
import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import PurePath

from crfrepair.clarification.model import ClarificationModel, load_clarification_model
from crfrepair.cleaning.cleaner import Cleaner
from crfrepair.cleaning.open_model import is_open_model_selected
from crfrepair.commands import files, options
from crfrepair.commands.parallel import get_job_count, map_parallel
from crfrepair.commands.tasks import build_tasks
from crfrepair.errors import UsageError
from crfrepair.export import report_tables
from crfrepair.export.report_html import render_report_page
from crfrepair.export.sanitizing import sanitize_text
from crfrepair.formats.document import Document
from crfrepair.formats.registry import read_parts
from crfrepair.reporting.builder import ReportBuilder
from crfrepair.reporting.events import find_document_events
from crfrepair.reporting.report import Report

MIN_PARALLEL_BYTES = 1 << 20
"""Inputs with a smaller total size are finished before a worker has loaded its models."""

_FORMATTERS: dict[str, Callable[[Sequence[Report]], str]] = {
    "table": report_tables.format_table,
    "csv": report_tables.format_csv,
    "json": report_tables.format_json,
    "html": render_report_page,
    "requests": report_tables.format_exchanges_csv,
}
_FORMAT_BY_EXTENSION = {".txt": "table", ".csv": "csv", ".json": "json", ".html": "html", ".htm": "html"}
_DEFAULT_MODEL = "en"

logger = logging.getLogger("crfrepair")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `report` to its parser."""
    parser.usage = "%(prog)s [FILE ...] [-o OUT] [options]"
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="transcripts or directories (default: standard input)"
    )
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        metavar="OUT",
        help="a .csv, .json, .html or .txt file; may be repeated (default: standard output)",
    )
    parser.add_argument(
        "--to", choices=_FORMATTERS, help="the output format (default: from OUT's extension, or else table)"
    )
    parser.add_argument(
        "--requests", metavar="CSV", help="also write each request and check with its context"
    )
    parser.add_argument(
        "--threshold",
        type=options.make_number_parser(0, 1),
        default=0.5,
        metavar="P",
        help="the probability from which a turn counts as a request or check (default: 0.5)",
    )
    parser.add_argument(
        "--clarification-model",
        metavar="FILE",
        help="a model from train --task clarification, or en for the shipped non-commercial model "
        "(default: en, or none with the model en-open)",
    )
    parser.add_argument(
        "-j",
        "--jobs",
        type=options.make_number_parser(1, number_type=int),
        metavar="N",
        help="the number of processes (default: the number of CPUs)",
    )
    options.add_cleaner_options(parser, has_removal_options=False)
    options.add_format_options(parser)


def run_command(args: argparse.Namespace) -> int:
    """Run `report` with parsed arguments, and return the exit status."""
    if args.format in ("table", "html"):
        raise UsageError(f"--format is the input's format; for the output, use --to {args.format}")
    outputs = [(name, args.to or _infer_format(name)) for name in args.output or [files.STANDARD_STREAM]]
    if args.requests:
        outputs.append((args.requests, "requests"))
    input_names = list(
        dict.fromkeys(chain.from_iterable(map(_list_files, files.get_input_names(args.files))))
    )
    files.check_outputs([name for name, _ in outputs], input_names)
    _load_model(args)  # An invalid model is reported before any output is opened.
    cleaner = options.make_cleaner(args)
    # Opening every output first reports a bad path at once, and keeps none unless all are complete.
    with ExitStack() as stack:
        output_files = [stack.enter_context(files.open_output(name, input_names)) for name, _ in outputs]
        reports = _build_reports(args, cleaner, input_names)
        for file, (name, output_format) in zip(output_files, outputs, strict=True):
            text = _FORMATTERS[output_format](reports)
            # Excel reads a CSV file as UTF-8 only if it starts with a byte order mark.
            is_csv_file = output_format in ("csv", "requests") and name != files.STANDARD_STREAM
            encoding = "utf-8-sig" if is_csv_file and not text.isascii() else "utf-8"
            file.write(text.encode(encoding, "backslashreplace"))
    if (files.STANDARD_STREAM, "table") not in outputs:
        for report in reports:
            for warning in report.warnings:
                logger.warning("%s: %s", sanitize_text(report.name), warning)
    return 0


def _infer_format(output_name: str) -> str:
    if output_name == files.STANDARD_STREAM:
        return "table"
    if (output_format := _FORMAT_BY_EXTENSION.get(PurePath(output_name).suffix.lower())) is None:
        raise UsageError(
            f"cannot infer the output format of {output_name}: "
            "use the extension .csv, .json, .html or .txt, or pass --to"
        )
    return output_format


def _list_files(name: str) -> list[str]:
    return [task.source for task in build_tasks([name], {}, False)] if os.path.isdir(name) else [name]


def _load_model(args: argparse.Namespace) -> ClarificationModel | None:
    """Return the clarification model, or None if the user chose en-open to avoid non-commercial models."""
    if args.clarification_model is not None:
        is_shipped = args.clarification_model == _DEFAULT_MODEL and not os.path.isfile(_DEFAULT_MODEL)
        return load_clarification_model(None if is_shipped else args.clarification_model)
    return None if is_open_model_selected(args.model) else load_clarification_model()


def _build_reports(args: argparse.Namespace, cleaner: Cleaner, names: Sequence[str]) -> list[Report]:
    jobs, build_report = get_job_count(args.jobs), partial(_build_report, args, cleaner)
    is_batch = len(names) > 1 and files.STANDARD_STREAM not in names
    if is_batch and sum(map(os.path.getsize, names)) > MIN_PARALLEL_BYTES:
        return list(map_parallel(build_report, names, min(jobs, len(names))))
    return [build_report(name, jobs) for name in names]


def _build_report(args: argparse.Namespace, cleaner: Cleaner, name: str, jobs: int = 1) -> Report:
    """A long text's repairs are found in `jobs` processes, while this one scores the turns in order."""
    display_name = files.get_display_name(name)
    with files.open_input(name) as file:
        parts = read_parts(file, display_name, args.format, args.column, args.encoding)
        cleaner, first_parts = options.resolve_language(cleaner, parts)
        cleaner = cleaner.for_turns(first_parts[0].turns)
        builder = ReportBuilder(display_name, cleaner.language, _load_model(args), args.threshold)
        pending_parts = deque[Document]()

        def iterate_parts() -> Iterator[Document]:
            for part in chain(first_parts, parts):
                pending_parts.append(part)
                yield part

        jobs = jobs if len(first_parts) >= options.MIN_PARALLEL_PARTS else 1
        with closing(map_parallel(partial(find_document_events, cleaner), iterate_parts(), jobs)) as results:
            for blocks in results:
                builder.add_turns(pending_parts.popleft().turns, blocks)
    return builder.build_report()
