"""Orders and sessions in the table `raw`. What is written on an order's first row holds for all its rows."""

from gtnrec.core.interactions import NO_ORDER
from gtnrec.io.tables.database import Database
from gtnrec.io.tables.headers import key, matching

_NO_ORDER = "(not set)", "-1", "NA", "NULL", "null"  # as analytics tools and databases write it


def holds_sessions(column: str) -> bool:
    """Whether a column of orders or sessions may hold sessions, going by its name."""
    return any(word in key(column) for word in ("session", "visit")) or not matching("order", [column])


def complete_order_ids(db: Database) -> None:
    """Empty the placeholders. Where order and user stand once, above rows with only an item, fill down."""
    db.run(f"UPDATE raw SET order_id = NULL WHERE order_id::VARCHAR IN {_NO_ORDER}")
    if not db.row("FROM raw WHERE order_id IS NULL AND user_id IS NULL AND item_id IS NOT NULL LIMIT 1"):
        return
    is_written_once = (
        "count(order_id) = count(DISTINCT order_id) AND count_if((order_id IS NULL) != (user_id IS NULL)) = 0"
    )
    has_own_time = "order_id IS NULL AND time IS NOT NULL" if _has(db, "time") else "false"
    if db.row(f"SELECT {is_written_once} AND count_if({has_own_time}) = 0 FROM raw")[0]:
        db.run("""UPDATE raw SET order_id = above
                  FROM (SELECT rowid AS row, last_value(order_id IGNORE NULLS) OVER (ORDER BY rowid) AS above
                        FROM raw)
                  WHERE raw.rowid = row AND order_id IS NULL AND item_id IS NOT NULL""")


def carry(db: Database, column: str) -> int:
    """Give the empty cells of an order its one value of a column. Returns how many were filled."""
    has_gaps = f"order_id IN (SELECT order_id FROM raw WHERE {column} IS NULL)"
    return db.row(f"""
        UPDATE raw SET {column} = value
        FROM (SELECT order_id AS id, min({column}) AS value FROM raw
              WHERE {column} IS NOT NULL AND {has_gaps} GROUP BY 1 HAVING min({column}) = max({column}))
        WHERE order_id = id AND {column} IS NULL""")[0]


def describes_orders(db: Database, column: str) -> bool:
    """Whether a column is written once for each order, unlike a mark on single lines, such as a return."""
    if not db.row(f"FROM raw WHERE {column} IS NULL LIMIT 1"):
        return False
    on_first_rows, once_each = db.row(f"""
        SELECT bool_and(coalesce(last_filled = first, true)), bool_and(filled = 1)
        FROM (SELECT min(rowid) AS first, max(rowid) FILTER ({column} IS NOT NULL) AS last_filled,
                     count({column}) AS filled
              FROM raw WHERE order_id IS NOT NULL GROUP BY order_id)""")
    return bool(on_first_rows or once_each)


def order_sql() -> str:
    """A number for each row's order that is the same in every file, unlike DuckDB's hash in every version.

    It is the id if that is a whole number, its bytes if they fit, or else part of its MD5, which is slow.
    """
    text = "order_id::VARCHAR"
    is_whole = (
        f"{text} < ':' AND strlen({text}) < 19 AND (NOT contains({text}, '.') OR ends_with({text}, '.0'))"
    )
    whole = f"CASE WHEN {is_whole} THEN try_cast(order_id AS BIGINT) END"
    short = f"CASE WHEN strlen({text}) <= 8 THEN encode({text})::BIT::BIGINT END"
    return f"coalesce({whole}, {short}, (md5_number_lower({text}) >> 1)::BIGINT, {NO_ORDER})"


def _has(db: Database, column: str) -> bool:
    return column in db.connection.table("raw").columns
