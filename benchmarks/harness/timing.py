"""Timing calls, whole commands and a server."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work, repeats):
    """After one run to warm up."""
    work()
    return statistics.median(seconds(work) for _ in range(repeats))


def command(*arguments):
    """Run `gtnrec` in a new process; return its seconds and its peak memory in GB (Linux)."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "gtnrec", *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"gtnrec {arguments[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


@contextmanager
def server(model, workers=1):
    """`gtnrec serve` on a free port of loopback: its process id and that port."""
    line = [sys.executable, "-m", "gtnrec", "serve", model, "--port", "0", "--workers", str(workers)]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process.pid, int(process.stderr.readline().rsplit(":")[-1])
        finally:
            process.terminate()
