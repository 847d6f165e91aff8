"""Results on standard output: a table on a terminal, CSV in a pipe."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import rich.console
from rich.table import Table
from rich.text import Text

from gtnrec.core.console import Console, printable
from gtnrec.io.files import Access
from gtnrec.io.write import write_table

TERMINAL_ROWS = 1000


def emit(frames: Iterable[pd.DataFrame], path: Path | None, access: Access = Access()) -> None:
    if path is not None or not sys.stdout.isatty():
        Console().print(*write_table(frames, path, access))
        return
    blocks = iter(frames)
    first = next(blocks)
    show(first.head(TERMINAL_ROWS))
    if len(first) > TERMINAL_ROWS or next(blocks, None) is not None:
        Console().print(f"A terminal shows the first {TERMINAL_ROWS:,} rows. Use -o FILE or a pipe for all.")


def show(frame: pd.DataFrame) -> None:
    table = Table(box=None, pad_edge=False)
    for name, column in frame.items():
        numeric = pd.api.types.is_numeric_dtype(column)
        table.add_column(str(name), justify="right" if numeric else "left", overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*(Text(_cell(value, str(name))) for name, value in zip(frame, row, strict=True)))
    rich.console.Console().print(table)


def show_record(record: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(record))
    else:
        rows = [(name, _cell(value, name)) for name, value in _flatten(record, "")]
        emit([pd.DataFrame(rows, columns=["name", "value"])], None)


def _flatten(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        yield from ((name, inner) for inner in value)
    elif value is not None:
        yield name, value


def _cell(value: Any, name: str) -> str:
    rounded = isinstance(value, float) and not name.endswith("_id")
    return f"{value:.4g}" if rounded and abs(value) < 1000 else printable(str(value))
