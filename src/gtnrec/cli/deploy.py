"""The commands that put a model to work in another program."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

import gtnrec
from gtnrec.cli.options import Model, Quiet
from gtnrec.cli.query import Allow, Deny
from gtnrec.core.errors import InputError
from gtnrec.io.files import check_output


def export(
    model: Model,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write in.")],
    quiet: Quiet = False,
) -> None:
    """Write the vectors and ids as Parquet, for a vector index."""
    from gtnrec.core.console import Console
    from gtnrec.state.export import FILES

    for name in FILES if output.is_dir() else ():
        check_output(output / name, model)
    statement = gtnrec.load(model).export(output)
    Console(quiet).print(*statement.splitlines(), f"Saved {', '.join(FILES)} in {output}.")


def serve(
    model: Model,
    host: Annotated[str, typer.Option(help="Any but a loopback address needs $GTNREC_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes a free one.")] = 8000,
    workers: Annotated[int, typer.Option(help="Processes, which share one copy of the model.")] = 1,
    allow: Allow = None,
    deny: Deny = None,
    quiet: Quiet = False,
) -> None:
    """Answer HTTP requests, and take up the files again whenever they change."""
    if not all(map(find_spec, ("fastapi", "uvicorn", "prometheus_client"))):
        raise InputError(
            "`serve` needs FastAPI, uvicorn and prometheus-client. Install them: pip install 'gtnrec[serve]'."
        )
    from gtnrec.core.console import Console
    from gtnrec.serve import serve
    from gtnrec.serve.watch import Files

    serve(Files(model, allow, deny), host, port, workers, Console(quiet))
