"""Delimited text as a table, with every line accounted for.

A quote that opens by accident swallows the lines up to the next one. So the lines of the file must equal
those of its rows, and no cell may hold what look like rows. A file that fails gets its quotes repaired.
"""

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gtnrec.core.console import counted
from gtnrec.core.errors import InputError
from gtnrec.io.tables import limits
from gtnrec.io.tables.database import Database, file_literal, literal
from gtnrec.io.tables.layout import WHITE_SPACE, Layout
from gtnrec.io.tables.table import Table, positions

MANY_LINES = 1_000_000  # a pass of its own to count these would slow reading by a tenth
_BLOCK = 1 << 20
_LINE_END = ord("\n")


class _Scan(NamedTuple):
    sql: str
    broken_cells: int = 0  # those that span lines
    rows_to_check: int | None = None


def open_delimited(db: Database, label: str, path: Path, layout: Layout, is_trusting: bool) -> Table:
    """`path` is a scratch copy."""
    limits.check_size(label, layout.width, limits.MOST_COLUMNS, "columns")
    notes = [f"Skipped {counted(layout.titles, 'title line')} above the table."] if layout.titles else []
    if layout.delimiter == WHITE_SPACE:
        path, layout = _with_single_spaces(path), replace(layout, delimiter=" ")
    empty, filled = _count_lines(path)
    if is_trusting and filled > MANY_LINES and layout.width > 1:
        scan: _Scan | None = _Scan(
            _read_csv(path, layout, parallel=True), rows_to_check=filled - layout.lines_above
        )
    else:
        scan = _accounted_scan(db, path, layout, filled, may_fail=_holds(path, b'"'))
    if scan is None:
        path, strays = _with_repaired_quotes(path, layout)
        scan = _accounted_scan(db, path, layout, filled, may_fail=False)
        notes += [f"Read {counted(strays, 'stray quote')} as text."] if strays else []
    if scan is None:
        raise InputError(
            f"The {filled:,} lines of {label} do not add up to its rows, so some would be lost. "
            "Look for a quote that is not closed, or a line that is too long: the limit is 2 MB."
        )
    notes += [f"Skipped {counted(empty, 'empty line')}."] if empty and not scan.broken_cells else []
    notes += [f"Read {counted(scan.broken_cells, 'cell')} of several lines."] if scan.broken_cells else []
    query = f"SELECT {'trim(COLUMNS(*))' if layout.padded else '*'} FROM {scan.sql}"
    names = layout.header or positions(layout.width)
    types, headed = ["VARCHAR"] * layout.width, layout.header is not None
    return Table(db, label, query, names, types, headed, notes, rows_to_check=scan.rows_to_check)


def _read_csv(path: Path, layout: Layout, parallel: bool) -> str:
    columns = ", ".join(f"c{n}: 'VARCHAR'" for n in range(layout.width))
    return f"""read_csv({file_literal(path)}, auto_detect = false, header = false, skip = {layout.skip},
                   columns = {{{columns}}}, delim = {literal(layout.delimiter)}, quote = '"', escape = '"',
                   null_padding = true, parallel = {parallel}, hive_partitioning = false)"""


def _accounted_scan(db: Database, path: Path, layout: Layout, lines: int, may_fail: bool) -> _Scan | None:
    """A scan whose rows cover all the `lines` that are not empty; or None. Errors too, if it `may_fail`."""
    import duckdb

    parallel, serial = (_read_csv(path, layout, flag) for flag in (True, False))
    lines -= layout.lines_above
    with suppress(duckdb.Error):  # only the serial reader can pad short rows where quotes hold line ends
        rows = db.row(f"SELECT count(*) FROM {parallel}")[0]
        if rows == lines or (layout.width == 1 and rows > lines):  # there, an empty line is a row
            return _Scan(parallel)
    with suppress(*[duckdb.Error] * may_fail):
        rows = db.row(f"SELECT count(*) FROM {serial}")[0]
        every_cell = f"SELECT unnest([*COLUMNS(*)]) AS cell FROM {serial}"
        cells = [cell for (cell,) in db.run(f"FROM ({every_cell}) WHERE chr(10) IN cell").fetchall()]
        further_lines = sum(len(re.findall("\n+", cell)) for cell in cells)
        if rows + further_lines == lines and not any(_holds_rows(cell, layout) for cell in cells):
            return _Scan(serial, len(cells))
    return None


