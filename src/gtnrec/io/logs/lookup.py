"""Finding a table's columns: by an option, by their names or by their values."""

import re

from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.io.logs.weights import EVENT_TYPES
from gtnrec.io.tables.headers import all_like, key, matching
from gtnrec.io.tables.table import Table

KEYWORDS = {
    "user": "user_col",
    "item": "item_col",
    "time": "time_col",
    "weight": "weight_col",
    "event": "event_col",
    "name": "item_name_col",
    "order": "order_col",
}


def locate(table: Table, name: str, keyword: str) -> int:
    """The column that an argument names: by its exact name, however spelled, or by its position from 1."""
    option = argument(keyword)
    found = [n for n, other in enumerate(table.names) if other == name]
    found = found or [n for n, other in enumerate(table.names) if key(other) == key(name)]
    if not found and name.isdecimal() and 1 <= int(name) <= len(table.names):
        return int(name) - 1
    if len(found) > 1:
        raise InputError(f"Several columns are called {name!r}. Give {option} a position, as {found[0] + 1}.")
    if not found:
        raise InputError(f"{option}: there is no column {name!r} in {table.label}. {listing(table)}")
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
    option = argument(KEYWORDS[role])
    raise InputError(f"{problem} {listing(table)} Give {option} its name, or its position from 1.")


def listing(table: Table) -> str:
    if not table.headed:
        return f"It has {len(table.names)} columns and no header."
    return f"The columns are {', '.join(repr(name[:60]) for name in table.names[:50])}."


def free_names(table: Table, roles: dict[str, int]) -> list[str]:
    """The names, with "" for each column that has a role or holds lists. An order can be the user too."""
    taken = {column for role, column in roles.items() if role != "order"}
    return ["" if n in taken or table.types[n].endswith("]") else name for n, name in enumerate(table.names)]


def time_like(table: Table, roles: dict[str, int], *patterns: re.Pattern[str]) -> list[int]:
    return [n for n, v in enumerate(table.samples) if n not in roles.values() and all_like(v, *patterns)]


def _are_event_types(values: list[str]) -> bool:
    """Whether most are, and some are likes: a column of "single" and "return" is about tickets."""
    known = [EVENT_TYPES[name] for name in map(key, values) if name in EVENT_TYPES]
    return 2 * len(known) > len(values) and any(type_.weight > 0 for type_ in known)


def event_columns(table: Table, roles: dict[str, int]) -> list[int]:
    """The unused columns that hold event types, going by their values or else by their names."""
    unused = [n for n in range(len(table.names)) if n not in roles.values()]
    by_values = [n for n in unused if _are_event_types(table.samples[n])]
    by_name = [n for n in unused if matching("event", [table.names[n]]) and not table.types[n].endswith("]")]
    return [n for n in by_name if n in by_values] or by_name or by_values
