"""Where the table is in a text file: its delimiter, its header, and the lines above it.

DuckDB's own sniffer is not used, since it skips leading rows that do not fit its guess without a word.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gtnrec.data.headers import DATE, NAMES, NUMBER, all_like, key, matching

DELIMITERS = ("\t", ",", ";", "|", "::")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    skip: int  # records before the first row of data, the header included
    titles: int  # how many of those are neither empty nor the header
    width: int
    header: list[str] | None
    padded: bool  # the cells were set off by spaces, as in "user, item"


def find_layout(lines: Sequence[str], named: Sequence[str]) -> Layout:
    """The layout that fits the first lines best. `named` holds the columns that options ask for."""
    fit, layout = max((_try(lines, delimiter, named) for delimiter in DELIMITERS), key=lambda pair: pair[0])
    spaced_fit, spaced = _try(lines, " ", named)
    return spaced if layout.width == 1 and spaced_fit > fit else layout


def is_item_lists(lines: Sequence[str], layout: Layout, named: Sequence[str]) -> bool:
    """Whether lines are a user and then that user's items, and not a table with spaces between its cells."""
    rows = [line.split() for line in lines if line.strip()]
    if max(map(len, rows)) == 1 or any(map(str.isdecimal, named)) or _known(layout.header or (), named) >= 2:
        return False
    ragged = len(set(map(len, rows))) > 1
    users_recur = len({row[0] for row in rows}) < len(rows)  # as in "user item rating", and never in lists
    if layout.delimiter == " " or layout.width == 1:
        return ragged or (layout.header is None and not users_recur)
    # Tabs usually mean a table, so lists have to be plain: whole numbers, and no empty cell.
    plain = all(re.fullmatch(r"\d+([ \t]\d+)* ?\n?|\n", line) for line in lines)
    return plain and ragged and not users_recur


def _try(lines: Sequence[str], delimiter: str, named: Sequence[str]) -> tuple[tuple[float, ...], Layout]:
    one_character = "\x1f" if len(delimiter) > 1 else delimiter
    lines = [line.replace(delimiter, one_character) for line in lines]
    records = csv.reader(lines, delimiter=one_character, skipinitialspace=delimiter == " ")
    rows = {number: row for number, row in enumerate(records) if "".join(row).strip()}
    if not rows:
        return (0,), Layout(delimiter, 0, 0, 1, None, False)
    widths = Counter(map(len, rows.values()))
    usual = max(widths, key=lambda width: (widths[width], width))

    # A title may hold a known word ("Customer, all regions"), so the header is the row with the most.
    # Data may hold some too, so below the first row a header has no numbers.
    worded = [n for n, row in rows.items() if n == min(rows) or not any(map(_is_value, row))]
    start = max(worded, key=lambda number: min(_known(rows[number], named), 2))
    known = _known(rows[start], named)
    if known < 2:
        full = (n for n, row in rows.items() if len(row) >= usual and sum(map(bool, row)) >= min(usual, 2))
        start = next(full, min(rows))
    first, below = rows[start], [row for number, row in rows.items() if number > start]
    headed = known >= 2 or _is_header(first, below, named)
    if not headed:  # with no header to mark the start, a short row above may be data
        start = min(n for n, row in rows.items() if n == start or (len(row) > 1 and NUMBER.fullmatch(row[0])))
    layout = Layout(
        delimiter,
        skip=start + headed,
        titles=sum(number < start for number in rows),
        width=len(first) if headed else max(map(len, [first, *below])),
        header=[cell.strip() for cell in first] if headed else None,
        padded=len(first) > 1 and all(cell.startswith(" ") for cell in first[1:]),
    )
    return (known >= 2, len(first) > 1, widths[usual] / len(rows)), layout


def _known(row: Sequence[str], named: Sequence[str]) -> int:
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
    if _known(first, named) or any(all_like(column, NUMBER, DATE) for _, column in pairs):
        return True
    if any(cell in column or any(map(str.isdigit, cell)) for cell, column in pairs):
        return False
    # Words above words settle nothing. As a header they lead to a message, unless positions were given.
    return not any(name.isdecimal() for name in named)
