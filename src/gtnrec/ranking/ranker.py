"""Lists for anyone: known users, baskets and strangers, under any rules. All in row numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gtnrec.data.interactions import Interactions
from gtnrec.errors import InputError
from gtnrec.ranking.profiles import Profiles
from gtnrec.ranking.repeats import Repeats
from gtnrec.ranking.rules import NO_RULES, Rules
from gtnrec.ranking.scorer import Lists, Queries, Scorer
from gtnrec.ranking.signals import recent_counts
from gtnrec.ranking.similar import Similarity
from gtnrec.rows import Rows

FALLBACKS = "popular", "trending"
# Where validation chose no half-life for trend, a log spans this many.
HALF_LIVES = 32


@dataclass(frozen=True, eq=False)
class Ranker:
    """A user of -1 is a stranger. `baskets` has a row for each of `users`."""

    log: Interactions
    scorer: Scorer
    record: dict[str, Any]
    trust: np.ndarray | None

    def lists(
        self,
        users: np.ndarray,
        k: int,
        baskets: Rows | None = None,
        rules: Rules = NO_RULES,
        include_seen: bool = False,
        fallback: str = "popular",
    ) -> Lists:
        cold = self.cold(users, baskets)
        if not np.count_nonzero(cold):
            return self.scorer.lists(self.queries(users, baskets, include_seen), k, rules)
        lists = Lists.blank(len(users), min(k, len(self.log.items)))
        cold, warm = np.flatnonzero(cold), np.flatnonzero(~cold)
        nobody = np.zeros(len(cold), np.int64)
        lists.items[cold], lists.scores[cold] = self.fallback(fallback).top_k(nobody, k, rules.select(cold))
        if len(warm):
            rest = baskets and baskets.select(warm), rules.select(warm), include_seen
            lists.items[warm], lists.scores[warm] = self.lists(users[warm], k, *rest)
        return lists

    def cold(self, users: np.ndarray, baskets: Rows | None = None) -> np.ndarray:
        """Whether nothing at all is known of each user, who then gets the fallback."""
        return self._cold[users] if baskets is None else self._cold[users] & (np.diff(baskets.indptr) == 0)

    def queries(self, users: np.ndarray, baskets: Rows | None = None, include_seen: bool = False) -> Queries:
        queries = self.scorer.queries(users) if baskets is None else self.profiles.queries(users, baskets)
        if include_seen:
            return queries._replace(again=self._repeats.bonus(users, queries.history, baskets))
        return queries

    def fallback(self, name: str) -> Scorer:
        """A scorer with one user, who has no history."""
        if name not in FALLBACKS:
            raise InputError(f"--fallback must be one of {', '.join(FALLBACKS)}, not {name!r}.")
        return self._popular if name == "popular" else self._trending

    @cached_property
    def similarity(self) -> Similarity:
        if self.record["model"] == "popularity":
            raise InputError("A popularity model does not know which items are alike. Fit another model.")
        return Similarity(self.log, self.scorer.similarity())

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles(self.log, self.scorer, self.record, self.trust)

    @cached_property
    def _repeats(self) -> Repeats:
        return Repeats(self.log, self.scorer)

    @cached_property
    def _cold(self) -> np.ndarray:
        """For each user, and last for a stranger. Features can give a vector to a user with no history."""
        cold = np.diff(self.scorer.history.indptr) == 0
        cold[cold] = ~self.scorer.user_vectors[cold].any(1)
        return np.append(cold, True)

    @cached_property
    def _popular(self) -> Scorer:
        return self._by(self.log.item_degree)

    @cached_property
    def _trending(self) -> Scorer:
        if self.log.time is None:
            raise InputError("--fallback trending needs a model whose log had times.")
        half_life = self.record.get("clock", {}).get("trend") or max(self.log.duration, 1) / HALF_LIVES
        return self._by(recent_counts(self.log, half_life))

    def _by(self, counts: np.ndarray) -> Scorer:
        bias = counts.astype(np.float32)
        return Scorer.of(Rows.empty(1), len(bias), bias=bias, compiled=self.scorer.compiled)
