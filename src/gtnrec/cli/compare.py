"""`gtnrec compare`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import gtnrec
from gtnrec.cli.options import Length, Log, Quiet, with_settings
from gtnrec.settings import Columns, Run


@with_settings(Run, Columns, without=("model", "recipe"))
def compare(
    log: Log,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="An .html report to write.")] = None,
    k: Length = 20,
    quiet: Quiet = False,
    **given: Any,
) -> None:
    """Split a log, and score the default model beside the baselines."""
    from gtnrec.cli.output import emit
    from gtnrec.console import Voice

    if output is not None:
        from gtnrec.report.page import check_report

        check_report(output, log, given["item_names"])
    comparison, voice = gtnrec.compare(log, k, quiet=quiet, **given), Voice(quiet)
    emit([comparison.readable() if sys.stdout.isatty() else comparison.table], None)
    voice.say(*comparison.notes, comparison.verdict)
    if output is not None:
        comparison.save_report(output)
        voice.say(f"Saved {output}.")
