"""The time of each row of the view `usable`, as SQL for microseconds since 1970, UTC."""

import re
from contextlib import suppress
from datetime import date, datetime

import pandas as pd

from gtnrec.data.database import Database, literal
from gtnrec.errors import InputError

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


def time_sql(db: Database, name: str, type_: str, format_: str | None) -> str:
    """The SQL is NULL where a time cannot be read. It may use the table `days`, which is made here."""
    if type_.startswith(("TIMESTAMP", "DATE")):
        return "epoch_us(time)"
    if format_ and re.search("%-?[HI]", format_):
        return f"epoch_us(try_strptime(trim(time::VARCHAR), {literal(format_)}))"
    if not format_:
        if db.row("SELECT try_cast(time AS DOUBLE) IS NOT NULL FROM usable LIMIT 1")[0]:
            return _from_numbers(db, name)
        if not db.row(f"FROM usable WHERE NOT regexp_full_match(time::VARCHAR, '{_ISO}') LIMIT 1"):
            zoned = db.row("FROM usable WHERE length(time::VARCHAR) > 19 LIMIT 1")
            return f"epoch_us(try_cast(time AS {'TIMESTAMPTZ' if zoned else 'TIMESTAMP'}))"  # zones are slow
    return _from_text(db, name, format_)


def unreadable(name: str, position: int, value: object) -> InputError:
    return InputError(
        f"Row {position:,} of the data: cannot read {value!r} in {name!r} as a date and time. Correct it, "
        "give its form as in --time-format '%d/%m/%Y %H:%M', or do without times by --time-col none."
    )


def _from_numbers(db: Database, name: str) -> str:
    number = "try_cast(time AS DOUBLE)"
    low, high, whole = db.row(
        f"SELECT min({number}), max(abs({number})), bool_and({number} % 1 = 0) FROM usable"
    )
    for scale, format_ in ((1, "%Y%m%d"), (1e6, "%Y%m%d%H%M%S")):
        if whole and 1970_01_01 * scale <= low <= high < 2100_00_00 * scale:
            digits = f"epoch_us(try_strptime({number}::BIGINT::VARCHAR, '{format_}'))"
            if not db.row(f"FROM usable WHERE {digits} IS NULL LIMIT 1"):
                return digits
    if 30_000 <= low <= high < 70_000 and (not whole or "date" in name.lower()):
        return f"try_cast(round(({number} - 25569) * 86400) * 1e6 AS BIGINT)"  # a spreadsheet's day numbers
    # Real epoch times show their unit one by one, even in a mixed column. Counters share one, to keep order.
    size = number if low >= 1e8 else f"'{high}'::DOUBLE"
    units = f"WHEN {size} < 1e11 THEN 1e6 WHEN {size} < 1e14 THEN 1e3 WHEN {size} < 1e17 THEN 1"
    return f"try_cast({number} * CASE {units} ELSE 1e-3 END AS BIGINT)"


def _from_text(db: Database, name: str, format_: str | None) -> str:
    """A log has few distinct days, so Python reads those, and SQL adds each row's time of day."""
    spellings = db.run(f"""SELECT {_DAY}, min(position), arg_min(time::VARCHAR, position)
                           FROM usable GROUP BY 1 ORDER BY 2""").fetchall()
    iso = _read_days(spellings, name, format_)
    days = pd.DataFrame({"spelling": [text for text, _, _ in spellings], "iso": iso})
    db.connection.register("days", days)

    rest = f"ltrim(trim(time::VARCHAR)[length({_DAY}) + 1:], ' T,:' || chr(9))"
    clock = (
        f"regexp_extract(coalesce(nullif({rest}, ''), '0:00'), '{_CLOCK}', ['h', 'm', 's', 'half', 'zone'])"
    )
    return f"""(
        SELECT epoch_us(try_cast(
            iso || ' ' || CASE lower(c.half) WHEN '' THEN try_cast(c.h AS INT)
                WHEN 'a' THEN try_cast(c.h AS INT) % 12 ELSE try_cast(c.h AS INT) % 12 + 12 END
            || c.m || coalesce(nullif(replace(c.s, ',', '.'), ''), ':00') || upper(c.zone) AS TIMESTAMPTZ))
        FROM days, (SELECT {clock} AS c) WHERE spelling = {_DAY})"""


def _read_days(spellings: list[tuple[str, int, str]], name: str, format_: str | None) -> list[str]:
    """Each day in ISO form, under the one order of day, month and year that fits them all."""
    orders = {format_: (_words(format_),)} if format_ else dict(_ORDERS)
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
        return list(map(str, readings["%d/%m/%Y"]))  # where dates have dots, the day comes first
    for (text, position, _), *choices in zip(spellings, *readings.values(), strict=True):
        if len(set(choices)) > 1:
            year = "%Y" if re.search(r"\d{4}", text) else "%y"
            fixes = [
                f"--time-format {o.replace('%Y', year)} for {d}"
                for o, d in zip(readings, choices, strict=True)
            ]
            raise InputError(
                f"Row {position:,} of the data: {text!r} in {name!r} can be read in more than one way, "
                f"and no other row settles it. Give {' or '.join(fixes)}."
            )
    return list(map(str, next(iter(readings.values()))))


def _words(text: str) -> str:
    """A date, or a format for one, without its weekday and with single spaces between its parts."""
    text = re.sub(r"(?i)^((mon|tue|wed|thu|fri|sat|sun)[a-z]*|%a)|(?<=\d)(st|nd|rd|th)\b", "", text)
    return re.sub(r"[-/.,\s]+", " ", text.replace("%-", "%")).strip()


def _day(text: str, formats: tuple[str, ...]) -> date | None:
    for format_ in formats:
        with suppress(ValueError, re.error):
            return datetime.strptime(text, format_).date()
    return None
