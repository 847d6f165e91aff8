"""Every feature through every interface, on a small and a large generated log, beside implicit.

The peer is implicit's ALS with as many dimensions. It has no command or server, so beside a command stands a
script that does the same with it, and beside HTTP its call in process.
"""

import argparse
import http.client
import itertools
import json
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from common import median_seconds, report, seconds, yardstick_als
from implicit.evaluation import ranking_metrics_at_k
from scaling import generate
from scipy import sparse

import gtnrec
from gtnrec.core import threads

SIZES = {"small": 100_000, "large": 1_000_000}
NEW_SHARE = 0.05
LOAD = "from implicit.cpu.als import AlternatingLeastSquares as A; import numpy, pandas, scipy.sparse as s; "
LOAD += "m, x = A.load('als.npz'), s.load_npz('log.npz'); "
SCRIPTS = {
    "one user": LOAD + "print(m.recommend(7, x[7]))",
    "all users": LOAD
    + "pandas.DataFrame(m.recommend(numpy.arange(x.shape[0]), x)[0]).stack().to_csv('out.csv')",
    "similar": LOAD + "print(m.similar_items(7))",
}
COMMANDS = {
    "fit": "fit log.parquet -o again.gtn --quiet",
    "fit, quick": "fit log.parquet -o again.gtn --effort quick --quiet",
    "one user": "recommend model.gtn --user 7",
    "basket": "recommend model.gtn --basket 1 --basket 2 --basket 3",
    "filtered": "recommend model.gtn --user 7 --deny deny.txt",
    "all users": "recommend model.gtn -o out.csv",
    "similar": "similar model.gtn --item 7",
    "explain": "explain model.gtn --user 7 --item 3",
    "evaluate": "evaluate model.gtn test.parquet",
    "update": "update model.gtn new.parquet -o again.gtn --quiet",
    "forget": "update model.gtn --forget 7 -o again.gtn",
    "export": "export model.gtn -o vectors",
    "load": "info model.gtn",
    "audit": "audit log.parquet -o audit.parquet --quiet",
    "compare, quick": "compare log.parquet --effort quick --quiet",
}


def typical(work):
    """Repeat what is quick."""
    first = seconds(work)
    return first if first > 2 else median_seconds(work, int(np.clip(0.5 / first, 1, 200)))


def process(*arguments):
    line = [sys.executable, *arguments]
    return lambda: subprocess.run(line, check=True, capture_output=True)


def matrix(table, shape):
    ends = table["user_id"].to_numpy("i4"), table["item_id"].to_numpy("i4")
    return sparse.csr_matrix((np.ones(len(table), "f4"), ends), shape)


def prepare(rows):
    generate(rows, "all.parquet").to_parquet("test.parquet")
    log, cut = pd.read_parquet("all.parquet"), int(rows * NEW_SHARE)
    log[cut:].to_parquet("log.parquet")
    log[:cut].to_parquet("new.parquet")
    Path("deny.txt").write_text("\n".join(map(str, range(0, 100, 2))))
    return tuple(log.max() + 1)


def ours_in_python(users):
    took = seconds(lambda: gtnrec.fit("log.parquet", quiet=True).save("model.gtn"))
    model = gtnrec.load("model.gtn")
    deny = model.filter("deny.txt")
    ways = {
        "fit, quick": lambda: gtnrec.fit("log.parquet", effort="quick", quiet=True),
        "one user": lambda: model.recommend([next(users)]),
        "basket": lambda: model.recommend(basket=[1, 2, 3]),
        "filtered": lambda: model.recommend([next(users)], deny=deny),
        "all users": model.recommend,
        "similar": lambda: model.similar([7]),
        "explain": lambda: model.explain(next(users), 3),
        "evaluate": lambda: model.evaluate("test.parquet"),
        "update": lambda: gtnrec.update(model, "new.parquet", quiet=True),
        "forget": lambda: gtnrec.update(model, forget=[7], quiet=True),
        "export": lambda: model.export("vectors"),
        "load": lambda: gtnrec.load("model.gtn"),
        "audit": lambda: gtnrec.audit("log.parquet", quiet=True),
    }
    return {"fit": took} | {name: typical(way) for name, way in ways.items()}, model.evaluate("test.parquet")


