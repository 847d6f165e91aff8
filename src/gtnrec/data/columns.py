"""Which column of a table plays which role."""

import re
import shlex
from dataclasses import dataclass, replace

from gtnrec.data.headers import CLOCK, DATE, EPOCH, NAMES, NUMBER, all_like, key, matching, ranked
from gtnrec.data.reading import Reading
from gtnrec.data.sense import LINE_NUMBERS, Doubt, Sense
from gtnrec.data.statuses import status_columns
from gtnrec.data.summary import some_of
from gtnrec.data.table import Table
from gtnrec.data.weights import EVENT_TYPES
from gtnrec.errors import InputError
from gtnrec.settings import Columns

OPTIONS = {
    "user": "--user-col",
    "item": "--item-col",
    "time": "--time-col",
    "weight": "--weight-col",
    "event": "--event-col",
    "name": "--item-name-col",
    "order": "--order-col",
}
KEYWORDS = {role: option[2:].replace("-", "_") for role, option in OPTIONS.items()}


@dataclass(frozen=True)
class Choice:
    names: list[str]  # of all columns; empty if there is no header
    roles: dict[str, int]  # the keys of OPTIONS, and "clock" (a time of day) and "quantity"
    hints: list[str]
    options: dict[str, str]  # the keywords that would make this choice again
    events_weigh: bool  # if not, the event column only tells which rows are no likes
    statuses: dict[
        int, str
    ]  # the columns that may say that a row is no like, with their roles in statuses.py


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


def choose_columns(table: Table, columns: Columns, earlier: Reading) -> Choice:
    """Options come first, then the columns that a model's first log had, and then the usual names."""
    if len(table.names) < 2:
        raise InputError(
            f"Found only one column in {table.label}. A log needs a column of users and one of items, "
            "with commas, semicolons, tabs or pipes between them."
        )
    if not table.headed and len(earlier.header) == len(table.names):  # a later part of the same export
        table = replace(table, names=earlier.header, headed=True)
    asked = _remembered(table, earlier, columns) | requested(columns)
    roles: dict[str, int] = {}
    for role, name in asked.items():
        if name.lower() != "none" or role == "item":
            roles[role] = locate(table, name, OPTIONS[role])
    if "user" in roles and roles["user"] == roles.get("item"):
        raise InputError("--user-col and --item-col name the same column.")

    def free(role: str) -> list[int]:
        return matching(role, _free_names(table, roles))

    if "order" not in asked and (orders := _order_columns(table, roles)):
        roles["order"] = orders[0]
    hints = []
    for role in ("user", "item"):
        if role not in roles:
            # A slice or a test file may well have one row for each user.
            roles[role], notes = _choose_ids(table, role, roles, asked, doubting=not earlier.options)
            hints += notes
    roles = {"user": roles["user"], "item": roles["item"]} | roles  # the order of the summary
    if "time" not in asked and (time := _time_column(table, roles)) is not None:
        roles["time"] = time
        if earlier.options.get("time_col") and table.names[time] in earlier.header:
            raise InputError(
                f"The model's log had its times in {earlier.options['time_col']!r}, "
                f"which {table.label} lacks. Give --time-col the column that holds the same times."
            )
    if "time" in roles and _holds_days(table, roles["time"]):
        clocks = [
            n
            for n in _time_like(table, roles, CLOCK)
            if not table.headed or matching("time", [table.names[n]])
        ]
        roles |= {"clock": clocks[0]} if len(clocks) == 1 else {}
    if "weight" not in asked and free("weight"):
        if free("price") and not earlier.options:  # beside a price, it is what the parcel weighs
            name, asked["weight"] = table.names[free("weight")[0]], "none"
            hints.append(f"Column {name!r} is not used. --weight-col {shlex.quote(name)} makes it a weight.")
        else:
            roles["weight"] = only(table, free("weight"), "weight")
    if quantities := free("quantity") or [
        n for n in matching("quantity", table.names) if n == roles.get("weight")
    ]:
        roles["quantity"] = quantities[0]
    if "name" not in asked and len(free("name")) == 1:
        roles["name"] = free("name")[0]
    statuses = {n: role for n, role in status_columns(table).items() if n not in roles.values()}
    # Beside orders, "cancelled" is the state of one of them, and not an event that undoes an earlier one.
    likely = [n for n in _event_columns(table, roles) if not (n in statuses and "order" in roles)]
    hints += _hints(table, roles, asked, likely)
    options, events_weigh = _as_options(table, roles, asked, columns), "event" in roles
    if "event" not in asked and likely:
        roles["event"] = likely[0]
        statuses.pop(likely[0], None)
    return Choice(table.names if table.headed else [], roles, hints, options, events_weigh, statuses)


