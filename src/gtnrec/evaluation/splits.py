"""Holding out part of a log. Both parts keep the log's row numbers, and no pair is in both."""

from dataclasses import dataclass

import numpy as np

from gtnrec.core.interactions import NO_ORDER, Interactions

TIME_SHARE = 0.15  # of all pairs, after the cut
USER_SHARE = 0.2  # of a chosen user's pairs
# A cut in time must leave this share of the users something to find, or it says little about them.
LEAST_RETURNING = 0.1
LATER_EVENTS = 30_000  # are enough to fit the mix of what comes next
RULES = {"time": "the log's newest pairs", "last": "users' newest pairs", "random": "random pairs"}


@dataclass(frozen=True, eq=False)
class Split:
    train: Interactions
    held: Interactions  # only pairs that are new to `train`, between its users and its items
    kind: str  # a key of RULES
    later: Interactions | None = None  # every event after a cut in time, or else of some whole orders


def cut_at(log: Interactions, time: int) -> tuple[Interactions, Interactions]:
    """The events before a time, and those at or after it."""
    assert log.time is not None
    return log.select(log.time < time), log.select(log.time >= time)


def split(log: Interactions, seed: int, most_users: int, needs_later: bool = False) -> Split:
    """At one time if enough users return after it; else each user's last pairs; without times, at random.

    With `needs_later`, the last two also hold out the log's newest events, or without times some orders.
    """
    random = np.random.default_rng(seed)
    lottery, first = random.permutation(len(log.users)), _first_times(log)
    timed, later = first.min() < first.max(), None
    if timed:
        cut = cut_leaving(first, TIME_SHARE)
        train, after = cut_at(log, cut)
        held = _findable(log, train, first >= cut, lottery, most_users)
        enough = min(LEAST_RETURNING * np.sum(log.user_degree > 1), most_users)
        if len(np.unique(held.user)) >= enough and 2 * len(train.edge_item) >= len(first):
            return Split(train, held, "time", after)
    if needs_later and (is_later := _later_events(log, timed, seed)) is not None:
        log, later = log.select(~is_later), log.select(is_later)
        first = _first_times(log)

    degree = log.user_degree
    # Rounding at random holds out the same share of short histories, and never a user's only pair.
    count = np.minimum(np.floor(degree * USER_SHARE + random.random(len(degree))), degree - 1)
    count[lottery[count[lottery] > 0][most_users:]] = 0
    drawn = np.flatnonzero(count[log.edge_user] > 0)
    order = drawn[np.lexsort((random.random(len(drawn)), first[drawn], log.edge_user[drawn]))]
    user = log.edge_user[drawn]
    chosen = np.zeros(len(first), bool)
    chosen[order] = log.edges.indptr[user + 1] - drawn <= count[user]
    train = log.select_edges(~chosen)
    return Split(
        train, _findable(log, train, chosen, lottery, most_users), "last" if timed else "random", later
    )


def cut_leaving(times: np.ndarray, share: float) -> int:
    """The time from which on there is about this share of the times. Equal times fall on one side."""
    cut = np.quantile(times, 1 - share, method="higher")
    later = times[times > cut]
    is_nearer = len(later) / len(times) > share**2 / np.mean(times >= cut)
    return int(later.min() if is_nearer else cut)


def _first_times(log: Interactions) -> np.ndarray:
    """When each pair was first taken: (pairs,)."""
    return (
        np.zeros(len(log.edge_item), np.int64)
        if log.time is None
        else log.time[log.edge_starts].clip(*log.span)
    )


def _later_events(log: Interactions, timed: bool, seed: int) -> np.ndarray | None:
    """For each event, whether it is among the newest, or without times in a random order. None if few are."""
    share = min(TIME_SHARE, LATER_EVENTS / len(log))
    if timed:
        assert log.time is not None
        is_later = log.time >= cut_leaving(log.time, share)
    elif log.order is not None:
        orders, order = np.unique(log.order, return_inverse=True)
        is_drawn = np.random.default_rng(seed).random(len(orders)) < share
        is_later = (is_drawn & (orders != NO_ORDER))[order]
    else:
        return None
    return is_later if 0 < is_later.mean() < 0.5 else None


def _findable(
    log: Interactions, train: Interactions, edges: np.ndarray, lottery: np.ndarray, most_users: int
) -> Interactions:
    edges = edges & (train.user_degree > 0)[log.edge_user] & (train.item_degree > 0)[log.edge_item]
    present = np.bincount(log.edge_user[edges], minlength=len(lottery)) > 0
    present[lottery[present[lottery]][most_users:]] = False
    return log.select_edges(edges & present[log.edge_user])
