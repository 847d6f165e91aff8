"""One log in many forms gives one result; a file that is no log gives its cause."""

import gzip
import json
import os
import subprocess
import sys
import threading

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from gtnrec.core.errors import InputError
from gtnrec.io.logs.read import read_log
from gtnrec.settings import Columns

FRAME = pd.DataFrame(
    {
        "user_id": [10, 9, 10**12, 10, 9],
        "item_id": [7, 100, 7, 7, 7],
        "timestamp": pd.to_datetime([f"2024-01-{day} 08:30" for day in (15, 12, 13, 11, 14)]),
    }
)
CSV = FRAME.to_csv(index=False, lineterminator="\n")
BODY = CSV.split("\n", 1)[1]


def assert_is_the_log(log):
    assert list(map(str, log.users.ids)) == ["9", "10", "1000000000000"]
    assert list(map(str, log.items.ids)) == ["7", "100"]
    assert (log.user.tolist(), log.item.tolist()) == ([0, 0, 1, 1, 2], [0, 1, 0, 0, 0])
    assert pd.to_datetime(log.time, unit="us").strftime("%d %H:%M").tolist() == [
        f"{day} 08:30" for day in (14, 12, 11, 15, 13)
    ]
    assert (log.user.dtype, log.item.dtype, log.time.dtype, log.weight) == ("int32", "int32", "int64", None)


def read(folder, content, name="log.csv", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_log(folder / name, Columns(**options))


def pairs(log):
    return list(zip(log.users.ids[log.user].tolist(), log.items.ids[log.item].tolist(), strict=True))


TEXTS = {
    "clean": CSV,
    "shuffled": FRAME[::-1].to_csv(index=False),
    "semicolons": "sep=;\n" + CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "pipes": CSV.replace(",", "|"),
    "double colons": BODY.replace(",", "::"),
    "padded": CSV.replace(",", ", "),
    "bom and crlf": "\ufeff" + CSV.replace("\n", "\r\n"),
    "mixed line ends": CSV.replace("\n", "\r\n", 2).rstrip(),
    "quotes": FRAME.to_csv(index=False, quoting=1),
    "titles": '\nOrders; all of them\nCustomer,all,\n"two\nlines",,\n,,\n\n' + CSV,
    "title with an odd quote": 'The 12" report\n' + CSV,
    "wrapped header": '"User\nID","Item\nID",timestamp\n' + BODY,
    "empty rows": CSV.replace("\n", "\n\n,,\n \n"),
    "trailing delimiters": CSV.split("\n")[0] + "\n" + BODY.replace("\n", ",\n"),
    "joined files": FRAME[:2].to_csv(index=False) + FRAME[2:].to_csv(index=False),
    "index column": FRAME.to_csv(),
    "no header": BODY,
    "no header, a title": "Orders\n\n" + BODY,
    "gzip": gzip.compress(CSV.encode()),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "json lines": FRAME.to_json(orient="records", lines=True, date_format="iso"),
    "json array": FRAME.to_json(orient="records", date_format="iso", indent=1),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_forms(tmp_path, form):
    assert_is_the_log(read(tmp_path, TEXTS[form])[0])


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.set_index("user_id"),
        FRAME.astype({"user_id": "Int64", "item_id": "category"}),
        FRAME.astype({"user_id": object}),
        FRAME.assign(month=FRAME["timestamp"].dt.to_period("M"), band=pd.cut(FRAME["item_id"], 2)),
        FRAME.set_axis(range(3), axis=1),
        pl.from_pandas(FRAME),
        pa.table(FRAME),
    ],
)
def test_frames_keep_integer_ids(frame):
    log, _ = read_log(frame)
    assert_is_the_log(log)
    assert log.users.ids.dtype == log.items.ids.dtype == np.int64


def test_float_ids_with_guests_keep_the_order_of_integers():
    log, summary = read_log(pl.DataFrame({"user": [10.0, 9.0, float("nan"), None], "item": list("abcd")}))
    assert pairs(log) == [(9.0, "b"), (10.0, "a")]
    assert summary.left_out == {"no user": 2}


def test_one_odd_id_in_a_long_object_column_is_not_coerced():
    users = pd.Series([1] * 5000, dtype=object)
    users[2501] = "007"
    assert read_log(pd.DataFrame({"user": users, "item": 1}))[0].users.ids.tolist() == ["1", "007"]