def peer_in_python(users, shape):
    def read(name):
        return matrix(pd.read_parquet(f"{name}.parquet"), shape)

    fitted = []
    took = seconds(lambda: fitted.append(yardstick_als(read("log"))))
    als, log, deny = fitted[0], read("log"), np.arange(0, 100, 2)
    basket = matrix(pd.DataFrame({"user_id": 0, "item_id": [1, 2, 3]}), (1, shape[1]))
    als.save("als.npz")
    sparse.save_npz("log.npz", log, compressed=False)

    def update():
        new = read("new")
        changed, whole = [np.unique(end) for end in new.nonzero()], log + new
        als.partial_fit_users(changed[0], whole[changed[0]])
        als.partial_fit_items(changed[1], whole.T.tocsr()[changed[1]])

    ways = {
        "one user": lambda: als.recommend(user := next(users), log[user]),
        "basket": lambda: als.recommend(0, basket, recalculate_user=True),
        "filtered": lambda: als.recommend(user := next(users), log[user], filter_items=deny),
        "all users": lambda: als.recommend(np.arange(shape[0]), log),
        "similar": lambda: als.similar_items(7),
        "explain": lambda: als.explain(next(users), log, 3),
        "evaluate": lambda: ranking_metrics_at_k(als, log, read("test"), 20, show_progress=False),
        "load": lambda: (type(als).load("als.npz"), sparse.load_npz("log.npz")),
        "update": update,
    }
    with threads.serial_blas():
        test = read("test")
        tested = np.unique(test.nonzero()[0])
        listed = als.recommend(tested, log[tested], 20)[0]
        recall = np.mean(test[tested[:, None], listed].sum(1) / test[tested].sum(1))
        return {"fit": took, "fit, quick": took} | {name: typical(way) for name, way in ways.items()}, recall


def ours_over_http(users):
    line = [sys.executable, "-m", "gtnrec", "serve", "model.gtn", "--port", "0"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
        try:
            connection = http.client.HTTPConnection(
                "127.0.0.1", int(server.stderr.readline().rsplit(":")[-1])
            )

            def ask(path, **body):
                method = ("POST", path, json.dumps(body)) if body else ("GET", path)
                connection.request(*method, headers={"Content-Type": "application/json"})
                assert b'"rank"' in connection.getresponse().read()

            ways = {
                "one user": lambda: ask(f"/users/{next(users)}/recommendations"),
                "basket": lambda: ask("/recommendations", basket=[1, 2, 3]),
                "filtered": lambda: ask("/recommendations", user_id=next(users), deny=[*range(0, 100, 2)]),
                "similar": lambda: ask("/items/7/similar"),
            }
            return {name: typical(way) for name, way in ways.items()}
        finally:
            server.terminate()


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    arguments.add_argument("--skip", nargs="+", choices=COMMANDS, default=[], help="commands to leave out")
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        generate(SIZES["small"], "all.parquet")
        gtnrec.fit("all.parquet", dim=16, epochs=1, quiet=True)  # loads the libraries and the kernels
        for size in given.sizes:
            shape = prepare(SIZES[size])
            users = itertools.cycle(range(shape[0]))
            (python, scores), (peer, recall) = ours_in_python(users), peer_in_python(users, shape)
            report(log=size, recall=scores["recall"], peer_recall=float(recall))
            served = ours_over_http(users)
            for name, line in COMMANDS.items():
                row = {"python": python.get(name), "peer_python": peer.get(name), "http": served.get(name)}
                row["cli"] = name not in given.skip and typical(process("-m", "gtnrec", *line.split()))
                row["peer_script"] = name in SCRIPTS and typical(process("-c", SCRIPTS[name]))
                report(
                    log=size, feature=name, **{f"{way}_ms": 1e3 * took for way, took in row.items() if took}
                )


if __name__ == "__main__":
    main()
