"""Any file or frame as a DuckDB query whose columns are c0, c1 and so on."""

import csv
import os
import re
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gtnrec.data import limits
from gtnrec.data.database import Database, file_literal, literal
from gtnrec.data.headers import matching
from gtnrec.data.layout import Layout, find_layout, is_item_lists
from gtnrec.data.summary import counted
from gtnrec.data.text import copy_sheet, copy_text, first_lines
from gtnrec.errors import InputError

JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Table:
    db: Database
    label: str
    query: str
    names: list[str]  # "1", "2" and so on where there is no header
    types: list[str]
    headed: bool = True
    notes: list[str] = field(default_factory=list)

    @cached_property
    def samples(self) -> list[list[str]]:
        """Each column's values in the first rows, as text, without the empty ones."""
        rows = self.db.run(f"SELECT COLUMNS(*)::VARCHAR FROM ({self.query} LIMIT 200)").fetchall()
        return [[row[n] for row in rows if row[n] and row[n].strip()] for n in range(len(self.names))]


class Copy(NamedTuple):
    path: Path
    is_text: bool  # UTF-8 with plain line ends; otherwise Parquet
    notes: list[str]


def describe(source: Any) -> str:
    """What messages call a source."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the table"


def open_table(db: Database, source: Any, named: Sequence[str] = ()) -> Table:
    """`named` holds the columns that options ask for, which help to find the header."""
    if isinstance(source, str | os.PathLike):
        return open_copy(db, describe(source), readable_copy(db, describe(source), named), named)
    return _frame(db, source)


def readable_copy(db: Database, label: str, named: Sequence[str]) -> Copy:
    """The file at `label`, in one of the two forms that are parsed."""
    path, copy = Path(label), db.folder / uuid.uuid4().hex
    if re.match(r"\w\w+://", label):
        raise InputError(f"{label} is a URL. Download the file and give its path.")
    if not path.exists():
        raise InputError(f"{label} does not exist.")
    if path.is_dir():
        raise InputError(f"{label} is a folder. Give the path of one file.")
    if not path.is_file():  # a pipe can be read only once
        with path.open("rb") as pipe, (path := copy.with_suffix(".pipe")).open("wb") as spool:
            shutil.copyfileobj(pipe, spool)
    with path.open("rb") as file:
        magic = file.read(5)
    if magic == b"PAR1\x15" or (magic.startswith(b"PAR1") and path.suffix == ".parquet"):
        return Copy(path, False, [])
    if magic.startswith(_WORKBOOK):
        notes = copy_sheet(path, copy, label, named)
    else:
        notes = copy_text(path, copy, label, gzipped=magic.startswith(b"\x1f\x8b"))
    return Copy(copy, True, notes)


def open_copy(db: Database, label: str, copy: Copy, named: Sequence[str]) -> Table:
    if not copy.is_text:
        rows = db.row(f"SELECT num_rows FROM parquet_file_metadata({file_literal(copy.path)})")[0]
        limits.check_size(label, rows, limits.MOST_ROWS, "rows")
        return _typed(db, label, f"read_parquet({file_literal(copy.path)}, hive_partitioning = false)")
    table = _text(db, label, copy.path, named)
    return replace(table, notes=copy.notes + table.notes)


def _text(db: Database, label: str, path: Path, named: Sequence[str]) -> Table:
    lines = first_lines(path)
    if not "".join(lines).strip():
        raise InputError(f"{label} is empty.")
    if JSON_START.match("".join(lines)):
        return _json(db, label, path)
    try:
        layout = find_layout(lines, named)
    except csv.Error:
        raise InputError(f"{label} has a quote that is never closed, near its start.") from None
    if ".txt" in map(str.lower, Path(label).suffixes) and is_item_lists(lines, layout, named):
        first = "".join(lines).split(maxsplit=1)[0]
        return _item_lists(db, label, path, heading=first if matching("user", [first]) else "")
    return _delimited(db, label, path, layout)


def _delimited(db: Database, label: str, path: Path, layout: Layout) -> Table:
    limits.check_size(label, layout.width, limits.MOST_COLUMNS, "columns")
    # Only the serial reader can pad short rows when quotes hold line ends, and it drops all that follows a
    # quote that is never closed. A quoted last line turns that into an error.
    end = f"end-{uuid.uuid4().hex}"
    with path.open("ab") as file:
        file.write(f'\n"{end}"\n'.encode())
    columns = ", ".join(f"c{n}: 'VARCHAR'" for n in range(layout.width))
    query = f"""
        SELECT {"trim(COLUMNS(*))" if layout.padded else "*"}
        FROM read_csv({file_literal(path)}, auto_detect = false, header = false, skip = {layout.skip},
            columns = {{{columns}}}, delim = {literal(layout.delimiter)}, quote = '"', escape = '"',
            null_padding = true, parallel = false, hive_partitioning = false)
        WHERE c0 IS DISTINCT FROM '{end}'"""
    names = layout.header or _positions(layout.width)
    notes = [f"Skipped {counted(layout.titles, 'title line')} above the table."] if layout.titles else []
    return Table(db, label, query, names, ["VARCHAR"] * layout.width, layout.header is not None, notes)


def _item_lists(db: Database, label: str, path: Path, heading: str) -> Table:
    query = f"""
        SELECT ids[1] AS c0, unnest(CASE WHEN len(ids) > 1 THEN ids[2:] ELSE [NULL] END) AS c1
        FROM (SELECT list_filter(string_split(line, ' '), lambda id: id != '') AS ids
              FROM (SELECT unnest(string_split(replace(content, chr(9), ' '), chr(10))) AS line
                    FROM read_text({file_literal(path)})))
        WHERE ids[1] != {literal(heading)}"""
    note = "Read each line as a user and then that user's items."
    return Table(db, label, query, ["user", "item"], ["VARCHAR"] * 2, notes=[note])


def _json(db: Database, label: str, path: Path) -> Table:
    start = f"read_json({file_literal(path)}, hive_partitioning = false, records = true"
    whole = "sample_size = -1, map_inference_threshold = -1, field_appearance_threshold = 0"
    found = db.run(f"DESCRIBE FROM {start}, {whole})").fetchall()
    # Strings stay strings: DuckDB would rewrite ids that look like dates or UUIDs, and guess the day's place.
    kept = re.compile(r"U?BIGINT|DOUBLE|STRUCT.*|.*\[\]")
    types = [f"{literal(name)}: {literal(t if kept.fullmatch(t) else 'VARCHAR')}" for name, t, *_ in found]
    return _typed(db, label, f"{start}, columns = {{{', '.join(types)}}})")


def _frame(db: Database, frame: Any) -> Table:
    view, label = f"frame_{uuid.uuid4().hex}", describe(frame)
    if isinstance(frame, pd.DataFrame):
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        headed = not pd.api.types.is_integer_dtype(frame.columns)
        names = list(map(str, frame.columns)) if headed else _positions(frame.shape[1])
        if not names:
            raise InputError("The table has no columns.")
        frame = frame.set_axis(_positions(len(names)), axis=1)
        foreign = [name for name, dtype in frame.dtypes.items() if _is_foreign(dtype)]
        db.connection.register(view, frame.astype(dict.fromkeys(foreign, "string")) if foreign else frame)
        return replace(_typed(db, label, view), names=names, headed=headed)
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(
            f"Cannot read a {type(frame).__name__}. Give a path, a pandas, Polars or Arrow table, "
            "or a SciPy sparse matrix."
        )
    # A stream may be good for one pass only, so it is copied.
    db.connection.register("stream", _Stream(frame))
    db.run(f"CREATE TABLE {view} AS FROM stream")
    return _typed(db, label, view)


def _is_foreign(dtype: Any) -> bool:
    """DuckDB refuses a whole frame for one column of such a type, even an unused one."""
    if isinstance(dtype, pd.CategoricalDtype):
        return _is_foreign(dtype.categories.dtype)
    return dtype.kind == "c" or isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype | pd.SparseDtype)


class _Stream:
    """Hides a frame's class from DuckDB, which would otherwise need pyarrow to read Polars."""

    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


def _typed(db: Database, label: str, scan: str) -> Table:
    found = db.run(f"DESCRIBE FROM {scan}").fetchall()
    aliases = ", ".join(f"c{n}" for n in range(len(found)))
    names, types = [row[0] for row in found], [row[1] for row in found]
    return Table(db, label, f"SELECT * FROM {scan} AS source({aliases})", names, types)


def _positions(width: int) -> list[str]:
    return [str(n + 1) for n in range(width)]
