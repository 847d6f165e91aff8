"""The commands that study a log: `compare` and `audit`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import gtnrec
from gtnrec.cli.options import Length, Log, Output, Quiet, with_options
from gtnrec.core.errors import InputError
from gtnrec.io.files import Access, check_output
from gtnrec.settings import AuditArguments, CompareArguments

ROWS_AT_ONCE = 1 << 18


@with_options(CompareArguments)
def compare(
    log: Log,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="An .html report to write.")] = None,
    k: Length = CompareArguments.k,
    lists: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FILE", help="Another system's lists to score; repeat for more."),
    ] = None,
    quiet: Quiet = False,
    **given: Any,
) -> None:
    """Split a log, and score the default model beside the baselines."""
    from gtnrec.cli.output import emit
    from gtnrec.core.console import Console

    files = _named_files(lists or [])
    if output is not None:
        from gtnrec.io.pages import check_report

        check_report(output, log, given.get("item_names"), *files.values())
    comparison, console = gtnrec.compare(log, k, lists=files, quiet=quiet, **given), Console(quiet)
    emit([comparison.readable() if sys.stdout.isatty() else comparison.table], None)
    if sys.stdout.isatty():
        print()
        emit([comparison.readable_groups()], None)
    console.print(*comparison.notes, comparison.verdict)
    if output is not None:
        comparison.save_report(output)
        console.print(f"Saved {output}.")


def _named_files(options: list[str]) -> dict[str, Path]:
    files = {}
    for option in options:
        name, _, file = (part.strip() for part in option.partition("="))
        if not name or not file or name in files:
            raise InputError(
                f"--lists takes NAME=FILE, with a name of its own for each file, not {option!r}."
            )
        files[name] = Path(file)
    return files


@with_options(AuditArguments)
def audit(
    log: Log,
    output: Output = None,
    users: Annotated[
        Path | None, typer.Option(help="Also write a summary of each user to this table.")
    ] = None,
    items: Annotated[
        Path | None, typer.Option(help="Also write a summary of each item to this table.")
    ] = None,
    quiet: Quiet = False,
    **given: Any,
) -> None:
    """Give each interaction a reliability, and find bots, bait and rings."""
    from gtnrec.cli.output import emit
    from gtnrec.io.write import table_format

    paths = [path for path in (output, users, items) if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("-o, --users and --items must be different files.")
    for path in paths:
        check_output(path, log, given.get("item_names"), given.get("exclude"))
        table_format(path)
    table = gtnrec.audit(log, quiet=quiet, **given)
    access = Access.of(log, given.get("item_names"))
    for summary, by in ((users, "user_id"), (items, "item_id")):
        if summary is not None:
            emit([gtnrec.summarise_audit(table, by)], summary, access)
    emit(
        (table[start : start + ROWS_AT_ONCE] for start in range(0, len(table), ROWS_AT_ONCE)), output, access
    )
