"""Any source as one table: a frame, or the parts of files, folders and zips joined end to end."""

import re
from dataclasses import replace
from itertools import groupby
from typing import Any

from gtnrec.core.console import counted, some_of
from gtnrec.core.errors import InputError
from gtnrec.io.files.inputs import paths_of
from gtnrec.io.tables import limits
from gtnrec.io.tables.database import Database, file_literal, literal
from gtnrec.io.tables.delimited import open_delimited
from gtnrec.io.tables.frames import open_frame
from gtnrec.io.tables.headers import key
from gtnrec.io.tables.layout import find_layout
from gtnrec.io.tables.lists import open_lists
from gtnrec.io.tables.parts import Part, describe, readable_parts
from gtnrec.io.tables.table import Opening, Table
from gtnrec.io.tables.text import first_lines

JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')


def open_table(db: Database, source: Any, opening: Opening, of_events: bool = False) -> Table:
    """Only in a table `of_events` can lines be lists of items."""
    if not paths_of(source):
        return open_frame(db, source)
    return open_parts(db, describe(source), readable_parts(source, db.folder, opening), opening, of_events)


def open_parts(
    db: Database, label: str, parts: list[Part], opening: Opening, of_events: bool = False
) -> Table:
    tables: list[Table] = []
    opening = replace(opening, is_trusting=opening.is_trusting and len(parts) == 1)
    # DuckDB finds the types that suit all the files of one scan.
    for (form, partition), run in groupby(parts, lambda part: (_form(part), part.partition)):
        group, first_new = list(run), len(tables)
        if form in ("parquet", "json"):
            tables.append(_parquet(db, group) if form == "parquet" else _json(db, group))
        for part in group if form == "text" else ():
            tables.append(_text(db, part, opening, of_events))
            opening = replace(opening, baskets=tables[-1].baskets, is_slice=True)
        tables[first_new:] = [_with_columns(table, partition) for table in tables[first_new:]]
    if not tables:
        raise InputError(f"{label} is empty.")
    notes = [note for part in parts for note in part.notes] + [
        note for table in tables for note in table.notes
    ]
    if len(parts) > 1:
        notes.insert(
            0, f"Joined {counted(len(parts), 'file')}: {some_of([part.label for part in parts], 3)}."
        )
    encoding = next((part.encoding for part in parts if part.encoding), None)
    return replace(_joined(tables), label=label, notes=list(dict.fromkeys(notes))[:10], encoding=encoding)


def _form(part: Part) -> str:
    if not part.is_text:
        return "parquet"
    start = "".join(first_lines(part.path))
    if start.strip() in ("", "[]"):
        return "empty"
    return "json" if JSON_START.match(start) else "text"


def _text(db: Database, part: Part, opening: Opening, of_events: bool) -> Table:
    lines = first_lines(part.path)
    layout = find_layout(lines, opening.named)
    lists = open_lists(db, part.label, part.path, lines, layout, opening) if of_events else None
    return lists or open_delimited(db, part.label, part.path, layout, opening.is_trusting)


def _parquet(db: Database, parts: list[Part]) -> Table:
    rows = db.row(f"SELECT sum(num_rows) FROM parquet_file_metadata({_paths(parts)})")[0]
    limits.check_size(parts[0].label, rows, limits.MOST_ROWS, "rows")
    scan = f"read_parquet({_paths(parts)}, hive_partitioning = false, union_by_name = true)"
    if len(parts) > 1:  # union_by_name would join any tables at all
        names = db.run(f"""SELECT file_name, list(DISTINCT name) FROM parquet_schema({_paths(parts)})
                           WHERE type IS NOT NULL GROUP BY 1""").fetchall()
        labels = {str(part.path.absolute()): part.label for part in parts}
        _widest({labels.get(path, path): columns for path, columns in sorted(names)})
    return Table.of_scan(db, parts[0].label, scan)


def _json(db: Database, parts: list[Part]) -> Table:
    start = f"read_json({_paths(parts)}, hive_partitioning = false, records = true"
    whole = "sample_size = -1, maximum_sample_files = -1, map_inference_threshold = -1"
    # With a format that nothing has, a date stays text. DuckDB would guess the order of day and month.
    no_dates = "dateformat = 'no date %Y', timestampformat = 'no date %Y'"
    found = db.run(f"DESCRIBE FROM {start}, {whole}, field_appearance_threshold = 0, {no_dates})").fetchall()
    types = [f"{literal(name)}: {literal(_as_written(type_))}" for name, type_, *_ in found]
    return Table.of_scan(db, parts[0].label, f"{start}, columns = {{{', '.join(types)}}})")


def _as_written(type_: str) -> str:
    """A JSON column's type, with text wherever DuckDB would rewrite a value, as it does an id like a UUID."""
    rewriting = r"UUID|JSON|DATE|TIME(?:STAMP)?(?:_NS)?(?: WITH TIME ZONE)?|HUGEINT|BOOLEAN"
    return re.sub(
        rf'("(?:[^"]|"")*")|\b(?:{rewriting})(?=[,)\[]|$)', lambda found: found[1] or "VARCHAR", type_
    )


def _paths(parts: list[Part]) -> str:
    return f"[{', '.join(file_literal(part.path) for part in parts)}]"


def _with_columns(table: Table, values: dict[str, str]) -> Table:
    """With a column for each of these constants, unless it has one of that name."""
    values = {name: value for name, value in values.items() if table.headed and name not in table.names}
    if not values:
        return table
    cells = (
        f"url_decode({literal(value)}) AS c{n}" for n, value in enumerate(values.values(), len(table.names))
    )
    query = f"SELECT *, {', '.join(cells)} FROM ({table.query})".replace(
        "'__HIVE_DEFAULT_PARTITION__'", "NULL"
    )
    return replace(
        table, query=query, names=[*table.names, *values], types=table.types + ["VARCHAR"] * len(values)
    )


def _joined(tables: list[Table]) -> Table:
    """Columns are matched by name. A part with no header has the columns of the first."""
    first = tables[0]
    if len(tables) == 1:
        return first
    tables = [
        replace(table, names=first.names)
        if not table.headed and len(table.names) == len(first.names)
        else table
        for table in tables
    ]
    names = _widest({table.label: table.names for table in tables})
    selects = []
    for table in tables:
        own = {name: f"c{n}" for n, name in enumerate(_distinct_keys(table.names))}
        cells = ", ".join(own.get(name, "NULL") for name in _distinct_keys(names))
        selects.append(f"SELECT {cells} FROM ({table.query})")
    found = Table.of_scan(first.db, first.label, f"({' UNION ALL '.join(selects)})")
    return replace(first, query=found.query, names=names, types=found.types)


def _widest(names_by_file: dict[str, list[str]]) -> list[str]:
    """The names of the file with the most columns, which must include those of all the others."""
    widest = max(names_by_file, key=lambda label: len(names_by_file[label]))
    for label, names in names_by_file.items():
        if not set(map(key, names)) <= set(map(key, names_by_file[widest])):
            raise InputError(
                f"{widest} and {label} have different columns, so they are not parts of one table: "
                f"{some_of(names_by_file[widest], 8)}; and {some_of(names, 8)}. Give only the log's files."
            )
    return names_by_file[widest]


def _distinct_keys(names: list[str]) -> list[tuple[str, int]]:
    """Each name's key, and how many columns before it have the same."""
    keys = list(map(key, names))
    return [(name, keys[:n].count(name)) for n, name in enumerate(keys)]
