"""Races, signals and permissions: no update is lost, no copy stays behind, and nothing becomes readable."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from logs import POPULARITY, TINY, shop_split

import gtnrec
from gtnrec.evaluation.shop import generate_shop
from gtnrec.io.files import locked, scratch_folder

TRAIN, TEST = shop_split(100)
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.chdir(tmp_path)
    TRAIN.to_csv("log.csv", index=False)
    TEST.to_csv("new.csv", index=False)
    gtnrec.fit(TRAIN, **TINY).save("m.gtn")
    return tmp_path


def start(*arguments):
    return subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, text=True)


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def test_updates_of_one_file_take_turns_and_all_apply(folder):
    with locked("m.gtn"):
        changes = ["new.csv"], ["--forget", "C0001"], ["--forget", "C0002"]
        racers = [start("-m", "gtnrec", "update", "m.gtn", *change, "-o", "m.gtn") for change in changes]
        assert all(racer.stderr.readline().startswith("Waiting") for racer in racers)
    assert [racer.communicate()[1].endswith("Saved m.gtn.\n") for racer in racers] == [True] * 3
    everything = generate_shop(100, TINY["seed"])
    assert len(gtnrec.load("m.gtn").log) == len(everything.query("customer_id not in ['C0001', 'C0002']"))


def test_in_python_a_save_that_would_undo_another_update_is_refused(folder):
    original = gtnrec.load("m.gtn")
    first, second = (gtnrec.update(original, forget=user, quiet=True) for user in ("C0001", "C0002"))
    first.save("m.gtn")
    with pytest.raises(gtnrec.InputError, match="changed after this model was loaded"):
        second.save(folder / "m.gtn")
    second.save("other.gtn")
    gtnrec.update(first, forget="C0002", quiet=True).save("m.gtn")
    assert len(gtnrec.load("m.gtn").log.users) == 98
    original.save("m.gtn")  # going back on purpose
    assert len(gtnrec.load("m.gtn").log.users) == 100


# The process signals itself in the middle of reading the slice, or of saving the model.
STOPPED = """
import importlib, os, sys, gtnrec.cli
module, name, number = importlib.import_module(sys.argv[1]), sys.argv[2], int(sys.argv[3])
work = getattr(module, name)
setattr(module, name, lambda *given: (work(*given), os.kill(os.getpid(), number)))
sys.argv[1:] = "update m.gtn new.csv -o m.gtn".split()
gtnrec.cli.main()
"""


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("place", [("gtnrec.io.logs.read", "read_events"), ("gtnrec.io.store", "save_file")])
def test_sigterm_leaves_nothing_and_the_next_run_clears_what_a_kill_left(folder, place, stop):
    before, model = set(folder.rglob("*")), Path("m.gtn").read_bytes()
    with start("-c", STOPPED, *place, str(stop.value)) as process:
        assert "Traceback" not in process.stderr.read()
    assert (process.returncode, Path("m.gtn").read_bytes()) == (-stop, model)
    left = [path for path in set(folder.rglob("*")) - before if path.is_file() and path.stat().st_size]
    assert bool(left) == (stop == signal.SIGKILL)
    assert all(mode(path.parent) == 0o700 for path in left)
    if stop == signal.SIGKILL:
        subprocess.run(
            [sys.executable, "-m", "gtnrec", "update", "m.gtn", "--forget=C0001", "-o", "m.gtn"], check=True
        )
    assert set(folder.rglob("*")) == before


def test_a_scratch_folder_in_use_is_left_alone(tmp_path):
    with scratch_folder(tmp_path) as first, scratch_folder(tmp_path) as second:
        assert set(tmp_path.iterdir()) == {first, second}
    assert not list(tmp_path.iterdir())
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize("source", [0o600, 0o640, 0o644], ids=oct)
def test_no_output_is_more_readable_than_its_source(run, source):
    previous = os.umask(0o022)
    try:
        generate_shop(150).to_csv("log.csv", index=False)
        Path("log.csv").chmod(source)
        Path("lists.csv").write_text("an earlier file, which everyone could read")
        for line in (
            "fit log.csv -o m.gtn --dim 8 --epochs 1",
            "update m.gtn --forget C0001 -o updated.gtn",
            "recommend m.gtn -o lists.csv",
            "similar m.gtn -o similar.parquet",
            "explain m.gtn --user C0001 --item P001 -o reasons.jsonl",
            "export m.gtn -o .",
            "audit log.csv -o pairs.csv --users users.csv --report audit.html",
        ):
            run(line)
        gtnrec.load("m.gtn").save("copy.gtn")
        open_model = gtnrec.fit(TRAIN, **POPULARITY)
        gtnrec.update(open_model, "log.csv", quiet=True).save("with_a_slice.gtn")
    finally:
        os.umask(previous)
    assert {path.name: mode(path) for path in Path().iterdir() if mode(path) != source} == {}


@as_root
def test_the_owner_is_kept_and_no_other_group_gains_a_right(folder, run):
    os.chown("m.gtn", 1234, 1235)
    Path("m.gtn").chmod(0o640)
    run("update m.gtn new.csv -o m.gtn")
    run("recommend m.gtn -o lists.csv")
    run("recommend m.gtn -o log.csv")  # a file of root's group
    found = {
        name: (Path(name).stat().st_uid, Path(name).stat().st_gid, mode(name))
        for name in ("m.gtn", "lists.csv", "log.csv")
    }
    assert found == {
        "m.gtn": (1234, 1235, 0o640),
        "lists.csv": (0, 1235, 0o640),
        "log.csv": (0, os.getgid(), 0o600),
    }
