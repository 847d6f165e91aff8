"""Exact top-k under the score form. Cheap upper bounds rule out nearly every item; the rest are scored."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from gtnrec.core.rows import Rows
from gtnrec.kernels.cpu.codes import TILE, Codes, encode, scan
from gtnrec.kernels.cpu.compiling import bound, kernel
from gtnrec.kernels.cpu.links import add_product
from gtnrec.kernels.cpu.parallel import parallel_for, uniform_work
from gtnrec.kernels.cpu.tournament import FAN, OUT, key_of, lower, new_tournament, play, winner

# Queries whose bounds are held at once. More would push those out of the cache.
GROUP = 2 * TILE


class ItemSide:
    """The items' side of the score, with the codes that bound its inner product."""

    def __init__(self, item_vectors: ndarray, bias: ndarray, table: Rows) -> None:
        self.arrays, self.cost = (item_vectors, encode(item_vectors), bias, table), len(bias) // 8 + 1

    def fill_lists(self, best: ndarray, top: ndarray, queries: Any, *rules: Any) -> None:
        """The `rules` are the arguments of `_best_items` from `is_open` to `caps`."""

        def fill(first: int, end: int) -> None:
            _best_items(*self.arrays, queries, *rules, best[first:end], top[first:end], first)

        if len(best) == 1:  # sharing out the work would take a tenth of the time
            fill(0, 1)
        else:
            parallel_for(fill, uniform_work(len(best), self.cost))

    def bound_to(self, queries: Any, *rules: Any) -> Callable[[ndarray, ndarray, int], None]:
        """What fills new arrays `best` and `top` with the lists from a given row of the queries on."""
        like = np.empty((0, 0), np.int32), np.empty((0, 0), np.float32), 0
        return bound(_best_items, (*self.arrays, queries, *rules), like)


@kernel
def _best_items(
    item_vectors: ndarray,
    codes: Codes,
    bias: ndarray,
    table: Rows,
    queries: Any,
    is_open: ndarray,
    opened: Rows,
    denied: Rows,
    caps: Any,
    best: ndarray,
    top: ndarray,
    first: int,
) -> None:
    """Fill the empty places of the lists, which are those of the queries from the row `first` on.

    Where `is_open` is false, only a query's row of `opened` lets an item in. If it is empty, all are open.
    """
    items, own, end = len(bias), queries.own, first + len(best)
    products = np.empty((min(GROUP, end - first), len(codes.steps)), np.int16)
    steps, margins = np.empty(GROUP, np.float32), np.empty(GROUP, np.float32)
    rest, item_steps = np.empty(items, np.float32), codes.steps
    keys, starts = new_tournament(items)
    for row in range(first, end):
        slot = (row - first) % GROUP
        if slot == 0:
            scan(queries.vectors[row : min(row + GROUP, end)], codes, products, steps, margins)
        # `rest` is the whole score but for the inner product.
        for item in range(items):
            rest[item] = bias[item]
        for item in range(len(is_open)):
            # As arithmetic, because a branch on an irregular mask would take as long as the rest of the list.
            rest[item] = min(rest[item], (np.float32(is_open[item]) - np.float32(0.5)) * np.float32(np.inf))
        for entry in range(opened.indptr[row], opened.indptr[row + 1]):
            rest[opened.column[entry]] = bias[opened.column[entry]]
        add_product(queries.links, row, table, rest)
        for entry in range(own.indptr[row], own.indptr[row + 1]):
            rest[own.column[entry]] += own.value[entry]
        for entry in range(denied.indptr[row], denied.indptr[row + 1]):
            rest[denied.column[entry]] = -np.inf
        product, step, margin = products[slot], steps[slot], margins[slot]
        for item in range(items):
            keys[item] = key_of((np.float32(product[item]) + margin) * step * item_steps[item] + rest[item])
        play(keys, starts)
        _fill(
            queries.vectors[row], item_vectors, rest, keys, starts, caps, best[row - first], top[row - first]
        )


@kernel
def _fill(
    vector: ndarray,
    item_vectors: ndarray,
    rest: ndarray,
    keys: ndarray,
    starts: ndarray,
    caps: Any,
    best: ndarray,
    top: ndarray,
) -> None:
    """The item with the highest bound gets its score in place of that. If it still leads, it is listed."""
    room, is_scored = caps.quota.copy(), np.zeros(len(rest), np.bool_)
    for place in range(len(best)):
        while best[place] < 0:
            item = winner(keys, starts)
            if item < 0:
                return
            if is_scored[item]:
                best[place], top[place] = item, rest[item]
            else:
                rest[item], is_scored[item] = _score(vector, item_vectors[item], rest[item]), True
                lower(keys, starts, item, key_of(rest[item]))
        lower(keys, starts, best[place], OUT)
        if len(room) and place + 1 < len(best):
            for group in caps.groups.column[
                caps.groups.indptr[best[place]] : caps.groups.indptr[best[place] + 1]
            ]:
                room[group] -= 1
                if room[group] == 0:
                    _close(keys, starts, caps.members, group)


@kernel
def _close(keys: ndarray, starts: ndarray, members: Rows, group: int) -> None:
    """Take a group's items out."""
    items = members.column[members.indptr[group] : members.indptr[group + 1]]
    if len(items) * FAN * 2 < starts[1]:
        for item in items:
            lower(keys, starts, item, OUT)
        return
    for item in items:
        keys[np.uint32(item)] = OUT
    play(keys, starts)


@kernel
def _score(query: ndarray, item: ndarray, rest: float) -> np.float32:
    """Rounded once, so that it never passes a bound that is rounded once too."""
    total = np.float64(rest)
    for column in range(len(query)):
        total += np.float64(query[column]) * np.float64(item[column])
    return np.float32(total)
