"""Allow and deny lists: ids, a file with one id a line, or a table whose rows may each name a user."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gtnrec.core.errors import InputError
from gtnrec.core.vocabulary import Vocabulary, id_list
from gtnrec.io.logs.ids import id_sql
from gtnrec.io.logs.reading import Reading
from gtnrec.io.tables.database import database
from gtnrec.io.tables.headers import key, matching, ranked
from gtnrec.io.tables.layout import DELIMITERS
from gtnrec.io.tables.nested import flattened
from gtnrec.io.tables.parts import describe, readable_parts
from gtnrec.io.tables.sources import JSON_START, open_parts, open_table
from gtnrec.io.tables.table import Table
from gtnrec.io.tables.text import first_lines

_DELIMITER = re.compile("|".join(map(re.escape, DELIMITERS)))
_ORDERING = {"rank": 1, "position": 1, "pos": 1, "slot": 1, "score": -1, "rating": -1, "prediction": -1}


class RuleList(NamedTuple):
    """Rules as they were written, for any model."""

    items: Sequence[Any]
    users: Sequence[Any] = ()  # for each of `items` a user, or None if it is for everyone; empty if all are

    def includes(self, other: RuleList) -> bool:
        return set(zip_longest(*other)) <= set(zip_longest(*self))


def read_rules(source: Any, items: Vocabulary, reading: Reading, in_order: bool = False) -> RuleList:
    """From a path, a table, ids, or a mapping of users to ids. `reading` is the log's.

    With `in_order`, a table's rows come by its column of ranks, or else of scores, if it has one.
    """
    if isinstance(source, Mapping):
        return _of_mapping(source)
    is_path = isinstance(source, str | os.PathLike)
    if not is_path and len(getattr(source, "shape", ())) != 2:
        return RuleList(id_list(source))
    label, columns = describe(source), reading.options
    opening = reading.for_other_table(columns.get("user_col"), columns.get("item_col"), "id")
    with database(f"Cannot read {label}") as db:
        if not is_path:
            return _from_table(open_table(db, source, opening), items, columns, in_order)
        parts = readable_parts(source, db.folder, opening)
        if all(part.is_text and not _is_table(part.path, items, columns) for part in parts):
            return RuleList([id_ for part in parts for id_ in _lines(part.path, part.label, items)])
        return _from_table(open_parts(db, label, parts, opening), items, columns, in_order)


def read_pairs(source: Any, items: Vocabulary, reading: Reading) -> RuleList:
    """As `read_rules`, or from (user, item) tuples. Each item has a user, who is None for a guest."""
    if isinstance(source, Mapping):
        return _of_mapping(source, keeps_repeats=True)
    if isinstance(source, Iterator):
        source = list(source)
    if isinstance(source, list | tuple) and all(isinstance(pair, list | tuple) for pair in source):
        if any(len(pair) != 2 for pair in source):
            raise InputError("Each pair must have a user id and an item id.")
        return RuleList([id_ for _, id_ in source], [user for user, _ in source])
    found = read_rules(source, items, reading)
    return RuleList(found.items, found.users or [None] * len(found.items))


def _of_mapping(source: Mapping[Any, Any], keeps_repeats: bool = False) -> RuleList:
    items, users = [], []
    for user, ids in source.items():
        items += (own := id_list(ids, keeps_repeats))
        users += [user] * len(own)
    return RuleList(items, users)


def _found(role: str, names: Sequence[str], columns: Mapping[str, str]) -> list[int]:
    """The columns that are called as the log's was, or else as usual."""
    asked = key(str(columns.get(f"{role}_col", "")))
    found = [n for n, name in enumerate(names) if key(name) == asked and asked and not asked.isdecimal()]
    plain = [n for n, name in enumerate(names) if key(name) == "id" and role == "item"]
    return found or matching(role, names) or plain


