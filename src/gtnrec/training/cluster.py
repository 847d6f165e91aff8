"""Processes that torchrun started. The first runs the program; the others only train their columns for it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

from gtnrec import threads

T = TypeVar("T")
R = TypeVar("R")

# Followers wait while the leader reads and calibrates. A dead process is noticed by its closed connection.
PATIENCE = timedelta(days=1)
_size = ContextVar("processes", default=1)


def size() -> int:
    return _size.get()


@contextmanager
def sharded() -> Iterator[bool]:
    """Under torchrun, share the training of every fit in the block among the processes.

    It yields true in the first process, and without torchrun. The others get false, once the first is done.
    """
    if not distributed.is_torchelastic_launched() or os.environ["WORLD_SIZE"] == "1":
        yield True
        return
    if gpus := torch.cuda.device_count():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if gpus else "gloo", timeout=PATIENCE)
    leads, token = distributed.get_rank() == 0, _size.set(distributed.get_world_size())
    try:
        while not leads and _take_part(None):
            pass
        yield leads
        if leads:
            _take_part([None] * size())
    finally:
        _size.reset(token)
        distributed.destroy_process_group()


def everywhere(work: Callable[[T], R], parts: list[T]) -> list[R]:
    """Call `work` on one part in each process; or here alone, if there is only one part."""
    return [work(parts[0])] if len(parts) == 1 else _take_part([(work, part) for part in parts])


def _take_part(orders: list[Any] | None) -> list[Any]:
    """Carry out this process's order. An order of None ends the job, and gives an empty list."""
    order: list[Any] = [None]
    distributed.scatter_object_list(order, orders)
    if order[0] is None:
        return []
    work, part = order.pop()
    with threads.limit(max(1, threads.count() // int(os.environ["LOCAL_WORLD_SIZE"]))):
        result = work(part)
    results = [None] * size()
    distributed.gather_object(result, results if orders else None)
    return results