def _free_names(table: Table, roles: dict[str, int]) -> list[str]:
    """The names, with "" for each column that has a role or holds lists. An order can be the user too."""
    taken = {column for role, column in roles.items() if role != "order"}
    return ["" if n in taken or table.types[n].endswith("]") else name for n, name in enumerate(table.names)]


def _order_columns(table: Table, roles: dict[str, int]) -> list[int]:
    names = _free_names(table, {role: n for role, n in roles.items() if role != "user"})
    found = [n for group in ranked("order", names) for n in group]
    if any(key(name).startswith("lineitem") for name in names):  # Shopify calls an order's number its name
        found = [n for n, name in enumerate(names) if key(name) == "name"] + found
    return [n for n in found if not Sense(table, None, None).is_empty(n)]


def _choose_ids(
    table: Table, role: str, roles: dict[str, int], asked: dict[str, str], doubting: bool
) -> tuple[int, list[str]]:
    """The best named column of users or items that makes sense, and notes on those that were passed over."""
    names, option = _free_names(table, roles), OPTIONS[role]
    item_names = [roles["name"]] if "name" in roles else matching("name", names)[:1]
    sense = Sense(table, roles.get("order"), next(iter(item_names), None))
    if table.headed:
        groups = [] if role in asked else ranked(role, names)
        last_resort = item_names if role == "item" else [roles["order"]] if "order" in roles else []
    else:
        groups, last_resort = [_by_position(table, role, roles)], []
    named = [n for group in groups for n in group]
    groups = [filled for group in groups if (filled := [n for n in group if not sense.is_empty(n)])]
    if not groups:
        _refuse_numbered_items(table)
        column = only(table, last_resort or named[:1] or _unexplained(table, roles), role)
        note = f"Only {table.names[column]!r} can be the {role}. {option} changes that."
        return column, [] if table.baskets else [note]

    rivals = [n for group in groups for n in group] + (last_resort if role == "item" else [])
    doubts: dict[int, Doubt | None] = {}
    for group in groups:
        doubts |= {
            n: sense.doubt(role, n, [other for other in rivals if other != n]) if doubting else None
            for n in group
        }
        if sound := [n for n in group if doubts[n] is None]:
            column = only(table, sound, role)
            break
    else:
        column, doubt = groups[0][0], doubts[groups[0][0]]
        assert doubt is not None
        if doubt == LINE_NUMBERS and last_resort:
            column = last_resort[0]
        elif doubt.is_grave:
            raise InputError(
                f"The {role} column of {table.label}, {table.names[column]!r}, {doubt.cause}. "
                f"Give {option} the right one, or this one to use it all the same. {_listing(table)}"
            )
    notes = [
        f"Column {table.names[n]!r} {doubt.cause}, so {table.names[column]!r} is the {role}. "
        f"{option} changes that."
        for n, doubt in doubts.items()
        if doubt and n != column
    ]
    return column, notes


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
    known |= {*roles.values(), *_time_like(table, roles, DATE, EPOCH, CLOCK)}
    rest = [
        n
        for n, name in enumerate(table.names)
        if n not in known and key(name) not in ("", "index", "unnamed0")
    ]
    return rest if table.headed and len(rest) == 1 else []


def _time_column(table: Table, roles: dict[str, int]) -> int | None:
    """Of several, the one that has both the day and the time of day."""
    found = (
        matching("time", _free_names(table, roles))
        if table.headed
        else _time_like(table, roles, DATE, EPOCH, CLOCK)
    )
    dated = [n for n in found if not all_like(table.samples[n], CLOCK)]
    filled = [n for n in dated if table.samples[n]]
    finest = [n for n in filled if not _holds_days(table, n)]
    return only(table, finest or filled or dated[:1] or found, "time") if found else None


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


def _are_event_types(values: list[str]) -> bool:
    """Whether most are, and some are likes: a column of "single" and "return" is about tickets."""
    known = [EVENT_TYPES[name] for name in map(key, values) if name in EVENT_TYPES]
    return 2 * len(known) > len(values) and any(type_.weight > 0 for type_ in known)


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


