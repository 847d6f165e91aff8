"""Columns of ids, in SQL: which values count, and the row number that each one gets."""

import re

import numpy as np

from gtnrec.core.errors import InputError
from gtnrec.core.vocabulary import Vocabulary
from gtnrec.io.logs.placeholders import WORDS
from gtnrec.io.tables.database import Database
from gtnrec.io.tables.table import Table

_INTEGER = re.compile("U?(TINYINT|SMALLINT|INTEGER|BIGINT)")
_FLOAT = ("FLOAT", "DOUBLE")
_ODD_IDS = {
    f"lower(id) IN {WORDS}": "is read as an id. If it means that there is none, empty those cells",
    "id != trim(id)": "is read with the spaces around it",
    r"regexp_full_match(id, '\d[.,]\d+E\+\d\d')": "looks rounded by a spreadsheet, which merges ids",
}


def text_sql(value: str) -> str:
    """A value as text, verbatim, or NULL if it is blank."""
    text = f"{value}::VARCHAR"
    # Few values start with white space, and only those need the slower test.
    return rf"CASE WHEN {text} >= '!' OR regexp_matches({text}, '\S') THEN {text} END"


def id_sql(table: Table, column: int) -> str:
    """A column's ids: numbers in their own type, anything else as text, and NULL where there is none."""
    type_ = table.types[column]
    if type_.endswith("]") or type_.startswith(("STRUCT", "MAP")):
        raise InputError(
            f"Column {table.names[column]!r} holds lists or records, not ids. Give each user and item a row."
        )
    if type_ in _FLOAT:
        return f"CASE WHEN NOT isnan(c{column}) THEN c{column} END"
    return f"c{column}" if _INTEGER.fullmatch(type_) else text_sql(f"c{column}")


def number_ids(db: Database, role: str, type_: str) -> Vocabulary:
    """Make the table `users` or `items`, of (id, number), from the table `events`.

    Ids are in order of their length and then their text, which is the same for any order of rows and any
    format, and is numeric order for whole numbers.
    """
    text = "id::VARCHAR"
    if type_ in _FLOAT:
        text = f"coalesce(CASE WHEN id % 1 = 0 THEN try_cast(id AS HUGEINT)::VARCHAR END, {text})"
    if type_ not in _FLOAT and not _INTEGER.fullmatch(type_):
        # pandas saves 17 as "17.0" in a file where the column has gaps, and as "17" in one where it has none.
        twin = r"regexp_extract(id, '^(\d+)\.0$', 1)"
        text = f"CASE WHEN ends_with(id, '.0') AND {twin} IN (FROM ids) THEN {twin} ELSE id END"
    db.run(f"""CREATE TABLE {role}s AS
               WITH ids AS MATERIALIZED (SELECT DISTINCT {role}_id AS id FROM events WHERE is_event)
               SELECT id, (dense_rank() OVER (ORDER BY length(text), text) - 1)::INTEGER AS number
               FROM (SELECT id, {text} AS text FROM ids)""")
    found = db.run(f"SELECT min(id) AS id FROM {role}s GROUP BY number ORDER BY number")
    return Vocabulary(np.asarray(found.fetchnumpy()["id"]))


def id_hints(db: Database, role: str) -> list[str]:
    """Text ids are kept verbatim, so point out those that were probably not meant that way."""
    firsts = ", ".join(f"arg_min(id, number) FILTER ({test})" for test in _ODD_IDS)
    found = zip(db.row(f"SELECT {firsts} FROM {role}s"), _ODD_IDS.values(), strict=True)
    return [f"The {role} id {id_!r} {remark}." for id_, remark in found if id_ is not None]
