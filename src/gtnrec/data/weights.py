"""The weight of each row of the view `usable`, as SQL, from its `weight` and `event` columns."""

import math
from collections.abc import Mapping

from gtnrec.data.database import Database, literal
from gtnrec.data.headers import key
from gtnrec.errors import InputError

_SPELLINGS = {
    1.0: "view views viewed pageview pv viewitem productview productviewed detailview click clicks clicked",
    3.0: "cart carts addtocart addedtocart addcart basket addtobasket like liked fav favorite favourite "
    "wishlist addtowishlist",
    5.0: "purchase purchases purchased buy bought order orders ordered transaction",
    0.0: "return returned refund refunded cancel canceled cancelled removefromcart removedfromcart dislike",
}
DEFAULT_EVENT_WEIGHTS = {name: weight for weight, names in _SPELLINGS.items() for name in names.split()}
LARGEST = 3e38  # weights are kept as float32
SMALLEST = 2e-38


def column_weight(db: Database, name: str) -> str:
    """Checks the column on every row that is still in use."""
    is_text = db.row("SELECT typeof(weight) FROM usable LIMIT 1")[0] == "VARCHAR"
    number = f"try_cast({plain_digits(db, 'usable', 'weight') if is_text else 'weight'} AS DOUBLE)"
    bad = db.row(f"""SELECT position, weight::VARCHAR FROM usable
                     WHERE NOT coalesce(abs({number}) <= {LARGEST}, false) ORDER BY position LIMIT 1""")
    if bad:
        value = "empty or NaN" if bad[1] is None else repr(bad[1])
        raise InputError(
            f"Row {bad[0]:,} of the data: the weight in {name!r} is {value}, not a plain finite number. "
            "Correct it, or read the log without weights by --weight-col none."
        )
    return number


def plain_digits(db: Database, table: str, column: str) -> str:
    """The column's text with a decimal point and no grouping, where its values show which mark is which."""
    if not db.row(f"FROM {table} WHERE ',' IN {column} LIMIT 1"):
        return column
    for point, group in ((",", r".\x{a0}\x{202f} "), (".", ",")):
        whole = rf"-?(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)"
        # "1,500" alone may be one and a half or fifteen hundred, so another value has to settle it.
        settles = rf"{whole}[{point}](\d\d?|\d{{4,}})|-?0[{point}]\d+"
        if db.row(f"FROM {table} WHERE regexp_full_match(trim({column}), '{settles}') LIMIT 1"):
            plain = f"replace(regexp_replace({column}, '[{group}]', '', 'g'), ',', '.')"
            fits = rf"regexp_full_match(trim({column}), '{whole}([{point}]\d+)?')"
            return f"CASE WHEN {fits} THEN {plain} END"
    return column


def event_weight(db: Database, name: str, given: str | Mapping[str, float] | None) -> tuple[str, str]:
    """The SQL, and a note of the weights used."""
    weights = DEFAULT_EVENT_WEIGHTS | _parse(given)
    types = [row[0] for row in db.run("SELECT DISTINCT event FROM usable ORDER BY 1").fetchall()]
    if unknown := [type_ for type_ in types if _key(type_) not in weights]:
        listed = ", ".join(map(repr, unknown[:20])) + (" and more" if len(unknown) > 20 else "")
        raise InputError(
            f"Column {name!r} has event types with no weight: {listed}. Give each one a weight, as in "
            f"--event-weights '{unknown[0]}=2'; a weight of 0 leaves those rows out."
        )
    used = {type_: weights[_key(type_)] for type_ in types}
    cases = " ".join(f"WHEN {literal(type_)} THEN '{weight!r}'::DOUBLE" for type_, weight in used.items())
    note = ", ".join(f"{type_}={weight:g}" for type_, weight in used.items())
    return f"CASE event {cases} END", f"Event weights: {note}. --event-weights changes them."


def _key(type_: str) -> str:
    # Only words lose their punctuation: the codes 1 and -1 must stay apart.
    return key(type_) if any(map(str.isalpha, type_)) else type_.strip()


def _parse(given: str | Mapping[str, float] | None) -> dict[str, float]:
    try:
        if isinstance(given, Mapping):
            pairs = [(str(type_), float(weight)) for type_, weight in given.items()]
        else:
            parts = [part.rsplit("=", 1) for part in str(given or "").split(",") if part.strip()]
            pairs = [(type_, float(weight)) for type_, weight in parts]
    except (TypeError, ValueError):
        pairs = [("", math.nan)]
    if not all(abs(weight) <= LARGEST for _, weight in pairs):
        raise InputError(f"--event-weights takes finite numbers, as in 'view=1,cart=3', not {given!r}.")
    return {_key(type_): weight for type_, weight in pairs}
