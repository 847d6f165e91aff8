"""Race two updates of one file, and kill some of them: is anything lost that was reported as done?"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import gtnrec
from gtnrec.evaluation.shop import generate_shop

ROUNDS = 100


def start(folder, *arguments):
    command = [sys.executable, "-m", "gtnrec", "update", "shop.gtn", *arguments, "-o", "shop.gtn", "--quiet"]
    return subprocess.Popen(command, cwd=folder, env=os.environ | {"TMPDIR": str(folder / "tmp")})


def racing(_):
    draws = random.Random(0)
    shop = generate_shop(2 * ROUNDS + 100)[["customer_id", "product_id"]]
    customers, counts, added, forgotten = list(shop["customer_id"].unique()), Counter(), set(), set()
    with tempfile.TemporaryDirectory() as name:
        folder, longest = Path(name), 1.0
        (folder / "tmp").mkdir()
        gtnrec.fit(shop, model="popularity", quiet=True).save(folder / "shop.gtn")
        for round_ in range(ROUNDS):
            user, gone, began = f"new{round_}", customers.pop(), time.perf_counter()
            (folder / "slice.csv").write_text(f"customer_id,product_id\n{user},{shop['product_id'][0]}\n")
            racers = [start(folder, "slice.csv"), start(folder, "--forget", gone)]
            if is_cut := round_ % 2:
                time.sleep(draws.uniform(0, longest))
                draws.choice(racers).send_signal(draws.choice([signal.SIGKILL, signal.SIGTERM]))
            for racer, done, id_ in zip(racers, (added, forgotten), (user, gone), strict=True):
                counts["stopped" if racer.wait() else "done"] += 1
                if racer.returncode == 0:
                    done.add(id_)
            longest = longest if is_cut else time.perf_counter() - began
            users = set(gtnrec.load(folder / "shop.gtn").log.users.ids)
            counts["lost"] += len(added - users) + len(forgotten & users)
        start(folder, "slice.csv").wait()
        left = {path.name for path in folder.rglob("*")} - {"shop.gtn", "slice.csv", "tmp"}
    yield {"rounds": ROUNDS, **counts, "files_left": len(left)}
