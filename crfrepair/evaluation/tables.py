"""Format detection scores and errors for a terminal."""

from collections.abc import Iterable, Sequence

from tabulate import tabulate

from crfrepair.evaluation.metrics import DETECTION, EVENTS, KINDS, LENGTHS, TYPES, DetectionError, Scores
from crfrepair.export.sanitizing import sanitize_text

_PUBLISHED_ERROR_RATES = dict(zip(EVENTS, (46.08, 23.69, 28.60), strict=True))
_PUBLISHED_NOTE = "\n* Lease, Charniak and Johnson, on other data: the RT-04 reference transcripts."


def format_scores(scores: Scores) -> str:
    """Return the score tables and the signature. A measure with no gold example is omitted."""
    sections = {"Detection": DETECTION, "Type": TYPES, "Length": LENGTHS, "Kind": KINDS}
    tables = [_format_section(title, names, scores) for title, names in sections.items()]
    rows = [
        (name, score.error_rate, score.true, _PUBLISHED_ERROR_RATES[name])
        for name in EVENTS
        if (score := scores[name]).true
    ]
    if rows:
        headers = "Error rate", "%", "True", "Published*"
        tables.append(tabulate(rows, headers, floatfmt=".1f", intfmt=",") + _PUBLISHED_NOTE)
    return "\n\n".join([*filter(None, tables), f"Signature: {scores.signature}"])


def format_errors(errors: Iterable[DetectionError]) -> str:
    """Return one line per error: its kind, its location, and its words between `>>` and `<<` in context."""
    lines = []
    for error in errors:
        location = ":".join(filter(None, (error.conversation, str(error.utterance), error.speaker)))
        context = f"{error.before} >>{error.text}<< {error.after}".strip()
        lines.append(sanitize_text(f"{error.kind:<11}  {location}  {context}"))
    return "\n".join(lines)


def _format_section(title: str, names: Sequence[str], scores: Scores) -> str:
    rows = [
        (
            name,
            score.precision,
            score.recall,
            score.f,
            f"{score.low:.1f}-{score.high:.1f}",
            score.true,
            score.predicted,
        )
        for name in names
        if (score := scores[name]).true or name in DETECTION
    ]
    headers = title.ljust(13), "P", "R", "F", "95% interval", "True", "Predicted"
    return tabulate(rows, headers, floatfmt=".1f", intfmt=",") if rows else ""
