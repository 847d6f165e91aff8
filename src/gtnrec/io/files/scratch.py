"""Locks and scratch folders. SIGTERM removes them, and the next run removes what a kill left."""

import os
import shutil
import signal
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gtnrec.core.errors import InputError

_PREFIX = ".gtnrec-scratch-"
_LOCK = "lock"  # in each scratch folder, held for as long as it is in use
# By descriptor, each lock file or scratch folder that this process holds, and the thread that holds it.
_held: dict[int, tuple[Path, int]] = {}


@contextmanager
def locked(path: str | Path, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Wait until no other process or thread has this path locked. The holder may lock it again."""
    target = Path(os.path.realpath(path))
    lock = target.with_name(f".{target.name[:100]}.lock")
    if (lock, threading.get_ident()) in list(_held.values()):
        yield
        return
    try:
        descriptor = _acquire(lock, wait=False)
        if descriptor is None:
            on_wait()
        while descriptor is None:
            descriptor = _acquire(lock, wait=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    with _holding(lock, descriptor):
        yield


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new folder that only this user can open, in `parent` or else in the system's temporary folder."""
    system = Path(tempfile.gettempdir())
    for place in {system, parent or system}:
        remove_leftovers(place)
    descriptor = None
    while descriptor is None:  # until it is locked, another process may take it for a leftover
        folder = (parent or system) / f"{_PREFIX}{uuid.uuid4().hex}"
        folder.mkdir(mode=0o700)
        with suppress(FileNotFoundError):
            descriptor = _acquire(folder / _LOCK, wait=False)
    with _holding(folder, descriptor):
        yield folder


def remove_leftovers(parent: Path) -> None:
    """Remove the scratch folders whose process is gone. The system frees a lock when its holder dies."""
    for folder in parent.glob(_PREFIX + "*"):
        with suppress(OSError):  # another user's, or just removed
            if not folder.is_symlink() and (descriptor := _acquire(folder / _LOCK, wait=False)) is not None:
                _remove(folder, descriptor)
                os.close(descriptor)


def _acquire(lock: Path, wait: bool) -> int | None:
    """A descriptor that holds the lock; or None if another holds it, or removed its file meanwhile."""
    from filelock import lock_descriptor

    access = os.O_RDONLY if lock.exists() and not os.access(lock, os.W_OK) else os.O_RDWR  # another user's
    descriptor = os.open(lock, access | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666)
    is_ours = False
    try:
        is_ours = lock_descriptor(descriptor, blocking=wait) and os.fstat(descriptor).st_nlink > 0
    finally:
        if not is_ours:
            os.close(descriptor)
    return descriptor if is_ours else None


@contextmanager
def _holding(path: Path, descriptor: int) -> Iterator[None]:
    # By default SIGTERM ends Python without running any `finally`. A program's own handler is left alone.
    is_main = threading.current_thread() is threading.main_thread()
    handles_sigterm = is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    try:
        _held[descriptor] = path, threading.get_ident()
        if handles_sigterm:
            signal.signal(signal.SIGTERM, _terminate)
        yield
    finally:
        _remove(path, descriptor)
        del _held[descriptor]
        os.close(descriptor)
        if handles_sigterm:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _terminate(number: int, _: object) -> None:
    for descriptor, (path, _thread) in reversed(list(_held.items())):
        _remove(path, descriptor)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # the first process of a container does not die of a signal


def _remove(path: Path, descriptor: int) -> None:
    if path.name.startswith(_PREFIX):
        shutil.rmtree(path, ignore_errors=True)
    elif os.fstat(descriptor).st_nlink:  # if not, the file of this name is the next holder's
        with suppress(OSError):
            path.unlink()
