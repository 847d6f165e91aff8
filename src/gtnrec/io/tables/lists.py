"""Text whose lines are lists: a user and then that user's items, or one basket with no user."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from gtnrec.core.arguments import argument
from gtnrec.io.tables.database import Database, file_literal, literal
from gtnrec.io.tables.headers import NUMBER, all_like, key, matching
from gtnrec.io.tables.layout import WHITE_SPACE, Layout, count_known, split_lines
from gtnrec.io.tables.table import Opening, Table


def open_lists(
    db: Database, label: str, path: Path, lines: Sequence[str], layout: Layout, opening: Opening
) -> Table | None:
    """None if the file is a table."""
    header = layout.header or []
    promises_lists = layout.delimiter == WHITE_SPACE and len(header) == 2 and key(header[1]).endswith("list")
    if any(map(str.isdecimal, opening.named)) or (
        count_known(header, opening.named) >= 2 and not promises_lists
    ):
        return None
    rows = [[cell.strip() for cell in row if cell.strip()] for row in split_lines(lines, layout.delimiter)]
    rows = [row for row in rows if row]
    if _are_baskets(rows) if opening.baskets is None else opening.baskets:
        return _baskets(db, label, path, layout.delimiter, opening.is_slice)
    if ".txt" in map(str.lower, Path(label).suffixes) and _are_spaced_histories(lines, layout):
        return _histories(db, label, path, WHITE_SPACE, first_word="".join(lines).split(maxsplit=1)[0])
    if layout.header is None and len(set(map(len, rows))) >= 4 and not _first_cells_recur(rows):
        return _histories(db, label, path, layout.delimiter, first_word="")
    return None


def _are_baskets(rows: list[list[str]]) -> bool:
    """Baskets differ in length, and what comes first in one comes later in another."""
    later = {cell for row in rows for cell in row[1:]}
    if len(set(map(len, rows))) < 3 or 3 * sum(row[0] in later for row in rows) < len(rows):
        return False
    # Users and items that are both numbered from 0 overlap too, but then each user has one line.
    return _first_cells_recur(rows) or not all_like([row[0] for row in rows], NUMBER)


def _are_spaced_histories(lines: Sequence[str], layout: Layout) -> bool:
    """The benchmarks' form, as against a table with spaces between its cells."""
    rows = [line.split() for line in lines if line.strip()]
    if max(map(len, rows)) == 1:
        return False
    ragged, users_recur = len(set(map(len, rows))) > 1, _first_cells_recur(rows)
    if layout.delimiter == WHITE_SPACE or layout.width == 1:
        return ragged or (layout.header is None and not users_recur)
    # Tabs usually mean a table, so lists have to be plain: whole numbers, and no empty cell.
    plain = all(re.fullmatch(r"\d+([ \t]\d+)* ?\n?|\n", line) for line in lines)
    return plain and ragged and not users_recur


def _first_cells_recur(rows: list[list[str]]) -> bool:
    return len({row[0] for row in rows}) < len(rows)


def _histories(db: Database, label: str, path: Path, delimiter: str, first_word: str) -> Table:
    heading = first_word if matching("user", [first_word]) else ""
    query = f"""SELECT ids[1] AS c0, unnest(CASE WHEN len(ids) > 1 THEN ids[2:] ELSE [NULL] END) AS c1
                FROM ({_lines_of_ids(path, delimiter)}) WHERE ids[1] != {literal(heading)}"""
    note = (
        "Read each line as a user and then that user's items. "
        f"{argument('user_col', 'none')} reads each as a basket."
    )
    return Table(db, label, query, ["user", "item"], ["VARCHAR"] * 2, notes=[note])


def _baskets(db: Database, label: str, path: Path, delimiter: str, is_later_file: bool) -> Table:
    """A basket's id is its number. In a later file that follows the file's digest, to keep them apart."""
    with path.open("rb") as file:
        prefix = hashlib.file_digest(file, "sha256").hexdigest()[:12] + "-" if is_later_file else ""
    query = f"""SELECT '{prefix}' || number AS c0, unnest(ids) AS c1
                FROM (SELECT ids, row_number() OVER () AS number FROM ({_lines_of_ids(path, delimiter)}))"""
    note = (
        "Read each line as one basket, with no user. "
        f"Give {argument('user_col', 1)} and {argument('item_col', 2)} to read a table."
    )
    return Table(db, label, query, ["basket", "item"], ["VARCHAR"] * 2, notes=[note], baskets=True)


def _lines_of_ids(path: Path, delimiter: str) -> str:
    """SQL for the list `ids` of each line that has any."""
    if delimiter == WHITE_SPACE:
        cells = "string_split(replace(line, chr(9), ' '), ' ')"
    else:
        cell = rf' *"(?:[^"]|"")*" *|[^{delimiter[0]}]+'
        unquoted = """replace(regexp_replace(trim(cell), '^"(.*)"$', '\\1'), '""', '"')"""
        cells = f"list_transform(regexp_extract_all(line, {literal(cell)}), lambda cell: {unquoted})"
    return f"""FROM (SELECT list_filter({cells}, lambda id: id != '') AS ids
                     FROM (SELECT unnest(string_split(content, chr(10))) AS line
                           FROM read_text({file_literal(path)}))
                     WHERE NOT (starts_with(line, '# ') OR starts_with(line, 'sep=')))
               WHERE len(ids) > 0"""
