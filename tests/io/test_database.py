"""One instance of DuckDB serves many reads, and none of them can tell."""

import subprocess
import sys

import pandas as pd
import pytest

from gtnrec.io.tables.database import database


def test_a_database_has_nothing_of_the_one_before_or_of_one_beside_it():
    for _ in range(2):
        with database("Cannot") as db, database("Cannot") as other:
            db.run("CREATE TABLE rows AS SELECT 1")
            db.connection.register("frame", pd.DataFrame({"a": [1]}))
            assert other.run("SHOW ALL TABLES").fetchall() == []


def test_each_database_spills_into_its_own_folder():
    for _ in range(2):
        with database("Cannot") as db:
            db.run("SET memory_limit = '30MB'; CREATE TABLE rows AS SELECT random() FROM range(5000000)")
            assert any((db.folder / "spill").iterdir())
        assert not db.folder.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_forked_child_reads_and_ends():
    script = """
import os, sys, psutil
from gtnrec.io.tables.database import database

def read():
    with database("Cannot") as db:
        print(db.row("SELECT count(DISTINCT range) FROM range(1000000)")[0], flush=True)

threads = psutil.Process().num_threads()
read()
assert psutil.Process().num_threads() == threads
if os.fork():
    sys.exit(os.wait()[1])
read()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout.split()) == (0, ["1000000"] * 2), done.stderr
