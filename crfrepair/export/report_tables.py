"""Reports as a terminal table, CSV and JSON."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import NamedTuple

from crfrepair.export.sanitizing import sanitize_text
from crfrepair.export.timing import format_timestamp
from crfrepair.reporting.report import Counts, Exchange, Report, aggregate_reports, sum_counts

JSON_VERSION = 1
UNNAMED_LABEL, TOTAL_LABEL = "(no name)", "(all)"
DISCLAIMER = "These are automatic counts from a transcript. They are not a clinical assessment."
UNIT_TITLES = {"": "Counts", "_per_100_words": "Per 100 words", "_per_minute": "Per minute"}
"""The title for each suffix of a metric's name."""
INTERRUPTION_POINT_METRIC = "interruption_points_per_repetition"

_COLUMN_HEADERS = {
    "filled_pauses": "Filled\npauses",
    "cut_off_words": "Cut-off\nwords",
    "repetitions": "Repeti-\ntions",
    "substitutions": "Substi-\ntutions",
    "restarts": "Re-\nstarts",
    "self_repairs": "Self-\nrepairs",
    "clarification_requests": "Clarif.\nrequests",
    "checks": "\nChecks",
}
_MAX_LABEL_LENGTH = 40
_FORMULA_PREFIX = re.compile(r"\s*[=+\-@＝＋－＠]")


class Row(NamedTuple):
    """The metrics of one speaker or file."""

    label: str
    metrics: Mapping[str, float | None]
    is_total: bool = False


def build_speaker_rows(speakers: Mapping[str | None, Counts]) -> list[Row]:
    """Return a row for each speaker and, unless there is exactly one, a row for their total."""
    rows = [
        Row(UNNAMED_LABEL if speaker is None else speaker, counts.compute_metrics())
        for speaker, counts in speakers.items()
    ]
    if len(rows) != 1:
        rows.append(Row(TOTAL_LABEL, sum_counts(speakers.values()).compute_metrics(), is_total=True))
    return rows


def format_metric(value: float | None) -> str:
    """Format a count or a rate for display, or return "-" for None."""
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


def format_location(exchange: Exchange) -> str:
    """Return the turn number of `exchange` and its time, if known."""
    return f"turn {exchange.turn}" + ("" if exchange.time is None else f", {format_timestamp(exchange.time)}")


def format_table(reports: Sequence[Report]) -> str:
    """Return the metrics and clarification requests of each report as plain text."""
    paragraphs = []
    for report in reports:
        paragraphs.append(_join_lines([report.name, *(f"Note: {warning}" for warning in report.warnings)]))
        if report.speakers:
            paragraphs.append(_tabulate_rows(build_speaker_rows(report.speakers)))
        if requests := [exchange for exchange in report.exchanges if exchange.kind == "request"]:
            paragraphs.append("Clarification requests")
            paragraphs += [_join_lines(_format_exchange(request)) for request in requests]
    if len(reports) > 1:
        paragraphs.append(f"All {len(reports)} files, by speaker's name")
        paragraphs.append(_tabulate_rows(build_speaker_rows(aggregate_reports(reports))))
    return "\n\n".join([*paragraphs, DISCLAIMER]) + "\n"


def _join_lines(lines: Iterable[str]) -> str:
    return "\n".join(map(sanitize_text, lines))


def _tabulate_rows(rows: Sequence[Row]) -> str:
    from tabulate import SEPARATING_LINE, tabulate

    lines: list[list[str] | str] = []
    for suffix, title in UNIT_TITLES.items():
        word_metric = "words" + suffix
        if suffix and not any(row.metrics.get(word_metric, 1) for row in rows):
            continue
        if suffix:
            lines += SEPARATING_LINE, [title]
        for label, metrics, _ in rows:
            cells = [
                sanitize_text(label)[:_MAX_LABEL_LENGTH],
                format_metric(metrics[word_metric]) if word_metric in metrics else "",
                *(format_metric(metrics[measure + suffix]) for measure in _COLUMN_HEADERS),
                "" if suffix else format_metric(metrics[INTERRUPTION_POINT_METRIC]),
            ]
            lines.append(cells)
    headers = ["\nCounts", "\nWords", *_COLUMN_HEADERS.values(), "Points\nper rep."]
    return tabulate(lines, headers, disable_numparse=True, colalign=["left", *["right"] * (len(headers) - 1)])


def _format_exchange(exchange: Exchange) -> Iterator[str]:
    phrase_suffix = f', about "{exchange.about}"' if exchange.about else ""
    yield f"  {format_location(exchange)}, probability {exchange.probability:.2f}{phrase_suffix}"
    yield f"    {exchange.previous_speaker or UNNAMED_LABEL}: {exchange.previous_text}"
    yield f"  > {exchange.speaker or UNNAMED_LABEL}: {exchange.text}"
    if exchange.next_text:
        yield f"    {exchange.next_speaker or UNNAMED_LABEL}: {exchange.next_text}"


def format_csv(reports: Sequence[Report]) -> str:
    """Return a CSV row for each speaker, file and total. `scope` tells them apart, whatever their names."""
    rows: list[list[object]] = [["scope", "file", "speaker", *Counts().compute_metrics(), "warnings"]]

    def add_row(scope: str, report: Report | None, speaker: str | None, counts: Counts) -> None:
        file_name, warnings = (report.name, " ".join(report.warnings)) if report else (None, None)
        rows.append([scope, file_name, speaker, *counts.compute_metrics().values(), warnings])

    for report in reports:
        for speaker, counts in report.speakers.items():
            add_row("speaker", report, speaker, counts)
        add_row("file", report, None, report.total)
    if len(reports) > 1:
        speakers = aggregate_reports(reports)
        for speaker, counts in speakers.items():
            add_row("speaker in all files", None, speaker, counts)
        add_row("all files", None, None, sum_counts(speakers.values()))
    return _write_csv(rows)


def format_exchanges_csv(reports: Sequence[Report]) -> str:
    """Return a CSV row for each clarification request and check."""
    header = ["file", *(field.name for field in fields(Exchange))]
    rows = ([report.name, *vars(exchange).values()] for report in reports for exchange in report.exchanges)
    return _write_csv([header, *rows])


def _write_csv(rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    # Quoting keeps a semicolon from starting a cell in a spreadsheet that also splits on those.
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_escape_cell, row) for row in rows)
    return buffer.getvalue()


def _escape_cell(cell: object) -> object:
    """Prefix with an apostrophe any text that a spreadsheet would evaluate as a formula."""
    if not isinstance(cell, str):
        return cell
    text = sanitize_text(cell)
    return "'" + text if _FORMULA_PREFIX.match(text) else text


def format_json(reports: Sequence[Report]) -> str:
    """Return all metrics, warnings and exchanges as one JSON document."""
    file_records = [
        {
            "file": report.name,
            "language": report.language,
            "warnings": report.warnings,
            **_serialize_speakers(report.speakers),
            "clarifications": list(map(vars, report.exchanges)),
        }
        for report in reports
    ]
    document = {"format": "crfrepair-report", "version": JSON_VERSION, "files": file_records}
    document |= _serialize_speakers(aggregate_reports(reports))
    return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def _serialize_speakers(speakers: Mapping[str | None, Counts]) -> dict[str, object]:
    records = [{"speaker": speaker, **counts.compute_metrics()} for speaker, counts in speakers.items()]
    return {"speakers": records, "total": sum_counts(speakers.values()).compute_metrics()}
