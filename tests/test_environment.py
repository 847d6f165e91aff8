"""The machine and the program around gtnrec: its libraries, its limits and torch's settings."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from importlib.metadata import packages_distributions
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import proclimits
import pytest
import torch
from logs import POPULARITY, TINY, assert_same_lists, shop_split
from scipy import sparse

import gtnrec
from gtnrec.core import memory, threads

ROOT = Path(__file__).parents[1]
TRAIN, TEST = shop_split(150)


def python(script, **options):
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, **options
    )


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        each for name, needs in project["optional-dependencies"].items() if name != "dev" for each in needs
    ]
    declared = {re.split("[>;]", need)[0] for need in project["dependencies"] + extras}
    imported = set()
    for node in (
        node for path in ROOT.glob("src/**/*.py") for node in ast.walk(ast.parse(path.read_text("utf-8")))
    ):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported |= {(getattr(node, "module", None) or alias.name).split(".")[0] for alias in node.names}
    distributions = packages_distributions()
    libraries = {
        distributions.get(name, [name])[0] for name in imported - sys.stdlib_module_names - {"gtnrec"}
    }
    assert {name.lower().replace("_", "-") for name in libraries} == declared


def test_a_changed_helper_is_compiled_into_the_kernels_of_other_files(tmp_path):
    shutil.copytree(ROOT / "src/gtnrec", tmp_path / "gtnrec", ignore=shutil.ignore_patterns("__pycache__"))
    script = """
import numpy as np
from gtnrec.kernels.cpu.links import largest_in_rows
print(largest_in_rows(np.array([[1, 5, 2, 7]]), 2))
"""
    assert python(script, cwd=tmp_path).stdout == "[[1 3]]\n"
    helper = tmp_path / "gtnrec/kernels/cpu/topk.py"
    helper.write_text(helper.read_text().replace("best[filled] = column", "best[filled] = column // 2"))
    assert python(script, cwd=tmp_path).stdout == "[[1 2]]\n"


@pytest.mark.skipif(
    sys.platform != "linux" or threads.count() < 2, reason="it takes GNU OpenMP and two cores"
)
def test_idle_threads_do_not_spin_when_torch_was_imported_first():
    script = """
import time, torch, gtnrec
gtnrec.fit(__import__("pandas").DataFrame({"user": [1], "item": [1]}), model="popularity", quiet=True)
table, idle = torch.ones(1 << 20), 0.0
for _ in range(50):
    table.sum()
    start = time.process_time()
    time.sleep(0.005)
    idle += time.process_time() - start
print(idle / 50)
"""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    assert float(python(script, env=environment).stdout) < 0.001  # of processor time; spinning takes 0.004


def test_a_containers_limits_are_obeyed(monkeypatch):
    monkeypatch.setattr(proclimits, "get_cpu_limit", lambda: 0.5)
    monkeypatch.setattr(proclimits, "get_memory_budget", lambda: SimpleNamespace(limit=10**8))
    monkeypatch.setattr(threads, "_container_cores", threads._container_cores.__wrapped__)
    with threads.limit(None):
        assert threads.count() == torch.get_num_threads() == 1
    with pytest.raises(gtnrec.InputError, match=r"allows 0\.1 GB"):
        gtnrec.fit(TRAIN, **TINY)


def test_every_command_checks_its_memory_first(monkeypatch):
    model = gtnrec.fit(TRAIN, **TINY)
    monkeypatch.setattr(memory, "ceiling", lambda: 2e9)
    with pytest.raises(gtnrec.InputError, match=r"fit needs about 2\.\d GB.*default model"):
        gtnrec.fit(sparse.eye(15_000), model="ease", quiet=True)
    monkeypatch.setattr(memory, "ceiling", lambda: memory.LIBRARIES)
    for work, call in {
        "update": lambda: gtnrec.update(model, TEST, quiet=True),
        "comparison": lambda: gtnrec.compare(TRAIN, quiet=True),
        "audit": lambda: gtnrec.audit(TRAIN, quiet=True),
    }.items():
        with pytest.raises(gtnrec.InputError, match=f"This {work} needs about"):
            call()


@contextmanager
def float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize(
    "mode",
    [
        float64,
        torch.inference_mode,
        torch.no_grad,
        lambda: torch.autocast("cpu"),
        lambda: torch.device("meta"),
    ],
)
def test_the_callers_settings_of_torch_change_nothing(mode):
    def work():
        return gtnrec.update(gtnrec.fit(TRAIN, **TINY), TEST, quiet=True), gtnrec.audit(TRAIN, quiet=True)

    model, audit = work()
    with mode():
        other_model, other_audit = work()
    assert_same_lists(model, other_model)
    pd.testing.assert_frame_equal(audit, other_audit)


def test_numpy_numbers_and_tensors_work_as_plain_ones(tmp_path):
    log = pd.DataFrame({"user": [1, 1, 2, 3], "item": [5, 6, 5, 7], "event": "view"})
    numbers = {"dim": np.int64(8), "lr": np.float32(0.02), "clean": np.False_, "ssl": np.True_}
    model = gtnrec.fit(
        log,
        user_col=np.int64(1),
        event_col="event",
        event_weights={"view": np.float32(2)},
        quiet=True,
        **numbers,
    )
    model.save(tmp_path / "m.gtn")
    expected = model.recommend([2, 3], 2, basket=[6], deny=[5])
    for kind in (np.array, torch.tensor, lambda ids: list(torch.tensor(ids))):
        pd.testing.assert_frame_equal(
            model.recommend(kind([2, 3]), np.uint8(2), basket=kind([6]), deny=kind([5])), expected
        )
    pd.testing.assert_frame_equal(model.explain(torch.tensor(2), torch.tensor(6)), model.explain(2, 6))
    assert type(model.evaluate(log, np.int64(2))["k"]) is int


def test_a_flag_that_is_text_is_refused_by_name():
    for name in ("clean", "ssl", "keep_charges"):
        with pytest.raises(gtnrec.InputError, match=f"{name} must be True or False"):
            gtnrec.fit(TRAIN, **{name: "false"})
    with pytest.raises(gtnrec.InputError, match="include_seen must be True or False"):
        gtnrec.fit(TRAIN, **POPULARITY).recommend(include_seen="false")


def test_torch_running_out_of_memory_is_one_message(run, monkeypatch):
    TRAIN.to_csv("log.csv", index=False)
    monkeypatch.setattr("gtnrec.models.training.trainer.Task.untrained", lambda task: torch.empty(2**50))
    assert run("fit log.csv -o m.gtn --quiet", status=1).err.startswith("Error: Out of memory.")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it takes Linux's full device")
@pytest.mark.parametrize("command", ["recommend", "info"])
def test_a_full_disk_on_standard_output_is_one_message(tmp_path, command):
    gtnrec.fit(TRAIN, **POPULARITY).save(tmp_path / "m.gtn")
    with Path("/dev/full").open("w") as full:
        line = [sys.executable, "-m", "gtnrec", command, tmp_path / "m.gtn"]
        done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "Error: Cannot write the output: No space left on device.\n")
