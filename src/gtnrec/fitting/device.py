"""Choosing a device, and making the lists that validation scores on it."""

import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
import torch

from gtnrec import threads
from gtnrec.errors import InputError
from gtnrec.ranking.scorer import Lists, Scorer
from gtnrec.rows import Rows

SCORES_AT_ONCE = 1 << 26
LINKS_AT_ONCE = 1 << 25


def choose_device(name: str | None) -> torch.device:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cpu", *(["cuda", *gpus] if gpus else [])]
    if name is None:
        return torch.device("cpu")
    if str(name) not in present:
        raise InputError(f"--device {name} is not available; this machine has {', '.join(present)}.")
    return torch.device(name)


@contextmanager
def plain_torch() -> Iterator[None]:
    """Set aside the caller's modes and defaults of torch, and raise its lack of memory as Python's."""
    _stop_spinning()
    with ExitStack() as stack:
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        stack.enter_context(torch.inference_mode(False))
        for kind in ("cpu", "cuda"):
            if torch.is_autocast_enabled(kind):
                stack.enter_context(torch.autocast(kind, enabled=False))
        if torch.get_default_device().type != "cpu":  # the context slows every call
            stack.enter_context(torch.device("cpu"))
        try:
            yield
        except RuntimeError as error:
            # On the CPU, only the words tell.
            if isinstance(error, torch.OutOfMemoryError) or re.search(
                "DefaultCPUAllocator|bad_alloc", str(error)
            ):
                raise MemoryError(str(error)) from None
            raise


@cache
def _stop_spinning() -> None:
    """Keep OpenMP's idle threads from spinning, where it was loaded too early to read OMP_WAIT_POLICY.

    GNU OpenMP stops spinning once it has more threads than there are cores (its manual, GOMP_SPINCOUNT).
    Each thread that calls it keeps a team of its own, so one that sleeps for good tips that balance.
    """
    if not threads.OPENMP_MAY_SPIN:
        return
    has_a_team = threading.Event()

    def keep_a_team() -> None:
        torch.ones(1 << 20, device="cpu").sum()  # large enough to be shared out
        has_a_team.set()
        threading.Event().wait()

    threading.Thread(target=keep_a_team, name="gtnrec-openmp", daemon=True).start()
    has_a_team.wait(timeout=5)


def top_k(scorer: Scorer, users: np.ndarray, k: int, device: str | None) -> Lists:
    """`scorer.top_k`, on a GPU if that is the device."""
    chosen = choose_device(device)
    return scorer.top_k(users, k) if chosen.type == "cpu" else torch_top_k(scorer, users, k, chosen)


def torch_top_k(scorer: Scorer, users: np.ndarray, k: int, device: torch.device) -> Lists:
    def upload(*arrays: np.ndarray) -> list[torch.Tensor]:
        return [torch.tensor(array, device=device) for array in arrays]

    vectors, bias, indptr, column, value = upload(scorer.item_vectors, scorer.bias, *scorer.neighbours)
    lists, lengths = Lists.blank(len(users), min(k, len(bias))), indptr.diff()
    for part in _parts(scorer.history.select(users), scorer.neighbours):
        history = scorer.history.select(users[part])
        own, row, seen, weight = upload(scorer.user_vectors[users[part]], history.owners(), *history[1:])
        scores, count = torch.addmm(bias, own, vectors.T), lengths[seen]
        entry = torch.repeat_interleave(count)
        link = (indptr[seen] - count.cumsum(0) + count)[entry] + torch.arange(len(entry), device=device)
        scores.index_put_((row[entry], column[link]), weight[entry] * value[link], accumulate=True)
        scores[row, seen] = -torch.inf
        # Unlike topk, a stable sort keeps the rule that of equal scores the lower item comes first.
        top, best = (x[:, :k] for x in scores.sort(dim=1, descending=True, stable=True))
        lists.items[part], lists.scores[part] = (
            best.where(top > -torch.inf, -1).cpu().numpy(),
            top.cpu().numpy(),
        )
    return lists


def _parts(history: Rows, neighbours: Rows) -> list[np.ndarray]:
    """Groups of rows whose scores and links are both of bounded size."""
    rows, items = len(history.indptr) - 1, len(neighbours.indptr) - 1
    links = np.bincount(history.owners(), np.diff(neighbours.indptr)[history.column], rows)
    load = np.cumsum(items / SCORES_AT_ONCE + links / LINKS_AT_ONCE).astype(np.int64)
    return np.split(np.arange(rows), np.flatnonzero(np.diff(load)) + 1)
