"""The commands that ask a saved model something."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import gtnrec
from gtnrec.cli.options import Json, Length, Model, Output, Quiet, with_options
from gtnrec.io.files import Access, check_output
from gtnrec.settings import Columns

if TYPE_CHECKING:
    from gtnrec.core.console import Console
    from gtnrec.recommender import Recommender

_LIST = "a file with one item id a line, or a table with item_id and, for per-user rules, user_id."
Allow = Annotated[Path | None, typer.Option(metavar="FILE", help=f"The only items to list: {_LIST}")]
Deny = Annotated[Path | None, typer.Option(metavar="FILE", help=f"Items never to list: {_LIST}")]
IncludeSeen = Annotated[bool, typer.Option("--include-seen", help="Also list items that the user has had.")]
OnlySeen = Annotated[bool, typer.Option("--only-seen", help="List only those, as for buying again.")]
Fallback = Annotated[
    str, typer.Option(metavar="popular|trending", help="What a user gets of whom nothing is known.")
]
Basket = Annotated[
    list[str] | None,
    typer.Option(metavar="ID", help="An item that was just taken; repeat for more, oldest first."),
]
Baskets = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A table of user_id and item_id: a basket for each user or guest."),
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COND", help="A condition on the catalogue, such as 'price<10'; repeat for more."),
]
MaxPer = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=N", help="At most N items with one value of a column; repeat for more."),
]
Variety = Annotated[float, typer.Option(metavar="0..1", help="How strongly to avoid near-duplicates.")]
Items = Annotated[
    list[str] | None, typer.Option(metavar="ID", help="An item; repeat for more. Default: all.")
]
# Up to this many lists are made sooner without loading the kernels.
FEW_LISTS = 50


def recommend(
    model: Model,
    user: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="A user; repeat for more. Default: all, or with --basket a guest."),
    ] = None,
    basket: Basket = None,
    baskets: Baskets = None,
    k: Length = 10,
    output: Output = None,
    allow: Allow = None,
    deny: Deny = None,
    include_seen: IncludeSeen = False,
    only_seen: OnlySeen = False,
    fallback: Fallback = "popular",
    where: Where = None,
    max_per: MaxPer = None,
    variety: Variety = 0.0,
    quiet: Quiet = False,
) -> None:
    """List the best items for each user, or for a basket."""
    from gtnrec.cli.output import emit
    from gtnrec.core.console import Console

    loaded = _open(model, output, user or (basket and basket[:1]), baskets, allow, deny)
    console = Console(quiet)
    filters = _filters(loaded, allow, deny, console)
    request = loaded.requests.for_users(
        user or None,
        k,
        basket=basket or None,
        baskets=baskets,
        **filters,
        include_seen=include_seen,
        only_seen=only_seen,
        fallback=fallback,
        where=where,
        max_per=max_per,
        variety=variety,
    )
    emit(loaded.answer(request), output, loaded.access & Access.of(baskets))
    _tell_matches(loaded, where, console)
    if baskets is None:
        _tell_unknown(loaded, user or [], basket or [], fallback, console)


def similar(
    model: Model,
    item: Items = None,
    together: Annotated[
        bool, typer.Option("--together", help="List what is taken with it, and not what is like it.")
    ] = False,
    k: Length = 10,
    output: Output = None,
    allow: Allow = None,
    deny: Deny = None,
    where: Where = None,
    max_per: MaxPer = None,
    variety: Variety = 0.0,
    quiet: Quiet = False,
) -> None:
    """List the items most like each item, or those taken together with it."""
    from gtnrec.cli.output import emit
    from gtnrec.core.console import Console

    loaded, console = _open(model, output, item, allow, deny), Console(quiet)
    filters = _filters(loaded, allow, deny, console) | _shape(where, max_per, variety)
    emit(loaded.similar_blocks(item or None, k, together=together, **filters), output, loaded.access)
    _tell_matches(loaded, where, console)


def rank(
    model: Model,
    pairs: Annotated[
        Path, typer.Argument(metavar="PAIRS", help="A table of user_id and item_id, or a guest's item ids.")
    ],
    basket: Basket = None,
    baskets: Baskets = None,
    output: Output = None,
    fallback: Fallback = "popular",
    quiet: Quiet = False,
) -> None:
    """Put each user's given candidates in order. Every one comes back."""
    from gtnrec.cli.output import emit
    from gtnrec.core.console import Console, counted

    loaded = _open(model, output, None, pairs, baskets)
    table = loaded.rank(pairs, basket=basket or None, baskets=baskets, fallback=fallback)
    emit([table], output, loaded.access & Access.of(pairs, baskets))
    if unscored := int(table["score"].isna().sum()):
        Console(quiet).print(
            f"Ranked last, with no score: {counted(unscored, 'pair')} whose item is unknown or was rejected."
        )


