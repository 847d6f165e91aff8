"""One copy of the model for several server processes.

The first process watches the files. It writes each version, with all that requests build at first use, to a
file in a private folder. The workers map that file, and look before each request whether it was replaced.
"""

import copyreg
import io
import mmap
import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from gtnrec.serve.watch import Served, Stamp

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
