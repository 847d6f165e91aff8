"""A pandas, Polars or Arrow table as a DuckDB query."""

import uuid
from dataclasses import replace
from typing import Any

import pandas as pd

from gtnrec.core.errors import InputError
from gtnrec.io.tables.database import Database
from gtnrec.io.tables.table import Table, positions

LABEL = "the table"


def open_frame(db: Database, frame: Any) -> Table:
    view = f"frame_{uuid.uuid4().hex}"
    if isinstance(frame, pd.DataFrame):
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        headed = not pd.api.types.is_integer_dtype(frame.columns)
        names = list(map(str, frame.columns)) if headed else positions(frame.shape[1])
        if not names:
            raise InputError("The table has no columns.")
        frame = frame.set_axis(positions(len(names)), axis=1)
        foreign = [name for name, dtype in frame.dtypes.items() if _is_foreign(dtype)]
        db.connection.register(view, frame.astype(dict.fromkeys(foreign, "string")) if foreign else frame)
        return replace(Table.of_scan(db, LABEL, view), names=names, headed=headed)
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(
            f"Cannot read a {type(frame).__name__}. Give one path or several, a pandas, Polars or Arrow "
            "table, or a SciPy sparse matrix."
        )
    # A stream may be good for one pass only, so it is copied.
    db.connection.register("stream", _Stream(frame))
    db.run(f"CREATE TABLE {view} AS FROM stream")
    return Table.of_scan(db, LABEL, view)


def _is_foreign(dtype: Any) -> bool:
    """DuckDB refuses a whole frame for one column of such a type, even an unused one."""
    if isinstance(dtype, pd.CategoricalDtype):
        return _is_foreign(dtype.categories.dtype)
    return dtype.kind == "c" or isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype | pd.SparseDtype)


class _Stream:
    """Hides a frame's class from DuckDB, which would otherwise need pyarrow to read Polars."""

    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__
