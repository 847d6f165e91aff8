"""A few test users as a reader sees them: their history, their held-out items and each model's list."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gtnrec.core.history import History
from gtnrec.core.interactions import Interactions
from gtnrec.evaluation.holdout import Holdout

USERS, LISTED = 4, 10


class Item(NamedTuple):
    id: str
    name: str  # "" if the log has none
    hit: bool  # whether the user has it among the held-out items


@dataclass(frozen=True)
class Sample:
    user: str
    timed: bool
    history: list[Item]  # newest first, if `timed`
    held_out: list[Item]  # those that some model listed come first, since a page shows only a few
    lists: dict[str, list[Item]]


def draw_users(holdout: Holdout, seed: int) -> np.ndarray:
    """Positions in `holdout.users`. They are drawn blind, so that the samples flatter no model."""
    return np.random.default_rng(seed).permutation(len(holdout.users))[:USERS]


def draw_samples(holdout: Holdout, shown: np.ndarray, lists: dict[str, np.ndarray]) -> list[Sample]:
    """`lists` holds each model's item rows, with a row for each of `shown`."""
    log, samples = holdout.train, []
    histories = History.of_log(log).select(holdout.users[shown]).in_order()
    for row, position in enumerate(shown):
        user, wanted = holdout.users[position], holdout.wanted.select(np.array([position])).column
        history = np.array(list(dict.fromkeys(histories.row(row)[::-1])))
        found = np.isin(wanted, [items[row] for items in lists.values()])
        samples.append(
            Sample(
                str(log.users.index[user]),
                log.time is not None,
                _items(log, history, wanted),
                _items(log, np.concatenate([wanted[found], wanted[~found]]), wanted),
                {name: _items(log, items[row], wanted) for name, items in lists.items()},
            )
        )
    return samples


def _items(log: Interactions, rows: np.ndarray, wanted: np.ndarray) -> list[Item]:
    return [
        Item(str(log.items.index[row]), "" if log.item_names is None else log.item_names[row], row in wanted)
        for row in rows[rows >= 0]
    ]
