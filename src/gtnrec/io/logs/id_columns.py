"""Choosing the columns of users and of items, where no option names them."""

import re

from gtnrec.core.arguments import argument
from gtnrec.core.console import some_of
from gtnrec.core.errors import InputError
from gtnrec.io.logs.lookup import KEYWORDS, event_columns, free_names, listing, only, time_like
from gtnrec.io.logs.sense import LINE_NUMBERS, Doubt, Sense
from gtnrec.io.tables.headers import CLOCK, DATE, EPOCH, NAMES, all_like, key, matching, ranked
from gtnrec.io.tables.table import Table


def choose_ids(table: Table, role: str, roles: dict[str, int], is_first: bool) -> tuple[int, list[str]]:
    """The column for "user" or "item", and notes on the choice. `roles` has the columns chosen so far.

    Only a model's first log is checked for sense, as a slice or a test file may well have one row for each
    user. Nor may a later file put another kind of id in the place of one that it lacks.
    """
    names = free_names(table, roles)
    item_name = roles.get("name", next(iter(matching("name", names)), None))
    sense = Sense(table, roles.get("order"), item_name)
    groups = ranked(role, names) if table.headed else [_by_position(table, role, roles)]
    filled = [found for group in groups if (found := [n for n in group if not sense.is_empty(n)])]
    if not is_first:
        return only(table, next(iter(filled or groups), []), role), []
    if filled:
        return _first_sound(sense, role, filled)
    _refuse_numbered_items(table)
    stand_in = sense.order if role == "user" else sense.name
    if stand_in is not None:
        return stand_in, [] if table.baskets else [_only_choice(table, role, stand_in)]
    if groups:  # the summary of the rows left out then says that it is empty
        return only(table, groups[0], role), []
    column = only(table, _unexplained(table, roles), role)
    return column, [_only_choice(table, role, column)]


def choose_orders_as_users(table: Table, roles: dict[str, int]) -> int:
    """For `--user-col none`."""
    if "order" not in roles:
        raise InputError(
            f"{argument('user_col', 'none')} needs baskets or a column of orders. "
            f"Give {argument('order_col')}. {listing(table)}"
        )
    return roles["order"]


def _first_sound(sense: Sense, role: str, groups: list[list[int]]) -> tuple[int, list[str]]:
    """The best named column that makes sense, and notes on those that were passed over."""
    table, rivals = sense.table, [n for group in groups for n in group]
    if role == "item" and sense.name is not None:
        rivals.append(sense.name)
    doubts: dict[int, Doubt] = {}
    for group in groups:
        for column in group:
            if doubt := sense.doubt(role, column, [other for other in rivals if other != column]):
                doubts[column] = doubt
        if sound := [column for column in group if column not in doubts]:
            chosen = only(table, sound, role)
            break
    else:
        chosen = _despite_doubts(sense, role, groups[0][0], doubts[groups[0][0]])
    choice = f"so {table.names[chosen]!r} is the {role}. {argument(KEYWORDS[role])} changes that."
    passed_over = {table.names[n]: doubt for n, doubt in doubts.items() if n != chosen}
    return chosen, [f"Column {name!r} {doubt.cause}, {choice}" for name, doubt in passed_over.items()]


def _despite_doubts(sense: Sense, role: str, column: int, doubt: Doubt) -> int:
    """What to use where every candidate is in doubt. `column` is the best named one."""
    table = sense.table
    if doubt == LINE_NUMBERS and sense.name is not None:
        return sense.name
    if doubt.is_grave:
        raise InputError(
            f"The {role} column of {table.label}, {table.names[column]!r}, {doubt.cause}. "
            f"Give {argument(KEYWORDS[role])} the right one, or this one to use it all the same. "
            f"{listing(table)}"
        )
    return column


def _only_choice(table: Table, role: str, column: int) -> str:
    return f"Only {table.names[column]!r} can be the {role}. {argument(KEYWORDS[role])} changes that."


def _refuse_numbered_items(table: Table) -> None:
    numbered = [name for name in table.names if re.match(r"(line|product)?(item|product|sku)\d", key(name))]
    if len(numbered) > 1:
        raise InputError(
            f"{table.label} has a column for each line of an order: {some_of(numbered, 3)}. "
            "Export it with a row for each item."
        )


def _unexplained(table: Table, roles: dict[str, int]) -> list[int]:
    """The one column that has no role, no known name and no times, if there is just one."""
    known = {n for role in NAMES for group in ranked(role, table.names) for n in group}
    known |= {*roles.values(), *time_like(table, roles, DATE, EPOCH, CLOCK)}
    rest = [
        n
        for n, name in enumerate(table.names)
        if n not in known and key(name) not in ("", "index", "unnamed0")
    ]
    return rest if table.headed and len(rest) == 1 else []


def _by_position(table: Table, role: str, roles: dict[str, int]) -> list[int]:
    # "user, item, rating, time" is a convention. A wider export may start with anything, as an order number.
    dated = any(all_like(values, DATE) for values in table.samples[:2])
    explained = {*time_like(table, {}, EPOCH), *event_columns(table, {})}
    filled = {n for n, values in enumerate(table.samples) if values}
    wide = len(filled) > 4 and (len(filled - explained) > 3 or not explained.isdisjoint((0, 1)))
    position = ("user", "item").index(role)
    return [] if wide or dated or position in roles.values() else [position]
