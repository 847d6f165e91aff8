"""The commands that write a model."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gtnrec
from gtnrec.cli.options import Log, Model, Quiet, with_options
from gtnrec.io.files import check_output, locked
from gtnrec.models.specs import names
from gtnrec.settings import FitArguments, UpdateArguments

_MODELS = "|".join(names(lambda spec: spec.has_score_form))


@with_options(FitArguments)
def fit(
    log: Log,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    model: Annotated[str, typer.Option(metavar=_MODELS, help="The model.")] = FitArguments.model,
    quiet: Quiet = False,
    **given: Any,
) -> None:
    """Fit a model to a log and save it. Under torchrun, the processes share the training."""
    from gtnrec.core.console import Console
    from gtnrec.fitting.fit import fit

    given.setdefault("checkpoint", Path(f"{output}.checkpoint"))
    with gtnrec.sharded() as leads:
        if leads:
            arguments = FitArguments(log, model=model, quiet=quiet, **given)
            check_output(
                output, log, *arguments.side_tables(), arguments.item_features, arguments.user_features
            )
            fit(arguments, output)
            Console(quiet).print(f"Saved {output}.")


@with_options(UpdateArguments)
def update(
    model: Model,
    log: Annotated[
        list[Path] | None, typer.Argument(metavar="[NEW_LOG]...", help="A new slice of the log.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The model file to write. Default: MODEL.")
    ] = None,
    forget: Annotated[
        list[str] | None,
        typer.Option(metavar="USER", help="A user to remove from the file; repeat for more."),
    ] = None,
    quiet: Quiet = False,
    **given: Any,
) -> None:
    """Add new interactions to a model, change its catalogue, or make it forget users or exclude items."""
    from gtnrec.core.console import Console

    console, output = Console(quiet), output or model
    check_output(output, log, given.get("item_names"), given.get("exclude"), given.get("item_features"))
    with locked(
        output, on_wait=lambda: console.print(f"Waiting for another program that is writing {output}.")
    ):
        gtnrec.update(gtnrec.load(model), log or None, forget=forget, quiet=quiet, **given).save(output)
    console.print(f"Saved {output}.")
