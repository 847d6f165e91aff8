"""Reading a log: open the source, choose its columns, and turn its rows into events."""

from dataclasses import replace
from typing import Any

from gtnrec.data.columns import choose_columns, requested
from gtnrec.data.database import database
from gtnrec.data.events import read_events
from gtnrec.data.interactions import Interactions
from gtnrec.data.matrix import read_matrix
from gtnrec.data.names import read_names
from gtnrec.data.sources import describe, open_table
from gtnrec.data.summary import Summary
from gtnrec.errors import InputError
from gtnrec.settings import Columns, options

__all__ = ["Summary", "read_like", "read_log"]


def read_log(source: Any, columns: Columns = Columns()) -> tuple[Interactions, Summary]:  # noqa: B008 (frozen)
    """Read a path, a pandas, Polars or Arrow table, or a SciPy sparse matrix of users × items."""
    if columns.event_weights and columns.event_col is None:
        raise InputError("--event-weights needs --event-col, the column of event types.")
    if hasattr(source, "tocsr"):
        log, summary = read_matrix(source, weighted=(columns.weight_col or "").lower() != "none")
    else:
        named = [name for name in requested(columns).values() if name.lower() != "none"]
        with database(f"Cannot read {describe(source)}") as db:
            table = open_table(db, source, named)
            log, summary = read_events(table, choose_columns(table, columns), columns)
    if columns.item_names is None:
        return log, summary
    names = read_names(columns.item_names, log.items, summary.columns.get("item"), columns.item_name_col)
    note = f"Named {sum(map(bool, names)):,} of {len(names):,} items from {describe(columns.item_names)}."
    return replace(log, item_names=names), replace(summary, hints=(*summary.hints, note))


def read_like(source: Any, remembered: dict[str, Any], given: dict[str, Any]) -> tuple[Interactions, Summary]:
    """Read a later log of a model's, which may be laid out like its first or have plain names."""
    known = [setting.name for setting in options(Columns)]
    if unknown := sorted(set(given).difference(known)):
        raise InputError(f"There is no option {unknown[0]!r} here. Those for columns are {', '.join(known)}.")
    try:
        return read_log(source, Columns(**remembered | given))
    except InputError as error:
        if not remembered:
            raise
        first = error
    try:
        return read_log(source, Columns(**given))
    except InputError as error:
        raise InputError(f"{first}\nWithout the column options of the model's own log: {error}") from None
