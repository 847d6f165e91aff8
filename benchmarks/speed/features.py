"""Every feature through Python, the command and HTTP, beside implicit's ALS with as many dimensions.

implicit has no command or server. So beside a command stands a script that does the same with it, and beside
HTTP its call in process.
"""

import http.client
import json
import select
import shlex
import statistics
import subprocess
import sys
import tempfile
from contextlib import chdir, nullcontext

import numpy as np

from benchmarks.harness.timing import seconds, server
from benchmarks.speed.shop import Shop
from benchmarks.speed.ways import FEATURES
from gtnrec.core import threads

LONG = 3.0  # seconds. What takes longer is timed once
TURNS, TURN_SECONDS, MOST_CALLS = 5, 0.1, 200


def features(given):
    for name in given.sets or ("small", "large"):
        logs = Shop.logs(name, given)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            shop = Shop(*logs)
            about = {"data": name, "users": shop.matrix.shape[0], "items": shop.matrix.shape[1]}
            yield about | shop.accuracy()
            with server("model.gtn") as (_, port):
                for feature in given.chosen(FEATURES):
                    calls = _calls(FEATURES[feature], shop, port)
                    calls = {way: call for way, call in calls.items() if way not in given.without}
                    took = _in_turns(calls, is_trial=name == "tiny")
                    yield about | {"feature": feature} | _columns(took)


def _calls(ways, shop, port):
    """By interface, what makes one call for a `Visit`."""
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def ask(visit):
        path, body = ways.http(visit)
        method = ("POST", path, json.dumps(body)) if body else ("GET", path)
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # the server has dropped it while the other interfaces took their turns
        connection.request(*method, headers={"Content-Type": "application/json"})
        answer = connection.getresponse()
        assert b'"rank"' in answer.read() and answer.status == 200

    def python(*arguments):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    def peer(visit):
        return ways.implicit(shop, visit)

    calls = {
        "python": ways.python and (lambda visit: ways.python(shop, visit)),
        "adapter": ways.adapter and (lambda visit: ways.adapter(shop, visit)),
        "implicit": ways.implicit and peer,
        "implicit_threaded": ways.implicit and ways.is_one_call and peer,
        "implicit_by_ids": ways.by_ids and (lambda visit: ways.by_ids(shop, visit)),
        "http": ways.http and ask,
        "command": ways.command
        and (lambda visit: python("-m", "gtnrec", *shlex.split(ways.command.format(**visit._asdict())))),
        "script": ways.script and (lambda visit: python("-c", ways.script)),
    }
    return {name: _with_visits(call, shop) for name, call in calls.items() if call}


def _with_visits(call, shop):
    """Each call is for another user, so that no cache of the processor holds the answer."""
    visits = shop.visits()
    return lambda: call(next(visits))


def _in_turns(calls, is_trial):
    """Each one's median seconds. They take turns, so that a slow spell of the machine hits all alike."""

    def turn(name, count):
        # implicit advises one thread for BLAS. Some single calls are quicker with more, so both are timed.
        with threads.serial_blas() if name == "implicit" else nullcontext():
            return statistics.median(seconds(calls[name]) for _ in range(count))

    first = {name: turn(name, 1) for name in calls}
    took = {name: [] for name in calls if first[name] < LONG and not is_trial}
    for _ in range(TURNS):
        for name, turns in took.items():
            if sum(turns) < LONG / 2:
                turns.append(
                    turn(name, int(np.clip(TURN_SECONDS / min([first[name], *turns]), 1, MOST_CALLS)))
                )
    return first | {name: statistics.median(turns) for name, turns in took.items()}


def _columns(took):
    """Milliseconds, and our speed over that of implicit at its best."""
    columns = {f"{name}_ms": 1e3 * value for name, value in took.items()}
    if "implicit" in took:
        best = min(took["implicit"], took.get("implicit_threaded", np.inf))
        columns |= {f"{name}_speed": best / took[name] for name in ("python", "adapter") if name in took}
    return columns
