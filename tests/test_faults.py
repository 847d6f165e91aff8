"""Kills, interrupts, full disks and oversized input, each in a real process."""

import gzip
import resource
import signal
import subprocess
import sys
import time
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from logs import TINY, shop_split
from scipy import sparse

import gtnrec
from gtnrec.io.tables import limits

TRAIN, TEST = shop_split(100)


def start(*arguments, **options):
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)], stderr=subprocess.PIPE, text=True, **options
    )


def interruptible():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a job in the background inherits "ignore"


def capped(kind, size):
    def apply():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)  # the write then fails, as on a full disk
        resource.setrlimit(kind, (size, size))

    return apply


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TRAIN.to_csv("log.csv", index=False)
    TEST.to_csv("new.csv", index=False)
    gtnrec.fit(TRAIN, **TINY).save("shop.gtn")
    return tmp_path / "shop.gtn"


SAVING = """
import gtnrec, sys
models = [gtnrec.load(name) for name in ("shop.gtn", "other.gtn")]
print("ready", file=sys.stderr, flush=True)
while True:
    for model in models:
        model.save("shop.gtn")
"""


def test_a_kill_at_any_point_of_a_save_leaves_one_model_or_the_other(saved):
    gtnrec.fit(TRAIN, recipe="softmax", dim=2048, epochs=1, quiet=True).save("other.gtn")
    whole = [gtnrec.load(name).info() for name in ("shop.gtn", "other.gtn")]
    for wait in (0.003, 0.011, 0.027, 0.05):
        with start("-c", SAVING) as process:
            assert process.stderr.readline() == "ready\n"
            time.sleep(wait)
            process.kill()
        assert gtnrec.load(saved).info() in whole


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_fit_that_is_stopped_ends_quietly_and_leaves_the_old_model(saved, stop):
    before, options = saved.read_bytes(), ["--epochs=5000", "--dim=16", "--checkpoint-every=0"]
    with start("-m", "gtnrec", "fit", "log.csv", "-o", saved, *options, preexec_fn=interruptible) as process:
        while process.poll() is None and not list(saved.parent.glob("*.checkpoint/[!.]*")):
            time.sleep(0.01)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == (130 if stop == signal.SIGINT else -stop)
    assert saved.read_bytes() == before


@pytest.mark.parametrize(
    "command",
    [["fit", "log.csv", "--dim=512", "--epochs=1"], ["update", "shop.gtn", "new.csv"]],
    ids=lambda x: x[0],
)
def test_a_full_disk_gets_a_message_and_leaves_the_old_model(saved, command):
    before = {path: path.read_bytes() for path in saved.parent.iterdir()}
    room = capped(resource.RLIMIT_FSIZE, saved.stat().st_size // 2)
    with start("-m", "gtnrec", *command, "-o", saved, preexec_fn=room) as process:
        assert f"Error: Cannot write {saved}" in process.stderr.read()
    assert process.returncode == 2
    assert {path: path.read_bytes() for path in saved.parent.iterdir()} == before


def packed_text(path):
    path.write_bytes(gzip.compress(b"user,item\n") + gzip.compress(b"a,b\n" * 2**22) * 500)  # 8 GB


def packed_workbook(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b" " * (limits.ANY_PACKED + 1))


def stray_cell(path):
    book = openpyxl.Workbook()
    book.active.append(["user", "item"])
    book.active["XFD1048576"] = "x"
    book.save(path)


def sparse_file(start):
    def write(path):
        with path.open("wb") as file:
            file.write(start)
            file.truncate(3 * 10**9)

    return write


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (packed_text, "bytes once unpacked"),
        (packed_workbook, "bytes once unpacked"),
        (stray_cell, "cells"),
        (sparse_file(b"user,item\ncaf\xe9,1\n"), "binary data"),
        (sparse_file(b""), "binary data"),
        (lambda path: path.write_text("user,item" + ",x" * 9000 + "\n"), "5,000 columns"),
        (lambda path: path.write_text("user,item\n1," + "x" * 10**8), "too long"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory(tmp_path, write, cause):
    write(tmp_path / "log")
    script = "import sys, gtnrec.io.logs.read as r; r.read_log(sys.argv[1])"
    with start(
        "-c", script, tmp_path / "log", preexec_fn=capped(resource.RLIMIT_DATA, 1500 * 10**6)
    ) as process:
        last = process.stderr.read().splitlines()[-1]
    assert last.startswith("gtnrec.core.errors.InputError")
    assert cause in last


def test_too_many_rows_are_refused_and_so_is_a_matrix_sized_by_its_ids(tmp_path, monkeypatch):
    with pytest.raises(gtnrec.InputError, match="empty rows"):
        gtnrec.fit(sparse.coo_array(([1], ([10**12], [0]))))
    TRAIN.to_parquet(tmp_path / "log.parquet")
    monkeypatch.setattr(limits, "MOST_ROWS", 100)
    with pytest.raises(gtnrec.InputError, match="over 100 rows"):
        gtnrec.fit(tmp_path / "log.parquet")


def test_memory_is_linear_in_the_rows_of_a_diagonal_log_with_hubs(tmp_path):
    every, half = np.arange(200_000), np.arange(100_000)
    ends = {"user": np.concatenate([every, 0 * half, half]), "item": np.concatenate([every, half, 0 * half])}
    pd.DataFrame(ends).to_parquet(tmp_path / "log.parquet")
    command = ["fit", tmp_path / "log.parquet", "-o", tmp_path / "m", "--effort=quick", "--threads=2"]
    with start("-m", "gtnrec", *command, preexec_fn=capped(resource.RLIMIT_DATA, 3 * 10**9)) as process:
        errors = process.stderr.read()
    assert process.returncode == 0, errors
    assert len(gtnrec.load(tmp_path / "m").recommend([0, 5, 199_999])) == 30
