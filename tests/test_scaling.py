"""Checkpoints, several processes and the memory estimate."""

import os
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from logs import shop_split

import gtnrec
from gtnrec.core import memory
from gtnrec.models.training import checkpoints

TRAIN = shop_split(150)[0]


def stop_after(monkeypatch, saves):
    save, done = checkpoints.Checkpoints.save_if_due, []

    def save_and_stop(*arguments):
        done.append(save(*arguments))
        if len(done) == saves:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints.Checkpoints, "save_if_due", save_and_stop)
    return done


@pytest.mark.parametrize(
    ("options", "saves"),
    [
        ({}, 3),
        ({}, 9),  # in the refit
        ({"recipe": "bpr", "ssl": True, "dropout": 0.2}, 3),
        ({"model": "multvae"}, 8),
        ({"model": "ngcf"}, 23),  # after the MF that it starts from
    ],
)
def test_an_interrupted_fit_goes_on_to_the_same_model(tmp_path, monkeypatch, options, saves):
    options = {
        "dim": 16,
        "epochs": 8,
        "quiet": True,
        "checkpoint": tmp_path / "state",
        "checkpoint_every": 0,
    } | options
    epochs = stop_after(monkeypatch, 0)
    whole, needed = gtnrec.fit(TRAIN, **options), len(epochs)
    monkeypatch.undo()
    epochs = stop_after(monkeypatch, saves)
    with pytest.raises(KeyboardInterrupt):
        gtnrec.fit(TRAIN, **options)
    resumed = gtnrec.fit(TRAIN, **options)
    assert len(epochs) == needed
    assert resumed.recommend().equals(whole.recommend())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("change", [{"seed": 1}, {"lr": 0.03}, {"log": TRAIN[1:]}])
def test_a_checkpoint_of_another_fit_is_not_used_and_other_files_stay(tmp_path, monkeypatch, change):
    options = {"log": TRAIN, "recipe": "softmax", "dim": 16, "epochs": 3, "quiet": True}
    (tmp_path / "notes.txt").write_text("mine")
    stop_after(monkeypatch, 2)
    with pytest.raises(KeyboardInterrupt):
        gtnrec.fit(**options, checkpoint=tmp_path, checkpoint_every=0)
    after = gtnrec.fit(**options | change, checkpoint=tmp_path)
    np.testing.assert_array_equal(after.state.parameters, gtnrec.fit(**options | change).state.parameters)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_checkpoint_that_cannot_be_written_does_not_end_the_fit(tmp_path, capsys):
    (tmp_path / "file").write_text("mine")
    gtnrec.fit(TRAIN, recipe="softmax", dim=16, epochs=1, checkpoint=tmp_path / "file", checkpoint_every=0)
    assert "Going on without a new checkpoint" in capsys.readouterr().err
    assert (tmp_path / "file").read_text() == "mine"


def torchrun(folder, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    launcher = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "--master-port",
        port,
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    command = [sys.executable, "-m", *launcher, *arguments]
    return subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True)


SHARED = {
    "gtn": {"recipe": "softmax", "lam": 0.02},
    "lightgcn": {"model": "lightgcn", "dropout": 0.1, "lr": 0.02},
    "mf": {"model": "mf", "lr": 0.02, "item_features": "items.csv"},
    "auto": {},
}
SCRIPT = f"""
import gtnrec, torch
torch.cpu.get_capabilities = dict  # bfloat16's rounding would hide a small mistake
with gtnrec.sharded() as leads:
    for name, options in {SHARED}.items() if leads else ():
        gtnrec.fit("log.csv", dim=40, epochs=2, quiet=True, device="cpu", **options).save(name)
"""


def test_two_processes_match_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TRAIN.to_csv("log.csv", index=False)
    TRAIN[["product_id"]].assign(kind=TRAIN["product_name"].str.split().str[-1]).to_csv(
        "items.csv", index=False
    )
    (tmp_path / "script.py").write_text(SCRIPT)
    job = torchrun(tmp_path, "script.py")
    errors = job.communicate(timeout=300)[1]
    assert job.returncode == 0, errors
    monkeypatch.setattr("torch.cpu.get_capabilities", dict)
    for name, options in SHARED.items():
        one, two = (
            gtnrec.fit("log.csv", dim=40, epochs=2, quiet=True, device="cpu", **options),
            gtnrec.load(name),
        )
        assert np.linalg.norm(two.state.parameters - one.state.parameters) < 2e-3 * np.linalg.norm(
            one.state.parameters
        ), name
        assert two.info().get("clipped_share", 0) == pytest.approx(
            one.info().get("clipped_share", 0), abs=1e-3
        )


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--user-col=who"], "no column 'who'"), (["--recipe=softmax", "--lr=1e25"], "diverged")],
)
def test_a_users_error_is_told_once_among_several_processes(tmp_path, options, cause):
    TRAIN.to_csv(tmp_path / "log.csv", index=False)
    job = torchrun(tmp_path, "-m", "gtnrec", "fit", "log.csv", "-o", "shop.gtn", "--dim=32", *options)
    errors = job.communicate(timeout=300)[1]
    assert job.returncode != 0
    assert errors.count(cause) == 1
    assert "gtnrec/models/training" not in errors  # no traceback of ours; torchrun adds its own report


def test_a_killed_process_stops_the_job_and_it_goes_on_from_half_size_checkpoints(tmp_path):
    TRAIN.to_csv(tmp_path / "log.csv", index=False)
    options = {"recipe": "bpr", "dim": 32, "epochs": 30, "lr": 0.002, "device": "cpu"}
    command = ["-m", "gtnrec", "fit", "log.csv", "-o", "shop.gtn", "--checkpoint-every=0"]
    command += [f"--{name}={value}" for name, value in options.items()]
    job, folder = torchrun(tmp_path, *command), tmp_path / "shop.gtn.checkpoint"
    while job.poll() is None and len(list(folder.glob("[!.]*-[2-9].*"))) < 2:
        time.sleep(0.005)
    next(child for child in psutil.Process(job.pid).children() if child.environ()["RANK"] == "1").kill()
    job.communicate(timeout=120)
    assert job.returncode != 0
    assert not (tmp_path / "shop.gtn").exists()
    one = gtnrec.fit(tmp_path / "log.csv", quiet=True, **options).state.parameters
    states = {path.name.split("-")[0]: path.stat().st_size for path in folder.glob("[!.]*")}
    assert list(states.values()) == pytest.approx(
        [3 * one.nbytes / 2] * 2, rel=0.1
    )  # with Adam's two moments

    job = torchrun(tmp_path, *command)
    errors = job.communicate(timeout=300)[1]
    assert job.returncode == 0, errors
    assert "Going on from the checkpoint" in errors
    np.testing.assert_allclose(gtnrec.load(tmp_path / "shop.gtn").state.parameters, one, atol=1e-3)
    assert not folder.exists()


def test_a_fit_that_cannot_fit_in_memory_is_refused_before_training(monkeypatch):
    monkeypatch.setattr(memory, "ceiling", lambda: memory.LIBRARIES + 50e6)
    gtnrec.fit(TRAIN, dim=16, epochs=1, quiet=True)
    with pytest.raises(gtnrec.InputError, match=r"needs about 0\.\d GB.*smaller dim"):
        gtnrec.fit(TRAIN, dim=4096, epochs=100_000, quiet=True)
