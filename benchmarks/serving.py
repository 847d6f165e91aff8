"""`gtnrec serve` under a load generator on loopback, beside the same lists in this process."""

import asyncio
import itertools
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

import numpy as np
import psutil
from common import models_parser, report, seconds
from lists import saved_model

import gtnrec
from gtnrec.ranking.request import Ids, Request


async def get(connection, path):
    """A bare keep-alive client, since a full one would take longer than the server."""
    reader, writer = connection
    writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
    return int(head.split()[1]), body


async def load(port, paths, clients, until):
    """Each client asks again as soon as it has its answer."""
    took, failed = [], []

    async def client():
        connection = await asyncio.open_connection("127.0.0.1", port)
        while not until.done():
            start = time.perf_counter()
            status, body = await get(connection, next(paths))
            took.append(time.perf_counter() - start)
            failed.append(status != 200 or body.count(b'"rank"') != 10)
        connection[1].close()

    start = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(clients)))
    p50, p99, most = (1e3 * np.percentile(took, [50, 99, 100])).tolist()
    rate = len(took) / (time.perf_counter() - start)
    return {
        "requests": len(took),
        "failed": sum(failed),
        "rate": rate,
        "p50_ms": p50,
        "p99_ms": p99,
        "max_ms": most,
    }


async def swap(port, source, served, times):
    connection = await asyncio.open_connection("127.0.0.1", port)
    for version in range(2, 2 + times):
        await asyncio.to_thread(shutil.copy, source, served.with_suffix(".new"))
        await asyncio.to_thread(served.with_suffix(".new").replace, served)
        while json.loads((await get(connection, "/health"))[1])["version"] < version:
            await asyncio.sleep(0.1)
    connection[1].close()


def memory_gb(server):
    """Of the server and its workers. A shared page counts once."""
    first = psutil.Process(server.pid)
    return sum(each.memory_full_info().pss for each in (first, *first.children())) / 1e9


async def measure(name, path, served, server, workers):
    port = int(server.stderr.readline().rsplit(":")[-1])
    model = gtnrec.load(path, memory_map=False)
    rows = np.random.default_rng(0).permutation(len(model.log.users))
    users = model.log.users.ids[rows]
    paths = itertools.cycle([f"/users/{quote(str(user), safe='')}/recommendations" for user in users])
    table = np.median([seconds(lambda user=user: model.recommend([user])) for user in users[:2000]])
    bare = np.median(
        [
            seconds(lambda row=row: model.ranker.lists(Request(Ids.of_rows(model.log.users, row), 10)))
            for row in rows[:2000, None]
        ]
    )
    report(data=name, run="in process", table_p50_ms=1e3 * table, arrays_p50_ms=1e3 * bare)
    for run, clients, until in (
        ("warming up", 16, lambda: asyncio.sleep(4)),
        ("steady", 1, lambda: asyncio.sleep(4)),
        ("steady", 16, lambda: asyncio.sleep(4)),
        ("three swaps", 4, lambda: swap(port, path, served, 3)),
    ):
        found = await load(port, paths, clients, task := asyncio.create_task(until()))
        await task
        report(data=name, run=run, workers=workers, clients=clients, **found, memory_gb=memory_gb(server))


def main():
    given = models_parser(__doc__).parse_args()
    for name, workers in itertools.product(given.sets, (1, 2)):
        path = saved_model(given.data, name, given.models)
        with tempfile.TemporaryDirectory() as folder:
            served = Path(shutil.copy(path, folder))
            line = [sys.executable, "-m", "gtnrec", "serve", served, "--port", "0", "--workers", str(workers)]
            with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
                try:
                    asyncio.run(measure(name, path, served, server, workers))
                finally:
                    server.terminate()


if __name__ == "__main__":
    main()
