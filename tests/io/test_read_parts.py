"""A log in several files, in a workbook or in nested records is the log that one flat file would be."""

import gzip
import io
import json
import stat
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest
from logs import POPULARITY, events, frame, times

import gtnrec
from gtnrec.io.logs.read import read_log
from gtnrec.settings import Columns

LOG = frame(("1", "a"), ("1", "b"), ("2", "a"), ("3", "c"))
ROWS = list(LOG.itertuples(index=False, name=None))


@pytest.fixture
def days(tmp_path):
    (folder := tmp_path / "days").mkdir()
    LOG[:2].to_csv(folder / "mon.csv", index=False)
    (folder / "sun.csv").touch()
    later = LOG[2:].assign(note="x").rename(columns={"user_id": "User ID"}).iloc[:, ::-1]
    (folder / "tue.csv.gz").write_bytes(gzip.compress(later.to_csv(index=False, sep=";").encode()))
    for other in ("README.txt", "_SUCCESS", ".mon.csv.crc", "plot.png"):
        (folder / other).write_text("not a table")
    return folder


def test_a_folder_a_pattern_a_list_and_a_zip(days, tmp_path):
    with zipfile.ZipFile(tmp_path / "days.zip", "w") as archive:
        archive.mkdir("export")
        for path in days.iterdir():
            archive.write(path, f"export/{path.name}")
    twice = [days / "mon.csv", days / "tue.csv.gz", days / "mon.csv"]
    for source in (days, days / "*.csv*", twice, tmp_path / "days.zip"):
        assert events(read_log(source)[0]) == ROWS


def test_the_command_takes_several_files_and_standard_input(days, run, monkeypatch):
    (days / "tue.csv.gz").chmod(0o600)
    run("fit days/mon.csv days/tue.csv.gz --model popularity -o a.gtn")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LOG.to_csv(index=False).encode())))
    assert "4 rows from standard input" in run("fit - --model popularity -o b.gtn").err
    run("fit days --model popularity -o c.gtn")
    assert [events(gtnrec.load(f"{name}.gtn").log) for name in "abc"] == [ROWS] * 3
    assert stat.S_IMODE((days.parent / "c.gtn").stat().st_mode) == 0o600
    assert "also an input" in run("fit days -o days/mon.csv", status=2).err


def test_parquet_parts_in_partitions(tmp_path):
    dated = LOG.assign(date=["2024-01-01", "2024-01-01", "2024-01-02", "2024-01-03"])
    dated.to_parquet(tmp_path / "log.parquet", partition_cols=["date"])
    log = read_log(tmp_path / "log.parquet")[0]
    assert (events(log), [time[:10] for time in times(log)]) == (ROWS, dated["date"].tolist())


def test_parts_that_lack_the_header_or_spell_numbers_as_floats(tmp_path):
    (tmp_path / "part-0").write_text("item,user\na,1\nb,1\n")
    (tmp_path / "part-1").write_text("a,2\nc,3\nc,1.0\n")
    assert events(read_log(tmp_path)[0]) == sorted([*ROWS, ("1", "c")])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_files_that_are_different_tables_are_refused(tmp_path, suffix):
    for name, table in (("orders", LOG), ("products", frame(("a", "Mug"), columns=("item_id", "title")))):
        getattr(table, f"to_{suffix}")(tmp_path / f"{name}.{suffix}", index=False)
    with pytest.raises(gtnrec.InputError, match=r"orders.*products.*different columns"):
        read_log(tmp_path)


@pytest.mark.parametrize("text", ["user_id,item_id\n", "user_id,item_id\n,a\n"])
def test_a_slice_with_no_usable_row_changes_nothing(run, text):
    gtnrec.fit(LOG, **POPULARITY).save("m.gtn")
    with open("new.csv", "w") as file:  # noqa: PTH123
        file.write(text)
    assert "adds nothing" in run("update m.gtn new.csv -o m.gtn --quiet").err
    assert events(gtnrec.load("m.gtn").log) == ROWS


