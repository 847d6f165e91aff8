"""Choosing a device, and making the lists that validation scores on it."""

import numpy as np
import torch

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
