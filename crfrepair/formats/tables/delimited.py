"""CSV and TSV. The `csv` module reports neither a cell's offset nor its quoting, and editing needs both."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from crfrepair.errors import InputError
from crfrepair.formats.document import Document, EditProvider, TimeMap
from crfrepair.formats.encoding import decode_bytes, get_line_number
from crfrepair.formats.residual_phrases import warn_of_residual_phrases
from crfrepair.formats.tables.columns import TEXT_NAME, WORD_NAME, find_text_column, normalize_name
from crfrepair.formats.tables.rows import MAX_ROWS, TableSpeech, check_row_count
from crfrepair.transcript import Edit, Splice, splice

_SAMPLE_ROWS = 30
"""The number of rows that are examined for the delimiter and the header."""
_RAGGED_PENALTY = 0.9
_FORMULA_PREFIXES = tuple("=+-@")
_QUOTED_CELL = re.compile(r' *+"((?:[^"]++|"")*+)" *+')
_COLUMN_NAME = re.compile(r"[^\s.,?!]*+(?: [^\s.,?!]++){0,2}")


class _Row(NamedTuple):
    offset: int
    cells: list[str]
    """As written, including quotation marks."""


def read_csv(data: bytes, column: str | None) -> Document:
    """Read a table whose delimiter is a comma, unless a semicolon, tab or bar fits better."""
    return DelimitedDocument(data, column, ",;\t|")


def read_tsv(data: bytes, column: str | None) -> Document:
    """Read a table whose delimiter is a tab, unless a comma, semicolon or bar fits better."""
    return DelimitedDocument(data, column, "\t,;|")


class DelimitedDocument(Document):
    """A table, optionally with a header and title rows. A row whose speech is deleted remains.

    Args:
        data: The file.
        column: The name or number of the column that holds the speech, or None to detect it.
        delimiters: The candidate delimiters, in order of preference.

    Raises:
        InputError: The quoting is invalid, a row is too long, or the speech column is ambiguous.
    """

    def __init__(self, data: bytes, column: str | None, delimiters: str) -> None:
        self._source = decode_bytes(data)
        text = self._source.text
        self._delimiter = max(delimiters, key=lambda delimiter: _score_delimiter(text, delimiter, column))
        rows = list(islice(_iterate_rows(text, self._delimiter), MAX_ROWS + 1))
        check_row_count(len(rows))
        self._names, first_data_row = _read_header(rows[:_SAMPLE_ROWS], column)
        self._rows = rows[first_data_row:]
        width = len(self._names)
        for offset, cells in self._rows:
            if len(cells) > width and any(map(_unquote_cell, cells[width:])):
                cause = f"{len(cells)} cells under a header of {width}; is a {self._delimiter!r} unquoted?"
                raise InputError(cause, line=get_line_number(text, offset))
        self._text_index = find_text_column(self._names, self._read_column, column) if rows else 0
        self._speech = TableSpeech(self._names, self._read_column, self._text_index)
        self.turns = self._speech.turns

    def render(self, edits: Sequence[Edit]) -> bytes:
        splices = []
        for row_index, text in self._speech.apply_edits(edits).items():
            row = self._rows[row_index]
            first_character = text.lstrip()[:1]
            old_first_character = _unquote_cell(row.cells[self._text_index]).lstrip()[:1]
            if first_character in _FORMULA_PREFIXES and first_character != old_first_character:
                text = "'" + text  # Otherwise a spreadsheet would evaluate the cell as a formula.
            splices.append(self._replace_cell(row, self._text_index, text))
        return self._source.encode(splice(self._source.text, splices))

    def find_edits(self, editor: EditProvider) -> list[Edit]:
        """Return the edits of `editor`, and log the other columns that contain a phrase that it removes."""
        if editor.remove:
            other_columns = (
                (f"column {name.strip()}", self._read_column(index))
                for index, name in enumerate(self._names)
                if index != self._text_index
            )
            warn_of_residual_phrases(editor.remove, other_columns)
        return editor.edits(self.turns)

    def retime(self, map_time: TimeMap) -> bytes:
        """Return the unedited file with each start, end and duration passed through `map_time`."""
        cells = self._speech.times.retime(map_time)
        splices = sorted(
            self._replace_cell(self._rows[row], column, str(value)) for row, column, value in cells
        )
        return self._source.encode(splice(self._source.text, splices))

    def _read_column(self, index: int) -> list[str]:
        return [_unquote_cell(cells[index]) if index < len(cells) else "" for _, cells in self._rows]

    def _replace_cell(self, row: _Row, index: int, value: str) -> Splice:
        """Return the splice that writes `value` in a cell, quoted if the cell was or now has to be."""
        old_cell, escaped = row.cells[index], value.replace('"', '""')
        start = row.offset + sum(map(len, row.cells[:index])) + index
        if quoted := _QUOTED_CELL.fullmatch(old_cell):
            return Splice(start + quoted.start(1), start + quoted.end(1), escaped)
        gains_quote = value.lstrip().startswith('"') and not old_cell.lstrip().startswith('"')
        empties_row = not value and len(row.cells) == 1
        needs_quotes = gains_quote or empties_row or self._delimiter in value
        return Splice(start, start + len(old_cell), f'"{escaped}"' if needs_quotes else value)


def _unquote_cell(cell: str) -> str:
    quoted = '"' in cell and _QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _iterate_rows(text: str, delimiter: str) -> Iterator[_Row]:
    """Yield the rows that are not empty."""
    # Many programs write TSV without quoting, so there a quotation mark may be literal.
    quoted_character, unquoted_start = (r'[^"\t]', "") if delimiter == "\t" else ('[^"]', '(?! *")')
    terminators = rf"{re.escape(delimiter)}\r\n"
    quoted, unquoted = rf' *+"(?:{quoted_character}++|"")*+" *+', rf"{unquoted_start}[^{terminators}]*+"
    cell_pattern = re.compile(rf"({quoted}|{unquoted})(\r\n|[{terminators}]|\Z)")
    offset = 0
    while offset < len(text):
        row = _Row(offset, [])
        terminator = delimiter
        while terminator == delimiter:
            if not (match := cell_pattern.match(text, offset)):
                cause = "a quoted cell is not closed before a delimiter or the end of a line"
                raise InputError(cause, line=get_line_number(text, offset))
            cell, terminator = match.groups()
            row.cells.append(cell)
            offset = match.end()
        if any(cell.strip(' "') for cell in row.cells):
            yield row


def _score_delimiter(text: str, delimiter: str, column: str | None) -> tuple[bool, float]:
    """Return whether `delimiter` reveals a text column, and how well it splits the first rows."""
    rows: list[_Row] = []
    try:
        rows.extend(islice(_iterate_rows(text, delimiter), _SAMPLE_ROWS))
    except InputError:
        rows.append(_Row(0, []))
    if (header_index := _find_named_header(rows, column)) is not None:
        width = len(rows[header_index].cells)
        is_ragged = any(len(cells) != width for _, cells in rows[header_index:])
        return True, width - _RAGGED_PENALTY * is_ragged
    row_counts_by_width = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return False, max(row_counts_by_width.values(), default=0)


def _count_filled_cells(rows: Sequence[_Row]) -> list[int]:
    return [sum(bool(_unquote_cell(cell).strip()) for cell in cells) for _, cells in rows]


def _find_named_header(rows: Sequence[_Row], column: str | None) -> int | None:
    """Return the index of the first row that names a text column, skipping a title such as "Transcript"."""
    filled_counts = _count_filled_cells(rows)
    requested_name = normalize_name(column) if column and not column.isdigit() else None
    for index, (_, cells) in enumerate(rows):
        names = list(map(normalize_name, cells))
        is_title = filled_counts[index] <= 1 < max(filled_counts[index : index + 2])
        has_text_name = requested_name in names or WORD_NAME in names or any(map(TEXT_NAME.fullmatch, names))
        if has_text_name and not is_title:
            return index
    return None


def _read_header(rows: Sequence[_Row], column: str | None) -> tuple[list[str], int]:
    """Return the column names, or numbers if there is no header, and the index of the first data row."""
    if not rows:
        return [], 0
    index = _find_named_header(rows, column)
    if index is None:
        filled_counts = _count_filled_cells(rows)
        index = next(
            (index for index, count in enumerate(filled_counts) if count * 2 > max(filled_counts)), 0
        )
        if not all(_COLUMN_NAME.fullmatch(_unquote_cell(cell).strip()) for cell in rows[index].cells):
            return [str(number) for number in range(1, len(rows[index].cells) + 1)], index
    return list(map(_unquote_cell, rows[index].cells)), index + 1
