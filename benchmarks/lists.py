"""The default model's lists timed beside implicit's, and the command's start beside its imports'."""

import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from common import command, files, matrix_of, models_parser, report, seconds, yardstick_als
from scipy import sparse

import gtnrec
from gtnrec.adapters.implicit import GTN
from gtnrec.core import threads


def saved_model(data, name, folder):
    """The default model of a data set, fitted unless the folder has it."""
    if not (path := Path(folder, f"{name}.gtn")).exists():
        path.parent.mkdir(exist_ok=True)
        command("fit", files(data, name)[0], "-o", path, "--quiet")
    return path


def in_turns(ways, rounds):
    """Each way's median seconds. They take turns, so that a slow spell of the machine hits all alike."""
    took = {name: [] for name in ways}
    for turn in range(rounds + 1):
        for name, way in ways.items():
            took[name].append(way(turn))
    return {name: statistics.median(values[1:]) for name, values in took.items()}


def one_user(name, model, adapter, als, matrix):
    users = np.random.default_rng(0).permutation(matrix.shape[0])[:1200].reshape(8, -1).tolist()
    rows, ids = {user: matrix[user] for part in users for user in part}, model.log.users.ids

    def each(call):
        return lambda turn: statistics.median(seconds(lambda user=user: call(user)) for user in users[turn])

    def serial(turn):
        with threads.serial_blas():
            return ways["implicit"](turn)

    ways = {
        "table": each(lambda user: model.recommend([ids[user]])),
        "adapter": each(lambda user: adapter.recommend(user, rows[user])),
        "implicit": each(lambda user: als.recommend(user, rows[user])),
        "implicit_serial_blas": serial,
        "basket_of_3": each(lambda user: model.recommend(basket=model.log.items.ids[rows[user].indices[:3]])),
    }
    took = in_turns(ways, len(users) - 1)
    speedup = min(took["implicit"], took["implicit_serial_blas"]) / took["table"]
    report(data=name, run="one user", **{f"{way}_ms": 1e3 * x for way, x in took.items()}, speedup=speedup)


def all_users(name, model, als, matrix):
    def theirs(_):
        with threads.serial_blas():  # as implicit advises: it runs its own threads
            return seconds(lambda: als.recommend(np.arange(matrix.shape[0]), matrix, N=20))

    took = in_turns({"gtnrec": lambda _: seconds(lambda: model.recommend(k=20)), "implicit": theirs}, 3)
    report(data=name, run="all users", **took, speedup=took["implicit"] / took["gtnrec"])


def start_up(name, path, user):
    def python(*arguments):
        line = [sys.executable, *map(str, arguments)]
        return lambda _: seconds(lambda: subprocess.run(line, check=True, capture_output=True))

    for run, ours, imports in (
        ("--help", ["--help"], "typer"),
        ("recommend --user", ["recommend", path, "--user", user], "numpy, pandas, duckdb"),
    ):
        took = in_turns(
            {"gtnrec": python("-m", "gtnrec", *ours), "imports": python("-c", f"import {imports}")}, 5
        )
        report(data=name, run=run, **took, times_the_imports=took["gtnrec"] / took["imports"])


def main():
    given = models_parser(__doc__).parse_args()
    for name in given.sets:
        path = saved_model(given.data, name, given.models)
        model, found = gtnrec.load(path), matrix_of(files(given.data, name)[0])
        matrix = sparse.csr_matrix(
            (found.data, found.indices.astype("i4"), found.indptr.astype("i4")), found.shape
        )
        als = yardstick_als(matrix)
        assert als.factors == model.ranker.scorer.item_vectors.shape[1]
        one_user(name, model, GTN.of(model), als, matrix)
        all_users(name, model, als, matrix)
        start_up(name, path, model.log.users.ids[0])


if __name__ == "__main__":
    main()
