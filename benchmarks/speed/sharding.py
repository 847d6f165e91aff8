"""One process against two on loopback, with the same cores: time, each one's memory, and the bytes sent."""

import json
import os
import resource
import subprocess
import sys

import psutil

import gtnrec
import gtnrec.fitting
from benchmarks.harness.timing import seconds

DIM, EPOCHS = 512, 2


def step_bytes(info):
    """What each process adds up with the others in one step."""
    users, nodes, training = info["users"], info["users"] + info["items"], info["training"]
    steps = training["steps_per_epoch"]
    if training["loss"] == "bpr":
        return 4 * (nodes + info["pairs"] / steps + users * training["bpr_negatives"])
    return 4 * (nodes + info["pairs"] / steps + (users / steps + training["negatives"]) * (2 * DIM + 1))


def sent():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def fit(log, recipe):
    row = {"recipe": recipe, "processes": int(os.environ["WORLD_SIZE"])}
    sharded = gtnrec.sharded()  # which imports torch
    idle = psutil.Process().memory_info().rss
    with sharded as leads:
        if leads:
            before, models = sent(), []
            options = {"recipe": recipe, "dim": DIM, "epochs": EPOCHS, "quiet": True}
            row["seconds"] = seconds(lambda: models.append(gtnrec.fit(log, **options)))
            info, others = models[0].info(), row["processes"] - 1
            steps = EPOCHS * info["training"]["steps_per_epoch"]
            once = 12 * info["pairs"] * others + 2 * models[0].state.parameters.nbytes * others / (others + 1)
            row["sent_mb"], row["formula_mb"] = (
                (sent() - before) / 1e6,
                (2 * others * steps * step_bytes(info) + once) / 1e6,
            )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return row | {"rank": int(os.environ["RANK"]), "peak_above_imports_gb": (peak - idle) / 1e9}


def sharding(given):
    for recipe in ("softmax", "bpr"):
        for count in (1, 2):
            launcher = ["-m", "torch.distributed.run", f"--nproc-per-node={count}", "--master-addr=127.0.0.1"]
            line = [sys.executable, *launcher, "-m", __name__, given.data_set("gowalla").train, recipe]
            printed = subprocess.check_output(line, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
            yield from map(json.loads, printed.splitlines())


if __name__ == "__main__":  # one of torchrun's processes
    sys.stdout.write(json.dumps(fit(*sys.argv[1:])) + "\n")
