"""Ids in the table `raw` that stand for no one, such as a shop's guests as 0; and ids that were rounded."""

from collections.abc import Sequence

from gtnrec.core.errors import InputError
from gtnrec.io.tables.database import Database, literal

# No one has these as an id.
_NEVER_IDS = r"('(not set)', '(none)', '(null)', '(blank)', '<na>', '#n/a', '\n')"
# Someone may have these, so they are placeholders only with this many times the rows of any other id.
WORDS = "na", "n/a", "nan", "null", "none", "nil", "undefined", "unknown", "guest", "anonymous", "-", "?"
_NUMBERS = "('0', '0.0', '-1', '-1.0')"
WORD_FACTOR, NUMBER_FACTOR = 2, 4
# Any id is a shop's account for guests if it has this many times the rows of the next of many users.
ANY_FACTOR, MANY_USERS, LEAST_SHARE = 20, 50, 0.1
MOST_ROUNDED = 0.01  # of the rows; a few ids that a spreadsheet took for numbers only get a note


def count_ids(db: Database, role: str) -> None:
    """Make the table `uses`, which the other functions read."""
    db.run(f"""CREATE OR REPLACE TABLE uses AS
               SELECT id::VARCHAR AS id, lower(trim(id::VARCHAR)) AS plain, rows
               FROM (SELECT {role}_id AS id, count(*) AS rows FROM raw WHERE id IS NOT NULL GROUP BY 1)""")


def find_placeholders(db: Database, role: str, by_size: bool, any_id: bool) -> list[str]:
    """A slice or a test file is too small to judge `by_size`. An item is never judged by size alone."""
    numbers = f"plain IN {_NUMBERS}" if role == "user" else "false"  # a bestseller may well be item 0
    tests = [f"plain IN {_NEVER_IDS}"]
    if by_size:
        ordinary = f"FROM uses WHERE NOT (plain IN {_NEVER_IDS} OR plain IN {WORDS} OR {numbers})"
        count, total, tops = db.row(f"SELECT count(*), sum(rows), max(rows, 2) {ordinary}")
        if count:
            tests.append(f"plain IN {WORDS} AND rows > {WORD_FACTOR * tops[0]}")
            tests.append(f"{numbers} AND rows > {NUMBER_FACTOR * tops[0]}")
        if any_id and role == "user" and count > MANY_USERS:
            tests.append(f"rows > {max(ANY_FACTOR * tops[1], LEAST_SHARE * total)}")
    return [id_ for (id_,) in db.run(f"SELECT id FROM uses WHERE {' OR '.join(tests)} ORDER BY 1").fetchall()]


def empty_ids(db: Database, role: str, ids: Sequence[str]) -> int:
    """Returns the number of rows that had one of these ids."""
    spellings = ", ".join(literal(each) for id_ in ids for each in (id_, id_ + ".0", id_.removesuffix(".0")))
    return (
        db.row(f"UPDATE raw SET {role}_id = NULL WHERE {role}_id::VARCHAR IN ({spellings})")[0] if ids else 0
    )


def check_not_rounded(db: Database, name: str, type_: str) -> None:
    """A float holds whole numbers exactly only so far, and beyond that, different ids become one."""
    exact_below = 2**24 if type_ == "FLOAT" else 2**53
    is_float = "true" if type_ in ("FLOAT", "DOUBLE") else "ends_with(id, '.0')"
    is_rounded = rf"""(contains(plain, 'e+') AND regexp_full_match(plain, '\d([.,]\d+)?e\+\d\d'))
                      OR ({is_float} AND abs(try_cast(id AS DOUBLE)) >= {exact_below})"""
    example, share = db.row(
        f"SELECT min(id), sum(rows) / (SELECT sum(rows) FROM uses) FROM uses WHERE {is_rounded}"
    )
    if example is not None and share > MOST_ROUNDED:
        raise InputError(
            f"The ids in {name!r} were rounded to floating-point numbers, such as {example}, which merges "
            "different ids. Export them again as text; in pandas, read the column with dtype=str."
        )
