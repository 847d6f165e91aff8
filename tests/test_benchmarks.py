"""The benchmark runner works. Nothing here depends on how long anything takes."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from typer.main import get_command

from benchmarks.speed.ways import FEATURES
from gtnrec.cli import app

ROOT = Path(__file__).parents[1]


def runner(*arguments):
    line = [sys.executable, "-m", "benchmarks", *map(str, arguments)]
    return subprocess.run(line, cwd=ROOT, capture_output=True, text=True)


def tiny_run(*arguments):
    done = runner("features", "--sets", "tiny", *arguments)
    assert done.returncode == 0, done.stderr
    accuracy, *rows = map(json.loads, done.stdout.splitlines())
    assert 0 < accuracy["recall"] < 1 and 0 < accuracy["implicit_recall"] < 1
    assert all("cores" in row["hardware"] and row["commit"] for row in rows)
    return {row["feature"]: row for row in rows}


def test_a_tiny_run_times_every_feature_beside_the_peer():
    rows = tiny_run("--without", "command", "script")
    assert list(rows) == list(FEATURES)
    assert all(rows[name]["python_ms"] > 0 for name, ways in FEATURES.items() if ways.python)
    assert {"adapter_ms", "http_ms", "implicit_ms", "python_speed"} < rows["basket"].keys()


def test_a_tiny_run_times_a_command_beside_a_script():
    (row,) = tiny_run("--only", "one-user").values()
    assert row["command_ms"] > 0 and row["script_ms"] > 0


def test_every_command_on_a_log_or_a_model_has_a_line_that_it_takes():
    commands, timed = get_command(app).commands, {"serve"}
    for ways in FEATURES.values():
        name, *words = shlex.split(ways.command.format(user=1, item=2, basket=[3, 4, 5]))
        commands[name].make_context(name, words)
        timed.add(name)
    assert commands.keys() - timed == {"demo", "data", "reproduce"}


def test_a_benchmark_that_lacks_its_data_says_which(tmp_path):
    done = runner("spammers", "--data", tmp_path)
    assert done.returncode == 1 and "a folder that holds amazon-spam" in done.stderr
