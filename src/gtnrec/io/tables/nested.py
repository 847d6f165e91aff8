"""Nested records as flat rows: a record's fields become columns, and a list of items a row for each."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from gtnrec.core.errors import InputError
from gtnrec.io.tables.database import literal
from gtnrec.io.tables.headers import key, matching, ranked
from gtnrec.io.tables.table import Table

_NESTED = re.compile(r"\[.*\]|\{\s*([\"'].*)?\}", re.DOTALL)
_PER_ITEM = "item", "name", "time", "weight", "rating", "quantity", "event", "label", "liked"


class _Column(NamedTuple):
    name: str  # with dots, as in "properties.product_id"
    sql: str
    type: Any  # DuckDB's


def flattened(table: Table, named: list[str]) -> Table:
    """`named` holds the columns that options ask for. A row whose list is empty stays, with no item."""
    table = _with_parsed_cells(table)
    while any(type_.startswith("STRUCT") or type_.endswith("]") for type_ in table.types):
        types = table.db.connection.sql(table.query).types
        whole = (_Column(name, f"c{n}", types[n]) for n, name in enumerate(table.names))
        columns = [field for column in whole for field in _fields(column)]
        lists = _item_lists(columns, named)
        cells = [_entries(column) if column in lists else column.sql for column in columns]
        table = _selecting(table, cells, [column.name for column in columns])
        if not lists:
            return _with_twins_joined(table)
        table = replace(table, notes=[*table.notes, f"Read each entry of {lists[0].name!r} as a row."])
    return table


def _with_parsed_cells(table: Table) -> Table:
    """A flat export writes a list of items, or a record that holds the item, as text in one cell."""
    items, cells = matching("item", table.names), [f"c{n}" for n in range(len(table.names))]
    for n in items or range(len(cells)):
        values, cell = table.samples[n], cells[n]
        if table.types[n] != "VARCHAR" or not values:
            continue
        if not all(map(_NESTED.fullmatch, values)):
            is_plural = items and re.search("(ids|skus|list)$", key(table.names[n]))
            if is_plural and (mark := next((m for m in "|;, " if any(m in each for each in values)), None)):
                cells[n] = f"list_transform(string_split(trim({cell}), '{mark}'), lambda id: trim(id))"
            continue
        if any(re.match(r'\[?\s*\{\s*"', value) for value in values):
            valid = f"CASE WHEN json_valid({cell}) THEN {cell} END"
            structure = table.db.row(f"SELECT json_group_structure({valid}::JSON) FROM ({table.query})")[0]
            cells[n] = f"from_json({valid}, {literal(structure)})"
        elif items and not any("{" in value for value in values):
            cells[n] = f"{cell}::VARCHAR[]"
        elif items:
            raise InputError(
                f"Column {table.names[n]!r} holds records that are not JSON. Give each item a row."
            )
    return (
        _selecting(table, cells, table.names) if any("::" in each or "(" in each for each in cells) else table
    )


def _selecting(table: Table, cells: list[str], names: list[str]) -> Table:
    found = Table.of_scan(table.db, table.label, f"(SELECT {', '.join(cells)} FROM ({table.query}))")
    return replace(table, query=found.query, names=names, types=found.types, rows_to_check=None)


def _fields(column: _Column) -> list[_Column]:
    if column.type.id != "struct":
        return [column]
    children = (
        _Column(f"{column.name}.{name}", f"{column.sql}[{literal(name)}]", type_)
        for name, type_ in column.type.children
    )
    return [field for child in children for field in _fields(child)]


def _is_list(column: _Column) -> bool:
    return column.type.id in ("list", "array")


def _names_inside(column: _Column) -> list[str]:
    """The names of the columns that a list would give, at any depth."""
    if not _is_list(column):
        return [column.name]
    entry = column._replace(type=column.type.children[0][1])
    return [name for field in _fields(entry) for name in _names_inside(field)]


def _item_lists(columns: list[_Column], named: list[str]) -> list[_Column]:
    """The list that holds the items, and then the plain lists that run beside it, as of their times."""
    inside = [(name, column) for column in columns for name in _names_inside(column)]
    names, asked = [name for name, _ in inside], set(map(key, named))
    found = [n for n, name in enumerate(names) if key(name) in asked] + matching("item", names)
    leaves = {names[n].rpartition(".")[2] for n in found}  # one event has a "sku", and another "products.sku"
    found += [n for group in ranked("item", names) for n in group if names[n].rpartition(".")[2] in leaves]
    found = found or matching("name", names)
    holders = [inside[n][1] for n in found if _is_list(inside[n][1])]
    if not holders or _names_inside(holders[0]) != [holders[0].name]:
        return holders[:1]
    plain = (column for column in columns if _is_list(column) and _names_inside(column) == [column.name])
    beside = [each for each in plain if each in holders or _is_per_item(each.name.removesuffix("s"))]
    return [holders[0], *(column for column in beside if column != holders[0])]


def _is_per_item(name: str) -> bool:
    return any(matching(role, [name, name.removesuffix("ie") + "y"]) for role in _PER_ITEM)


def _entries(column: _Column) -> str:
    as_list = f"list_slice({column.sql}::{column.type.children[0][1]}[], 1, -1)"
    return f"unnest(CASE WHEN len({column.sql}) > 0 THEN {as_list} ELSE [NULL] END)"


def _with_twins_joined(table: Table) -> Table:
    """Some events have one item and others a list, as "properties.sku" and "properties.products.sku"."""
    cells, names = {name: f"c{n}" for n, name in enumerate(table.names)}, table.names
    for n, name in enumerate(names):
        *path, list_name, field = ["", "", *name.split(".")]
        twin = ".".join([*path[2:], field])
        if matching("item", [list_name]) and twin in cells and name in cells and _is_per_item(name):
            cells[name] = f"coalesce(c{n}::VARCHAR, {cells.pop(twin)}::VARCHAR)"
    return table if len(cells) == len(set(names)) else _selecting(table, list(cells.values()), list(cells))
