"""The time of each row of the view `usable`, as SQL for microseconds since 1970, UTC."""

import re
from contextlib import suppress
from datetime import date, datetime

import pandas as pd

from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.core.timeline import few
from gtnrec.io.tables.database import Database, Parsed, literal

_ZONE = r"Z|[-+]\d\d(?::?\d\d)?"
_ISO = rf"\d{{4}}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?:{_ZONE})?)?"
# Abbreviations such as IST and BST mean several zones, so they are not accepted.
_CLOCK = rf"(?i)^(\d\d?)(:\d\d)(:\d\d(?:[.,]\d+)?)?\s*(?:([ap])\.?m\.?)?\s*(?:UTC|GMT)?\s*({_ZONE})?$"
_DAY = r"regexp_replace(trim(time::VARCHAR), '[\sT,:]+\d\d?:\d\d(:\d\d)?([^:\d].*)?$', '')"
_PLAIN_DAYS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y%m%d")
_ORDERS = {
    "%d/%m/%Y": ("%d %m %Y", "%d %m %y"),
    "%m/%d/%Y": ("%m %d %Y", "%m %d %y"),
    "%y/%m/%d": ("%y %m %d",),
}
# Forms of a column of numbers that a short slice might not show by itself.
DAY_NUMBERS, COUNTER = "day numbers", "counter"


def time_sql(db: Database, name: str, type_: str, given: str | None, earlier: str | None) -> Parsed:
    """The SQL is NULL where a time cannot be read. It may use the table `days`, which is made here.

    `given` is the user's format, and `earlier` the form that the model's first log had.
    """
    if type_.startswith(("TIMESTAMP", "DATE")):
        return Parsed("epoch_us(time)")
    format_ = given or (earlier if earlier not in (DAY_NUMBERS, COUNTER) else None)
    is_number = db.row("SELECT try_cast(time AS DOUBLE) IS NOT NULL FROM usable LIMIT 1")[0]
    if is_number and not (given or re.fullmatch("(%[YymdHMS])+", format_ or "")):
        return _from_numbers(db, name, earlier)
    is_usual = "time::VARCHAR LIKE '20__-__-__ __:__:__'"  # which is quicker to test
    is_iso = f"CASE WHEN {is_usual} THEN true ELSE regexp_full_match(time::VARCHAR, '{_ISO}') END"
    if not (given or "%Y-%d" in (format_ or "") or db.row(f"FROM usable WHERE NOT {is_iso} LIMIT 1")):
        zoned = db.row("FROM usable WHERE length(time::VARCHAR) > 19 LIMIT 1")  # zones are slow
        return Parsed(f"epoch_us(try_cast(time AS {'TIMESTAMPTZ' if zoned else 'TIMESTAMP'}))")
    if format_ and re.search("%-?[HI]", format_):
        return Parsed(f"epoch_us(try_strptime(trim(time::VARCHAR), {literal(format_)}))", format_)
    return _from_text(db, name, format_)


def unreadable(name: str, position: int, value: object) -> InputError:
    return InputError(
        f"Row {position:,} of the data: cannot read {value!r} in {name!r} as a date and time. Correct it, "
        f"give its form as in {argument('time_format', '%d/%m/%Y %H:%M')}, "
        f"or do without times by {argument('time_col', 'none')}."
    )


def _from_numbers(db: Database, name: str, earlier: str | None) -> Parsed:
    """The form is that of most rows, so a 0 or a typing error among them changes no other row's time."""
    number = "try_cast(time AS DOUBLE)"

    def scaled(size: str) -> str:
        units = f"WHEN {size} < 1e11 THEN 1e6 WHEN {size} < 1e14 THEN 1e3 WHEN {size} < 1e17 THEN 1"
        return f"try_cast({number} * CASE {units} ELSE 1e-3 END AS BIGINT)"

    epoch = scaled(f"abs({number})")  # each shows its unit by its size, even in a mixed column
    usual = db.row(f"SELECT quantile_disc(abs({number}), 0.5) FROM usable WHERE {number} != 0")[0] or 0
    for scale, format_ in ((1, "%Y%m%d"), (1e6, "%Y%m%d%H%M%S")) if earlier != COUNTER else ():
        if 1970_01_01 * scale <= usual < 2100_00_00 * scale:
            digits = f"epoch_us(try_strptime(try_cast({number} AS BIGINT)::VARCHAR, '{format_}'))"
            # Some counters of this size look like dates by chance, so nearly all must.
            as_long = f"{number} BETWEEN {1970_01_01 * scale} AND {2100_00_00 * scale}"
            if db.row(f"SELECT count({digits}) >= 0.9 * count(*) FROM usable WHERE {as_long}")[0]:
                return Parsed(f"coalesce({digits}, {epoch})")
    if 30_000 <= usual < 70_000 and earlier != COUNTER:
        outside = f"{number} NOT BETWEEN 30000 AND 70000"
        rows, strays, fractions = db.row(
            f"SELECT count(*), count_if({outside}), count_if({number} % 1 != 0) FROM usable"
        )
        if strays <= max(few(rows), 1) and (fractions or "date" in name.lower() or earlier == DAY_NUMBERS):
            return Parsed(f"try_cast(round(({number} - 25569) * 86400) * 1e6 AS BIGINT)", DAY_NUMBERS)
    if usual >= 1e8:
        return Parsed(epoch)
    return Parsed(scaled(f"'{usual}'::DOUBLE"), COUNTER)  # counters share one unit, to keep their order


