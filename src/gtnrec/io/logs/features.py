"""Tables of what is known about users or items: categories, tags, numbers and ready vectors."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gtnrec.core.arguments import argument
from gtnrec.core.catalogue import MISSING, Catalogue
from gtnrec.core.console import counted
from gtnrec.core.errors import InputError
from gtnrec.core.rows import Rows
from gtnrec.core.vocabulary import Vocabulary
from gtnrec.io.logs.ids import id_sql
from gtnrec.io.logs.lookup import id_column
from gtnrec.io.logs.reading import Reading
from gtnrec.io.logs.weights import plain_digits
from gtnrec.io.tables.database import database, literal
from gtnrec.io.tables.headers import key
from gtnrec.io.tables.parts import describe
from gtnrec.io.tables.sources import open_table
from gtnrec.io.tables.table import Table

_MAY_BE_NUMBERS = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*|VARCHAR")
_CODE = re.compile(r"(.*[\W_])?(?i:id|code|zip|category|type)|.*[a-z](Id|ID|Code)|.*:token(_seq)?")
# What spreadsheets add below a table would otherwise become an item, and be recommended.
_SUMMARIES = "total", "totals", "grand total", "sum", "average"
# A column of text is one of numbers with mistakes once this share of it reads as numbers.
MOSTLY = 0.75
_READABLE = "coalesce(len(value) > 0 AND list_count(value) = len(value), false)"
FARTHEST = 3.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Features:
    """A row for each id. The tags of a row, and its numbers, each have a length of about 1."""

    role: str  # "user" or "item"
    ids: np.ndarray
    tags: Rows
    numbers: np.ndarray
    note: str

    def select(self, rows: np.ndarray) -> Features:
        return Features(self.role, self.ids[rows], self.tags.select(rows), self.numbers[rows], self.note)

    @property
    def tag_count(self) -> int:
        return int(self.tags.column.max(initial=-1)) + 1


def read_features(
    source: Any, role: str, reading: Reading, earlier: Catalogue | None = None
) -> tuple[Features, Catalogue]:
    """The features of users or items, as `role` says; and the table as it was given, but for its vectors.

    An id may have several rows, whose tags unite and whose numbers average. A column that an `earlier`
    catalogue has keeps its name there, and stays text if it is text there.
    """
    log_column, known = reading.options.get(f"{role}_col"), (earlier or Catalogue()).columns
    spellings = {key(name): name for name in known}
    with database(f"Cannot read the {role} features in {describe(source)}") as db:
        table = open_table(db, source, reading.for_other_table("id", log_column))
        id_ = id_column(table, role, log_column)
        ids = _number_rows(table, id_)
        tags, numbers, kinds = [sparse.csr_array((len(ids), 0))], [np.zeros((len(ids), 0), np.float32)], []
        as_given, has_values = {}, np.zeros(len(ids), bool)
        for column in (n for n in range(len(table.names)) if n != id_ and len(ids)):
            name = table.names[column]
            name = name if name in known else spellings.get(key(name), name)
            kind = "text" if role == "item" else "unused, as it is free text or the same for all"
            was_text = name in known and known[name].dtype == object
            if not was_text and (given := _numbers(table, column, len(ids))) is not None:
                numbers.append(_standardised(given))
                kind = "numbers" + _odd_values(table)
                has_values |= given.notna().any(axis=1).to_numpy()
                if given.shape[1] == 1:
                    as_given[name] = given[0].to_numpy(np.float64)
            else:
                as_given[name] = _texts(table, column)
                has_values |= as_given[name] != ""
                if earlier is None and (found := _tags(table, column, len(ids))).nnz:
                    tags.append(found)
                    kind = f"{found.shape[1]:,} tags"
            kinds.append(f"{name!r} ({kind})")
    marks, values = sparse.hstack(tags, format="csr"), np.hstack(numbers)
    told = np.flatnonzero((np.diff(marks.indptr) > 0) | values.any(1))
    option = argument(f"{role}_features")
    if role == "user" and not len(told):
        raise InputError(f"{option}: {table.label} has no column of shared tags or of numbers.")
    if not has_values.any() and not known.keys() & as_given.keys():
        raise InputError(f"{option}: {table.label} has no values beside its ids.")
    shown = ", ".join(kinds[:12] + ["…"] * (len(kinds) > 12))
    count = len(told) if role == "user" else int(has_values.sum())
    note = f"Features of {count:,} {role}s, by {table.names[id_]!r}: {shown}."
    rows = Rows.of(marks[told])
    scaled = values[told] / np.float32(max(values.shape[1], 1) ** 0.5)
    # An empty row clears what was known of an item. Else it is a footer or a heading, and no item.
    is_item = has_values if earlier is None else has_values | earlier.has(Vocabulary(ids))
    return Features(role, ids[told], rows.normalised(), scaled, note), Catalogue(ids, as_given).select(
        is_item
    )


def without_unwanted(catalogue: Catalogue, reading: Reading) -> Catalogue:
    """Without the excluded items and the charges."""
    return catalogue.select(~Vocabulary(catalogue.ids).among(reading.excluded + reading.charges))


def _number_rows(table: Table, id_: int) -> np.ndarray:
    """Make the table `described`, where `node` numbers the ids, and return those."""
    unwanted = ", ".join(map(literal, [*_SUMMARIES, *[table.names[id_].lower()] * table.headed]))
    table.db.run(f"""CREATE TABLE described AS
                     SELECT *, dense_rank() OVER (ORDER BY id) - 1 AS node
                     FROM (SELECT {id_sql(table, id_)} AS id, * FROM ({table.query}))
                     WHERE lower(trim(id::VARCHAR)) NOT IN ({unwanted})""")
    found = table.db.run("SELECT first(id) AS id FROM described GROUP BY node ORDER BY node")
    return np.asarray(found.fetchnumpy()["id"])


def _numbers(table: Table, column: int, ids: int) -> pd.DataFrame | None:
    """Ids × the column's numbers, with NaN where one is missing; or None if it does not hold numbers."""
    name, type_, db = table.names[column], table.types[column], table.db
    if _CODE.fullmatch(name.strip()) or not _MAY_BE_NUMBERS.fullmatch(type_.split("[")[0]):
        return None
    cell = f"c{column}"
    given = f"{cell} IS NOT NULL" if type_ != "VARCHAR" else f"lower(trim({cell})) NOT IN {MISSING}"
    bare = cell if type_ != "VARCHAR" else _without_unit(cell, table.samples[column])
    if type_ == "FLOAT":  # as a double, its 9.99 would be less than a condition's
        bare = f"{cell}::VARCHAR"
    db.run(
        f"CREATE OR REPLACE VIEW cells AS SELECT node, {cell} AS cell, {bare} AS bare "
        f"FROM described WHERE {given}"
    )
    if type_.endswith("]") or any(value.startswith("[") for value in table.samples[column]):
        value = "try_cast(bare AS DOUBLE[])"
    else:
        value = (
            f"[try_cast({plain_digits(db, 'cells', 'bare').sql if type_ == 'VARCHAR' else 'bare'} AS DOUBLE)]"
        )
    db.run(f"CREATE OR REPLACE TABLE parsed AS SELECT *, {value} AS value FROM cells")
    if not _holds_numbers(table, name):
        return None
    found = db.run(f"SELECT node, value FROM parsed WHERE {_READABLE} ORDER BY ALL").fetchnumpy()
    values = pd.DataFrame(np.stack(found["value"]), found["node"]).replace([np.inf, -np.inf], np.nan)
    return values.groupby(level=0).mean().reindex(range(ids))


