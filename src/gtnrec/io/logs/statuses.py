"""Columns that say that a row is no like: a 0 label, or an order that was cancelled, refunded or failed."""

import re
from typing import NamedTuple

from gtnrec.core.negatives import DISLIKE, VOID
from gtnrec.io.tables.database import literal
from gtnrec.io.tables.headers import DATE, EPOCH, all_like, key, matching
from gtnrec.io.tables.table import Table

_UNDONE = re.compile(
    "(wc|order|fully)?(cancell?ed|cancel|refunded|refund|returned|voided|void|chargeback|chargedback|reversed)"
    "|shipped(returned|returning)toseller|cancell?edby[a-z]+|storniert"
)
_FAILED = re.compile(
    "(wc|order|payment)?(failed|declined|denied|rejected|expired|unavailable|trash)|(suspected)?fraud"
)
_FLAGS = dict.fromkeys(("true", "yes", "y", "t", 1), True) | dict.fromkeys(
    ("false", "no", "n", "f", 0, -1), False
)
ROLES = "status", "undone", "label", "liked"


class Verdict(NamedTuple):
    """Why some rows are no likes."""

    reason: str
    test: str  # SQL
    units: float | None  # as negatives.py defines them; None if the row says nothing against its item


def status_columns(table: Table) -> dict[int, str]:
    """The role of each column that may hold verdicts, by its name."""
    found = {n: role for n, name in enumerate(table.names) for role in ROLES if matching(role, [name])}
    return {n: role for n, role in found.items() if table.headed and not table.types[n].endswith("]")}


def verdicts(table: Table, column: int, role: str) -> list[Verdict]:
    """From the column's text in the table `raw`."""
    cell, name = f"c{column}", table.names[column]
    found = table.db.run(
        f"SELECT {cell}, count(*) FROM raw WHERE {cell} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1000"
    )
    rows = dict(found.fetchall())
    values = list(rows)
    yes, no = ([each for each in values if _as_flag(each) is flag] for flag in (True, False))
    is_flag = 2 * sum(rows[each] for each in yes + no) > sum(rows.values())  # despite a few odd cells

    def among(chosen: list[str]) -> str:
        return f"{cell} IN ({', '.join(map(literal, chosen))})" if chosen else ""

    if role == "status":
        undone, failed = (
            [each for each in values if kind.fullmatch(key(each))] for kind in (_UNDONE, _FAILED)
        )
        every = [
            Verdict(f"a cancelled or refunded order in {name!r}", among(undone), VOID),
            Verdict(f"a failed order in {name!r}", among(failed), None),
        ]
    elif role == "undone":
        dated = [value for value in values if all_like([value], DATE, EPOCH) and value[:4] != "0000"]
        test = f"{cell} IS NOT NULL" if dated and dated == values else among(yes if is_flag else dated)
        every = [Verdict(f"a cancelled or refunded order in {name!r}", test, VOID)]
    else:
        # Not clicking an item that was shown says far less than marking it as not liked.
        every = [
            Verdict(f"a 0 in {name!r}", among(no if is_flag else []), DISLIKE if role == "liked" else None)
        ]
    return [verdict for verdict in every if verdict.test]


def _as_flag(text: str) -> bool | None:
    try:
        return _FLAGS.get(float(text.replace(",", ".")))
    except ValueError:
        return _FLAGS.get(key(text))