def _from_text(db: Database, name: str, format_: str | None) -> Parsed:
    """A log has few distinct days, so Python reads those, and SQL adds each row's time of day."""
    spellings = db.run(f"""SELECT {_DAY}, min(position), arg_min(time::VARCHAR, position)
                           FROM usable GROUP BY 1 ORDER BY 2""").fetchall()
    iso, order = _read_days(spellings, name, format_)
    days = pd.DataFrame({"spelling": [text for text, _, _ in spellings], "iso": iso})
    db.connection.register("days", days)

    rest = f"ltrim(trim(time::VARCHAR)[length({_DAY}) + 1:], ' T,:' || chr(9))"
    clock = (
        f"regexp_extract(coalesce(nullif({rest}, ''), '0:00'), '{_CLOCK}', ['h', 'm', 's', 'half', 'zone'])"
    )
    sql = f"""(
        SELECT epoch_us(try_cast(
            iso || ' ' || CASE lower(c.half) WHEN '' THEN try_cast(c.h AS INT)
                WHEN 'a' THEN try_cast(c.h AS INT) % 12 ELSE try_cast(c.h AS INT) % 12 + 12 END
            || c.m || coalesce(nullif(replace(c.s, ',', '.'), ''), ':00') || upper(c.zone) AS TIMESTAMPTZ))
        FROM days, (SELECT {clock} AS c) WHERE spelling = {_DAY})"""
    return Parsed(sql, order)


def _read_days(
    spellings: list[tuple[str, int, str]], name: str, format_: str | None
) -> tuple[list[str], str | None]:
    """Each day in ISO form; and the order of day, month and year, if only one fits them all."""
    orders = {format_: _ORDERS.get(format_, (_words(format_),))} if format_ else dict(_ORDERS)
    if not format_ and not any(re.match(r"\d\d-", text) for text, _, _ in spellings):
        del orders["%y/%m/%d"]  # a short year comes first only in imitation of ISO
    readings: dict[str, list[date]] = {order: [] for order in orders}
    for text, position, value in spellings:
        days = {order: _day(_words(text), orders[order] + _PLAIN_DAYS) for order in readings}
        readings = {order: readings[order] for order, day in days.items() if day}
        if not readings:
            raise unreadable(name, position, value)
        for order, day in days.items():
            if day:
                readings[order].append(day)
    if "%d/%m/%Y" in readings and all("." in text for text, _, _ in spellings):
        return list(map(str, readings["%d/%m/%Y"])), "%d/%m/%Y"  # where dates have dots, the day comes first
    for (text, position, _), *choices in zip(spellings, *readings.values(), strict=True):
        if len(set(choices)) > 1:
            year = "%Y" if re.search(r"\d{4}", text) else "%y"
            fixes = [
                f"{argument('time_format', o.replace('%Y', year))} for {d}"
                for o, d in zip(readings, choices, strict=True)
            ]
            raise InputError(
                f"Row {position:,} of the data: {text!r} in {name!r} can be read in more than one way, "
                f"and no other row settles it. Give {' or '.join(fixes)}."
            )
    order, days_read = next(iter(readings.items()))
    return list(map(str, days_read)), order if len(readings) == 1 else None


def _words(text: str) -> str:
    """A date, or a format for one, without its weekday and with single spaces between its parts."""
    text = re.sub(r"(?i)^((mon|tue|wed|thu|fri|sat|sun)[a-z]*|%a)|(?<=\d)(st|nd|rd|th)\b", "", text)
    return re.sub(r"[-/.,\s]+", " ", text.replace("%-", "%")).strip()


def _day(text: str, formats: tuple[str, ...]) -> date | None:
    for format_ in formats:
        with suppress(ValueError, re.error):
            return datetime.strptime(text, format_).date()
    return None
