"""Which column of a table plays which role."""

from dataclasses import dataclass, replace

from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.io.logs.id_columns import choose_ids, choose_orders_as_users
from gtnrec.io.logs.lookup import KEYWORDS, event_columns, free_names, locate, only, time_like
from gtnrec.io.logs.reading import Reading
from gtnrec.io.logs.sense import Sense
from gtnrec.io.logs.statuses import status_columns
from gtnrec.io.tables.headers import CLOCK, DATE, EPOCH, NUMBER, all_like, key, matching, ranked
from gtnrec.io.tables.table import Table
from gtnrec.settings import Columns


@dataclass(frozen=True)
class Choice:
    names: list[str]  # of all columns; empty if there is no header
    roles: dict[str, int]  # the keys of KEYWORDS, and "clock" (a time of day) and "quantity"
    hints: list[str]
    options: dict[str, str]  # the keywords that would make this choice again
    events_weigh: bool  # if not, the event column only tells which rows are no likes
    statuses: dict[int, str]  # the columns that may mark a row as no like, with their roles in statuses.py


def requested(columns: Columns) -> dict[str, str]:
    """The column that each option asks for, by role."""
    asked = {
        "user": columns.user_col,
        "item": columns.item_col,
        "time": columns.time_col,
        "weight": columns.weight_col,
        "event": columns.event_col,
        "order": columns.order_col,
        "name": columns.item_name_col if columns.item_names is None else "none",
    }
    return {role: str(name) for role, name in asked.items() if name is not None}


def choose_columns(table: Table, columns: Columns, earlier: Reading, is_first: bool) -> Choice:
    """Options come first, then the columns that a model's first log had, and then the usual names."""
    if len(table.names) < 2:
        raise InputError(
            f"Found only one column in {table.label}. A log needs a column of users and one of items, "
            "with commas, semicolons, tabs or pipes between them."
        )
    if not table.headed and len(earlier.header) == len(table.names):  # a later part of the same export
        table = replace(table, names=earlier.header, headed=True)
    asked = _remembered(table, earlier, columns) | requested(columns)
    roles, hints = _id_roles(table, asked, is_first)
    roles |= _time_roles(table, roles, asked, earlier)

    weights = matching("weight", free_names(table, roles))
    if "weight" not in asked and weights:
        if is_first and matching("price", table.names):  # beside a price, it is what the parcel weighs
            asked["weight"] = "none"
            hints.append(_unused_weight(table.names[weights[0]]))
        else:
            roles["weight"] = only(table, weights, "weight")
    but_the_weight = {role: column for role, column in roles.items() if role != "weight"}
    if quantities := matching("quantity", free_names(table, but_the_weight)):
        roles["quantity"] = quantities[0]
    item_names = matching("name", free_names(table, roles))
    if "name" not in asked and len(item_names) == 1:
        roles["name"] = item_names[0]

    statuses = {n: role for n, role in status_columns(table).items() if n not in roles.values()}
    # Beside orders, "cancelled" is the state of one of them, and not an event that undoes an earlier one.
    likely = [n for n in event_columns(table, roles) if not (n in statuses and "order" in roles)]
    hints += _hints(table, roles, asked, likely)
    options, events_weigh = _as_options(table, roles, asked, columns), "event" in roles
    if "event" not in asked and likely:
        roles["event"] = likely[0]
        statuses.pop(likely[0], None)
    return Choice(table.names if table.headed else [], roles, hints, options, events_weigh, statuses)


def _id_roles(table: Table, asked: dict[str, str], is_first: bool) -> tuple[dict[str, int], list[str]]:
    """The columns that were asked for, and those of the user, the item and the order; with notes on them."""
    named = {role: name for role, name in asked.items() if name.lower() != "none" or role == "item"}
    roles, notes = {role: locate(table, name, KEYWORDS[role]) for role, name in named.items()}, []
    if "user" in roles and roles["user"] == roles.get("item"):
        raise InputError(f"{argument('user_col')} and {argument('item_col')} name the same column.")
    if "order" not in asked and (orders := _order_columns(table, roles)):
        roles["order"] = orders[0]
    if "user" in asked and "user" not in roles:
        roles["user"] = choose_orders_as_users(table, roles)
    for role in ("user", "item"):
        if role not in roles:
            roles[role], on_the_choice = choose_ids(table, role, roles, is_first)
            notes += on_the_choice
    return {"user": roles["user"], "item": roles["item"]} | roles, notes  # in the order of the summary


