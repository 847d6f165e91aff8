"""Where the table is in a text file: its delimiter, its header, and the lines above it.

DuckDB's own sniffer is not used, since it skips leading rows that do not fit its guess without a word.
"""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gtnrec.io.tables.headers import DATE, NAMES, NUMBER, all_like, key, matching
from gtnrec.io.tables.limits import MOST_COLUMNS

DELIMITERS = ("\t", ",", ";", "|", "::")
WHITE_SPACE = " \t"  # as a delimiter, any run of these
COMMENT_MARKS = "#", "%", "//"  # which may come before the names in a header


@dataclass(frozen=True)
class Layout:
    delimiter: str
    skip: int  # records before the first row of data, the header included
    lines_above: int  # the lines that those take, but for empty ones
    titles: int  # how many of those records are neither empty nor the header
    width: int
    header: list[str] | None
    padded: bool  # the cells were set off by spaces, as in "user, item"


class _Fit(NamedTuple):
    """How well a delimiter suits a file. The fields are in order of importance."""

    has_known_header: bool = False
    has_columns: bool = False
    share_of_full_rows: float = 0.0
    is_full_below_header: bool = False


def find_layout(lines: Sequence[str], named: Sequence[str]) -> Layout:
    """The layout that fits the first lines best. `named` holds the columns that options ask for."""
    fit, layout = max((_try(lines, delimiter, named) for delimiter in DELIMITERS), key=lambda pair: pair[0])
    spaced_fit, spaced = _try(lines, WHITE_SPACE, named)
    # Names hold spaces too, so these beat tabs only if they part every row alike.
    may_be_spaced = layout.width == 1 or (layout.delimiter == "\t" and spaced_fit.is_full_below_header)
    return spaced if may_be_spaced and spaced_fit > fit else layout


def split_lines(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    return [row for row, _ in _records(lines, delimiter)]


def _records(lines: Sequence[str], delimiter: str) -> list[tuple[list[str], int]]:
    """Each record's cells, and the number of the line that it ends on."""
    if delimiter == WHITE_SPACE:
        lines = [line.replace("\t", " ").strip(" \n") + "\n" for line in lines]
    elif len(delimiter) > 1:
        lines, delimiter = [line.replace(delimiter, "\x1f") for line in lines], "\x1f"
    reader = csv.reader(lines, delimiter=delimiter[0], skipinitialspace=delimiter == WHITE_SPACE)
    try:
        return [(row, reader.line_num) for row in reader]
    except csv.Error:  # a very long cell, which may be a quote that is never closed
        return [(line.rstrip("\n").split(delimiter[0]), number) for number, line in enumerate(lines, 1)]


def _try(lines: Sequence[str], delimiter: str, named: Sequence[str]) -> tuple[_Fit, Layout]:
    records = _records(lines, delimiter)
    rows = {n: row[: MOST_COLUMNS + 1] for n, (row, _) in enumerate(records) if "".join(row).strip()}
    if not rows:
        return _Fit(), Layout(delimiter, 0, 0, 0, 1, None, False)
    widths = Counter(map(len, rows.values()))
    usual = max(widths, key=lambda width: (widths[width], width))

    # A title may hold a known word ("Customer, all regions"), so the header is the row with the most.
    # Data may hold some too, so below the first row a header has no numbers.
    worded = [n for n, row in rows.items() if n == min(rows) or not any(map(_is_value, row))]
    start = max(worded, key=lambda number: min(count_known(rows[number], named), 2))
    known = count_known(rows[start], named)
    if known < 2:
        full = (n for n, row in rows.items() if len(row) >= usual and sum(map(bool, row)) >= min(usual, 2))
        start = next(full, min(rows))
    first, below = rows[start], [row for number, row in rows.items() if number > start]
    headed = known >= 2 or _is_header(first, below, named)
    if not headed:  # with no header to mark the start, a short row above may be data
        start = min(n for n, row in rows.items() if n == start or (len(row) > 1 and NUMBER.fullmatch(row[0])))
    if delimiter == WHITE_SPACE and first[0] in COMMENT_MARKS and len(first) > 1:
        first = first[1:]
    skip = start + headed
    layout = Layout(
        delimiter,
        skip=skip,
        lines_above=sum(line != "\n" for line in lines[: records[skip - 1][1] if skip else 0]),
        titles=sum(number < start for number in rows),
        width=len(first) if headed else max(map(len, [first, *below])),
        header=[cell.strip() for cell in first] if headed else None,
        padded=len(first) > 1 and all(cell != cell.strip() for cell in first[1:-1] or first[1:]),
    )
    # Rows may end in empty cells, or lack them.
    full_rows = sum(
        len(row) == len(first) or (len(row) > len(first) and not any(row[len(first) :])) for row in below
    )
    return _Fit(known >= 2, len(first) > 1, (1 + full_rows) / len(rows), full_rows == len(below)), layout


def count_known(row: Sequence[str], named: Sequence[str]) -> int:
    """How many cells read as the names of columns."""
    asked = {key(name) for name in named if not name.isdecimal()}
    found = {column for column, cell in enumerate(row) if key(cell) in asked}
    return len(found.union(*(matching(role, row) for role in NAMES)))


def _is_value(cell: str) -> bool:
    return all_like([cell], NUMBER, DATE)


def _is_header(first: list[str], below: list[list[str]], named: Sequence[str]) -> bool:
    columns = [[row[n] for row in below if n < len(row) and row[n].strip()] for n in range(len(first))]
    pairs = [(cell, column) for cell, column in zip(first, columns, strict=True) if cell.strip()]
    if any(map(_is_value, first)):
        return False
    if count_known(first, named) or any(all_like(column, NUMBER, DATE) for _, column in pairs):
        return True
    if any(cell in column or any(map(str.isdigit, cell)) for cell, column in pairs):
        return False
    # Words above words settle nothing. As a header they lead to a message, unless positions were given.
    return not any(name.isdecimal() for name in named)
