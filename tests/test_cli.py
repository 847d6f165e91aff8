import io
import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from logs import SEED, TINY, frame, shop_split

import gtnrec
from gtnrec.evaluation.shop import AISLES, generate_shop

TRAIN, TEST = shop_split()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    TRAIN.to_csv(folder / "log.csv", index=False)
    TEST.to_csv(folder / "test.csv", index=False)
    gtnrec.fit(TRAIN, **TINY).save(folder / "shop.gtn")
    return folder


@pytest.fixture
def run(run, folder, monkeypatch):
    monkeypatch.chdir(folder)
    return run


def test_fit_tells_what_it_read_and_saves_what_python_fits(run):
    told = run("fit log.csv -o new.gtn --dim 32 --epochs 3")
    assert told.out == ""
    assert f"Read {len(TRAIN):,} rows" in told.err
    assert "user = 'customer_id'" in told.err
    assert run("recommend new.gtn").out == run("recommend shop.gtn").out


def test_results_are_csv_in_a_pipe_and_follow_the_suffix_in_a_file(run):
    model = gtnrec.load("shop.gtn")
    piped = pd.read_csv(io.StringIO(run("recommend shop.gtn --user C0003 --user C0001 -k 4").out))
    pd.testing.assert_frame_equal(piped, model.recommend(["C0003", "C0001"], k=4), check_dtype=False)
    assert run("similar shop.gtn -k 2 -o alike.parquet").out == ""
    pd.testing.assert_frame_equal(pd.read_parquet("alike.parquet"), model.similar(k=2), check_dtype=False)


def test_evaluate_and_info_print_what_python_returns(run):
    model = gtnrec.load("shop.gtn")
    assert json.loads(run("evaluate shop.gtn test.csv -k 5 --json").out) == model.evaluate(TEST, k=5)
    assert json.loads(run("info shop.gtn --json").out) == model.info()
    assert "\nusers,400\n" in run("info shop.gtn").out


def test_an_unknown_user_gets_a_notice(run):
    assert "most popular items: nobody" in run("recommend shop.gtn --user nobody").err


def test_ids_stay_text_on_a_terminal(run, monkeypatch):
    gtnrec.fit(frame(("ann", "[red]x\x1b[2J:smile:"), ("bob", "y")), **TINY).save("odd.gtn")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = run("recommend odd.gtn --user bob").out
    assert "[red]x\\x1b[2J:smile:" in shown
    assert "\x1b[2J" not in shown


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit missing.csv -o shop.gtn", "missing.csv"),
        ("fit log.csv -o log.csv", "also an input"),
        ("fit log.csv -o nowhere/m.gtn", "does not exist"),
        ("fit log.csv -o shop.gtn --user-col who", "who"),
        ("fit log.csv -o shop.gtn --recipe softmax --dim 8 --lr 1e25", "diverged"),
        ("recommend log.csv", "not a gtnrec model"),
        ("recommend shop.gtn -k 0 -o test.csv", "k must be"),
        ("recommend shop.gtn -o lists.xml", ".parquet"),
        ("similar shop.gtn --item nothing", "not in the model's log"),
        ("evaluate shop.gtn shop.gtn", "shop.gtn"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_loses_nothing(run, folder, line, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert cause in run(line, status=2).err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_closed_pipe_ends_quietly(folder):
    command = [sys.executable, "-m", "gtnrec", "recommend", folder / "shop.gtn", "-k", "300"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"user_id,item_id,score,rank")
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.statistical
def test_the_demo_recommends_from_the_aisles_that_a_customer_buys_in(run, monkeypatch):
    monkeypatch.setattr(generate_shop, "__defaults__", (3000, SEED))
    aisle = {good: name for name, goods in AISLES.items() for good in goods.split(", ")}

    def aisles(line):
        return [aisle[product.split(" ", 1)[1]] for product in line.split(": ")[1].split(", ")]

    lines = run("demo").out.splitlines()
    customers = [number for number, line in enumerate(lines) if " bought: " in line]
    assert len(customers) == 3
    fitting = [each in aisles(lines[number]) for number in customers for each in aisles(lines[number + 2])]
    assert len(fitting) == 15
    assert sum(fitting) >= 10  # chance would give about 3


def test_compilation_is_told_of_and_happens_once(tmp_path):
    script = """
import numpy as np
from gtnrec.core.console import Console
from gtnrec.kernels.cpu import compiling, pairs
with compiling.compile_notices(Console()):
    table = np.ones((2, 2), "f4")
    pairs.dots(table, np.zeros(1, int), table, np.ones(1, int))
"""
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True, "check": True}
    first, second = (subprocess.run([sys.executable, "-c", script], **options).stderr for _ in range(2))
    assert first.startswith(b"Compiling kernel 1 ")
    assert second == b""
