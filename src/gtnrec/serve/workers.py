"""Several server processes that share one copy of the model.

The first process watches the files. It writes each version, with all that requests build at first use, to a
file in a private folder. The workers map that file, and look before each request whether it was replaced.
"""

import copyreg
import io
import mmap
import multiprocessing
import os
import pickle
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from gtnrec.core import threads
from gtnrec.serve.metrics import FOLDER_VARIABLE
from gtnrec.serve.watch import Served, Source, Stamp, warm_up

ALIGNMENT = 64  # of each array in the file, as the kernels' vector loads like it


class Shared:
    """What is being served, as any process sees it."""

    def __init__(self, folder: Path) -> None:
        self._file, self._stale_mark = folder / "served", folder / "stale"
        self._mapped: tuple[Stamp, Served] | None = None

    @property
    def served(self) -> Served:
        stamp = Stamp.of(self._file)
        # If a cleaner of temporary folders has removed the file, what is mapped is still the newest.
        if self._mapped is None or stamp not in (self._mapped[0], Stamp()):
            self._mapped = stamp, _mapped(self._file)
        return self._mapped[1]

    @property
    def stale(self) -> bool:
        return self._stale_mark.exists()

    def publish(self, served: Served) -> Served:
        """Returns the shared copy, so that the caller can let go of its own."""
        _write(served, part := self._file.with_name("next"))
        part.replace(self._file)
        return self.served

    def mark(self, stale: bool) -> None:
        if stale:
            self._stale_mark.touch()
        else:
            self._stale_mark.unlink(missing_ok=True)


def run_workers(
    count: int, folder: Path, make_app: Callable[[Source], FastAPI], listener: socket.socket, **config: Any
) -> None:
    """Until this process is told to stop. uvicorn starts a worker anew if it dies."""
    os.environ[FOLDER_VARIABLE] = str(folder)
    worker = _Worker(Shared(folder), make_app)
    ticks: dict[str, Any] = {"callback_notify": worker.tick, "timeout_notify": 0}
    Multiprocess(
        uvicorn.Config(worker.start, factory=True, workers=count, **ticks, **config), [listener]
    ).run()


class _Worker:
    """Its methods run in a worker's process."""

    def __init__(self, shared: Shared, make_app: Callable[[Source], FastAPI]) -> None:
        self._shared, self._make_app = shared, make_app

    def start(self) -> FastAPI:
        self._for_life = ExitStack()
        self._for_life.enter_context(threads.limit(1))
        warm_up(self._shared.served.model)
        return self._make_app(self._shared)

    async def tick(self) -> None:
        """Each second. An idle worker lets go of an old version too, and none outlives a killed server."""
        parent = multiprocessing.parent_process()
        if parent is not None and not parent.is_alive():
            signal.raise_signal(signal.SIGTERM)
        _ = self._shared.served


def _write(served: Served, path: Path) -> None:
    """The arrays' bytes, then the rest as a pickle with their places, then where that begins."""
    places = []
    with path.open("wb") as file:

        def write_array(buffer: pickle.PickleBuffer) -> None:
            start = file.seek(-file.tell() % ALIGNMENT, os.SEEK_CUR)
            places.append((start, start + file.write(buffer.raw())))

        rest = io.BytesIO()
        pickler = pickle.Pickler(rest, 5, buffer_callback=write_array)
        pickler.dispatch_table = copyreg.dispatch_table | {np.ndarray: _reduced}
        pickler.dump(served)
        end_of_arrays = file.tell()
        pickle.dump((places, rest.getvalue()), file)
        file.write(end_of_arrays.to_bytes(8))


def _reduced(array: np.ndarray) -> Any:
    """NumPy would write out a broadcast value, and each worker would get its own copy of all that."""
    if array.strides == (0,) and len(array):
        return np.broadcast_to, (array[0], array.shape)
    return array.__reduce_ex__(5)


def _mapped(path: Path) -> Served:
    with path.open("rb") as file:
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    places, rest = pickle.loads(content[int.from_bytes(content[-8:]) :])
    return pickle.loads(rest, buffers=[content[start:end] for start, end in places])
