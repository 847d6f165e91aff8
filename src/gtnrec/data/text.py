"""Text files and workbooks, copied to the one form that is parsed: UTF-8 with plain line ends."""

import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from gtnrec.data import limits
from gtnrec.data.headers import key, matching
from gtnrec.errors import InputError

NOT_A_TABLE = "Give a CSV, TSV, Excel, Parquet or JSON Lines file."


def copy_text(path: Path, copy: Path, label: str, gzipped: bool) -> list[str]:
    """Returns notes for the summary."""
    open_: Any = gzip.open if gzipped else open
    try:
        try:
            with open_(path, "rt", encoding="utf-8-sig") as text:
                _save(text, path, copy, label)
            return []
        except UnicodeDecodeError:
            from charset_normalizer import from_bytes

            with open_(path, "rb") as file:
                content = b"".join(_chunks(file, path, label, limits.MOST_RECODED_BYTES))
            match = from_bytes(content).best()
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{label} is a gzip file that is cut off or damaged. Copy it again.") from None
    if match is None:
        raise InputError(f"{label} holds binary data, not text. {NOT_A_TABLE}")
    _save(io.StringIO(str(match).removeprefix("\ufeff"), newline=None), path, copy, label)
    return [
        f"{label} is not UTF-8 and was read as {match.encoding}. If letters look wrong, save it as UTF-8."
    ]


def _save(text: io.TextIOBase, path: Path, copy: Path, label: str) -> None:
    with copy.open("w", encoding="utf-8", newline="") as file:
        for number, chunk in enumerate(_chunks(text, path, label)):
            if not number and "\0" in chunk[: 1 << 16]:
                raise InputError(f"{label} holds binary data, not UTF-8 text. {NOT_A_TABLE}")
            file.write(chunk)


def _chunks(file: Any, path: Path, label: str, most_recoded: int | None = None) -> Iterator[Any]:
    size = 0
    while chunk := file.read(1 << 20):
        limits.check_unpacked(label, path, size := size + len(chunk))
        if most_recoded:
            size_hint = max(size, path.stat().st_size)
            limits.check_size(label, size_hint, most_recoded, "bytes that are not UTF-8", "Save it as UTF-8.")
        yield chunk


def first_lines(path: Path) -> list[str]:
    """The starts of the first lines, which tell a file's form. One line can be megabytes long."""
    with path.open(encoding="utf-8", newline="\n") as file:
        return [line[:20_000] for line in islice(io.StringIO(file.read(1 << 24), newline="\n"), 200)]


def copy_sheet(path: Path, copy: Path, label: str, named: Sequence[str]) -> list[str]:
    """Save the sheet that looks most like a log as CSV. Returns notes for the summary."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        limits.check_workbook(label, path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        every = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        sheets = {sheet.name: sheet for sheet in every if sheet.height}
    except (CalamineError, zipfile.BadZipFile) as error:
        if "Cell limit" in str(error):
            raise InputError(
                f"A sheet of {label} spans over 100 million cells. Clear its stray ones."
            ) from None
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
