"""Reading a log: open the source, choose its columns, turn its rows into events, and keep the likes."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gtnrec.core import timeline
from gtnrec.core.arguments import argument
from gtnrec.core.console import counted, some_of
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.core.negatives import settle
from gtnrec.core.vocabulary import texts
from gtnrec.io.files.inputs import paths_of
from gtnrec.io.logs.charges import find_charges
from gtnrec.io.logs.columns import choose_columns, requested
from gtnrec.io.logs.events import read_events
from gtnrec.io.logs.item_lists import read_rules
from gtnrec.io.logs.matrix import read_matrix
from gtnrec.io.logs.names import read_names
from gtnrec.io.logs.reading import Reading
from gtnrec.io.logs.summary import Summary
from gtnrec.io.tables.database import ParseError, database
from gtnrec.io.tables.headers import matching
from gtnrec.io.tables.nested import flattened
from gtnrec.io.tables.parts import describe
from gtnrec.io.tables.sources import open_table
from gtnrec.io.tables.table import Opening
from gtnrec.settings import Columns


def read_log(
    source: Any,
    columns: Columns = Columns(),
    earlier: Reading = Reading(),
    known: Interactions | None = None,
    with_rows: bool = False,
) -> tuple[Interactions, Summary]:
    """Read a path or several, a pandas, Polars or Arrow table, or a SciPy sparse matrix of users × items.

    For a model's later log, `earlier` is how its first was read and `known` is what it holds.
    `with_rows` keeps each event's place in the table.
    """
    events, summary = _read_events(source, columns, earlier, known, with_rows)
    log = settle(events)
    if hasattr(source, "tocsr"):  # a row or column stays, even if all its values are negative
        log = log if log is events else log.renumbered(events.users, events.items)
    undone = len(events) - int(events.is_negative.sum()) - len(log)
    summary = summary.leaving_out(undone, "a purchase that was returned whole, or a like that was taken back")
    if not len(log):
        raise summary.nothing_left()
    return log, summary.describing(log)


def read_slice(
    source: Any, columns: Columns, earlier: Reading, known: Interactions | None
) -> tuple[Interactions, Summary]:
    """As `read_log`, but with the negative events among the others: they may undo a model's likes."""
    events, summary = _read_events(source, columns, earlier, known)
    return events, summary.describing(events.without(events.is_negative))


def _read_events(
    source: Any, columns: Columns, earlier: Reading, known: Interactions | None, with_rows: bool = False
) -> tuple[Interactions, Summary]:
    if hasattr(source, "tocsr"):
        events, summary = read_matrix(source, weighted=(columns.weight_col or "").lower() != "none")
        summary = replace(summary, reading=Reading(event_weights=earlier.event_weights))
    else:
        events, summary = _read_table(source, columns, earlier, is_first=known is None, with_rows=with_rows)
    if columns.item_names is not None:
        names = read_names(columns.item_names, events.items, summary.reading, columns.item_name_col)
        note = f"Named {sum(map(bool, names)):,} of {len(names):,} items from {describe(columns.item_names)}."
        events, summary = replace(events, item_names=names), summary.noting(note)
    events, summary = _without_excluded(events, summary, columns, earlier)
    events, summary = _without_charges(events, summary, columns, earlier, known)
    return _without_stray_times(events, summary, known)


def _read_table(
    source: Any, columns: Columns, earlier: Reading, is_first: bool, with_rows: bool
) -> tuple[Interactions, Summary]:
    named = [name for name in requested(columns).values() if name.lower() != "none"]
    opening = Opening(
        named + earlier.named,
        encoding=columns.encoding,
        usual_encoding=earlier.encoding,
        sheet=columns.sheet,
        usual_sheet=earlier.sheet,
        baskets=earlier.baskets or (columns.user_col or "").lower() == "none" or None,
        is_slice=not is_first,
    )

    def read(opening: Opening) -> tuple[Interactions, Summary]:
        with database(f"Cannot read {describe(source)}") as db:
            table = flattened(open_table(db, source, opening, of_events=True), named + earlier.named)
            choice = choose_columns(table, columns, earlier, is_first)
            events, summary = read_events(table, choice, columns, earlier, is_first, with_rows)
        facts = {"named": named, "encoding": table.encoding, "sheet": columns.sheet, "baskets": table.baskets}
        return events, summary.remembering(**facts)

    if paths_of(source) and all(map(os.path.isfile, paths_of(source))):  # a pipe cannot be read again
        with suppress(ParseError):
            return read(replace(opening, is_trusting=True))
    return read(opening)


