"""One sheet of a workbook, copied to CSV."""

import csv
import zipfile
from pathlib import Path
from typing import Any

from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.io.tables import limits
from gtnrec.io.tables.headers import key, matching
from gtnrec.io.tables.table import Opening
from gtnrec.io.tables.text import NOT_A_TABLE

EXACT_BELOW = 1e15  # a spreadsheet keeps 15 digits


def is_workbook(path: Path) -> bool:
    """Whether a zip is an Excel or OpenDocument file."""
    with zipfile.ZipFile(path) as archive:
        return any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist())


def copy_sheet(path: Path, copy: Path, label: str, opening: Opening) -> list[str]:
    """Copy the sheet that was asked for, or the visible one most like a log. Returns notes on it."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        limits.check_workbook(label, path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        names = _asked_for(book.sheet_names, label, opening) or visible
        every = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheets = [sheet for sheet in every if sheet.height]
    except (CalamineError, zipfile.BadZipFile) as error:
        if "Cell limit" in str(error):
            raise InputError(
                f"A sheet of {label} spans over 100 million cells. Clear its stray ones."
            ) from None
        raise InputError(f"{label} is a damaged workbook or archive. {NOT_A_TABLE}") from None
    if not sheets:
        copy.touch()
        return []
    chosen = max(sheets, key=lambda sheet: _suitability(sheet, opening))
    with copy.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out, lineterminator="\n").writerows(map(_cell, row) for row in chosen.to_python())
    others = ", ".join(repr(name) for name in book.sheet_names if name != chosen.name)
    note = f"Read only the sheet {chosen.name!r} of {label}, not {others}. {argument('sheet')} changes that."
    return [note] if others else []


def _asked_for(names: list[str], label: str, opening: Opening) -> list[str]:
    """The sheet with that name, or at that position from 1."""
    if (asked := opening.sheet or opening.usual_sheet) is None:
        return []
    found = [name for name in names if name == asked] or [name for name in names if key(name) == key(asked)]
    if not found and asked.isdecimal() and int(asked) >= 1:
        found = names[int(asked) - 1 : int(asked)]
    if not found and opening.sheet is not None:
        raise InputError(
            f"{argument('sheet')}: {label} has no sheet {asked!r}, only {', '.join(map(repr, names))}."
        )
    return found


def _suitability(sheet: Any, opening: Opening) -> int:
    cells = [str(cell) for row in sheet.to_python(nrows=30) for cell in row]
    asked = set(map(key, opening.named)) & set(map(key, cells))
    return len(asked) + bool(matching("user", cells)) + bool(matching("item", cells))


def _cell(value: object) -> object:
    """A workbook stores every number as a float: the id 17850 arrives as 17850.0, and a long one rounded."""
    if not (isinstance(value, float) and value.is_integer()):
        return value
    return int(value) if abs(value) < EXACT_BELOW else f"{value:.15E}"
