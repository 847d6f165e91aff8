"""The seconds that reading a generated CSV file takes: a plain log, and a shop's export of orders."""

import tempfile
from pathlib import Path

import duckdb

from benchmarks.harness.timing import median_seconds
from gtnrec.io.logs.read import read_log

ROWS = 10_000_000
EVENTS = """SELECT row // 5 AS "order", hash(row // 5) % 500000 AS customer,
                   (pow(hash(row + 7) % 100000 / 100000, 3) * 50000)::BIGINT AS product,
                   TIMESTAMP '2024-01-01' + to_seconds(row // 5 * 15) AS time, 1 + row % 3 AS quantity
            FROM range({rows}) AS numbers(row)"""
FORMS = {
    "plain": "customer AS user_id, product AS item_id, time",
    "orders": """'N' || "order" AS order_id,
                 CASE WHEN customer % 5 > 0 THEN 'C' || customer END AS customer_id,
                 'S' || product AS product_id, time, quantity, 'Good, no. ' || product AS product_name,
                 CASE WHEN "order" % 50 = 0 THEN 'cancelled' ELSE 'completed' END AS status""",
}


def reading(_):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        for form, columns in FORMS.items():
            duckdb.sql(f"SELECT {columns} FROM ({EVENTS.format(rows=ROWS)})").write_csv(str(path))
            yield {"form": form, "rows": ROWS, "seconds": median_seconds(lambda: read_log(path), 2)}
