"""`gtnrec update`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gtnrec
from gtnrec.cli.options import Model, Quiet, with_settings
from gtnrec.files import check_output, locked
from gtnrec.settings import Columns, Run, options

_SETTLED_BY_FIT = tuple(each.name for each in options(Run) if each.name not in ("threads", "device"))


@with_settings(Run, Columns, without=_SETTLED_BY_FIT)
def update(
    model: Model,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write. It may be MODEL.")],
    log: Annotated[
        list[Path] | None, typer.Argument(metavar="[NEW_LOG]...", help="A new slice of the log.")
    ] = None,
    forget: Annotated[
        list[str] | None,
        typer.Option(metavar="USER", help="A user to remove from the file; repeat for more."),
    ] = None,
    quiet: Quiet = False,
    **given: Any,
) -> None:
    """Add new interactions to a model, or make it forget users or exclude items."""
    from gtnrec.console import Voice

    voice = Voice(quiet)
    check_output(output, log, given["item_names"], given["exclude"])
    with locked(output, on_wait=lambda: voice.say(f"Waiting for another program that is writing {output}.")):
        gtnrec.update(gtnrec.load(model), log or None, forget=forget, quiet=quiet, **given).save(output)
    voice.say(f"Saved {output}.")