def read_excluded(source: Any, log: Interactions, earlier: Reading) -> list[str]:
    """The ids that were excluded earlier, and those of `source`, which is anything that a filter can be."""
    if source is None:
        return earlier.excluded
    rules = read_rules(source, log.items, earlier)
    if any(user is not None for user in rules.users):
        raise InputError(
            f"{argument('exclude')} takes items out for everyone, so it takes no users. "
            f"Use {argument('deny')} for those."
        )
    return sorted({*earlier.excluded, *texts(rules.items)})


def _without_excluded(
    events: Interactions, summary: Summary, columns: Columns, earlier: Reading
) -> tuple[Interactions, Summary]:
    excluded = read_excluded(columns.exclude, events, replace(summary.reading, excluded=earlier.excluded))
    chosen = events.items.among(excluded)
    if columns.exclude is not None:
        summary = summary.noting(f"Excluded {counted(len(excluded), 'item')}; this log has {chosen.sum():,}.")
    return _without_items(events, summary.remembering(excluded=excluded), chosen, "an excluded item")


def _without_charges(
    events: Interactions, summary: Summary, columns: Columns, earlier: Reading, known: Interactions | None
) -> tuple[Interactions, Summary]:
    if earlier.keep_charges if columns.keep_charges is None else columns.keep_charges:
        return events, summary.remembering(keep_charges=True)
    chosen = np.zeros(len(events.items), bool)
    # Elsewhere "Delivery" may be a film, and "Manual" a page.
    names = [name for name in summary.reading.header + earlier.header if "session" not in name.lower()]
    if not summary.reading.baskets and any(matching(role, names) for role in ("quantity", "order", "price")):
        chosen = find_charges(events)
    if known is not None:  # one day's odd description does not make a product a charge
        chosen[chosen] = known.items.rows(events.items.ids[chosen].tolist()) < 0
    chosen |= events.items.among(earlier.charges)
    if chosen.any():
        labels = some_of(events.labels(np.flatnonzero(chosen)), 10)
        summary = summary.noting(
            f"These are charges, not products: {labels}. {argument('keep_charges', True)} keeps them."
        )
    charges = sorted({*earlier.charges, *texts(events.items.ids[chosen].tolist())})
    return _without_items(events, summary.remembering(charges=charges), chosen, "a charge as the item")


def _without_stray_times(
    events: Interactions, summary: Summary, known: Interactions | None
) -> tuple[Interactions, Summary]:
    if events.time is None or not len(events):
        return events, summary
    stray = timeline.strays(events.time, None if known is None else known.time)
    if not stray.any():
        return events, summary
    days = np.unique(events.time[stray].astype("datetime64[us]").astype("datetime64[D]"))
    note = (
        f"The stray times are on {some_of(days.astype(str).tolist(), 3)}. "
        f"{argument('time_col', 'none')} keeps their rows."
    )
    rows = int(np.sum(stray & ~events.is_negative))
    return events.without(stray), summary.leaving_out(rows, "a stray time, far from all others").noting(note)


def _without_items(
    events: Interactions, summary: Summary, items: np.ndarray, reason: str
) -> tuple[Interactions, Summary]:
    if not items.any():
        return events, summary
    chosen = items[events.item]
    rest = events.without(chosen)
    rest = rest.with_ids(np.ones(len(rest.users), bool), ~rest.items.among(events.items.ids[items].tolist()))
    return rest, summary.leaving_out(int(np.sum(chosen & ~events.is_negative)), reason)
