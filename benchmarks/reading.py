"""The seconds that reading a generated CSV file takes: a plain log, and a shop's export of orders."""

import argparse
import tempfile
from pathlib import Path

import duckdb
from common import median_seconds, report

from gtnrec.io.logs.read import read_log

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


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--rows", type=int, default=10_000_000)
    rows = arguments.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        for form, columns in FORMS.items():
            duckdb.sql(f"SELECT {columns} FROM ({EVENTS.format(rows=rows)})").write_csv(str(path))
            report(form=form, rows=rows, seconds=median_seconds(lambda: read_log(path), 3))


if __name__ == "__main__":
    main()