def _event_columns(table: Table, roles: dict[str, int]) -> list[int]:
    """The unused columns that hold event types, going by their values or else by their names."""
    unused = [n for n in range(len(table.names)) if n not in roles.values()]
    by_values = [n for n in unused if _are_event_types(table.samples[n])]
    by_name = [n for n in unused if matching("event", [table.names[n]]) and not table.types[n].endswith("]")]
    return [n for n in by_name if n in by_values] or by_name or by_values


def locate(table: Table, name: str, option: str) -> int:
    """A column by its exact name, its name however spelled, or its position from 1."""
    found = [n for n, other in enumerate(table.names) if other == name]
    found = found or [n for n, other in enumerate(table.names) if key(other) == key(name)]
    if not found and name.isdecimal() and 1 <= int(name) <= len(table.names):
        return int(name) - 1
    if len(found) > 1:
        raise InputError(f"Several columns are called {name!r}. Give {option} a position, as {found[0] + 1}.")
    if not found:
        raise InputError(f"{option}: there is no column {name!r} in {table.label}. {_listing(table)}")
    return found[0]


def id_column(table: Table, role: str, log_column: str | None) -> int:
    """Of a table about users or items: the column named as the log's, the role or "id"; or the first."""
    keys = list(map(key, table.names))
    same = [n for n, name in enumerate(keys) if table.headed and name == key(log_column or "")]
    return (same or matching(role, keys) or [keys.index("id") if "id" in keys else 0])[0]


def only(table: Table, found: list[int], role: str) -> int:
    """The one candidate for a role, or a message on how to choose."""
    if len(found) == 1:
        return found[0]
    either = " or ".join(repr(table.names[n]) for n in found)
    problem = f"The {role} column of {table.label} could be {either}."
    if not found:
        problem = f"Cannot tell which is the {role} column of {table.label}."
    raise InputError(f"{problem} {_listing(table)} Give {OPTIONS[role]} its name, or its position from 1.")


def _listing(table: Table) -> str:
    if not table.headed:
        return f"It has {len(table.names)} columns and no header."
    return f"The columns are {', '.join(repr(name[:60]) for name in table.names[:50])}."


def _by_position(table: Table, role: str, roles: dict[str, int]) -> list[int]:
    # "user, item, rating, time" is a convention. A wider export may start with anything, as an order number.
    dated = any(all_like(values, DATE) for values in table.samples[:2])
    explained = {*_time_like(table, {}, EPOCH), *_event_columns(table, {})}
    filled = {n for n, values in enumerate(table.samples) if values}
    wide = len(filled) > 4 and (len(filled - explained) > 3 or not explained.isdisjoint((0, 1)))
    position = ("user", "item").index(role)
    return [] if wide or dated or position in roles.values() else [position]


def _time_like(table: Table, roles: dict[str, int], *patterns: re.Pattern[str]) -> list[int]:
    return [n for n, v in enumerate(table.samples) if n not in roles.values() and all_like(v, *patterns)]


def _holds_days(table: Table, column: int) -> bool:
    values = [value.removesuffix(" 00:00:00") for value in table.samples[column]]
    return not any(":" in value or EPOCH.fullmatch(value) for value in values)


def _hints(table: Table, roles: dict[str, int], asked: dict[str, str], events: list[int]) -> list[str]:
    """What an unused column could do."""
    hints = []
    if not table.headed and not {"user", "item"} <= asked.keys():
        hints.append("There is no header, so columns go by position. --user-col and --item-col change that.")
    times = _time_like(table, roles, DATE, EPOCH)
    for n, (name, values) in enumerate(zip(table.names, table.samples, strict=True)):
        if n in roles.values():
            continue
        typed = shlex.quote(name)
        rating = matching("rating", [name]) or (
            not table.headed and n not in times and all_like(values, NUMBER)
        )
        if rating and "weight" not in roles | asked:
            hints.append(f"Column {name!r} is not used. --weight-col {typed} makes it a weight.")
        elif n in events[:1] and "event" not in asked:
            hints.append(
                f"Column {name!r} only marks returns and dislikes. "
                f"--event-col {typed} also weighs each row by its type."
            )
        elif n in times and "time" not in roles | asked:
            hints.append(f"Column {name!r} is not used. --time-col {typed} makes it the time of each row.")
    return hints
