"""The name of each item: the most frequent one, and of those the first in alphabetical order."""

from typing import Any

import numpy as np

from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.core.vocabulary import Vocabulary
from gtnrec.io.logs.ids import id_sql, text_sql
from gtnrec.io.logs.lookup import id_column, locate, only
from gtnrec.io.logs.reading import Reading
from gtnrec.io.tables.database import Database, database
from gtnrec.io.tables.headers import key, matching
from gtnrec.io.tables.parts import describe
from gtnrec.io.tables.sources import open_table


def commonest_names(db: Database, query: str, items: Vocabulary) -> np.ndarray:
    """Names by item row, from a query for ids and names."""
    found = db.run(f"""
        SELECT id, first(name ORDER BY uses DESC, name) AS name
        FROM (SELECT id, trim(name) AS name, sum(uses) AS uses
              FROM (SELECT id, name, count(*) AS uses FROM ({query}) AS named(id, name) GROUP BY 1, 2)
              WHERE id IS NOT NULL AND name IS NOT NULL GROUP BY 1, 2)
        GROUP BY id""").fetchnumpy()
    rows = items.rows(found["id"].tolist())
    names = np.full(len(items), "", dtype=object)
    names[rows[rows >= 0]] = found["name"][rows >= 0]
    return names


def read_names(source: Any, items: Vocabulary, reading: Reading, name_col: str | None) -> np.ndarray:
    """Names from a table of their own, which may call its ids as the log does."""
    item_col = reading.options.get("item_col")
    with database(f"Cannot read the item names in {describe(source)}") as db:
        table = open_table(db, source, reading.for_other_table("id", "name", item_col, name_col))
        keys = list(map(key, table.names))
        if len(keys) < 2:
            raise InputError(
                f"{argument('item_names')} needs a column of ids and one of names; "
                f"{table.label} has only one."
            )
        id_ = id_column(table, "item", item_col)
        others = [n for n in range(len(keys)) if n != id_]
        if name_col is not None:
            name = locate(table, str(name_col), "item_name_col")
        else:
            found = [n for n in others if keys[n] == "name"] or matching("name", keys)
            name = only(table, found or (others if table.headed else others[:1]), "name")
        query = f"SELECT {id_sql(table, id_)}, {text_sql(f'c{name}')} FROM ({table.query})"
        names = commonest_names(db, query, items)
    if not any(names):
        raise InputError(
            f"{argument('item_names')}: no id in column {table.names[id_]!r} of {table.label} is in the log."
        )
    return names
