"""The one way from a request to lists: History → user sides → filters → exact top-k → variety."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gtnrec.core.arguments import argument
from gtnrec.core.arrays import slices
from gtnrec.core.errors import InputError
from gtnrec.core.history import History
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.evaluation.holdout import Holdout, Scores
from gtnrec.ranking.filters import Filter, Rules
from gtnrec.ranking.ids import Ids
from gtnrec.ranking.mix import Mix, Signals, UserSide
from gtnrec.ranking.request import Request
from gtnrec.ranking.scorer import Lists, OneAtATime, Queries, Scorer, hiding
from gtnrec.ranking.variety import item_directions, varied
from gtnrec.signals.rings import unpushed
from gtnrec.signals.trend import Trend, recent_users

# One block has at most this many lists, and this many entries unless one list has more.
BLOCK_LISTS = 1 << 14
BLOCK_RESULTS = 1 << 18
# Where validation chose no half-life for trend, a log spans this many.
HALF_LIVES = 32


@dataclass(frozen=True, eq=False)
class Ranker:
    log: Interactions
    history: History  # of every stored user
    signals: Signals
    mix: Mix
    stored_users: UserSide  # what the mix makes of that history, kept so that no request waits for it
    next_mix: Mix | None = None  # for users with a basket
    compiled: bool = True  # see Scorer

    def blocks(self, request: Request, longest: int | None = None) -> Iterator[tuple[slice, Request]]:
        """The request in one or more parts whose lists are of bounded size, each with its slice.

        No list can be longer than `longest`, which is the number of items unless it is given.
        """
        step = min(BLOCK_LISTS, BLOCK_RESULTS // min(request.pool, longest or len(self.log.items)))
        if len(request) <= max(step, 1):
            yield slice(None), request
            return
        rows = np.arange(len(request))
        for part in slices(len(request), step):
            yield part, request.select(rows[part])

    def lists(self, request: Request) -> Lists:
        """A list for each user of the request."""
        if request.is_plain and not self._is_cold[user := request.users.rows.item()]:
            return self._plain_list(user, request.k)
        rules = request.all_rules(self.rejections)
        if request.only_seen:
            rules = rules.among(self.history_of(request).pairs, len(self.log.items))
        parts = self._parts(request)
        if len(parts) == 1:
            _, scorer, queries = parts[0]
            return self.varied(scorer.top_k(queries, request.pool, rules, request.caps), request)
        lists = Lists.blank(len(request), min(request.pool, len(self.log.items)))
        for rows, scorer, queries in parts:
            lists.items[rows], lists.scores[rows] = scorer.top_k(
                queries, request.pool, rules.select(rows), request.caps
            )
        return self.varied(lists, request)

    def varied(self, pool: Lists, request: Request) -> Lists:
        """The request's lists, from the best items that it asks to choose among."""
        return varied(pool, self.directions, request.variety, request.k) if request.variety else pool

    def scores_at(self, request: Request, candidates: Rows) -> np.ndarray:
        """The score of each entry of `candidates`, which has a row of items for each user: (entries,).

        It is NaN for an item of -1, and for one that the user rejected or that the filters rule out.
        """
        scores = np.full(len(candidates.column), np.nan, np.float32)
        is_open = request.all_rules(self.rejections).leaves(candidates) & (candidates.column >= 0)
        places, known = np.flatnonzero(is_open), candidates.keep(is_open)
        if request.baskets is None and not self._has_any(request.users.rows, known):
            # This saves working out the term a.
            request = replace(request, include_seen=False, only_seen=False)
        for rows, scorer, queries in self._parts(request):
            scores[places[known.entries(rows)[1]]] = scorer.scores_at(queries, known.select(rows))
        return scores

    def score(self, request: Request, holdout: Holdout) -> Scores:
        """The metrics of the lists for a request whose users are the holdout's."""
        return holdout.score(
            ((part, self.lists(block).items) for part, block in self.blocks(request)), request.k
        )

    def seen(self, request: Request, lists: Lists) -> np.ndarray | None:
        """Whether each listed item is in its user's history or basket, (users, k). None if none may be."""
        if not request.include_seen:
            return None
        return self.history_of(request).pairs.holds(np.arange(len(request))[:, None], lists.items)

    def is_cold(self, request: Request) -> np.ndarray:
        """Whether nothing at all is known of each user, who then gets the fallback: (users,)."""
        is_cold = self._is_cold.take(request.users.rows)
        return is_cold if request.baskets is None else is_cold & ~request.has_basket

    def history_of(self, request: Request) -> History:
        """Each user's stored events and their basket."""
        users, baskets = request.users.rows, request.baskets
        if baskets is None:
            return self.history.select(users)
        if len(baskets) != len(users):
            baskets = baskets.select(np.zeros(len(users), np.int64))
        return self.history.select(users).with_baskets(baskets) if np.count_nonzero(users >= 0) else baskets

    def mix_for(self, request: Request) -> Mix:
        """For a request in which all users want what comes next, or none."""
        if self.next_mix is None or request.baskets is None or not request.wants_next.any():
            return self.mix
        return self.next_mix

    def queries(self, request: Request) -> Queries:
        """The users' side of the score. No user may be cold, and all must take one mix."""
        users, has_baskets = request.users.rows, request.baskets is not None and request.has_basket.any()
        if not has_baskets and not request.include_seen:
            return self.stored_users.select(users).with_own(hiding(self.history.pairs.select(users)))
        history = self.history_of(request)
        mix, signals = self._lean_mix if self.mix_for(request) is self.mix else self._lean_next_mix
        own = mix.own_side(signals, history) if request.include_seen else hiding(history.pairs)
        side = mix.user_side(signals, history) if has_baskets else self.stored_users.select(users)
        return side.with_own(own)

    def public_history(self) -> History:
        """A copy of every user's history, without the pairs that rings push."""
        log = unpushed(self.log, self.signals)
        return replace(self.history) if log is self.log else History.of_log(log, span=self.history.span)

    def fallback(self, name: str) -> Scorer:
        """A scorer that has only a bias."""
        return self._popular if name == "popular" else self._trending

    @cached_property
    def scorer(self) -> Scorer:
        return self.mix.scorer(self.signals, len(self.log.items), self.compiled)

    def _parts(self, request: Request) -> list[tuple[np.ndarray, Scorer, Queries]]:
        """The request's rows by what scores them: the fallback or either mix."""
        fallback, is_cold = self.fallback(request.fallback), self.is_cold(request)
        if not np.count_nonzero(is_cold) and (request.baskets is None or request.wants_next.all()):
            return [(np.arange(len(request)), self._scorer_for(request), self.queries(request))]
        parts, wants_next = [], request.wants_next
        if len(cold := np.flatnonzero(is_cold)):
            parts.append((cold, fallback, Queries.of_strangers(len(cold))))
        for rows in map(np.flatnonzero, (wants_next, ~wants_next & ~is_cold)):
            if len(rows):
                own = request.select(rows)
                parts.append((rows, self._scorer_for(own), self.queries(own)))
        return parts

    def _has_any(self, users: np.ndarray, items: Rows) -> bool:
        return bool(self.history.pairs.select(users).holds(items.owners(), items.column).any())

    def _scorer_for(self, request: Request) -> Scorer:
        return self.scorer if self.mix_for(request) is self.mix else self._next_scorer

    @cached_property
    def _plain_list(self) -> OneAtATime:
        everyone = Request(Ids.of(self.log.users, None), 1)
        rejected = everyone.all_rules(self.rejections).denied or Rows.empty(len(everyone))
        queries = self.stored_users.with_own(hiding(rejected))
        return OneAtATime(self.scorer, queries, Rules(denied=self.history.pairs))

    @cached_property
    def directions(self) -> np.ndarray:
        return item_directions(self.mix, self.signals, self.log)

    @cached_property
    def _next_scorer(self) -> Scorer:
        assert self.next_mix is not None
        return self.next_mix.scorer(self.signals, len(self.log.items), self.compiled)

    @cached_property
    def _lean_mix(self) -> tuple[Mix, Signals]:
        return self.mix.without_idle_terms(self.signals)

    @cached_property
    def _lean_next_mix(self) -> tuple[Mix, Signals]:
        assert self.next_mix is not None
        return self.next_mix.without_idle_terms(self.signals)

    @cached_property
    def rejections(self) -> Filter | None:
        return Filter.of_rejections(self.log)

    @cached_property
    def _is_cold(self) -> np.ndarray:
        """For each user, and last for a guest. Features can give a vector to a user with no history."""
        is_cold = self.history.pairs.lengths() == 0
        is_cold[is_cold] = ~self.stored_users.vectors[is_cold].any(1)
        return np.append(is_cold, True)

    @cached_property
    def _popular(self) -> Scorer:
        return self._by_count(unpushed(self.log, self.signals).item_degree)

    @cached_property
    def _trending(self) -> Scorer:
        if self.log.time is None:
            raise InputError(f"{argument('fallback', 'trending')} needs a model whose log had times.")
        tuned = [signal.half_life for signal in self.signals if isinstance(signal, Trend)]
        half_life = tuned[0] if tuned else max(self.history.duration, 1) / HALF_LIVES
        return self._by_count(recent_users(self.public_history(), len(self.log.items), half_life))

    def _by_count(self, counts: np.ndarray) -> Scorer:
        no_vectors = np.zeros((len(counts), 0), np.float32)
        return Scorer(no_vectors, Rows.empty(0), counts.astype(np.float32), self.compiled)
