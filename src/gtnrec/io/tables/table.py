"""A source as a DuckDB query, and what helps to open one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gtnrec.io.tables.database import Database


@dataclass(frozen=True)
class Opening:
    """What options, and a model's first log, say about a file."""

    named: Sequence[str] = ()  # the columns that options ask for, which help to find the header
    encoding: str | None = None  # as given
    usual_encoding: str | None = None  # for text that is not Unicode, in place of a guess
    sheet: str | None = None  # as given
    usual_sheet: str | None = None  # preferred, if the workbook has it
    baskets: bool | None = None  # whether each line with no header is a basket; None lets the lines tell
    is_slice: bool = False
    is_trusting: bool = False  # whether a large file may be taken as it is, for the caller to count its rows


@dataclass(frozen=True)
class Table:
    """The query's columns are c0, c1 and so on."""

    db: Database
    label: str
    query: str
    names: list[str]  # "1", "2" and so on where there is no header
    types: list[str]
    headed: bool = True
    notes: list[str] = field(default_factory=list)
    encoding: str | None = None  # if it was text, and not Unicode
    baskets: bool = False  # whether each line was a basket
    rows_to_check: int | None = None  # how many the query must give, if no one has counted them yet

    @staticmethod
    def of_scan(db: Database, label: str, scan: str) -> Table:
        """From anything that can follow FROM, with the names and types that DuckDB gives it."""
        found = db.run(f"DESCRIBE FROM {scan}").fetchall()
        aliases = ", ".join(f"c{n}" for n in range(len(found)))
        names, types = [row[0] for row in found], [row[1] for row in found]
        return Table(db, label, f"SELECT * FROM {scan} AS source({aliases})", names, types)

    @cached_property
    def samples(self) -> list[list[str]]:
        """Each column's values in the first rows, as text, without the empty ones."""
        rows = self.db.run(f"SELECT COLUMNS(*)::VARCHAR FROM (FROM ({self.query}) LIMIT 200)").fetchall()
        return [[row[n] for row in rows if row[n] and row[n].strip()] for n in range(len(self.names))]


def positions(width: int) -> list[str]:
    """The names of columns that have none."""
    return [str(n + 1) for n in range(width)]