def _from_table(table: Table, items: Vocabulary, columns: Mapping[str, str], in_order: bool) -> RuleList:
    table = flattened(table, [columns.get("item_col", "")])
    found = [0] if len(table.names) == 1 else _found("item", table.names, columns)
    if found and table.names[found[0]] != columns.get("item_col"):
        found = _holding_most(
            table, items, {*found, *(n for group in ranked("item", table.names) for n in group)}
        )
    roles = found, _found("user", table.names, columns) if len(table.names) > 1 else []
    if len(found) != 1 or len(roles[1]) > 1:
        raise InputError(
            f"{table.label} needs one column called item_id, and for per-user rules one called user_id. "
            f"It has {', '.join(repr(name[:60]) for name in table.names[:50])}."
        )
    cells = ", ".join(id_sql(table, role[0]) if role else "NULL" for role in roles)
    place = _place_sql(table) if in_order else None
    rows = table.db.run(
        f"FROM (SELECT {cells}, {place or 0} FROM ({table.query})) AS t(item) WHERE item IS NOT NULL"
    ).fetchall()
    if place:
        rows.sort(key=lambda row: row[2])
    ids = [row[0] for row in rows]
    for n in np.flatnonzero(items.rows(ids) < 0):
        ids[n] = ids[n].strip() if isinstance(ids[n], str) else ids[n]
    return RuleList(ids, [row[1] for row in rows])


def _place_sql(table: Table) -> str | None:
    """A number that is lower for a better row of a list. A row that lacks one comes last."""
    keys = [key(name) for name in table.names]
    for name, sign in _ORDERING.items():
        if name in keys:
            cell = f"c{keys.index(name)}"
            text = f"nullif(trim({cell}::VARCHAR), '')"
            number = f"try_cast(replace({text}, ',', '.') AS DOUBLE)"
            if odd := table.db.row(
                f"SELECT {text} FROM ({table.query}) WHERE {text} IS NOT NULL AND {number} IS NULL"
            ):
                raise InputError(f"The {name} of {table.label} must be a number, not {odd[0][:40]!r}.")
            return f"least({sign} * {number}, 'inf'::DOUBLE)"
    return None


def _holding_most(table: Table, items: Vocabulary, candidates: set[int]) -> list[int]:
    """Of columns such as `product_id` and `sku`, those that hold the most of the model's ids."""
    known = {n: np.sum(items.rows(table.samples[n]) >= 0) for n in sorted(candidates)}
    best = [n for n, count in known.items() if count == max(known.values())]
    return best if max(known.values()) else [n for n in best if n in matching("item", table.names)] or best


def _is_table(path: Path, items: Vocabulary, columns: Mapping[str, str]) -> bool:
    """Whether a header of several columns comes before any line that is one id. An id may hold a comma."""
    lines = [line.rstrip("\n") for line in first_lines(path)]
    if (items.rows(lines) >= 0).any():
        return False
    headers = (cells for line in lines if len(cells := _cells(line)) > 1)
    return bool(JSON_START.match("".join(lines))) or any(_found("item", cells, columns) for cells in headers)


def _lines(path: Path, label: str, items: Vocabulary) -> list[str]:
    """Each line verbatim if that is an id, or else without the quotes and padding of a spreadsheet."""
    ids = [line for line in path.read_text("utf-8").split("\n") if _cells(line)]
    for n in np.flatnonzero(items.rows(ids) < 0):
        quoted = re.fullmatch(r'\s*"(.*)"[\s,;]*', ids[n])
        ids[n] = quoted[1].replace('""', '"') if quoted else ids[n].strip().strip(",;\t")
    rows = items.rows(ids)
    # A line of several cells would match nothing, and a deny list would then let its items through.
    few_match = 2 * np.sum(rows >= 0) < len(rows)
    for n in np.flatnonzero(rows < 0):
        cells = _cells(ids[n]) if _DELIMITER.search(ids[n]) else ids[n].split()
        known = items.rows(cells) >= 0
        if len(cells) > 1 and (known.all() or (known.any() and few_match)):
            raise InputError(
                f"{label} has a line of several cells, {ids[n][:60]!r}. Give one item id a line, or add a "
                "header with item_id and, for per-user rules, user_id."
            )
    return [id_ for n, id_ in enumerate(ids) if rows[n] >= 0 or n or not matching("item", [id_])]


def _cells(line: str) -> list[str]:
    return [cell for part in _DELIMITER.split(line) if (cell := part.strip().strip('"'))]