def _holds_rows(cell: str, layout: Layout) -> bool:
    """Whether a quoted cell's lines have just the delimiters that rows of the table would."""
    delimiter, lines = layout.delimiter, re.split("\n+", cell)
    first, *inner, last = (line.count(delimiter) for line in lines)
    fitting = sum(count == layout.width - 1 for count in inner)
    if fitting >= max(10, 0.9 * len(inner)):
        return True
    # A short note can have as many commas by chance, but a space follows those.
    is_prose = delimiter + " " in cell and not layout.padded
    has_values = all(line.strip(delimiter) for line in lines) and len(cell) > 3 * len(lines)
    ends_fit = first + last == layout.width - 1 or len(inner) >= 2
    return fitting == len(inner) and ends_fit and has_values and not is_prose


def _with_repaired_quotes(path: Path, layout: Layout) -> tuple[Path, int]:
    r"""A copy in which `\"` is `""`, and a quote that encloses no cell is text. Also counts the latter."""
    delimiter = re.escape(layout.delimiter.encode())
    cell_end = rb"(?= *(?:%b|\n|\Z))" % delimiter
    opening = re.compile(rb'(?:\A|(?<=\n)|(?<=%b)) ?(")' % delimiter)
    doubled = re.compile(rb'"((?:[^"]++|"")*+)"' + cell_end)
    escaped = re.compile(rb'"((?:[^"\\]++|\\.|"")*+)"' + cell_end, re.DOTALL)
    bare = re.compile(rb"[^\n]*?(?=%b|\n|\Z)" % delimiter)
    repaired, done, strays = path.with_suffix(".repaired"), 0, 0
    with _mapped(path) as text, repaired.open("wb") as file:
        while found := opening.search(text, done):
            start = found.start(1)
            standard = doubled.match(text, start)
            cell = escaped.match(text, start) if not standard or standard[1].endswith(b"\\") else None
            cell = cell or standard
            if cell and not (b"\n" in cell[1] and _holds_rows(cell[1].decode(), layout)):
                inside = cell[1] if cell is standard else re.sub(rb'\\(["\\])', _unescaped, cell[1])
            else:
                cell, strays = bare.match(text, start), strays + 1
                assert cell is not None
                inside = cell[0].replace(b'"', b'""')
            file.write(text[done:start] + b'"' + inside + b'"')
            done = cell.end()
        file.write(text[done:])
    return repaired, strays


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return b'""' if escape[1] == b'"' else escape[1]


def _with_single_spaces(path: Path) -> Path:
    """The file, or a copy, with one space for each run of spaces and tabs outside quotes."""
    if not any(_holds(path, odd) for odd in (b"\t", b"  ", b"\n ")):
        return path
    spaced = path.with_suffix(".spaced")
    with path.open(encoding="utf-8", newline="\n") as lines, spaced.open("w", encoding="utf-8") as file:
        for line in lines:
            cells = re.findall(r'"(?:[^"]|"")*"(?!\S)|[^ \t\n]+', line)
            file.write((" ".join(cells) or line.replace("\t", " ")[:1].strip("\n")) + "\n")
    return spaced


def _count_lines(path: Path) -> tuple[int, int]:
    """How many lines are empty, and how many are not."""
    ends = empty = 0
    last = b"\n"
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            is_end = np.frombuffer(last + block, np.uint8) == _LINE_END
            ends += int(np.count_nonzero(is_end[1:]))
            empty += int(np.count_nonzero(is_end[1:] & is_end[:-1]))
            last = block[-1:]
    return empty, ends - empty + (last != b"\n")


def _holds(path: Path, part: bytes) -> bool:
    with _mapped(path) as text:
        return text.find(part) >= 0


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        yield text
