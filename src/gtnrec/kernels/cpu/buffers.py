"""Reusing the memory of large arrays."""

import threading
import weakref
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

CACHE_LINE = 64


class Buffers:
    """Aligned arrays whose memory is handed out again once nothing refers to it.

    The page faults of a fresh table cost more than filtering it.
    """

    def __init__(self) -> None:
        # No finalizer frees a lease: Python would swallow a Ctrl-C that arrived inside it.
        self._leases: defaultdict[int, list[tuple[weakref.ref[np.ndarray], np.ndarray]]] = defaultdict(list)
        self._lock = threading.Lock()

    def empty(self, shape: Sequence[int], dtype: Any) -> np.ndarray:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        with self._lock:
            leases = self._leases[size]
            ended = [number for number, (lease, _) in enumerate(leases) if lease() is None]
            memory = leases.pop(ended[-1])[1] if ended else np.empty(size + CACHE_LINE, np.uint8)
            start = -memory.ctypes.data % CACHE_LINE
            # Going through a memoryview makes every later view keep `lease`, not `memory`, as its base.
            lease = np.frombuffer(memory[start : start + size].data, dtype)
            leases.append((weakref.ref(lease), memory))
        return lease.reshape(shape)
