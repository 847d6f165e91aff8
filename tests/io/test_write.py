"""Result tables, and files that are whole or untouched."""

import csv
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from gtnrec.core.errors import InputError
from gtnrec.io.files import atomic_path, check_output
from gtnrec.io.write import write_table

IDS = ['=HYPERLINK("x")', "+cmd|x", "@SUM(1)", "-5", "@ann", "--6Mef_x", "007", 'a,"b"\r\nc', "é"]
FRAME = pd.DataFrame({"item_id": IDS, "score": np.float32(-0.5), "rank": np.arange(len(IDS))})
EMPTY = FRAME[["item_id", "rank"]][:0].astype({"item_id": object})


def test_csv_guards_only_what_a_spreadsheet_would_run(tmp_path):
    notices = write_table([FRAME[:0], FRAME[:2], FRAME[2:]], tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == list(FRAME)
    assert rows == [["'" * (n < 3) + id_, "-0.5", str(n)] for n, id_ in enumerate(IDS)]
    assert "3 CSV cells" in notices[0]


def test_parquet_and_json_are_verbatim(tmp_path):
    for name in "it's [1].parquet", "out.JSONL":
        assert write_table((FRAME[n : n + 1] for n in range(len(IDS))), tmp_path / name) == []
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "it's [1].parquet"), FRAME)
    lines = (tmp_path / "out.JSONL").read_text(encoding="utf-8").splitlines()
    assert list(map(json.loads, lines)) == FRAME.to_dict("records")
    assert len(list(tmp_path.iterdir())) == 2


def test_an_empty_table_keeps_its_columns(tmp_path):
    for suffix in "csv", "parquet", "jsonl":
        write_table([EMPTY], tmp_path / f"out.{suffix}")
    assert (tmp_path / "out.csv").read_text() == "item_id,rank\n"
    assert (tmp_path / "out.jsonl").read_text() == ""
    assert pd.api.types.is_string_dtype(pd.read_parquet(tmp_path / "out.parquet")["item_id"])


def test_standard_output_is_utf8_csv_and_needs_no_duckdb():
    code = r"""
import sys, pandas, numpy
sys.modules["duckdb"] = None
from gtnrec.io.write import write_table
write_table([pandas.DataFrame({"id": ["\xe9", None], "score": numpy.float32([0.1, "nan"])})], None)
"""
    output = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert output == "id,score\né,0.1\n,\n".encode()


def test_an_unknown_suffix_is_refused_before_any_work(tmp_path):
    frames = iter([FRAME])
    with pytest.raises(InputError, match=r"\.csv, \.parquet or \.jsonl"):
        write_table(frames, tmp_path / "out.xlsx")
    assert next(frames) is FRAME


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failure_leaves_the_old_file(tmp_path, name):
    def frames():
        yield FRAME
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(frames(), tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


def test_a_full_disk_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="No space left"), atomic_path(tmp_path / "model"):
        raise OSError(28, "No space left on device")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes and links")
def test_modes_and_links_are_kept(tmp_path):
    plain, new, old, link = (tmp_path / name for name in ("plain", "new", "old", "link"))
    plain.touch()
    old.touch()
    old.chmod(0o640)
    link.symlink_to(old)
    for path in new, link:
        with atomic_path(path) as temporary:
            temporary.write_text("new")
            temporary.chmod(0o600)
    assert new.stat().st_mode == plain.stat().st_mode
    assert (link.is_symlink(), old.read_text(), old.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_check_output(tmp_path):
    log = tmp_path / "log.csv"
    log.touch()
    (tmp_path / "same.csv").hardlink_to(log)
    causes = {
        "a folder": tmp_path,
        "does not exist": tmp_path / "no" / "x",
        "an input": tmp_path / "same.csv",
    }
    for cause, path in causes.items():
        with pytest.raises(InputError, match=cause):
            check_output(path, None, FRAME, str(log))
    check_output(tmp_path / "new.csv", log)
    assert not (tmp_path / "new.csv").exists()