def _time_roles(
    table: Table, roles: dict[str, int], asked: dict[str, str], earlier: Reading
) -> dict[str, int]:
    """The column of times, and the "clock" if that one has only days."""
    found = matching("time", free_names(table, roles))
    if not table.headed:
        found = time_like(table, roles, DATE, EPOCH, CLOCK)
    clocks = [n for n in found if all_like(table.samples[n], CLOCK)]
    time = roles.get("time")
    if "time" not in asked and found:
        time = only(table, _finest(table, [n for n in found if n not in clocks]) or clocks, "time")
        if earlier.options.get("time_col") and table.names[time] in earlier.header:
            raise InputError(
                f"The model's log had its times in {earlier.options['time_col']!r}, "
                f"which {table.label} lacks. "
                f"Give {argument('time_col')} the column that holds the same times."
            )
    if time is None:
        return {}
    return (
        {"time": time, "clock": clocks[0]}
        if len(clocks) == 1 and _holds_days(table, time)
        else {"time": time}
    )


def _finest(table: Table, columns: list[int]) -> list[int]:
    """Those with times of day, or else those with any values."""
    filled = [n for n in columns if table.samples[n]]
    return [n for n in filled if not _holds_days(table, n)] or filled or columns[:1]


def _order_columns(table: Table, roles: dict[str, int]) -> list[int]:
    names = free_names(table, {role: n for role, n in roles.items() if role != "user"})
    found = [n for group in ranked("order", names) for n in group]
    if any(key(name).startswith("lineitem") for name in names):  # Shopify calls an order's number its name
        found = [n for n, name in enumerate(names) if key(name) == "name"] + found
    return [n for n in found if not Sense(table, None, None).is_empty(n)]


def _remembered(table: Table, earlier: Reading, columns: Columns) -> dict[str, str]:
    """By role, the columns of a model's first log that this table has too."""
    found, keys = {}, set(map(key, table.names))
    for role, keyword in KEYWORDS.items():
        name = earlier.options.get(keyword)
        if name is None or (role == "name" and columns.item_names is not None):
            continue
        is_position = name.isdecimal() and int(name) <= len(table.names)
        has_usual_name = table.headed and len(matching(role, table.names)) == 1
        if name.lower() == "none" or key(name) in keys or (is_position and not has_usual_name):
            found[role] = name
    return found


def _as_options(
    table: Table, roles: dict[str, int], asked: dict[str, str], columns: Columns
) -> dict[str, str]:
    options = {}
    for role, keyword in KEYWORDS.items():
        if role in roles:
            name = table.names[roles[role]]
            is_clear = table.names.count(name) == 1 and key(name) not in ("", "none")
            options[keyword] = name if is_clear else str(roles[role] + 1)
        elif role in asked and not (role == "name" and columns.item_names is not None):
            options[keyword] = "none"
    return options


def _holds_days(table: Table, column: int) -> bool:
    values = [value.removesuffix(" 00:00:00") for value in table.samples[column]]
    return not any(":" in value or EPOCH.fullmatch(value) for value in values)


def _hints(table: Table, roles: dict[str, int], asked: dict[str, str], events: list[int]) -> list[str]:
    """What an unused column could do."""
    hints = []
    if not table.headed and not {"user", "item"} <= asked.keys():
        hints.append(
            "There is no header, so columns go by position. "
            f"{argument('user_col')} and {argument('item_col')} change that."
        )
    times = time_like(table, roles, DATE, EPOCH)
    for n, (name, values) in enumerate(zip(table.names, table.samples, strict=True)):
        if n in roles.values():
            continue
        rating = matching("rating", [name]) or (
            not table.headed and n not in times and all_like(values, NUMBER)
        )
        if rating and "weight" not in roles | asked:
            hints.append(_unused_weight(name))
        elif n in events[:1] and "event" not in asked:
            hints.append(
                f"Column {name!r} only marks returns and dislikes. "
                f"{argument('event_col', name)} also weighs each row by its type."
            )
        elif n in times and "time" not in roles | asked:
            hints.append(
                f"Column {name!r} is not used. {argument('time_col', name)} makes it the time of each row."
            )
    return hints


def _unused_weight(name: str) -> str:
    return f"Column {name!r} is not used. {argument('weight_col', name)} makes it a weight."
