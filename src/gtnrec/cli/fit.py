"""`gtnrec fit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gtnrec
from gtnrec.cli.options import Log, Quiet, with_settings
from gtnrec.files import check_output
from gtnrec.settings import Columns, Extras, Run, Training


@with_settings(Run, Columns, Training, Extras)
def fit(
    log: Log,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    quiet: Quiet = False,
    **given: Any,
) -> None:
    """Fit a model to a log and save it. Under torchrun, the processes share the training."""
    from gtnrec.console import Voice
    from gtnrec.fitting import fit

    given["checkpoint"] = given["checkpoint"] or Path(f"{output}.checkpoint")
    with gtnrec.sharded() as leads:
        if leads:
            tables = (given[name] for name in ("item_names", "exclude", "item_features", "user_features"))
            check_output(output, log, *tables)
            fit(log, quiet, given, output)
            Voice(quiet).say(f"Saved {output}.")
