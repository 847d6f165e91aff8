"""A fitted model as users hold it: their own ids in, tables out. It needs no torch.

What is marked @private is for the command, the server and the adapter. The API reference leaves it out.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gtnrec.core.arguments import check_flag, check_names, options
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.evaluation.holdout import Holdout
from gtnrec.io import store
from gtnrec.io.files import Access, check_output, locked
from gtnrec.io.logs.item_lists import read_pairs
from gtnrec.ranking.arguments import Requests
from gtnrec.ranking.audience import Audiences
from gtnrec.ranking.explanations import explain
from gtnrec.ranking.filters import Filter
from gtnrec.ranking.frames import Frames
from gtnrec.ranking.ids import Ids
from gtnrec.ranking.ranker import Ranker
from gtnrec.ranking.request import Request
from gtnrec.ranking.reranking import rerank
from gtnrec.ranking.similar import Neighbours
from gtnrec.settings import Columns
from gtnrec.state.export import export
from gtnrec.state.info import info
from gtnrec.state.layout import pack, unpack
from gtnrec.state.model_state import ModelState


@dataclass(frozen=True, eq=False, repr=False)
class Recommender:
    """A fitted model. `gtnrec.fit`, `gtnrec.update` and `gtnrec.load` make one."""

    _state: ModelState
    access: Access = field(default_factory=Access)
    """@private Who may read its sources, and so what it writes."""
    files_seen: dict[str, store.Header] = field(default_factory=dict)
    """@private By path, the header that this model, or one that it was updated from, last read or wrote."""
    is_update: bool = False
    """@private Whether `update` made it."""
    mapped: store.MappedFile | None = None
    """@private The file that holds its arrays."""
    compiled: bool = True
    """@private See `Scorer`."""

    def recommend(
        self,
        users: Iterable[Any] | None = None,
        k: int = 10,
        *,
        basket: Iterable[Any] | None = None,
        baskets: Any = None,
        allow: Any = None,
        deny: Any = None,
        include_seen: bool = False,
        only_seen: bool = False,
        fallback: str = "popular",
        where: str | Iterable[str] | None = None,
        max_per: Mapping[str, int] | None = None,
        variety: float = 0.0,
    ) -> pd.DataFrame:
        """List each user's best items.

        Parameters
        ----------
        users : ids, optional
            By default all users; or one guest, with `basket`; or those of `baskets`.
        k : int
            The length of a list.
        basket : ids, optional
            Items that each of the users has just taken, oldest first. An item may come more than once.
        baskets : path or table, optional
            A basket for each user or guest in it: `user_id` and `item_id`, and any times and weights.
            Without times, the rows are oldest first.
        allow, deny : optional
            The only items to list, and items never to list. Each is anything that `filter` takes.
        include_seen : bool
            Whether a list may hold items that its user has had.
        only_seen : bool
            Whether it holds only those, as a list to buy again does.
        fallback : {'popular', 'trending'}
            What a user gets of whom nothing is known.
        where : str or list of str, optional
            Conditions on the columns of `items` that listed items must all meet, such as "price<10".
        max_per : dict, optional
            For some columns, the most items that a list may hold with one value, such as `{"brand": 2}`.
        variety : float
            From 0 to 1, how much of their score the items give up to be unlike one another.

        Returns
        -------
        pandas.DataFrame
            `user_id, item_id, score, rank`; `item_name` if the model has names; `seen` if lists may hold seen
            items; and `fallback` if any user got that.
        """
        request = self.requests.for_users(
            users,
            k,
            basket=basket,
            baskets=baskets,
            allow=allow,
            deny=deny,
            include_seen=include_seen,
            only_seen=only_seen,
            fallback=fallback,
            where=where,
            max_per=max_per,
            variety=variety,
        )
        return _joined(self.answer(request))

    def recommend_blocks(
        self, users: Iterable[Any] | None = None, k: int = 10, **keywords: Any
    ) -> Iterator[pd.DataFrame]:
        """The rows of `recommend`, which takes the same arguments, in tables of bounded size."""
        return self._while_file_is_whole(self.answer(self.requests.for_users(users, k, **keywords)))

    def similar(
        self,
        items: Iterable[Any] | None = None,
        k: int = 10,
        *,
        together: bool = False,
        allow: Any = None,
        deny: Any = None,
        where: str | Iterable[str] | None = None,
        max_per: Mapping[str, int] | None = None,
        variety: float = 0.0,
    ) -> pd.DataFrame:
        """Each item's k nearest others: `target_item_id, item_id, score, rank`. `items=None` means all.

        With `together` they are those that were taken in one order or session with it, and not those like it.
        The other arguments are as for `recommend`.
        """
        request = self.requests.for_similar(
            items, k, allow=allow, deny=deny, where=where, max_per=max_per, variety=variety
        )
        return _joined(self._similar_to(request, together))

    def similar_blocks(
        self, items: Iterable[Any] | None = None, k: int = 10, *, together: bool = False, **keywords: Any
    ) -> Iterator[pd.DataFrame]:
        """The rows of `similar`, which takes the same arguments, in tables of bounded size."""
        check_names(keywords, ["allow", "deny", "where", "max_per", "variety"])
        request = self.requests.for_similar(items, k, **keywords)
        return self._while_file_is_whole(self._similar_to(request, together))

    def rank(
        self,
        pairs: Any,
        *,
        basket: Iterable[Any] | None = None,
        baskets: Any = None,
        fallback: str = "popular",
    ) -> pd.DataFrame:
        """Put each user's given candidates in order, such as the results of a search.

        Parameters
        ----------
        pairs : path, table, dict or list
            A table of `user_id` and `item_id`, `{user: item ids}`, or (user, item) tuples. Items alone are
            a guest's.
        basket, baskets, fallback : optional
            As for `recommend`.

        Returns
        -------
        pandas.DataFrame
            Every pair, with the columns of `recommend` and the scores that it gives with `include_seen`. An
            item that the model lacks, or that its user rejected, comes last and has no score.
        """
        requests, log, ranker = self.requests, self._state.log, self._ranker
        given = read_pairs(pairs, log.items, self._state.reading)
        users, owner = Ids.of_column(log.users, given.users)
        items, place = Ids.of_column(log.items, given.items)
        request = requests.for_users(
            users, basket=basket, baskets=baskets, fallback=fallback, include_seen=True
        )
        ranking = rerank(ranker, request, owner, items.rows[place])
        is_cold = ranker.is_cold(request)[owner]
        return self._frames.of_ranking(users.select(owner), items.select(place), ranking, is_cold)

    def audience(
        self,
        items: Iterable[Any] | None = None,
        k: int = 500,
        *,
        allow: Any = None,
        deny: Any = None,
        include_seen: bool = False,
    ) -> pd.DataFrame:
        """List the users who are likeliest to take each item.

        Parameters
        ----------
        items : ids, optional
            By default all items.
        k : int
            The number of users for each item.
        allow, deny : optional
            As for `recommend`: a user is not listed for an item that their lists could not hold.
        include_seen : bool
            Whether users who have had the item may be listed.

        Returns
        -------
        pandas.DataFrame
            `item_id, user_id, score, rank`. A score is the user's odds of taking it over the average user's.
        """
        return _joined(self.audience_blocks(items, k, allow=allow, deny=deny, include_seen=include_seen))

    def audience_blocks(
        self,
        items: Iterable[Any] | None = None,
        k: int = 500,
        *,
        allow: Any = None,
        deny: Any = None,
        include_seen: bool = False,
    ) -> Iterator[pd.DataFrame]:
        """The rows of `audience`, in tables of bounded size."""
        requests = self.requests
        request = requests.for_users(
            requests.known_items(items), k, allow=allow, deny=deny, include_seen=include_seen
        )
        for _, block in self.ranker.blocks(request, len(self.log.users)):
            yield self._frames.of_audiences(block.users, self.audiences.lists(block))

    def explain(self, user: Any, item: Any, *, basket: Iterable[Any] | None = None) -> pd.DataFrame:
        """The parts of one score, largest first: `signal, item_id, contribution`. `user=None` is a guest.

        `item_id` is the item of the user's history that a part came through, if it came through one.
        """
        target = self.requests.known_items([item]).rows[0]
        return self._frames.of_reasons(
            explain(self.ranker, self.requests.for_users([user], basket=basket), target)
        )

    def evaluate(
        self,
        test: Any,
        k: int = 20,
        *,
        baskets: Any = None,
        allow: Any = None,
        deny: Any = None,
        include_seen: bool = False,
        only_seen: bool = False,
        fallback: str = "popular",
        where: str | Iterable[str] | None = None,
        max_per: Mapping[str, int] | None = None,
        variety: float = 0.0,
        **columns: Any,
    ) -> dict[str, float]:
        """Metrics at k for the lists that `recommend` gives the users of a held-out log.

        Further keywords are the column options of `fit`, for reading `test`.
        """
        from gtnrec.io.logs.read import read_log

        check_names(columns, [each.name for each in options(Columns)])
        columns.setdefault("time_col", "none")
        # An excluded item is one that no list can hold, and so a miss.
        reading = replace(self.state.reading, excluded=[])
        log, _ = read_log(test, Columns(**columns), reading, self.log)
        tested = log.users.ids[log.user_degree > 0]
        request = self.requests.for_users(
            tested,
            k,
            baskets=baskets,
            allow=allow,
            deny=deny,
            include_seen=include_seen,
            only_seen=only_seen,
            fallback=fallback,
            where=where,
            max_per=max_per,
            variety=variety,
        )
        holdout = Holdout.of(self.log, log)
        if (holdout.users < 0).all() and self.ranker.is_cold(request).all():
            raise InputError("None of the test's users is in the model. Check the ids and the user column.")
        return {"k": request.k, **self.ranker.score(request, holdout).means(), **holdout.counts()}

    def filter(self, source: Any) -> Filter | None:
        """Read an allow or deny list once for many calls: a path, a table, item ids or `{user: item ids}`."""
        return self.requests.filter(source)

    def answer(self, request: Request) -> Iterator[pd.DataFrame]:
        """@private The lists that a request asks for, in tables of bounded size."""
        ranker = self._ranker
        is_cold = ranker.is_cold(request)
        has_fallback = np.count_nonzero(is_cold) > 0
        for part, block in ranker.blocks(request):
            fallback = is_cold[part] if has_fallback else None
            lists = ranker.lists(block)
            yield self._frames.of_lists("user_id", block.users, lists, fallback, ranker.seen(block, lists))

    def export(self, folder: str | Path) -> str:
        """Write the vectors and ids as Parquet. Returns a statement of what part of the score they carry."""
        return export(self.ranker, Path(folder), self.access)

    def info(self) -> dict[str, Any]:
        """The model's size, its settings, and what `fit` found, as JSON values."""
        return info(self.state)

    def save(self, path: str | Path) -> None:
        """Write one file, atomically. It holds the ids and each user's history.

        An updated model is refused if the file that it came from has changed since, as that would be undone.
        """
        check_output(path)
        real_path = os.path.realpath(path)
        with locked(path):
            seen = self.files_seen.get(real_path) if self.is_update else None
            if seen is not None and store.read_header(path) not in (seen, None):
                raise InputError(
                    f"{path} was changed after this model was loaded, and saving would undo that change. "
                    "Load it again and repeat the update."
                )
            self.files_seen[real_path] = store.write(path, *pack(self.state), self.access)

    @classmethod
    def load(cls, path: store.PathName, *, memory_map: bool = True) -> Self:
        """@private As `gtnrec.load`."""
        stored = store.read(path, memory_map)
        if stored.version == 1:
            from gtnrec.state.migration import from_format_1

            state = from_format_1(stored.arrays, stored.record)
        else:
            try:
                state = unpack(stored.arrays, stored.record)
            except KeyError as missing:
                raise InputError(f"The model {path} lacks its {missing}. Fit it anew.") from None
        return cls(state, Access.of(path), {os.path.realpath(path): stored.header}, mapped=stored.mapped)

    def __repr__(self) -> str:
        users, items = self.log.shape
        return f"<Recommender {self.state.settings.model}: {users:,} users, {items:,} items>"

    @property
    def users(self) -> pd.Index:
        """The ids of the users."""
        return self.log.users.index.copy(deep=True).rename("user_id")

    @property
    def items(self) -> pd.DataFrame:
        """The catalogue: `item_id`, any `item_name`, and the columns of the table of item features."""
        log = self.log
        own = {"item_id": log.items.ids} | ({} if log.item_names is None else {"item_name": log.item_names})
        return pd.DataFrame(own | self.state.catalogue.by_item(log.items) | own)

    @property
    def state(self) -> ModelState:
        """@private All that the model holds, in row numbers."""
        self._check_file()
        return self._state

    @property
    def log(self) -> Interactions:
        """@private The events that it was fitted on."""
        return self.state.log

    @property
    def ranker(self) -> Ranker:
        """@private The same lists in row numbers."""
        self._check_file()
        return self._ranker

    @property
    def requests(self) -> Requests:
        """@private What reads the arguments of its methods."""
        self._check_file()
        return self._requests

    def neighbours(self, together: bool = False) -> Neighbours:
        """@private What makes the lists of `similar`, in row numbers."""
        check_flag("together", together)
        return self._together if together else self._alike

    @cached_property
    def audiences(self) -> Audiences:
        """@private What makes the lists of `audience`, in row numbers."""
        return Audiences(self.ranker, self.state.audience)

    @cached_property
    def _requests(self) -> Requests:
        state = self._state
        return Requests(state.log, state.catalogue, state.reading, state.span)

    @cached_property
    def _alike(self) -> Neighbours:
        return Neighbours.alike(self.ranker)

    @cached_property
    def _together(self) -> Neighbours:
        return Neighbours.together(self.ranker)

    @cached_property
    def _ranker(self) -> Ranker:
        return self._state.ranker(self.compiled)

    @cached_property
    def _frames(self) -> Frames:
        return Frames(self._state.log)

    def _similar_to(self, request: Request, together: bool) -> Iterator[pd.DataFrame]:
        neighbours = self.neighbours(together)
        for _, block in neighbours.ranker.blocks(request):
            yield self._frames.of_lists("target_item_id", block.users, neighbours.lists(block))

    def _while_file_is_whole(self, blocks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Each block is made only when the caller asks for it, which may be long after the request."""
        self._check_file()
        for block in blocks:
            yield block
            self._check_file()

    def _check_file(self) -> None:
        if self.mapped is not None:
            self.mapped.check()


def _joined(blocks: Iterator[pd.DataFrame]) -> pd.DataFrame:
    frames = list(blocks)
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