def _standardised(values: pd.DataFrame) -> np.ndarray:
    """With mean 0 and variance 1 in each column, and 0 where a value is missing."""
    standard = (values - values.mean()) / values.std(ddof=0).where(values.max() > values.min())
    return standard.clip(-FARTHEST, FARTHEST).fillna(0).to_numpy(np.float32)


def _texts(table: Table, column: int) -> np.ndarray:
    """Each id's text in a column. The values of a list, or of an id's several rows, are joined by "|"."""
    cell = f"array_to_string(c{column}, '|')" if table.types[column].endswith("]") else f"c{column}::VARCHAR"
    joined = f"coalesce(string_agg(DISTINCT {cell}, '|' ORDER BY {cell}), '')"
    found = table.db.run(f"SELECT {joined} AS text FROM described GROUP BY node ORDER BY node")
    return np.asarray(found.fetchnumpy()["text"])


def _without_unit(cell: str, samples: list[str]) -> str:
    """SQL for the text without a currency sign, or without the unit that all of its numbers end in."""
    units = {match[1] for value in samples if (match := re.fullmatch(r".*\d\s*(\D*?)\s*", value))}
    unit = literal(units.pop() if len(units) == 1 and "[" not in "".join(samples) else "")
    return rf"trim(regexp_replace(replace({cell}, {unit}, ''), '\p{{Sc}}', ''))"


def _holds_numbers(table: Table, name: str) -> bool:
    """Judge the table `parsed`. A few values that are not numbers count as missing."""
    share, bad, lengths, grouped = table.db.row(rf"""
        SELECT avg({_READABLE}::INT), min(cell::VARCHAR) FILTER (NOT {_READABLE}),
               count(DISTINCT len(value)) FILTER ({_READABLE}),
               bool_and(regexp_full_match(bare::VARCHAR, '\d{{1,3}}(,\d{{3}})?'))
        FROM parsed""")
    if bad is not None and grouped:
        raise InputError(f"In column {name!r}, a comma may mark decimals or thousands. Use plain digits.")
    if (share or 0) < MOSTLY:
        return False
    if lengths > 1:
        raise InputError(f"The vectors in column {name!r} of {table.label} differ in length.")
    return True


def _odd_values(table: Table) -> str:
    """For the summary, what the table `parsed` could not read."""
    count, example = table.db.row(f"SELECT count(*), min(cell::VARCHAR) FROM parsed WHERE NOT {_READABLE}")
    return f"; {counted(count, 'odd value')} read as missing, as {example[:40]!r}" if count else ""


def _tags(table: Table, column: int, ids: int) -> sparse.csr_array:
    """Ids × the values that some of them share. Free text, where most values are unique, gives none."""
    text, db = f"c{column}::VARCHAR", table.db
    if table.types[column].endswith("]"):
        parts = f"c{column}::VARCHAR[]"
    else:
        mark = next((m for m in "|;" if db.row(f"FROM described WHERE '{m}' IN {text} LIMIT 1")), ",")
        parts = f"coalesce(try_cast({text} AS VARCHAR[]), string_split({text}, '{mark}'))"
    found = db.run(f"SELECT node, part FROM described, unnest({parts}) AS parts(part)").df().dropna()
    if not len(found):
        return sparse.csr_array((ids, 0))
    found["part"] = found["part"].str.normalize("NFKC").str.casefold().str.strip().str.rstrip(".")
    found = found[~found["part"].isin(MISSING)].drop_duplicates()
    tag, names = pd.factorize(found["part"], sort=True)
    marks = sparse.csr_array((np.ones(len(tag)), (found["node"], tag)), (ids, len(names)))
    uses = np.bincount(tag)
    shared = marks[:, np.flatnonzero((uses > 1) & (uses < ids))]
    return shared if 2 * np.sum(uses == 1) <= marks.nnz else marks[:, :0]
