"""Rings: groups that share more items, and rarer ones, than the rest of the log explains.

docs/audit-method.md has the method. The constants were chosen on planted rings, on the blocks of ten real
logs, and on half of the labelled reviewers of Xu et al. (CIKM 2013).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gtnrec.auditing.conduct import Conduct
from gtnrec.core.arrays import distinct
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows

NEIGHBOURS = 5
MOST_USERS_COMPARED = 200  # of one item
LEAST_CLOSENESS = 0.17  # for a user to seed a block
COMPANY_STEPS = 4
# A block is a ring when it is so many times as dense as the rest of the log explains.
LEAST_STRENGTH = 25.0
# What multiplies the strength if the block took its items in a burst, or gave them one extreme rating.
BURST_FACTOR, RATING_FACTOR = 1.5, 1.3
# A user of any block is in close company from this multiple of the median user's. On real logs with no
# labelled fraud at most USUAL_SHARE of the users were. Such users are flagged once that explains few of them.
CLOSE_COMPANY, USUAL_SHARE, MOST_FALSE_SHARE = 1.5, 0.02, 0.2
LEAST_SHARE_IN_RINGS = 0.01  # of the users, before that
# Where more of the users than this are in blocks that keep to themselves, those are the log's tastes.
# Such a block must then be some times as strong as most of them are.
CLOSED_ABOVE, MOST_CLOSED_SHARE, BEYOND_TASTES = 0.5, 0.4, 4.0
# Users with several tastes make blocks that are not closed. Those are tastes too, if as many users are in at
# least so many blocks of this strength. On four real logs, under a tenth of the users were.
LEAST_TASTES, TASTE_STRENGTH, BEYOND_MIXED_TASTES = 12, 10.0, 2.5
LEAST_PAIRS = 2500  # for the rest of a log to explain anything


class Block(NamedTuple):
    users: np.ndarray
    items: np.ndarray
    strength: float
    is_closed: bool  # whether it holds most of its users' pairs, and most of its items'
    is_burst: bool = False
    is_rated_alike: bool = False


@dataclass(frozen=True, eq=False)
class Rings:
    """Rings are numbered from 1, largest first. 0 is none."""

    of_user: np.ndarray  # (users,)
    of_item: np.ndarray  # (items,) the ring that pushes it
    company: np.ndarray  # (users,) how close-knit the users around each one are, over the median of that
    strongest: list[Block]  # each ring's
    is_widespread: bool = False  # whether close company was enough


def find_rings(log: Interactions, ratings: np.ndarray | None = None) -> Rings:
    """`ratings` has one for each edge. Without them, any weights stand in. The cost is linear in the log."""
    if len(log.edge_item) < LEAST_PAIRS:
        return _merged([], np.ones(len(log.users)), len(log.items))
    by_user = log.edges.with_values(np.ones(len(log.edge_item), np.float32))
    neighbours = _nearest(by_user, log.item_degree)
    closeness = neighbours.row_sums(neighbours.value) / NEIGHBOURS
    blocks = _blocks(log, by_user, neighbours, closeness, ratings)
    company = _company(by_user, log.item_degree, closeness)

    def share_in(chosen: list[Block]) -> float:
        return len(distinct(np.concatenate([[], *(block.users for block in chosen)]))) / log.active_shape[0]

    def bar_above(tastes: list[Block], factor: float) -> float:
        return factor * _high_strength(tastes, len(log.users)) if share_in(tastes) > MOST_CLOSED_SHARE else 0

    rings = [block for block in blocks if block.strength >= LEAST_STRENGTH]
    closed = [block for block in blocks if block.is_closed]
    mixed = [block for block in blocks if not block.is_closed and block.strength >= TASTE_STRENGTH]
    mixed_bar = bar_above(mixed, BEYOND_MIXED_TASTES) if len(mixed) >= LEAST_TASTES else 0
    closed_bar = bar_above(closed, BEYOND_TASTES) or mixed_bar
    if closed_bar:
        rings = [block for block in rings if block.strength >= (closed_bar if block.is_closed else mixed_bar)]
        return _merged(rings, company, len(log.items))
    close = [block._replace(users=block.users[company[block.users] >= CLOSE_COMPANY]) for block in blocks]
    close = [block for block in close if len(block.users) > 1]
    further_share = share_in(rings + close) - share_in(rings)
    if share_in(rings) >= LEAST_SHARE_IN_RINGS and MOST_FALSE_SHARE * further_share > USUAL_SHARE:
        return replace(_merged(rings + close, company, len(log.items)), is_widespread=True)
    return _merged(rings, company, len(log.items))


def _nearest(by_user: Rows, degree: np.ndarray) -> Rows:
    """Each user's nearest others, by a cosine in which rare items count most and short histories less."""
    from gtnrec.kernels.cpu.links import largest_of_product

    user, rarity = by_user.owners(), np.log(np.count_nonzero(by_user.lengths()) / degree[by_user.column])
    lengths = np.sqrt(by_user.row_sums(rarity**2) + 2 * np.mean(rarity**2) + 1e-9)
    # One lottery for all items, so that the members of a large ring who are compared are the same ones.
    lottery = np.random.default_rng(0).random(by_user.n_rows)
    is_compared = lottery[user] * degree[by_user.column] < MOST_USERS_COMPARED
    vectors = by_user.with_values(rarity / lengths[user])
    return largest_of_product(vectors, vectors.keep(is_compared).transposed(len(degree)), NEIGHBOURS)


