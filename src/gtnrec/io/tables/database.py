"""A private DuckDB database that downloads nothing, prints nothing and leaves nothing behind."""

import glob
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gtnrec.core import threads
from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.io.files import scratch_folder

ROW_GROUP = 122_880  # the rows that DuckDB gives to one thread at a time
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "pandas_analyze_sample": 2**62,  # a type guessed from a sample would coerce the other rows
}
_idle: list[Any] = []


class ParseError(InputError):
    """A file that is not what its form requires."""


@dataclass(frozen=True)
class Database:
    connection: Any
    folder: Path  # scratch space, removed with the database

    def run(self, sql: str) -> Any:
        return self.connection.execute(sql)

    def row(self, sql: str) -> Any:
        """The first row of a query, or None."""
        return self.run(sql).fetchone()

    def expect(self, rows: int) -> None:
        """Say how large the tables are from here on. On small ones, further threads only cost time."""
        if rows <= ROW_GROUP:
            self.run("SET threads = 1")


class Parsed(NamedTuple):
    """SQL for a column's values, and the form that they were found to have, if that is worth remembering."""

    sql: str
    form: str | None = None


@contextmanager
def database(failure: str) -> Iterator[Database]:
    """DuckDB's and the system's errors inside the block become an InputError that starts with `failure`."""
    import duckdb

    with scratch_folder() as folder, _connection(folder / "spill") as connection:
        try:
            yield Database(connection, folder)
        except duckdb.Error as error:
            raise ParseError(f"{failure}: {_cause(str(error))}") from None
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # what DuckDB makes of Ctrl-C
                raise KeyboardInterrupt from None
            raise
        except OSError as error:
            raise InputError(f"{failure}: {error.strerror or error}.") from None


@contextmanager
def _connection(spill: Path) -> Iterator[Any]:
    """To an empty database. Starting DuckDB takes as long as reading a small log, so one instance is kept.

    While it waits it has no tables, and no threads, which a forked child would lack.
    """
    import duckdb

    try:
        instance = _idle.pop()
    except IndexError:
        instance = duckdb.connect(config=_SETTINGS)
    with ExitStack() as unless_kept:
        unless_kept.callback(instance.close)
        with instance.cursor() as connection:
            connection.execute(f"""
                SET threads = {threads.count()}; RESET async_threads; SET temp_directory = {literal(spill)};
                SET enable_progress_bar = false; SET TimeZone = 'UTC'; ATTACH ':memory:' AS own; USE own""")
            yield connection
        # One that has spilled cannot be given another folder.
        if not _idle and not spill.exists():
            instance.execute("DETACH own; SET threads = 1; SET async_threads = 0")
            unless_kept.pop_all()
            _idle.append(instance)


def _cause(message: str) -> str:
    """DuckDB's message without its advice on its own options, or the names of our scratch files."""
    first, *rest = message.splitlines()
    first = re.sub(r' in file ".*?"', "", first.split(" Error: ", 1)[-1]).split(" Try ")[0]
    line = re.fullmatch(r"CSV Error on Line: (\d+)", first)
    if line is None:
        return first
    quoted_whole = max(map(len, rest), default=0) < 10_000  # a line of many megabytes is reported as split
    if quoted_whole and any(text.startswith("Expected Number of Columns") for text in rest):
        return (
            f"line {line[1]} has more cells than the table has columns. Quote values that hold the "
            f"delimiter. If each line of a log is one basket, give {argument('user_col', 'none')}."
        )
    if any("unterminated quote" in text for text in rest):
        return f'line {line[1]} has a quote that is not closed. Inside quotes, write a quote as "".'
    return f"line {line[1]} is too long or is not a row of the table."


def literal(text: object) -> str:
    """An SQL string."""
    return "'" + str(text).replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """An SQL string that means this one local file to a reader, never a pattern or a URL."""
    return literal(glob.escape(str(path.absolute())))
