"""Result tables out, a block at a time: CSV, Parquet or JSON Lines."""

import io
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from gtnrec.core.errors import InputError
from gtnrec.io.files import Access, atomic_path
from gtnrec.io.tables.database import database, file_literal, literal

FORMATS = {".csv": "csv", ".parquet": "parquet", ".jsonl": "json", ".ndjson": "json"}
_FORMULA = re.compile(r"=|[-+@].*[(|!]", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def table_format(path: Path | None) -> str:
    """The format that a path's suffix asks for. Call it early to refuse a bad name before any work."""
    if path is None:
        return "csv"
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot tell what format to give {path}. End its name in .csv, .parquet or .jsonl.")
    return FORMATS[path.suffix.lower()]


def write_table(frames: Iterable[pd.DataFrame], path: Path | None, access: Access = Access()) -> list[str]:
    """Write one or more blocks of a table to a file, or as CSV to standard output. Returns notices."""
    format_ = table_format(path)
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe gets what a file would, in any locale
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        return _write_csv(frames, sys.stdout)
    with atomic_path(path, access) as temporary:
        if format_ == "csv":
            with temporary.open("w", encoding="utf-8", newline="") as file:
                return _write_csv(frames, file)
        _write_typed(frames, temporary, format_, failure=f"Cannot write {path}")
    return []


def _write_csv(frames: Iterable[pd.DataFrame], file: TextIO) -> list[str]:
    guarded = 0
    for block, frame in enumerate(frames):
        if block == 0:
            file.write(",".join(_quoted(str(name)) for name in frame.columns) + "\n")
        if len(frame):
            columns, formulas = zip(*(_cells(column) for _, column in frame.items()), strict=True)
            guarded += sum(formulas)
            file.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")
    if not guarded:
        return []
    return [
        f"Put an apostrophe before {guarded:,} CSV cell{'s' * (guarded > 1)} that a spreadsheet would run "
        "as a formula. Parquet and JSON Lines keep every value as it is."
    ]


def _cells(column: pd.Series) -> tuple[list[str], int]:
    """A column as CSV cells, and how many were formulas. Ids repeat, so each is formatted only once."""
    codes, distinct = pd.factorize(column)
    formulas = 0
    if pd.api.types.is_numeric_dtype(column):
        texts = list(map(str, distinct.to_numpy()))
    else:
        texts = list(map(str, distinct.tolist()))
        runs = [_FORMULA.match(text) is not None for text in texts]
        texts = [_quoted("'" * run + text) for text, run in zip(texts, runs, strict=True)]
        formulas = int(np.array([*runs, False])[codes].sum())
    return np.array([*texts, ""], dtype=object)[codes].tolist(), formulas  # a missing value's code is -1


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _write_typed(frames: Iterable[pd.DataFrame], path: Path, format_: str, failure: str) -> None:
    # DuckDB cannot append to a file, so the blocks wait on disk and are joined in one streaming pass.
    with database(failure) as db:
        parts: list[str] = []
        for frame in frames:
            part = db.folder / f"{len(parts)}.parquet"
            untyped = [
                name for name, column in frame.items() if column.dtype == object and not column.count()
            ]
            db.connection.register("block", frame.astype(dict.fromkeys(untyped, "string")))
            db.run(f"COPY block TO {literal(part)} (FORMAT parquet)")
            parts.append(file_literal(part))
        blocks = f"read_parquet([{', '.join(parts)}], union_by_name = true, hive_partitioning = false)"
        db.run(f"COPY (FROM {blocks}) TO {literal(path)} (FORMAT {format_}, USE_TMP_FILE false)")
