"""Held-out pairs in a model's row numbers, and the one evaluator that scores any lists against them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.evaluation import metrics
from gtnrec.evaluation.splits import split


@dataclass(frozen=True, eq=False)
class Scores:
    per_user: dict[str, np.ndarray]
    exposure: dict[str, float]

    def means(self) -> dict[str, float]:
        return {name: float(values.mean()) for name, values in self.per_user.items()} | self.exposure


@dataclass(frozen=True, eq=False)
class Holdout:
    """Every test user counts, and an item that is not in training is a miss."""

    train: Interactions
    users: np.ndarray  # the test users' training rows, or -1
    wanted: Rows  # a row for each of `users`; an unknown item is -1
    kind: str = "given"  # or how it was split from a log
    later: Interactions | None = None  # as in Split

    @classmethod
    def split_from(cls, log: Interactions, seed: int, most_users: int, needs_later: bool = False) -> Self:
        parts = split(log, seed, most_users, needs_later)
        users = np.unique(parts.held.edge_user).astype(np.int64)
        return cls(parts.train, users, parts.held.edges.select(users), parts.kind, parts.later)

    @classmethod
    def of(cls, train: Interactions, test: Interactions) -> Self:
        """With a row for each user of `test` who has an event, in their order."""
        tested = np.flatnonzero(test.user_degree)
        users, items = train.users.rows(test.users.ids[tested]), train.items.rows(test.items.ids)
        wanted = test.edges.select(tested)
        return cls(train, users, wanted._replace(column=items[wanted.column]))

    def thinned(self, most_users: int) -> Self:
        """Evenly spaced users only."""
        return self.select(np.arange(0, len(self.users), -(-len(self.users) // most_users)))

    def select(self, rows: np.ndarray) -> Self:
        return replace(self, users=self.users[rows], wanted=self.wanted.select(rows))

    def score(self, blocks: Iterable[tuple[slice, np.ndarray]], k: int) -> Scores:
        """Score blocks of lists. Each is a slice of `users` and their item rows, (users, k)."""
        parts, listed = [], np.zeros(len(self.train.items), np.int64)
        for part, items in blocks:
            wanted = self.wanted.select(np.arange(len(self.users))[part])
            parts.append(metrics.per_user(metrics.hits(items, wanted), wanted.lengths(), k))
            listed += np.bincount(items[items >= 0], minlength=len(listed))
        per_user = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return Scores(per_user, metrics.exposure(listed, self.train.item_degree, self.train.active_shape[0]))

    def counts(self) -> dict[str, int]:
        """The test users, and what no list could have found."""
        owner, item, is_known = self.wanted.owners(), self.wanted.column, self.users >= 0
        seen = self.train.edges.select(self.users).holds(owner, item)
        return {
            "users": len(self.users),
            "unknown_users": int(np.sum(~is_known)),
            "unknown_item_pairs": int(np.sum(item < 0)),
            "seen_pairs": int(seen.sum()),
        }
