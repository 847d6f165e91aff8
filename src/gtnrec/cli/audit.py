"""`gtnrec audit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gtnrec
from gtnrec.cli.options import Log, Output, Quiet, with_settings
from gtnrec.errors import InputError
from gtnrec.files import Access, check_output
from gtnrec.settings import Columns, Run

ROWS_AT_ONCE = 1 << 18


@with_settings(Run, Columns, without=("model", "recipe", "effort", "clean"))
def audit(
    log: Log,
    output: Output = None,
    users: Annotated[
        Path | None, typer.Option(help="Also write a summary of each user to this table.")
    ] = None,
    items: Annotated[
        Path | None, typer.Option(help="Also write a summary of each item to this table.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Also write an .html report.")] = None,
    quiet: Quiet = False,
    **given: Any,
) -> None:
    """Give each interaction a reliability, and find bots and bait."""
    from gtnrec.cli.output import emit
    from gtnrec.data.write import table_format

    paths = [path for path in (output, users, items) if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("-o, --users and --items must be different files.")
    for path in paths:
        check_output(path, log, given["item_names"], given["exclude"])
        table_format(path)
    table = gtnrec.audit(log, report=report, quiet=quiet, **given)
    access = Access.of(log, given["item_names"])
    for summary, by in ((users, "user_id"), (items, "item_id")):
        if summary is not None:
            emit([gtnrec.summarise_audit(table, by)], summary, access)
    emit(
        (table[start : start + ROWS_AT_ONCE] for start in range(0, len(table), ROWS_AT_ONCE)), output, access
    )
