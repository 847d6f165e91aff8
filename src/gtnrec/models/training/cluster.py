"""Processes that torchrun started. The first runs the program; the others only train their columns for it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

from gtnrec.core import threads
from gtnrec.core.errors import InputError
from gtnrec.models.training.shard import SharedError

# Followers wait while the leader reads and fits the mix. A dead process is noticed by its closed connection.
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
    # NCCL refuses two processes on one card. Gloo takes tensors from any device, and carries all objects.
    has_own_card = gpus >= int(os.environ["LOCAL_WORLD_SIZE"])
    distributed.init_process_group("cpu:gloo,cuda:nccl" if has_own_card else "gloo", timeout=PATIENCE)
    leads, token = distributed.get_rank() == 0, _size.set(distributed.get_world_size())
    try:
        while not leads and (order := _receive(0)):
            with suppress(SharedError):
                distributed.send_object_list([_carry_out(*order)], 0)
        try:
            yield leads
        except InputError:  # the first process tells of it, and the others have nothing to add
            _dismiss_followers()
            raise
        _dismiss_followers()
    finally:
        _size.reset(token)
        distributed.destroy_process_group()


def everywhere[T, R](work: Callable[[T], R], parts: list[T]) -> list[R]:
    """Call `work` on one part in each process; or here alone, if there is only one part."""
    if len(parts) == 1:
        return [work(parts[0])]
    for rank in range(1, size()):
        distributed.send_object_list([(work, parts[rank])], rank)
    return [_carry_out(work, parts[0]), *map(_receive, range(1, size()))]


def _dismiss_followers() -> None:
    for rank in range(1, size()) if distributed.get_rank() == 0 else ():
        distributed.send_object_list([None], rank)


def _carry_out[T, R](work: Callable[[T], R], part: T) -> R:
    with threads.limit(max(1, threads.count() // int(os.environ["LOCAL_WORLD_SIZE"]))):
        return work(part)


def _receive(rank: int) -> Any:
    distributed.recv_object_list(box := [None], rank)
    return box[0]
