"""`gtnrec serve` under a load generator on loopback."""

import asyncio
import itertools
import json
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path
from urllib.parse import quote

import numpy as np
import psutil

from benchmarks.accuracy.fits import fitted_by_command
from benchmarks.harness.timing import server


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


def memory_gb(process):
    """Of the server and its workers. A shared page counts once."""
    first = psutil.Process(process)
    return sum(each.memory_full_info().pss for each in (first, *first.children())) / 1e9


async def measure(port, paths, clients, until):
    found = await load(port, paths, clients, task := asyncio.create_task(until()))
    await task
    return found


def serving(given):
    for data in given.data_sets("gowalla"):
        model = fitted_by_command(data)[0]
        users = np.random.default_rng(0).permutation(model.users)
        paths = itertools.cycle([f"/users/{quote(str(user), safe='')}/recommendations" for user in users])
        with tempfile.TemporaryDirectory() as folder:
            model.save(source := Path(folder, "model.gtn"))
            for workers in (1, 2):
                served = Path(shutil.copy(source, source.with_stem("served")))
                with server(served, workers) as (process, port):
                    for run, clients, until in (
                        ("warming up", 16, partial(asyncio.sleep, 4)),
                        ("steady", 16, partial(asyncio.sleep, 4)),
                        ("three swaps", 4, partial(swap, port, source, served, 3)),
                    ):
                        row = {"data": data.name, "run": run, "workers": workers, "clients": clients}
                        row |= asyncio.run(measure(port, paths, clients, until))
                        yield row | {"memory_gb": memory_gb(process)}
