"""`Scorer.top_k` in torch, for the lists that validation makes on a GPU."""

import numpy as np
import torch

from gtnrec.core.rows import Rows
from gtnrec.ranking.scorer import Lists, Queries, Scorer

SCORES_AT_ONCE = 1 << 26
LINKS_AT_ONCE = 1 << 25


def top_k_on(device: str, scorer: Scorer, queries: Queries, k: int) -> Lists:
    """`scorer.top_k(queries, k)` on a device."""
    return scorer.top_k(queries, k) if device == "cpu" else torch_top_k(scorer, queries, k, device)


def torch_top_k(scorer: Scorer, queries: Queries, k: int, device: str) -> Lists:
    def upload(*arrays: np.ndarray) -> list[torch.Tensor]:
        return [torch.tensor(array, device=device) for array in arrays]

    item_vectors, bias, indptr, column, value = upload(scorer.item_vectors, scorer.bias, *scorer.table)
    lists, lengths = Lists.blank(len(queries.vectors), min(k, len(bias))), indptr.diff()
    for part in _parts(queries.links, scorer):
        (vectors,) = upload(queries.vectors[part])
        scores = torch.addmm(bias, vectors, item_vectors.T)

        links = queries.links.select(part)
        row, source, weight = upload(links.owners(), links.column, links.value)
        count = lengths[source]
        entry = torch.repeat_interleave(count)
        link = (indptr[source] - count.cumsum(0) + count)[entry] + torch.arange(len(entry), device=device)
        scores.index_put_((row[entry], column[link]), weight[entry] * value[link], accumulate=True)

        own = queries.own.select(part)
        row, item, gain = upload(own.owners(), own.column, own.value)
        scores[row, item] += gain
        # Unlike topk, a stable sort keeps the rule that of equal scores the lower item comes first.
        top, best = (each[:, :k] for each in scores.sort(dim=1, descending=True, stable=True))
        lists.items[part] = best.where(top > -torch.inf, -1).cpu().numpy()
        lists.scores[part] = top.cpu().numpy()
    return lists


def _parts(links: Rows, scorer: Scorer) -> list[np.ndarray]:
    """Groups of queries whose scores and links are both of bounded size."""
    followed = links.row_sums(scorer.table.lengths()[links.column])
    load = np.cumsum(len(scorer.bias) / SCORES_AT_ONCE + followed / LINKS_AT_ONCE).astype(np.int64)
    return np.split(np.arange(links.n_rows), np.flatnonzero(np.diff(load)) + 1)
