"""The weight and the units of each row, as SQL, from its `weight`, `event` and `quantity` columns."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.core.negatives import DISLIKE
from gtnrec.io.logs.statuses import Verdict
from gtnrec.io.tables.database import Database, Parsed, literal
from gtnrec.io.tables.headers import key


class EventType(NamedTuple):
    weight: float
    units: str  # SQL over `amount`, which is the size of the row's quantity, or NULL


_BOUGHT, _RETURNED, _DISLIKED = "coalesce(amount, 1)", "-coalesce(amount, 1)", repr(DISLIKE)
_SPELLINGS = {
    EventType(1, "0"): "view views viewed pageview pv viewitem productview productviewed detailview click "
    "clicks clicked productclicked selectitem viewcontent",
    EventType(3, "0"): "cart carts addtocart addedtocart addcart basket addtobasket fav favorite favourite "
    "wishlist addtowishlist productadded productaddedtowishlist begincheckout checkoutstarted",
    EventType(3, "1"): "like liked thumbsup upvote",
    EventType(
        5, _BOUGHT
    ): "purchase purchases purchased buy bought order orders ordered transaction sale sold "
    "ordercompleted completedorder",
    EventType(
        0, "0"
    ): "removefromcart removedfromcart productremoved impression viewitemlist productlistviewed "
    "viewpromotion",
    EventType(-1, _RETURNED): "return returns returned refund refunds refunded cancel canceled cancelled "
    "orderrefunded ordercancelled",
    EventType(-1, _DISLIKED): "dislike dislikes disliked thumbsdown downvote notinterested",
}
EVENT_TYPES = {name: type_ for type_, names in _SPELLINGS.items() for name in names.split()}
_OTHER = EventType(1, "coalesce(amount, 0)")
LARGEST = 3e38  # weights are kept as float32
SMALLEST = 2e-38


class Strength(NamedTuple):
    values: dict[str, str]  # SQL for `weight` and `units`, where the log has them
    no_likes: dict[str, str]  # why a row may be no like, and the SQL test for it
    decimal_mark: str | None
    notes: list[str]


def weigh(
    db: Database,
    names: Mapping[str, str],
    events_weigh: bool,
    event_weights: Mapping[str, float],
    decimal_mark: str | None,
    against: Sequence[Verdict],
) -> Strength:
    """What each row of the view `usable` says for or against its item. `names` has the columns by role."""
    factors, notes = [], []
    units, negative_units = _BOUGHT, []  # the latter as SQL's WHEN ... THEN
    no_likes = {verdict.reason: verdict.test for verdict in against}
    if "quantity" in names:
        no_likes["a quantity of zero or less (returns)"] = "count <= 0"
        negative_units.append("WHEN count <= 0 THEN count")
    negative_units += [f"WHEN {each.test} THEN '{each.units}'::DOUBLE" for each in against if each.units]
    if "weight" in names:
        number, decimal_mark = _column_weight(db, names["weight"], decimal_mark)
        factors.append(number)
        units = f"coalesce(amount, abs({number}))"  # with no quantity, a pair's weights offset each other
    if "event" in names:
        types = _event_types(db, names["event"], event_weights, events_weigh)
        event_weight, units = _event_sql(types)
        negative_units.append(f"WHEN {event_weight} < 0 THEN {units}")
        if events_weigh:
            factors.append(event_weight)
            listed = ", ".join(f"{value}={type_.weight:g}" for value, type_ in types.items())
            notes.append(f"Event weights: {listed}. {argument('event_weights')} changes them.")
        else:
            no_likes["an event that is no like, such as a return or a dislike"] = f"{event_weight} <= 0"
    if "weight" in names:
        negative_units.append(f"WHEN {number} < 0 THEN -coalesce(amount, -{number})")
    values = {}
    if factors:
        product = " * ".join(f"greatest({factor}, 0)" for factor in factors)  # two negatives make no like
        no_likes["a weight of zero or less"] = f"{product} <= 0"
        within_range = f"least(greatest({product}, {SMALLEST}), {LARGEST})"
        values["weight"] = f"(CASE WHEN {product} > 0 THEN {within_range} ELSE 1 END)::FLOAT"
    if negative_units:
        signed = f"CASE {' '.join(negative_units)} ELSE {units} END"
        values["units"] = f"least(greatest({signed}, {DISLIKE}), {-DISLIKE})::FLOAT"
    return Strength(values, no_likes, decimal_mark, notes)


def _column_weight(db: Database, name: str, decimal_mark: str | None) -> Parsed:
    """Checks the column on every row of the view `weighed`."""
    digits = Parsed("weight")
    if db.row("SELECT typeof(weight) FROM usable LIMIT 1")[0] == "VARCHAR":
        digits = plain_digits(db, "weighed", "weight", decimal_mark)
    number = f"try_cast({digits.sql} AS DOUBLE)"
    bad = db.row(f"""SELECT position, weight::VARCHAR FROM weighed
                     WHERE NOT coalesce(abs({number}) <= {LARGEST}, false) ORDER BY position LIMIT 1""")
    if bad:
        value = "empty or NaN" if bad[1] is None else repr(bad[1])
        raise InputError(
            f"Row {bad[0]:,} of the data: the weight in {name!r} is {value}, not a plain finite number. "
            f"Correct it, or read the log without weights by {argument('weight_col', 'none')}."
        )
    return Parsed(number, digits.form)


def plain_digits(db: Database, table: str, column: str, earlier_mark: str | None = None) -> Parsed:
    """The column's text with a decimal point and no grouping, and its decimal mark, where values show it."""
    if earlier_mark != "," and not db.row(f"FROM {table} WHERE ',' IN {column} LIMIT 1"):
        return Parsed(column)
    forms = {}
    for point, group in ((",", r".\x{a0}\x{202f} "), (".", ",")):
        whole = rf"-?(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)"
        plain = f"replace(regexp_replace({column}, '[{group}]', '', 'g'), ',', '.')"
        fits = rf"regexp_full_match(trim({column}), '{whole}([{point}]\d+)?')"
        forms[point] = Parsed(f"CASE WHEN {fits} THEN {plain} END", point)
        # "1,500" alone may be one and a half or fifteen hundred, so another value has to settle it.
        settles = rf"{whole}[{point}](\d\d?|\d{{4,}})|-?0[{point}]\d+"
        if db.row(f"FROM {table} WHERE regexp_full_match(trim({column}), '{settles}') LIMIT 1"):
            return forms[point]
    return forms.get(earlier_mark or "", Parsed(column))


