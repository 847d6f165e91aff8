"""Text files and workbooks, copied to the one form that is parsed: UTF-8 with plain line ends."""

import csv
import gzip
import io
import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gtnrec.data.headers import key, matching
from gtnrec.errors import InputError

NOT_A_TABLE = "Give a CSV, TSV, Excel, Parquet or JSON Lines file."


def copy_text(path: Path, copy: Path, label: str, gzipped: bool) -> list[str]:
    """Returns notes for the summary."""
    open_: Any = gzip.open if gzipped else open
    try:
        try:
            with open_(path, "rt", encoding="utf-8-sig") as text:
                _save(text, copy, label)
            return []
        except UnicodeDecodeError:
            from charset_normalizer import from_bytes

            with open_(path, "rb") as file:
                match = from_bytes(file.read()).best()
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{label} is a gzip file that is cut off or damaged. Copy it again.") from None
    if match is None:
        raise InputError(f"{label} holds binary data, not text. {NOT_A_TABLE}")
    _save(io.StringIO(str(match).removeprefix("\ufeff"), newline=None), copy, label)
    return [
        f"{label} is not UTF-8 and was read as {match.encoding}. If letters look wrong, save it as UTF-8."
    ]


def _save(text: io.TextIOBase, copy: Path, label: str) -> None:
    start = text.read(1 << 16)
    if "\0" in start:
        raise InputError(f"{label} holds binary data, not UTF-8 text. {NOT_A_TABLE}")
    with copy.open("w", encoding="utf-8", newline="") as file:
        file.write(start)
        shutil.copyfileobj(text, file)


def copy_sheet(path: Path, copy: Path, label: str, named: Sequence[str]) -> list[str]:
    """Save the sheet that looks most like a log as CSV. Returns notes for the summary."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        every = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        sheets = {sheet.name: sheet for sheet in every if sheet.height}
    except CalamineError:
        raise InputError(f"{label} is an archive or a damaged workbook. {NOT_A_TABLE}") from None
    if not sheets:
        copy.touch()
        return []

    def suitability(name: str) -> int:
        cells = [str(cell) for row in sheets[name].to_python(nrows=30) for cell in row]
        asked = set(map(key, named)) & set(map(key, cells))
        return len(asked) + bool(matching("user", cells)) + bool(matching("item", cells))

    chosen = max(sheets, key=suitability)
    with copy.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out, lineterminator="\n").writerows(map(_cell, row) for row in sheets[chosen].to_python())
    others = ", ".join(repr(name) for name in sheets if name != chosen)
    return [f"Read only the sheet {chosen!r} of {label}, not {others}."] if others else []


def _cell(value: object) -> object:
    # A workbook stores every number as a float, so the id 17850 arrives as 17850.0.
    return int(value) if isinstance(value, float) and value.is_integer() else value
