"""Compiling kernels."""

import hashlib
import inspect
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from gtnrec.core.console import Console
from gtnrec.core.rows import Rows

NOTICE_SECONDS = 2


def kernel(function: Callable[..., Any]) -> Any:
    """Compile at the first call. Sums may be reordered, but NaN and infinity keep their meaning."""
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"contract", "reassoc", "nsz"},
    }
    # Numba's cache notices a change only to a kernel's own file, though its code holds that of its helpers.
    # The cache's files are named after the function, so this name keys them on all the source.
    function.__qualname__ += "_" + _source_digest()
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**options)(function)


def bound(compiled: Any, fixed: Sequence[Any], like: Sequence[Any]) -> Callable[..., Any]:
    """A kernel with its first arguments fixed. The rest must have just the types of `like`.

    It does not look up the arguments' types at each call, which takes a fifth of a short kernel's time.
    """
    return partial(compiled.compile(tuple(map(numba.typeof, (*fixed, *like)))), *fixed)


@cache
def _source_digest() -> str:
    """Of every file that compiled code can come from."""
    paths = [*sorted(Path(__file__).parent.glob("*.py")), Path(inspect.getfile(Rows))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


@contextmanager
def compile_notices(console: Console) -> Iterator[None]:
    """Tell of kernels that are compiled inside the block, which are those that the disk cache lacks."""
    with event.install_listener("numba:compile", _Notices(console)):
        yield


class _Notices(event.Listener):
    def __init__(self, console: Console) -> None:
        self.console, self.begun, self.told = console, 0, -math.inf

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.begun += 1
            if time.monotonic() - self.told > NOTICE_SECONDS:
                self.console.print(
                    f"Compiling kernel {self.begun} for this machine, which happens only once."
                )
                self.told = time.monotonic()

    def on_end(self, ended: Any) -> None:
        pass
