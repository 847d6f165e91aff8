"""Conditions on a column, such as `status=paid|shipped` or `price<10`. They are parsed, never run as code."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from gtnrec.core.errors import InputError
from gtnrec.io.logs.weights import plain_digits
from gtnrec.io.tables.database import Database, literal

_CONDITION = re.compile(r"(.+?)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?")


class Condition(NamedTuple):
    text: str  # as it was written
    column: str
    operator: str  # =, !=, <, <=, > or >=
    values: list[str]  # only = and != take several

    @staticmethod
    def parse(text: str, option: str) -> Condition:
        found = _CONDITION.fullmatch(text)
        if not found or not found[1].strip():
            raise InputError(
                f"{option} takes a condition such as 'status=paid|shipped' or 'price<10', not {text!r}."
            )
        operator, values = found[2].replace("==", "="), [_unquoted(each) for each in found[3].split("|")]
        is_ordered = len(values) == 1 and any(form.fullmatch(values[0]) for form in (_NUMBER, _DAY, _MOMENT))
        if operator not in ("=", "!=") and not is_ordered:
            raise InputError(
                f"{option} {text!r}: {operator} needs one number, or one date such as 2024-01-31."
            )
        return Condition(text, _unquoted(found[1]), operator, values)

    @property
    def as_written(self) -> list[str]:
        """The values with any quotes, and with the second = of ==. A title may hold either."""
        found = _CONDITION.fullmatch(self.text)
        assert found
        return ("=" * (found[2] == "==") + found[3]).split("|")

    @property
    def is_on_dates(self) -> bool:
        """For an operator that orders: whether its bound is a date, and not a number."""
        return not _NUMBER.fullmatch(self.values[0])

    def sql(self, db: Database, table: str, cell: str) -> str:
        """The test for a column of text. Letter case plays no part, and an empty cell equals only ''."""
        if self.operator in ("=", "!="):
            tests = [f"lower(trim(coalesce({cell}, ''))) IN ({_listed(map(str.lower, self.values))})"]
            if numbers := [
                value for value in self.values if re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", value)
            ]:
                tests.append(f"try_cast({cell} AS DOUBLE) IN ({', '.join(numbers)})")
            return f"{'NOT ' * (self.operator == '!=')}coalesce({' OR '.join(tests)}, false)"
        bound = self.values[0]
        if not self.is_on_dates:
            kind, value = "a number", f"try_cast({plain_digits(db, table, cell).sql} AS DOUBLE)"
        else:
            kind, value = (
                "a date like it",
                f"try_cast({cell} AS {'DATE' if _DAY.fullmatch(bound) else 'TIMESTAMPTZ'})",
            )
        if odd := db.row(f"SELECT {cell} FROM {table} WHERE {cell} IS NOT NULL AND {value} IS NULL LIMIT 1"):
            raise InputError(
                f"Cannot test {self.text!r}: the column holds {odd[0][:40]!r}, which is not {kind}."
            )
        return f"coalesce({value} {self.operator} {literal(bound)}, false)"


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def _listed(values: Iterable[str]) -> str:
    return ", ".join(map(literal, values))
