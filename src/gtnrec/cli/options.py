"""Options that several commands share, and options made from the settings' declarations."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from gtnrec.settings import options

LOG_HELP = (
    "CSV, Excel, Parquet, JSON Lines or .txt files; a folder, a pattern or a zip; or - for standard input."
)
Log = Annotated[list[Path], typer.Argument(metavar="LOG...", help=LOG_HELP)]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `fit` wrote.")]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="A .csv, .parquet or .jsonl file. Default: standard output."),
]
Length = Annotated[int, typer.Option("-k", help="The length of a list.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Print no notices and no progress.")]
Command = Callable[..., None]


def with_settings(*groups: Any, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Turn a command's `**given` into one option for each setting. One that is not given is None."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = [own for own in signature.parameters.values() if own.kind != own.VAR_KEYWORD]
        for setting in (each for group in groups for each in options(group) if each.name not in without):
            flag = typer.Option(
                help=setting.metadata["help"], metavar="|".join(setting.metadata["choices"]) or None
            )
            annotation: Any = Annotated[setting.type | None, flag]  # type: ignore[operator]
            kind = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(setting.name, kind, default=None, annotation=annotation))
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return command

    return decorate
