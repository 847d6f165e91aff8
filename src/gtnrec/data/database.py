"""A private DuckDB database that downloads nothing, prints nothing and leaves nothing behind."""

import glob
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gtnrec import threads
from gtnrec.errors import InputError


@dataclass(frozen=True)
class Database:
    connection: Any
    folder: Path  # scratch space, removed with the database

    def run(self, sql: str) -> Any:
        return self.connection.execute(sql)

    def row(self, sql: str) -> Any:
        """The first row of a query, or None."""
        return self.run(sql).fetchone()


@contextmanager
def database(failure: str) -> Iterator[Database]:
    """DuckDB's and the system's errors inside the block become an InputError that starts with `failure`."""
    import duckdb

    with tempfile.TemporaryDirectory(prefix="gtnrec-") as folder:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "pandas_analyze_sample": 2**62,  # a type guessed from a sample would coerce the other rows
            "temp_directory": str(Path(folder, "spill")),
            "threads": threads.count(),
        }
        with duckdb.connect(config=config) as connection:
            connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            try:
                yield Database(connection, Path(folder))
            except duckdb.Error as error:
                raise InputError(f"{failure}: {_cause(str(error))}") from None
            except OSError as error:
                raise InputError(f"{failure}: {error.strerror or error}.") from None


def _cause(message: str) -> str:
    # The first line has the cause; the rest is advice on DuckDB's own options.
    return message.splitlines()[0].split(" Error: ", 1)[-1]


def literal(text: object) -> str:
    """An SQL string."""
    return "'" + str(text).replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """An SQL string that means this one local file to a reader, never a pattern or a URL."""
    return literal(glob.escape(str(path.absolute())))
