"""Worker processes, to which the first process hands new connections in turn.

If they all waited on one socket, whichever woke first would take a client's whole pool of connections.
"""

import itertools
import multiprocessing
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI

from gtnrec.core import threads
from gtnrec.serve.metrics import FOLDER_VARIABLE
from gtnrec.serve.shared import Shared
from gtnrec.serve.watch import Source, warm_up

LOOK_SECONDS = 1.0  # between looks at whether a worker has died


def run_workers(
    count: int, folder: Path, make_app: Callable[[Source], FastAPI], listener: socket.socket, **config: Any
) -> None:
    """Until this process is told to stop. A worker that dies is replaced, and its queue is kept."""
    os.environ[FOLDER_VARIABLE] = str(folder)
    near_ends, far_ends = zip(*(socket.socketpair() for _ in range(count)), strict=True)

    def start(channel: socket.socket) -> BaseProcess:
        worker = multiprocessing.get_context("spawn").Process(
            target=_work, args=(channel, folder, make_app, config), daemon=True
        )
        worker.start()
        return worker

    workers, turns = list(map(start, far_ends)), itertools.cycle(near_ends)
    listener.settimeout(LOOK_SECONDS)
    while True:
        with suppress(TimeoutError, ConnectionError), listener.accept()[0] as connection:
            socket.send_fds(next(turns), [b"."], [connection.fileno()])
        workers = [
            each if each.is_alive() else start(end) for each, end in zip(workers, far_ends, strict=True)
        ]


def _work(
    channel: socket.socket, folder: Path, make_app: Callable[[Source], FastAPI], config: dict[str, Any]
) -> None:
    shared = Shared(folder)

    async def look() -> None:  # so that an idle worker lets go of an old version too
        _ = shared.served

    with suppress(KeyboardInterrupt), threads.limit(1):
        warm_up(shared.served.model)
        settings = uvicorn.Config(
            make_app(shared), loop="asyncio", callback_notify=look, timeout_notify=0, **config
        )
        uvicorn.Server(settings).run([_Handed(fileno=channel.detach())])


class _Handed(socket.socket):
    """A channel from the first process, which asyncio takes for a listening socket."""

    def listen(self, *_: Any) -> None:
        pass

    def accept(self) -> tuple[socket.socket, Any]:
        message, descriptors, _, _ = socket.recv_fds(self, 1, 1)
        if not message:  # the first process is gone
            signal.raise_signal(signal.SIGTERM)
        if not descriptors:
            raise BlockingIOError
        return socket.socket(fileno=descriptors[0]), None
