"""Tables of what is known about users or items: categories, tags, numbers and ready vectors."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gtnrec.data.columns import id_column
from gtnrec.data.database import database
from gtnrec.data.ids import id_sql, text_sql
from gtnrec.data.sources import Table, describe, open_table
from gtnrec.data.weights import plain_digits
from gtnrec.errors import InputError
from gtnrec.rows import Rows

_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*")
_CODE = re.compile(r"(.*[\W_])?(?i:id|code|zip|category|type)|.*[a-z](Id|ID|Code)")
_MISSING = "('na', 'n/a', '#n/a', 'nan', 'null', 'none', '-')"
# A column of text is one of numbers with mistakes once this share of it reads as numbers.
MOSTLY = 0.9
FARTHEST = 3.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Features:
    """A row for each id. The tags of a row, and its numbers, each have a length of about 1."""

    ids: np.ndarray
    tags: Rows
    numbers: np.ndarray
    note: str

    @property
    def tag_count(self) -> int:
        return int(self.tags.column.max(initial=-1)) + 1


def read_features(source: Any, role: str, log_column: str | None) -> Features:
    """`role` is "user" or "item". An id may have several rows, whose tags unite and whose numbers average."""
    with database(f"Cannot read the {role} features in {describe(source)}") as db:
        table = open_table(db, source, ["id", *filter(None, [log_column])])
        id_ = id_column(table, role, log_column)
        db.run(f"""CREATE TABLE described AS
                   SELECT *, dense_rank() OVER (ORDER BY id) - 1 AS node
                   FROM (SELECT {id_sql(table, id_)} AS id, * FROM ({table.query})) WHERE id IS NOT NULL""")
        ids = np.asarray(
            db.run("SELECT first(id) AS id FROM described GROUP BY node ORDER BY node").fetchnumpy()["id"]
        )
        tags, numbers, kinds = [sparse.csr_array((len(ids), 0))], [np.zeros((len(ids), 0), np.float32)], {}
        for column in (n for n in range(len(table.names)) if n != id_ and len(ids)):
            if (values := _numbers(table, column, len(ids))) is not None:
                numbers.append(values)
                kinds[table.names[column]] = "numbers"
            elif (found := _tags(table, column, len(ids))).nnz:
                tags.append(found)
                kinds[table.names[column]] = f"{found.shape[1]:,} tags"
            else:
                kinds[table.names[column]] = "unused, as few rows share a value"
    if len(tags) == len(numbers) == 1:
        raise InputError(f"--{role}-features: {table.label} has no column of shared tags or of numbers.")
    marks, values = Rows.of(sparse.hstack(tags, format="csr")), np.hstack(numbers)
    marks = marks.with_values(np.diff(marks.indptr)[marks.owners()] ** -0.5)
    shown = ", ".join(f"{name!r} ({kind})" for name, kind in list(kinds.items())[:12]) + ", …" * (
        len(kinds) > 12
    )
    note = f"Features of {len(ids):,} {role}s, by {table.names[id_]!r}: {shown}."
    return Features(ids, marks, values / np.float32(max(values.shape[1], 1) ** 0.5), note)


def _numbers(table: Table, column: int, ids: int) -> np.ndarray | None:
    """The column standardised, with 0 where a value is missing; or None if it does not hold numbers."""
    name, type_, db, cell = table.names[column], table.types[column], table.db, f"c{column}"
    element, samples = type_.split("[")[0], table.samples[column]
    if type_.endswith("]") or (samples and all(value.startswith("[") for value in samples)):
        value = f"try_cast({cell} AS DOUBLE[])"
    elif type_ == "VARCHAR":
        value = f"[try_cast({plain_digits(db, 'described', cell)} AS DOUBLE)]"
    else:
        value = f"[{cell}::DOUBLE]"
    if _CODE.fullmatch(name.strip()) or not (element == "VARCHAR" or _NUMERIC.fullmatch(element)):
        return None
    given = (
        f"lower(trim({text_sql(cell)})) NOT IN {_MISSING}" if type_ == "VARCHAR" else f"{cell} IS NOT NULL"
    )
    rows = f"(SELECT node, {cell} AS cell, {value} AS value FROM described WHERE {given})"
    readable = "coalesce(len(value) > 0 AND list_count(value) = len(value), false)"
    share, bad, lengths = db.row(f"""SELECT avg({readable}::INT), min(cell::VARCHAR) FILTER (NOT {readable}),
                                            count(DISTINCT len(value)) FROM {rows}""")
    if (share or 0) < MOSTLY:
        if db.row(
            rf"SELECT avg(regexp_full_match(cell::VARCHAR, '\d{{1,3}}(,\d{{3}})?')::INT) = 1 FROM {rows}"
        )[0]:
            raise InputError(f"In column {name!r}, a comma may mark decimals or thousands. Use plain digits.")
        return None
    if bad is not None:
        raise InputError(
            f"Column {name!r} of {table.label} holds numbers, but also {bad[:40]!r}. Correct it."
        )
    if lengths > 1:
        raise InputError(f"The vectors in column {name!r} of {table.label} differ in length.")
    found = db.run(f"FROM {rows} SELECT node, value ORDER BY ALL").fetchnumpy()
    values = pd.DataFrame(np.stack(found["value"]), found["node"]).replace([np.inf, -np.inf], np.nan)
    values = values.groupby(level=0).mean().reindex(range(ids))
    standard = (values - values.mean()) / values.std(ddof=0).where(values.max() > values.min())
    return standard.clip(-FARTHEST, FARTHEST).fillna(0).to_numpy(np.float32)


def _tags(table: Table, column: int, ids: int) -> sparse.csr_array:
    """Ids × the values that two or more of them have. Free text, where most values are unique, gives none."""
    text, db = f"c{column}::VARCHAR", table.db
    if table.types[column].endswith("]"):
        parts = f"c{column}::VARCHAR[]"
    else:
        mark = next((m for m in "|;" if db.row(f"FROM described WHERE '{m}' IN {text} LIMIT 1")), ",")
        parts = f"coalesce(try_cast({text} AS VARCHAR[]), string_split({text}, '{mark}'))"
    found = db.run(f"""
        SELECT node, dense_rank() OVER (ORDER BY tag) - 1 AS tag
        FROM (SELECT DISTINCT node, lower(trim(part)) AS tag FROM described, unnest({parts}) AS parts(part))
        WHERE tag != '' AND tag NOT IN {_MISSING}""").fetchnumpy()
    uses = np.bincount(found["tag"].astype(np.int64))
    marks = sparse.csr_array((np.ones(len(found["tag"])), (found["node"], found["tag"])), (ids, len(uses)))
    shared = marks[:, np.flatnonzero(uses > 1)]
    return shared if 2 * shared.nnz >= marks.nnz else marks[:, :0]
