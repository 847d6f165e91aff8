"""Dense blocks of users and items, and how far the rest of the log explains them."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from gtnrec.core.rows import Rows
from gtnrec.kernels.cpu.compiling import kernel

# These were chosen on planted rings, beside the blocks of ten real logs.
LEAST_USERS, LEAST_ITEMS = 4, 3
ROUNDS = 4
# Of an item among the users, over what its popularity and their activity give. A seed's few users cannot show
# the first for an item that a large ring has made popular, so the second holds for them.
LEAST_LIFT, SEED_LIFT = 8.0, 3.0
# The block's share of an item's users must be this much of the third largest such share. Others are cover.
LEAST_HOLD = 0.25
LEAST_FOCUS = 0.1  # the block's share of a user's items
MOST_DEGREE = 3000  # of a block's item, which bounds the work for each seed
# A block whose own items explain so much of it is no ring, so its users' other items are not looked at.
PLAINLY_EXPLAINED = 0.1


class Tally(NamedTuple):
    """Counts that are quick to clear, as `touched` lists the places that are not 0."""

    counts: ndarray
    touched: ndarray


@kernel
def find_blocks(
    by_user: Rows, by_item: Rows, neighbours: Rows, seeds: ndarray
) -> tuple[list[ndarray], list[ndarray], list[tuple[float, float]]]:
    """Grow a block from each seed and its neighbours, unless an earlier block holds the seed.

    Returns each block's users, its items, and its number of pairs with the share of them that is explained.
    """
    of_users, of_items = _tally(len(by_user.indptr)), _tally(len(by_item.indptr))
    is_held = np.zeros(len(by_user.indptr), np.bool_)
    every_users, every_items, measures = [], [], []
    for seed in seeds:
        if is_held[seed]:
            continue
        start = np.append(
            neighbours.column[neighbours.indptr[seed] : neighbours.indptr[seed + 1]], np.int32(seed)
        )
        users, items = _grow(by_user, by_item, start, of_users, of_items)
        if len(users) >= LEAST_USERS:
            is_held[users] = True
            every_users.append(users)
            every_items.append(items)
            measures.append(_measure(by_user, by_item, users, items, of_users, of_items))
    return every_users, every_items, measures


@kernel
def _grow(
    by_user: Rows, by_item: Rows, users: ndarray, of_users: Tally, of_items: Tally
) -> tuple[ndarray, ndarray]:
    """Take in turn the items that the users share, and the users who have those. There may be too few."""
    items = users[:0]
    for turn in range(ROUNDS):
        shared = _shared_items(by_user, by_item, users, of_items, LEAST_LIFT if turn else SEED_LIFT)
        if len(shared) < LEAST_ITEMS:
            return users[:0], shared
        if np.array_equal(shared, items):
            break
        items, kept = shared, 0
        least = max(LEAST_ITEMS, min(0.25 * len(items), 0.1 * len(items) + 2))
        takers = _count(by_item, items, of_users)
        for user in takers:
            count, of_users.counts[user], takers[kept] = of_users.counts[user], 0, user
            kept += count >= least and count >= LEAST_FOCUS * (
                by_user.indptr[user + 1] - by_user.indptr[user]
            )
        users = takers[:kept].copy()
        if kept < LEAST_USERS:
            break
    return users, items


@kernel
def _shared_items(by_user: Rows, by_item: Rows, users: ndarray, of_items: Tally, lift: float) -> ndarray:
    """Ascending. A large group needs a smaller share of its users to have an item than a small one does."""
    least, kept = max(3, min(0.3 * len(users), 0.12 * len(users) + 2)), 0
    share_of_log = _entries(by_user, users) / len(by_user.column)
    items = _count(by_user, users, of_items)
    holds = np.empty(len(items))
    for item in items:
        count, of_items.counts[item] = of_items.counts[item], 0
        if count >= least:
            degree = by_item.indptr[item + 1] - by_item.indptr[item]
            items[kept], holds[kept] = item, count / degree
            kept += degree <= MOST_DEGREE and count >= min(lift * share_of_log, 0.8) * degree
    if kept < LEAST_ITEMS:
        return items[:0]
    return np.sort(items[:kept][holds[:kept] >= LEAST_HOLD * np.sort(holds[:kept])[-LEAST_ITEMS]])


@kernel
def _measure(
    by_user: Rows, by_item: Rows, users: ndarray, items: ndarray, of_users: Tally, of_items: Tally
) -> tuple[float, float]:
    """The block's pairs, and the chance that outsiders give each of them, over the block's own density.

    That chance is of an item of the block given one other item: one of the block's, plus one of its users'
    others. An outsider who has more items than those users counts as a sample of their size.
    """
    takers = _count(by_item, items, of_users)
    pairs, rows = of_users.counts[users].sum(), _entries(by_user, users)
    of_users.counts[users] = 0
    density, weights = pairs / len(users) / len(items), np.zeros(len(takers))
    together = 0.0
    for place, user in enumerate(takers):
        count, of_users.counts[user] = of_users.counts[user], 0
        weights[place] = count * min(
            1.0, rows / len(users) / (by_user.indptr[user + 1] - by_user.indptr[user])
        )
        together += weights[place] * (count - 1)
    chance = together / (_entries(by_item, items) - pairs + 1) / (len(items) - 1)
    if chance < PLAINLY_EXPLAINED * density:
        own_items, through_others = _count(by_user, users, of_items), 0.0
        of_items.counts[items] = 0
        for place, user in enumerate(takers):
            for item in by_user.column[by_user.indptr[user] : by_user.indptr[user + 1]]:
                members = of_items.counts[item]
                if members:
                    outsiders = by_item.indptr[item + 1] - by_item.indptr[item] - members
                    through_others += weights[place] * members / (outsiders + 2)
        of_items.counts[own_items] = 0
        chance += through_others / len(items) / (rows - pairs + 1)
    return float(pairs), chance / density


@kernel
def _tally(size: int) -> Tally:
    return Tally(np.zeros(size, np.int32), np.empty(size, np.int32))


@kernel
def _count(rows: Rows, chosen: ndarray, tally: Tally) -> ndarray:
    """Count the columns of the chosen rows. The caller must clear those, which hold until the next count."""
    counts, touched, found = tally.counts, tally.touched, np.uint64(0)
    for row in chosen:
        for entry in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])):
            column = np.uint32(rows.column[entry])
            touched[found] = column
            found += np.uint64(counts[column] == 0)
            counts[column] += 1
    return touched[:found]


@kernel
def _entries(rows: Rows, chosen: ndarray) -> int:
    total = 0
    for row in chosen:
        total += rows.indptr[row + 1] - rows.indptr[row]
    return total