def audience(
    model: Model,
    item: Items = None,
    k: Annotated[int, typer.Option("-k", help="The number of users for each item.")] = 500,
    output: Output = None,
    allow: Allow = None,
    deny: Deny = None,
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="Also list users who have had it.")
    ] = False,
    quiet: Quiet = False,
) -> None:
    """List the users who are likeliest to take each item."""
    from gtnrec.cli.output import emit
    from gtnrec.core.console import Console

    loaded = _open(model, output, item, allow, deny)
    filters = _filters(loaded, allow, deny, Console(quiet))
    emit(loaded.audience_blocks(item or None, k, include_seen=include_seen, **filters), output, loaded.access)


def explain(
    model: Model,
    item: Annotated[str, typer.Option(metavar="ID", help="The item whose score to explain.")],
    user: Annotated[str | None, typer.Option(metavar="ID", help="The user. Default: a guest.")] = None,
    basket: Basket = None,
    output: Output = None,
    quiet: Quiet = False,
) -> None:
    """Show which of a user's items, and which signals, made a score."""
    from gtnrec.cli.output import emit
    from gtnrec.core.console import Console

    if user is None and not basket:
        raise gtnrec.InputError("Give --user, --basket or both.")
    loaded, console = _open(model, output, [item]), Console(quiet)
    table = loaded.explain(user, item, basket=basket or None)
    emit([table], output, loaded.access)
    _tell_unknown(loaded, [] if user is None else [user], basket or [], "popular", console)
    sums = table.groupby("signal", sort=False)["contribution"].sum()
    parts = ", ".join(f"{signal} {value:.4g}" for signal, value in sums.items())
    console.print(f"The score is {sums.sum():.4g}: {parts or 'no signal adds to it'}.")


@with_options(Columns, without=("time_col", "time_format", "item_name_col", "item_names", "exclude"))
def evaluate(
    model: Model,
    test: Annotated[list[Path], typer.Argument(metavar="TEST...", help="A log of held-out interactions.")],
    k: Length = 20,
    baskets: Baskets = None,
    allow: Allow = None,
    deny: Deny = None,
    include_seen: IncludeSeen = False,
    only_seen: OnlySeen = False,
    fallback: Fallback = "popular",
    where: Where = None,
    max_per: MaxPer = None,
    variety: Variety = 0.0,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Score the model's lists against a held-out log."""
    from gtnrec.cli.output import show_record
    from gtnrec.core.console import Console

    loaded = gtnrec.load(model)
    filters = _filters(loaded, allow, deny, Console()) | _shape(where, max_per, variety)
    found = loaded.evaluate(
        test,
        k,
        baskets=baskets,
        include_seen=include_seen,
        only_seen=only_seen,
        fallback=fallback,
        **filters,
        **given,
    )
    show_record(found, as_json)


def info(model: Model, as_json: Json = False) -> None:
    """Show a model's size, its settings and what `fit` found."""
    from gtnrec.cli.output import show_record

    show_record(gtnrec.load(model).info(), as_json)


def _open(model: Path, output: Path | None, asked: list[str] | None, *inputs: Path | None) -> Recommender:
    """`asked` has an id for each list wanted, or is empty for all."""
    from gtnrec.io.write import table_format

    if output is not None:
        check_output(output, model, *inputs)
        table_format(output)
    loaded = gtnrec.load(model)
    few = 0 < len(asked or ()) <= FEW_LISTS
    return replace(loaded, compiled=not few)


def _filters(model: Recommender, allow: Path | None, deny: Path | None, console: Console) -> dict[str, Any]:
    filters = {"allow": model.filter(allow), "deny": model.filter(deny)}
    console.print(*(f"--{name}: {found.summary()}." for name, found in filters.items() if found is not None))
    if (found := filters["allow"]) is not None and found.users is not None and not found.shared.any():
        console.print("A user whom --allow does not name gets an empty list.")
    return filters


def _shape(where: list[str] | None, max_per: list[str] | None, variety: float) -> dict[str, Any]:
    return {"where": where, "max_per": max_per, "variety": variety}


def _tell_matches(model: Recommender, where: list[str] | None, console: Console) -> None:
    from gtnrec.core.console import counted

    if (meets := model.requests.attributes.rules(where).open) is not None:
        console.print(f"--where leaves {counted(int(meets.sum()), 'item')} of {len(meets):,}.")


def _tell_unknown(
    model: Recommender, users: list[str], basket: list[str], fallback: str, console: Console
) -> None:
    if unknown := model.log.items.unknown(basket):
        console.print(f"Not in the log, so left out of the basket: {', '.join(unknown)}.")
    given = "served from the basket" if len(unknown) < len(basket) else f"given the most {fallback} items"
    if unknown := model.log.users.unknown(users):
        console.print(f"Not in the log, so {given}: {', '.join(unknown)}.")