def _company(by_user: Rows, degree: np.ndarray, closeness: np.ndarray) -> np.ndarray:
    """How close the other users of a user's items are to their nearest, and how few items are theirs alone.

    Both are means over a few steps of a walk from user to item to another user.
    """
    matrix, per_other = by_user.matrix(len(degree)), (degree > 1) / np.maximum(degree - 1, 1)
    own, shared = (matrix @ each[:, None] for each in (per_other, degree > 1))
    values = np.column_stack([closeness, shared[:, 0] / np.maximum(by_user.lengths(), 1)])
    for _ in range(COMPANY_STEPS):
        values = (matrix @ (per_other[:, None] * (matrix.T @ values)) - own * values) / np.maximum(shared, 1)
    company = values[:, 0].clip(0) * np.sqrt(values[:, 1].clip(0))
    return company / np.median(company[company > 0]) if company.any() else company


def _blocks(
    log: Interactions, by_user: Rows, neighbours: Rows, closeness: np.ndarray, ratings: np.ndarray | None
) -> list[Block]:
    """Strongest first. One pair is always taken as explained, so a small block is never strong."""
    from gtnrec.kernels.cpu.blocks import LEAST_ITEMS, find_blocks

    blocks, degree, conduct = [], log.user_degree, Conduct(log, ratings)
    seeds = np.flatnonzero((closeness >= LEAST_CLOSENESS) & (degree >= LEAST_ITEMS))
    seeds = seeds[np.argsort(-closeness[seeds], kind="stable")]
    found = find_blocks(by_user, by_user.transposed(len(log.items)), neighbours, seeds)
    for users, items, (pairs, explained) in zip(*found, strict=True):
        focus, hold = pairs / degree[users].sum(), pairs / log.item_degree[items].sum()
        strength, signs = 1 / (explained + 1 / pairs), (False, False)
        if strength * BURST_FACTOR * RATING_FACTOR >= LEAST_STRENGTH:
            signs = conduct.of(users, items)
            strength *= BURST_FACTOR ** signs[0] * RATING_FACTOR ** signs[1]
        blocks.append(Block(users, items, strength, min(focus, hold) > CLOSED_ABOVE, *signs))
    return sorted(blocks, key=lambda block: -block.strength)


def _high_strength(blocks: list[Block], users: int) -> float:
    """The strength that the strongest block of four in five of their users does not pass."""
    strength = np.zeros(users)
    for block in reversed(blocks):
        strength[block.users] = block.strength
    return float(np.quantile(strength[strength > 0], 0.8))


def _merged(blocks: list[Block], company: np.ndarray, items: int) -> Rings:
    """A block joins an earlier ring that has most of its users or items. A user stays in their first."""
    of_user, of_item, strongest = np.zeros(len(company), np.int32), np.zeros(items, np.int32), []
    for block in blocks:
        if of_user[block.users].all():
            continue
        usual = (
            int(np.bincount(numbers).argmax()) for numbers in (of_user[block.users], of_item[block.items])
        )
        if not (ring := next(filter(None, usual), 0)):
            strongest.append(block)
            ring = len(strongest)
        for numbers, own in ((of_user, block.users), (of_item, block.items)):
            numbers[own[numbers[own] == 0]] = ring
    by_size = np.argsort(-np.bincount(of_user, minlength=len(strongest) + 1)[1:], kind="stable")
    number = np.append(0, np.argsort(by_size) + 1).astype(np.int32)
    return Rings(number[of_user], number[of_item], company, [strongest[n] for n in by_size])
