"""Holding out part of a log. Both parts keep the log's row numbers, and no pair is in both."""

from dataclasses import dataclass

import numpy as np

from gtnrec.core.interactions import Interactions

TIME_SHARE = 0.15  # of all pairs, after the cut
USER_SHARE = 0.2  # of a chosen user's pairs
# A cut in time must leave this share of the users something to find, or it says little about them.
LEAST_RETURNING = 0.1
RULES = {"time": "the log's newest pairs", "last": "users' newest pairs", "random": "random pairs"}


@dataclass(frozen=True, eq=False)
class Split:
    train: Interactions
    held: Interactions  # only pairs that are new to `train`, between its users and its items
    kind: str  # a key of RULES


def cut_at(log: Interactions, time: int) -> tuple[Interactions, Interactions]:
    """The events before a time, and those at or after it."""
    assert log.time is not None
    return log.select(log.time < time), log.select(log.time >= time)


def split(log: Interactions, seed: int, most_users: int) -> Split:
    """At one time if enough users return after it; else each user's last pairs; without times, at random."""
    random = np.random.default_rng(seed)
    lottery = random.permutation(len(log.users))
    degree = log.user_degree
    first = (
        np.zeros(len(log.edge_item), np.int64)
        if log.time is None
        else log.time[log.edge_starts].clip(*log.span)
    )
    timed = first.min() < first.max()
    if timed:
        cut = np.quantile(first, 1 - TIME_SHARE, method="higher")
        train = cut_at(log, cut)[0]
        held = _findable(log, train, first >= cut, lottery, most_users)
        enough = min(LEAST_RETURNING * np.sum(degree > 1), most_users)
        if len(np.unique(held.user)) >= enough and 2 * len(train.edge_item) >= len(first):
            return Split(train, held, "time")
    # Rounding at random holds out the same share of short histories, and never a user's only pair.
    count = np.minimum(np.floor(degree * USER_SHARE + random.random(len(degree))), degree - 1)
    count[lottery[count[lottery] > 0][most_users:]] = 0
    drawn = np.flatnonzero(count[log.edge_user] > 0)
    order = drawn[np.lexsort((random.random(len(drawn)), first[drawn], log.edge_user[drawn]))]
    user = log.edge_user[drawn]
    chosen = np.zeros(len(first), bool)
    chosen[order] = log.edges.indptr[user + 1] - drawn <= count[user]
    train = log.select_edges(~chosen)
    return Split(train, _findable(log, train, chosen, lottery, most_users), "last" if timed else "random")


def _findable(
    log: Interactions, train: Interactions, edges: np.ndarray, lottery: np.ndarray, most_users: int
) -> Interactions:
    edges = edges & (train.user_degree > 0)[log.edge_user] & (train.item_degree > 0)[log.edge_item]
    present = np.bincount(log.edge_user[edges], minlength=len(lottery)) > 0
    present[lottery[present[lottery]][most_users:]] = False
    return log.select_edges(edges & present[log.edge_user])
