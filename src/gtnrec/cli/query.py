"""The commands that ask a saved model something."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import gtnrec
from gtnrec.cli.options import Json, Length, Model, Output, with_settings
from gtnrec.files import check_output
from gtnrec.settings import Columns

if TYPE_CHECKING:
    from gtnrec.recommender import Recommender


def recommend(
    model: Model,
    user: Annotated[
        list[str] | None, typer.Option(help="A user's id; repeat for more. Default: all.")
    ] = None,
    k: Length = 10,
    output: Output = None,
) -> None:
    """List each user's best unseen items."""
    from gtnrec.cli.output import emit
    from gtnrec.console import Voice

    loaded = _open(model, output)
    emit(loaded.recommend_blocks(user or None, k), output)
    if user and (
        unknown := [id_ for id_, row in zip(user, loaded.log.users.rows(user), strict=True) if row < 0]
    ):
        Voice().say(f"Not in the log, so given the most popular items: {', '.join(unknown)}.")


def similar(
    model: Model,
    item: Annotated[
        list[str] | None, typer.Option(help="An item's id; repeat for more. Default: all.")
    ] = None,
    k: Length = 10,
    output: Output = None,
) -> None:
    """List the items most like each item."""
    from gtnrec.cli.output import emit

    emit(_open(model, output).similar_blocks(item or None, k), output)


@with_settings(Columns, without=("time_col", "time_format", "item_name_col", "item_names"))
def evaluate(
    model: Model,
    test: Annotated[Path, typer.Argument(metavar="TEST", help="A log of held-out interactions.")],
    k: Length = 20,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Score the model's lists against a held-out log."""
    from gtnrec.cli.output import show_record

    columns = {name: value for name, value in given.items() if value is not None}
    show_record(gtnrec.load(model).evaluate(test, k, **columns), as_json)


def info(model: Model, as_json: Json = False) -> None:
    """Show a model's size, its settings and what `fit` found."""
    from gtnrec.cli.output import show_record

    show_record(gtnrec.load(model).info(), as_json)


def _open(model: Path, output: Path | None) -> "Recommender":
    from gtnrec.data.write import table_format

    if output is not None:
        check_output(output, model)
        table_format(output)
    return gtnrec.load(model)