def test_the_visible_sheet_or_the_one_asked_for(tmp_path):
    book = openpyxl.Workbook()
    book.active.sheet_state = "hidden"
    for sheet, user in (
        (book.active, "old"),
        (book.create_sheet("Now"), "ann"),
        (book.create_sheet("Next"), "bob"),
    ):
        sheet.append(["user", "item"])
        sheet.append([user, 1])
    book.active = 1
    book.save(path := tmp_path / "log.xlsx")
    for sheet, user in ((None, "ann"), ("next", "bob"), ("1", "old")):
        assert events(read_log(path, Columns(sheet=sheet))[0]) == [(user, "1")]
    model = gtnrec.fit(path, sheet="Next", **POPULARITY)
    assert events(gtnrec.update(model, path, quiet=True).log) == [("bob", "1")]
    with pytest.raises(gtnrec.InputError, match="no sheet 'Later', only 'Sheet', 'Now', 'Next'"):
        read_log(path, Columns(sheet="Later"))


HISTORIES = {"1": ["a", "b"], "2": ["a"], "3": ["c"]}
NESTED = {
    "a list of ids": [{"user": user, "items": items} for user, items in HISTORIES.items()],
    "a list of records": [
        {
            "user_pseudo_id": user,
            "user_id": None,
            "params": [{"key": "x"}],
            "items": [{"item_id": i} for i in items],
        }
        for user, items in HISTORIES.items()
    ],
    "one item or several": [
        {"userId": "1", "properties": {"products": [{"product_id": "a"}, {"product_id": "b"}]}},
        {"userId": "2", "properties": {"product_id": "a"}},
        {"userId": "3", "properties": {"product_id": "c"}},
    ],
    "orders in one record": [
        {
            "orders": [
                {"customer": {"id": u}, "items": [{"id": i} for i in items]} for u, items in HISTORIES.items()
            ]
        }
    ],
}


@pytest.mark.parametrize("form", NESTED)
def test_nested_records(read_file, tmp_path, form):
    records = NESTED[form]
    assert events(read_file("\n".join(map(json.dumps, records)), "log.jsonl")[0]) == ROWS
    pd.DataFrame(records).to_parquet(tmp_path / "log.parquet")
    assert events(read_log(tmp_path / "log.parquet")[0]) == ROWS
    in_cells = pd.DataFrame(records).map(
        lambda cell: json.dumps(cell) if isinstance(cell, list | dict) else cell
    )
    if len(in_cells.columns) > 1:
        assert events(read_file(in_cells.to_csv(index=False))[0]) == ROWS


@pytest.mark.parametrize("cells", [("a|b", "a", "c"), ("a, b", "a", "c"), ("['a', 'b']", "['a']", "['c']")])
def test_a_list_of_ids_written_in_one_cell(cells):
    assert events(read_log(pd.DataFrame({"user": ["1", "2", "3"], "item_ids": cells}))[0]) == ROWS


def test_lists_side_by_side_and_an_empty_list():
    table = pd.DataFrame(
        {"user": [1, 2], "item_ids": [["a", "b"], []], "timestamps": [[5, 6], []], "tags": [["x"] * 9] * 2}
    )
    log, summary = read_log(table)
    assert (events(log), log.time.tolist()) == ([(1, "a"), (1, "b")], [5 * 10**6, 6 * 10**6])
    assert summary.left_out == {"no item": 1}


def test_nested_text_stays_as_it_was_written(read_file):
    uuid = "550E8400-E29B-41D4-A716-446655440000"
    record = {"user": uuid, "events": [{"item": uuid, "time": "2024-01-31T22:00:00+02:00"}]}
    log = read_file(json.dumps(record), "log.json")[0]
    assert (events(log), times(log)) == ([(uuid, uuid)], ["2024-01-31 20:00:00"])
