"""Options that several commands share, and options made from the settings' declarations."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import Field
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from gtnrec.core.arguments import options
from gtnrec.settings import Running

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
_DECLARED = {each.name: each for each in options(Running)}
Quiet = Annotated[bool, typer.Option("--quiet", help=_DECLARED["quiet"].metadata["help"])]
Command = Callable[..., None]


def with_options(group: Any, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Turn a command's `**given` into one option for each of a group's. `given` has those that were typed."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        left_out = {*without, *(each.name for each in own)}
        added = [_parameter(each) for each in options(group) if each.name not in left_out]

        @functools.wraps(command)
        def call(**values: Any) -> None:
            command(
                **{name: value for name, value in values.items() if value is not None or name in left_out}
            )

        call.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        return call

    return decorate


def _parameter(option: Field[Any]) -> inspect.Parameter:
    """A declared argument as Typer wants it. What Python takes in several forms is a path or text here."""
    forms, help = get_args(option.type) or (option.type,), option.metadata["help"]
    kind: Any = Path if PathLike[str] in forms else forms[0]
    if kind == list[str]:
        help += " Repeat the option for more."
    flag = typer.Option(help=help, metavar="|".join(option.metadata["choices"]) or None)
    annotation: Any = Annotated[kind | None, flag]
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
