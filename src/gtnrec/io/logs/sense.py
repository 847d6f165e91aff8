"""Whether a column makes sense as the user or the item of a log, whatever its name says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gtnrec.core.console import counted
from gtnrec.io.logs.ids import text_sql
from gtnrec.io.logs.placeholders import WORDS
from gtnrec.io.tables.headers import EPOCH, all_like, matching
from gtnrec.io.tables.table import Table

HEAD_ROWS = 20_000  # a doubt that these raise is then checked on all rows
FEWEST_TO_DOUBT, FEWEST_TO_REFUSE = 20, 100  # rows or orders, of which no two share an id
# An id is missing too often if another column has it this many times as often.
FULLER = {"user": 5, "item": 2}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:.*)?")


class Doubt(NamedTuple):
    cause: str  # what follows the column's name in a sentence
    is_grave: bool  # if so, the column is no use even where there is no better one


LINE_NUMBERS = Doubt("numbers the lines of each order", True)


class _Counts(NamedTuple):
    rows: int  # that have a value
    orders: int  # the same; a row that is in no order counts as one
    distinct: int


@dataclass(frozen=True)
class Sense:
    table: Table
    order: int | None  # the column of orders
    name: int | None  # the column of item names

    def doubt(self, role: str, column: int, rivals: Sequence[int]) -> Doubt | None:
        """`rivals` are the other columns that could play the role."""
        head = f"(FROM ({self.table.query}) LIMIT {HEAD_ROWS})"
        return self._doubt(role, column, rivals, head) and self._doubt(
            role, column, rivals, f"({self.table.query})"
        )

    def is_empty(self, column: int) -> bool:
        query = f"FROM ({self.table.query}) WHERE {text_sql(f'c{column}')} IS NOT NULL LIMIT 1"
        return not self.table.samples[column] and not self.table.db.row(query)

    def _doubt(self, role: str, column: int, rivals: Sequence[int], rows: str) -> Doubt | None:
        own = self._counts(column, rows)
        for rival in rivals:
            theirs = self._counts(rival, rows)
            # A user may be written on an order's first row only.
            if (
                (theirs.orders > FULLER[role] * own.orders)
                if role == "user"
                else (theirs.rows > FULLER[role] * own.rows)
            ):
                return Doubt(
                    f"is filled in only {counted(own.rows, 'row')}, "
                    f"and {self.table.names[rival]!r} in {theirs.rows:,}",
                    True,
                )
        if role == "item" and self._holds_times(column):
            return Doubt("holds times, not items", True)
        if role == "item" and self._numbers_lines(column, rows):
            return LINE_NUMBERS
        if own.distinct == 1 and own.rows >= FEWEST_TO_DOUBT and self.table.samples[column]:
            value = self.table.samples[column][0]
            return Doubt(f"holds nothing but {value[:40]!r}", value.strip().lower() in WORDS)
        if own.distinct == own.rows >= FEWEST_TO_DOUBT:
            return Doubt(f"is new on each of {own.rows:,} rows", own.rows >= FEWEST_TO_REFUSE)
        if role == "user" and column != self.order and own.distinct == own.orders >= FEWEST_TO_DOUBT:
            return Doubt("is new for each order", False)
        return None

    def _counts(self, column: int, rows: str) -> _Counts:
        order = "NULL" if self.order is None else text_sql(f"c{self.order}")
        return _Counts(
            *self.table.db.row(f"""
            SELECT count(*), count(DISTINCT order_id) + count(*) - count(order_id), count(DISTINCT id)
            FROM (SELECT {text_sql(f"c{column}")} AS id, {order} AS order_id FROM {rows})
            WHERE id IS NOT NULL""")
        )

    def _holds_times(self, column: int) -> bool:
        """An id can look like seconds since 1970, so those count only where the columns seem shifted."""
        table, values = self.table, self.table.samples[column]
        others = [n for n in range(len(table.names)) if n != column]
        has_no_other_times = not any(all_like(table.samples[n], EPOCH, _ISO_DATE) for n in others)
        lacks_its_times = any(not table.samples[n] for n in matching("time", table.names))
        may_be_shifted = lacks_its_times if table.headed else len(others) > 1
        is_narrow = len({value[:1] for value in values}) == 1 and values[0][:2] in (
            "13",
            "14",
            "15",
            "16",
            "17",
            "18",
        )
        return all_like(values, _ISO_DATE) or (
            all_like(values, EPOCH) and is_narrow and has_no_other_times and may_be_shifted
        )

    def _numbers_lines(self, column: int, rows: str) -> bool:
        """Whether each order counts from 0 or 1 with no gap, and the numbers stand for no names."""
        if not all_like(self.table.samples[column], re.compile(r"\d{1,4}")):
            return False
        db, number = self.table.db, f"try_cast(c{column} AS INTEGER)"
        names_differ = (
            self.name is not None
            and db.row(
                f"SELECT count(DISTINCT ({number}, c{self.name})) > 1.5 * count(DISTINCT {number}) "
                f"FROM {rows}"
            )[0]
        )
        if self.order is None:  # then only the rows' sequence shows where an order starts
            steps = f"SELECT {number} AS n, lag({number}) OVER () AS before FROM {rows}"
            return (
                names_differ
                and db.row(f"SELECT avg((n <= 1 OR n = before + 1)::INT) > 0.95 FROM ({steps})")[0]
            )
        orders, counted_off, longest = db.row(f"""
            SELECT count(*), count_if(low <= 1 AND high - low + 1 = different), max(different)
            FROM (SELECT min({number}) AS low, max({number}) AS high, count(DISTINCT {number}) AS different
                  FROM {rows} GROUP BY c{self.order})""")
        is_sure = names_differ or (self.name is None and orders >= FEWEST_TO_DOUBT)
        return bool(is_sure and longest > 1 and counted_off > 0.95 * orders)