def _event_types(db: Database, name: str, given: Mapping[str, float], weighs: bool) -> dict[str, EventType]:
    """What each value of the column means. If it `weighs` the rows, every value needs a weight."""
    values = db.run("SELECT DISTINCT event FROM weighed WHERE event IS NOT NULL ORDER BY 1").fetchall()
    types, unknown = {}, []
    for (value,) in values:
        type_ = EVENT_TYPES.get(_key(value))
        if _key(value) in given:
            types[value] = _reweighed(type_ or _OTHER, given[_key(value)])
        elif type_ is not None:
            types[value] = type_
        else:
            unknown.append(value)
    if unknown and weighs:
        listed = ", ".join(map(repr, unknown[:20])) + (" and more" if len(unknown) > 20 else "")
        raise InputError(
            f"Column {name!r} has event types with no weight: {listed}. Give each one a weight, as in "
            f"{argument('event_weights', f'{unknown[0]}=2')}; "
            "a weight of 0 leaves those rows out, and -1 is a dislike."
        )
    return types


def _event_sql(types: Mapping[str, EventType]) -> tuple[str, str]:
    """SQL for the weight and for the units of each row's event."""
    weights = "".join(f"WHEN {literal(v)} THEN '{float(t.weight)!r}'::DOUBLE " for v, t in types.items())
    units = "".join(f"WHEN {literal(value)} THEN {type_.units} " for value, type_ in types.items())
    if not types:
        return "1", _OTHER.units
    return f"CASE event {weights} ELSE 1 END", f"CASE event {units} ELSE {_OTHER.units} END"


def _reweighed(type_: EventType, weight: float) -> EventType:
    if (weight < 0) == (type_.weight < 0):
        return type_._replace(weight=weight)
    return EventType(weight, _DISLIKED if weight < 0 else _OTHER.units)


def _key(type_: str) -> str:
    # Only words lose their punctuation: the codes 1 and -1 must stay apart.
    return key(type_) if any(map(str.isalpha, type_)) else type_.strip()


def parse_event_weights(given: str | Mapping[str, float] | None) -> dict[str, float]:
    try:
        if isinstance(given, Mapping):
            pairs = [(str(type_), float(weight)) for type_, weight in given.items()]
        else:
            parts = [part.rsplit("=", 1) for part in str(given or "").split(",") if part.strip()]
            pairs = [(type_, float(weight)) for type_, weight in parts]
    except TypeError, ValueError:
        pairs = [("", math.nan)]
    if not all(abs(weight) <= LARGEST for _, weight in pairs):
        raise InputError(
            f"{argument('event_weights')} takes finite numbers, as in 'view=1,cart=3', not {given!r}."
        )
    return {_key(type_): weight for type_, weight in pairs}
