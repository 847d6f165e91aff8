"""Exact top-k under the score form. Cheap upper bounds rule out nearly every item; the rest are scored."""

from typing import Any

import numpy as np
from numpy import ndarray

from gtnrec.core.rows import Rows
from gtnrec.kernels.cpu.codes import TILE, Codes, bound_products
from gtnrec.kernels.cpu.runtime import kernel
from gtnrec.kernels.cpu.topk import CHUNK, add_product, select

# Queries whose bounds are held at once. More would push those out of the cache.
GROUP = 2 * TILE


@kernel
def best_items(
    queries: Any,
    item_vectors: ndarray,
    codes: Codes,
    bias: ndarray,
    table: Rows,
    start: ndarray,
    opened: Rows,
    denied: Rows,
    best: ndarray,
    top: ndarray,
    first: int,
    end: int,
) -> None:
    """`start` is the bias, but -inf for the items that only a query's row of `opened` lets in."""
    items, own = len(bias), queries.own
    bounds = np.empty((min(GROUP, end - first), len(codes.scale)), np.float32)
    lengths, rest = np.empty(GROUP, np.float32), np.empty(items, np.float32)
    found, scores = np.empty(items, np.int32), np.empty(items, np.float32)
    for row in range(first, end):
        slot = (row - first) % GROUP
        if slot == 0:
            bound_products(queries.vectors[row : min(row + GROUP, end)], codes, bounds, lengths)
        # `rest` is the whole score but for the inner product.
        for item in range(items):
            rest[item] = start[item]
        for entry in range(opened.indptr[row], opened.indptr[row + 1]):
            rest[opened.column[entry]] = bias[opened.column[entry]]
        add_product(queries.links, row, table, rest)
        for entry in range(own.indptr[row], own.indptr[row + 1]):
            rest[own.column[entry]] += own.value[entry]
        for entry in range(denied.indptr[row], denied.indptr[row + 1]):
            rest[denied.column[entry]] = -np.inf
        upper, length = bounds[slot], lengths[slot]
        if not length:  # no inner product, and perhaps a great many ties
            select(rest, best[row], top[row])
            continue
        for item in range(items):
            upper[item] = upper[item] * length + rest[item]
        _settle(queries.vectors[row], item_vectors, rest, upper[:items], found, scores, best[row], top[row])


@kernel
def _settle(
    vector: ndarray,
    item_vectors: ndarray,
    rest: ndarray,
    upper: ndarray,
    found: ndarray,
    scores: ndarray,
    best: ndarray,
    top: ndarray,
) -> None:
    """Any k items' worst score is a floor for the list, so only items whose bound reaches it can enter."""
    select(upper, best, top)
    floor, count = np.float32(np.inf), 0
    for item in best:
        if item >= 0:
            floor = min(floor, _score(vector, item_vectors[item], rest[item]))
    for start in range(0, len(upper), CHUNK):
        chunk, reached = upper[start : start + CHUNK], np.int32(0)
        for offset in range(len(chunk)):
            reached |= np.int32(chunk[offset] >= floor)
        for candidate in range(start, start + len(chunk) if reached else 0):
            if upper[candidate] >= floor:
                found[count], scores[count] = (
                    candidate,
                    _score(vector, item_vectors[candidate], rest[candidate]),
                )
                count += 1
    select(scores[:count], best, top)
    for slot in range(len(best)):
        if best[slot] >= 0:
            best[slot] = found[best[slot]]


@kernel
def _score(query: ndarray, item: ndarray, rest: float) -> np.float32:
    """Rounded once, so that it never passes a bound that is rounded once too."""
    total = np.float64(rest)
    for column in range(len(query)):
        total += np.float64(query[column]) * np.float64(item[column])
    return np.float32(total)
