"""`gtnrec fit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gtnrec
from gtnrec.cli.options import Log, Quiet, with_settings
from gtnrec.files import check_output
from gtnrec.settings import Columns, Run, Training


@with_settings(Run, Columns, Training)
def fit(
    log: Log,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    quiet: Quiet = False,
    **given: Any,
) -> None:
    """Fit a model to a log and save it."""
    from gtnrec.console import Voice

    check_output(output, log, given["item_names"])
    gtnrec.fit(log, quiet=quiet, **given).save(output)
    Voice(quiet).say(f"Saved {output}.")
