"""The commands that repeat the paper."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gtnrec.cli.options import Quiet, with_options
from gtnrec.settings import Seeded


def data(
    name: Annotated[str, typer.Argument(metavar="NAME", help="gowalla, yelp2018, amazon-book or lastfm.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The folder of data sets. Default: your cache.")
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Download one of the paper's data sets, and print its folder."""
    from gtnrec.core.console import Console
    from gtnrec.paper.download import download

    print(download(name, output, Console(quiet)))


@with_options(Seeded)
def reproduce(
    experiment: Annotated[
        str,
        typer.Argument(
            metavar="EXPERIMENT",
            help="overall, layers, noise, sparsity, lambda, convergence, epochs, dimensions, "
            "equal, ssl or all.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for runs, tables and plots.")],
    data: Annotated[
        Path | None,
        typer.Option(
            help="A folder with train.txt and test.txt, or one of such folders. Default: your cache."
        ),
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="Train only this model; repeat for more. Default: all.")
    ] = None,
    quiet: Quiet = False,
    **given: Any,
) -> None:
    """Run the paper's experiments. Runs that the folder already holds are not repeated."""
    from gtnrec.paper.reproduce import reproduce

    reproduce(experiment, data, output, model or [], Seeded(quiet=quiet, **given))