def test_frames_need_neither_pyarrow_nor_torch():
    code = """
import sys
sys.modules["pyarrow"] = sys.modules["torch"] = None
import pandas, polars
from gtnrec.io.logs.read import read_log
for library in pandas, polars:
    print(*read_log(library.DataFrame({"user": ["b", "a"], "item": [1, 2]}))[0].users.ids)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == list("abab")


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids these names")
@pytest.mark.parametrize("name", ["log*.parquet", "log[1].parquet", "it's?.parquet", "user_id=5/log.parquet"])
def test_a_path_means_that_one_file(tmp_path, name):
    (tmp_path / "user_id=5").mkdir()
    FRAME[:1].to_parquet(tmp_path / "log1.parquet")
    FRAME.to_parquet(tmp_path / name)
    assert_is_the_log(read_log(str(tmp_path / name))[0])


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(CSV,), daemon=True).start()
    assert_is_the_log(read_log(pipe)[0])


def test_a_workbook_with_a_cover_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Made on Monday", "by Ann"])
    sheet = book.create_sheet("Orders")
    for row in [["January"], [], list(FRAME), *FRAME.itertuples(index=False)]:
        sheet.append(list(row))
    book.save(tmp_path / "log.xlsx")
    log, summary = read_log(tmp_path / "log.xlsx")
    assert_is_the_log(log)
    assert "Read only the sheet 'Orders'" in summary.hints[0]


def test_ids_are_verbatim(tmp_path):
    ids = ["007", "7", "NA", "1e3", "9007199254740993", "é", "a,b"]
    log, summary = read(tmp_path, pd.DataFrame({"user": ids, "item": ids}).to_csv(index=False))
    assert sorted(pairs(log)) == sorted(zip(ids, ids, strict=True))
    assert "user id 'NA' is read as an id" in summary.hints[0]


ID = st.text(st.sampled_from("0 1aé,;|\t\"'\n\\#"), min_size=1, max_size=5).filter(str.strip)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(ID, ID), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_any_ids_survive_a_csv_file(tmp_path_factory, rows, delimiter):
    text = pd.DataFrame(rows, columns=["user", "item"]).to_csv(index=False, sep=delimiter)
    assert sorted(pairs(read(tmp_path_factory.mktemp("log"), text)[0])) == sorted(rows)


def test_json_strings_stay_strings(tmp_path):
    rows = [{"user": 1, "item": "01-02-2024"}, {"user": "a", "item": "02-02-2024"}, {"item": "03-02-2024"}]
    log, summary = read(tmp_path, "\n".join(map(json.dumps, rows)), "log.jsonl")
    assert pairs(log) == [("1", "01-02-2024"), ("a", "02-02-2024")]
    assert summary.left_out == {"no user": 1}


def test_text_that_is_not_utf8(tmp_path):
    names = ["Чайник заварочный", "Большая кружка для кофе", "Полотенце кухонное"]
    log, summary = read(tmp_path, ("user;item\n" + "".join(f"1;{n}\n" for n in names)).encode("cp1251"))
    assert set(log.items.ids) == set(names)
    assert "windows-1251" in summary.hints[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 5 10 \r\n\n1  5\n2\n", [("0", "5"), ("0", "10"), ("1", "5")]),
        ("0 5 6\n1 5 7\n", [("0", "5"), ("0", "6"), ("1", "5"), ("1", "7")]),
        ("ann tea jam\nbob tea\n", [("ann", "jam"), ("ann", "tea"), ("bob", "tea")]),
        ("user_id item_list\n0 5 6\n1 5\n", [("0", "5"), ("0", "6"), ("1", "5")]),
        ("0\t5 6\n1\t5\n", [("0", "5"), ("0", "6"), ("1", "5")]),
        ("0\t5\t3\n1\t6\t\n", [("0", "5"), ("1", "6")]),
        ("0 5 3\n0 6 3\n", [("0", "5"), ("0", "6")]),
        ("user item rating\n0 5 3\n1 6 4\n", [("0", "5"), ("1", "6")]),
        ("0\t5\t3\n1\t6\t4\n", [("0", "5"), ("1", "6")]),
        ("User ID,Item ID\n0,big mug\n", [("0", "big mug")]),
    ],
)
def test_txt_is_lists_of_items_or_a_table(tmp_path, text, expected):
    assert pairs(read(tmp_path, text, "train.txt")[0]) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("user,item\n", "only a header"),
        ("user\n1\n2\n", "only one column"),
        ("user,item\n,1\n,2\n", "2 rows with no user"),
        (bytes(range(256)) * 8, "binary"),
        (gzip.compress(CSV.encode())[:-12], "cut off"),
        (b"PK\x03\x04 and no more", "damaged workbook"),
        (FRAME.to_parquet()[:-20], "Cannot read .*log.csv"),
        ("user,item\n1,2\n3,4,5\n", "line 3 has more cells"),
        ('{"user": 1, "item": 2}\n{"user": 1,\n', "Malformed JSON, at"),
        ('{"user": 1, "item": {"a": 2}, "x": 3}\n', "which is the item"),
    ],
    ids=range(11),
)
def test_a_bad_file_names_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_a_bad_source_names_its_cause(tmp_path):
    causes = {
        "a folder with no table": tmp_path,
        "not exist": tmp_path / "no",
        "a URL": tmp_path.as_uri(),
        "a list": [1],
    }
    for cause, source in causes.items():
        with pytest.raises(InputError, match=cause):
            read_log(source)


def test_a_matrix_keeps_its_shape_and_is_not_changed():
    matrix = sparse.csr_array(([2.0, 1, 3, -1, 0], [2, 0, 2, 1, 3], [0, 3, 3, 5, 5]), shape=(4, 5))
    log, summary = read_log(matrix)
    assert (log.shape, pairs(log), log.weight.tolist()) == ((4, 5), [(0, 0), (0, 2)], [1, 5])
    assert summary.left_out == {"a weight of zero or less": 2}
    assert matrix.indices.tolist() == [2, 0, 2, 1, 3]
    assert read_log(matrix, Columns(weight_col="none"))[0].weight is None


def test_a_matrix_of_equal_values_has_no_weights_and_one_with_nan_is_refused():
    assert read_log(sparse.coo_matrix(np.eye(3) * 4))[0].weight is None
    assert read_log(sparse.csc_array(np.eye(3, dtype=bool)))[0].weight is None
    with pytest.raises(InputError, match="Row 1, column 0"):
        read_log(sparse.csr_array([[1, 0], [np.nan, 1]]))
