"""Adding interactions that mean nothing, to measure how well they are found and withstood."""

from dataclasses import replace

import numpy as np

from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.core.vocabulary import Vocabulary

KINDS = "uniform", "popular", "bait", "bots"
# A draw that repeats a pair is drawn again, this many times at most: a dense log may have no room.
MOST_DRAWS = 50


def add_noise(
    log: Interactions, kind: str, share: float, seed: int = 0, bait_items: int = 50
) -> tuple[Interactions, np.ndarray]:
    """The log with `share` more pairs, and which edges of the result are the added ones.

    uniform   random users take items drawn uniformly
    popular   random users take items drawn by popularity
    bait      random users take `bait_items` items from the less popular half
    bots      new accounts, as large as random real ones, take items drawn uniformly

    Each added pair has the time and the weight of a random real event.
    """
    if kind not in KINDS:
        raise InputError(f"The kind of noise must be one of {', '.join(KINDS)}, not {kind!r}.")
    random, (users, items) = np.random.default_rng(seed), log.shape
    count, vocabulary = round(share * len(log.edge_item)), log.users
    pool = log.edge_item if kind == "popular" else np.arange(items)
    if kind == "bait":
        pool = random.permutation(np.argsort(log.item_degree, kind="stable")[: (items + 1) // 2])[:bait_items]
    user = random.integers(users, size=count)
    if kind == "bots":
        ends = np.cumsum(random.choice(log.user_degree, count))
        user = users + np.searchsorted(ends, np.arange(count), side="right")
        vocabulary = _with_bots(log.users, int(user.max(initial=users - 1)) + 1 - users)
    taken = real = log.edge_user.astype(np.int64) * items + log.edge_item
    for _ in range(MOST_DRAWS):
        drawn, first = np.unique(user * items + random.choice(pool, len(user)), return_index=True)
        new = ~np.isin(drawn, taken, assume_unique=True)
        taken, user = np.concatenate([taken, drawn[new]]), np.delete(user, first[new])
        if not len(user):
            break
    added = taken[len(real) :]
    noisy = log.select(np.concatenate([np.arange(len(log)), random.integers(len(log), size=len(added))]))
    noisy.user[len(log) :], noisy.item[len(log) :] = np.divmod(added, items)
    return replace(noisy, users=vocabulary).sorted(), np.argsort(taken) >= len(real)


def _with_bots(users: Vocabulary, count: int) -> Vocabulary:
    if users.ids.dtype != object:
        return Vocabulary(np.concatenate([users.ids, users.ids.max() + 1 + np.arange(count)]))
    names = np.array([f"bot-{len(users) + number}" for number in range(count)], dtype=object)
    return Vocabulary(np.concatenate([users.ids, names]))


def add_ring(
    log: Interactions, accounts: int, targets: np.ndarray, cover: float, seed: int = 0, share: float = 0.9
) -> tuple[Interactions, np.ndarray]:
    """The log with new accounts that push the items `targets`, and those accounts' rows.

    Each takes about this `share` of them, and `cover` times as many items by popularity. In a log with times
    the targets are taken in its last tenth.
    """
    random, first = np.random.default_rng(seed), len(log.users)
    counts = np.maximum(random.binomial(len(targets), share, accounts), min(3, len(targets)))
    members = first + np.arange(accounts)
    user = np.append(np.repeat(members, counts), np.repeat(members, (cover * counts).astype(int)))
    pushed = np.concatenate([random.permutation(targets)[:count] for count in counts])
    planted = log.select(np.append(np.arange(len(log)), random.integers(len(log), size=len(user))))
    planted.user[len(log) :], planted.item[len(log) :][: len(pushed)] = user, pushed
    if planted.time is not None:
        start, end = log.span
        planted.time[len(log) :][: len(pushed)] = end - random.integers(
            (end - start) // 10 + 1, size=len(pushed)
        )
    return replace(planted, users=_with_bots(log.users, accounts)).sorted(), members
