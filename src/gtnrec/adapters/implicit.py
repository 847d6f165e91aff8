"""GTN with the calls of the `implicit` library, which it does not need. Ids are row and column numbers."""

import os
import shutil
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np

from gtnrec.adapters.arrays import Found, are_same, checked_ids, liked_rows, rules_and_length, shaped
from gtnrec.core.arguments import check_names, options
from gtnrec.core.arrays import norms, unit
from gtnrec.core.errors import InputError
from gtnrec.core.history import History
from gtnrec.core.rows import Rows
from gtnrec.io import store
from gtnrec.io.files import Access, scratch_folder
from gtnrec.ranking.filters import NO_RULES
from gtnrec.ranking.ids import Ids
from gtnrec.ranking.request import Request
from gtnrec.ranking.scorer import OneAtATime, Queries, Scorer
from gtnrec.recommender import Recommender
from gtnrec.settings import FitArguments

_UNFITTED = "unfitted"  # the one array in the file of a model that has not been fitted
_SOLVER_OPTIONS = (
    "regularization", "alpha", "learning_rate", "dtype", "use_native", "use_cg", "use_gpu",
    "calculate_training_loss", "verify_negative_samples", "neg_prop",
)  # fmt: skip


class GTN:
    """`factors` is gtnrec's `dim`. Other keywords are options of `gtnrec.fit`, whose result is `model`."""

    def __init__(
        self, factors: int | None = None, *, random_state: Any = None, num_threads: int = 0, **options: Any
    ) -> None:
        if ignored := [name for name in ("iterations", *_SOLVER_OPTIONS) if name in options]:
            warnings.warn(f"GTN sets its own training, and ignores {', '.join(ignored)}.", stacklevel=2)
        if random_state is not None and not np.isscalar(random_state):
            random_state = int.from_bytes(random_state.bytes(4))
        self.options = {"dim": factors, "seed": random_state, "threads": num_threads or None}
        self.options |= {name: value for name, value in options.items() if name not in ignored}
        self._fitted: _Fitted | None = None

    @property
    def model(self) -> Recommender:
        return self._state.model

    @property
    def user_factors(self) -> np.ndarray:
        """With `item_factors`, the inner-product part of the score."""
        return self.model.state.stored_users.vectors

    @property
    def item_factors(self) -> np.ndarray:
        return self.model.ranker.scorer.item_vectors

    @property
    def user_norms(self) -> np.ndarray:
        return norms(self.user_factors)

    @property
    def item_norms(self) -> np.ndarray:
        return norms(self.item_factors)

    def fit(self, user_items: Any, show_progress: bool = True, callback: Any = None) -> None:
        from gtnrec.fitting.fit import fit

        if callback is not None:
            raise NotImplementedError("callback is not supported.")
        given: dict[str, Any] = {"quiet": not show_progress}
        given |= {name: value for name, value in self.options.items() if value is not None}
        check_names(given, [each.name for each in options(FitArguments)])
        self._fitted = _Fitted(_numbered(fit(FitArguments(user_items, **given))))

    def recommend(
        self,
        userid: Any,
        user_items: Any,
        N: int = 10,
        filter_already_liked_items: bool = True,
        filter_items: Any = None,
        recalculate_user: bool = False,
        items: Any = None,
    ) -> Found:
        """Items and scores. `user_items` has a row for each user, whose items are the ones filtered out."""
        ranker, liked = self.model.ranker, None
        log, width = ranker.log, len(ranker.log.items)
        if filter_already_liked_items or recalculate_user:
            liked = liked_rows(user_items, 1 if type(userid) is int else np.size(userid), width)
        rules, N = rules_and_length(width, items, filter_items, N)
        if liked is not None and recalculate_user:
            baskets = self._baskets(liked)
            users = Ids.of_guests(len(baskets))
        else:
            users, baskets = Ids.of_rows(log.users, checked_ids(userid, len(log.users))), None
        # If the items that are filtered out are the stored ones, what they would gain need not be worked out.
        denied = liked if filter_already_liked_items else None
        hides_seen = denied is not None and (
            are_same(denied, log.edges.select(users.rows) if baskets is None else baskets.pairs)
        )
        if not hides_seen:
            rules = rules._replace(denied=denied)
        lists = ranker.lists(Request(users, N, baskets, rules=rules, include_seen=not hides_seen))
        return shaped(lists, N, userid, rules if items is not None else NO_RULES, width)

    def recommend_all(
        self, user_items: Any, N: int = 10, users_items_offset: int = 0, **options: Any
    ) -> np.ndarray:
        """The items of `recommend` for every row, of which the first is the user `users_items_offset`."""
        users = users_items_offset + np.arange(user_items.shape[0])
        return self.recommend(users, user_items, N, **options)[0]

    def rank_items(
        self, userid: Any, user_items: Any, selected_items: Any, recalculate_user: bool = False
    ) -> Found:
        """The selected items in order, with their scores. Liked items are among them."""
        return self.recommend(
            userid, user_items, len(selected_items), False, None, recalculate_user, selected_items
        )

    def recalculate_user(self, userid: Any, user_items: Any) -> np.ndarray:
        """The factors of a user with each row's items. They are not stored."""
        ranker = self.model.ranker
        baskets = self._baskets(liked_rows(user_items, np.size(userid), len(ranker.log.items)))
        factors = ranker.mix.user_side(ranker.signals, baskets).vectors
        return factors[0] if np.ndim(userid) == 0 else factors

    def explain(
        self, userid: int, user_items: Any, itemid: int, user_weights: Any = None, N: int = 10
    ) -> tuple[float, list[tuple[int, float]], None]:
        """A stored user's score of an item, and the N of their items that add most to it."""
        reasons = self.model.explain(userid, itemid)
        by_item = reasons.groupby("item_id")["contribution"].sum().nlargest(N)
        return float(reasons["contribution"].sum()), list(by_item.items()), None

    def recalculate_item(self, *_: Any) -> NoReturn:
        raise NotImplementedError("Add items and interactions with `gtnrec.update(model.model, ...)`.")

    partial_fit_users = partial_fit_items = recalculate_item

    def similar_items(
        self,
        itemid: Any,
        N: int = 10,
        recalculate_item: bool = False,
        item_users: Any = None,
        filter_items: Any = None,
        items: Any = None,
    ) -> Found:
        """Items and cosines. As in implicit, an item is the first of its own list."""
        if recalculate_item:
            self.recalculate_item()
        return self._state.items.nearest(itemid, N, items, filter_items)

    def similar_users(self, userid: Any, N: int = 10, filter_users: Any = None, users: Any = None) -> Found:
        return self._state.users.nearest(userid, N, users, filter_users)

    def save(self, fileobj_or_path: Any) -> None:
        """Write a gtnrec model file, under exactly the name given. An unfitted one has only options."""
        if isinstance(fileobj_or_path, str | os.PathLike):
            if self._fitted is None:
                store.write(fileobj_or_path, {_UNFITTED: np.ones(1, np.uint8)}, self.options, Access())
            else:
                self.model.save(Path(fileobj_or_path))
            return
        with scratch_folder() as folder:
            self.save(path := folder / "model")
            with path.open("rb") as file:
                shutil.copyfileobj(file, fileobj_or_path)

    @classmethod
    def load(cls, fileobj_or_path: Any) -> Self:
        if not isinstance(fileobj_or_path, str | os.PathLike):
            with scratch_folder() as folder:
                with (path := folder / "model").open("wb") as file:
                    shutil.copyfileobj(fileobj_or_path, file)
                return cls.load(path)
        if _UNFITTED not in (store.read_header(fileobj_or_path) or ()):
            return cls.of(_numbered(Recommender.load(Path(fileobj_or_path))))
        adapter = cls()
        adapter.options = store.read(fileobj_or_path).record
        return adapter

    @classmethod
    def of(cls, model: Recommender) -> Self:
        """Around a fitted model. Ids are places in `model.users` and `model.items`."""
        settings = model.state.settings
        options = {name: getattr(settings, name) for name in ("model", "recipe", "effort", "clean", "seed")}
        adapter = cls(None if settings.training is None else settings.training.dim, **options)
        adapter._fitted = _Fitted(model)
        return adapter

    def _baskets(self, liked: Rows) -> History:
        """Each row as the whole history of a guest, in no order."""
        ranker, taken = self.model.ranker, liked.keep(liked.value > 0)
        taken = taken.with_values(ranker.log.compressed(taken.value))
        return History.of_baskets(taken, ranker.history.span, np.ones(len(taken.column), np.int64))

    @property
    def _state(self) -> _Fitted:
        if self._fitted is None:
            raise InputError("Call `fit` first.")
        return self._fitted


@dataclass(frozen=True, eq=False)
class _Fitted:
    model: Recommender

    @cached_property
    def users(self) -> _Cosines:
        return _Cosines(self.model.state.stored_users.vectors)

    @cached_property
    def items(self) -> _Cosines:
        return _Cosines(self.model.ranker.scorer.item_vectors)


class _Cosines:
    def __init__(self, vectors: np.ndarray) -> None:
        if not vectors.shape[1]:
            raise NotImplementedError("This model has no vectors to compare.")
        self.scorer, nothing = Scorer.of_vectors(unit(vectors)), Rows.empty(len(vectors))
        self.of_one = OneAtATime(self.scorer, Queries(self.scorer.item_vectors, nothing, nothing), NO_RULES)

    def nearest(self, ids: Any, length: int, only: Any, without: Any) -> Found:
        size = len(self.scorer.bias)
        (rules, length), rows = rules_and_length(size, only, without, length), checked_ids(ids, size)
        if rules is NO_RULES and len(rows) == 1:
            lists = self.of_one(rows.item(), length)
        else:
            nothing = Rows.empty(len(rows))
            lists = self.scorer.top_k(
                Queries(self.scorer.item_vectors[rows], nothing, nothing), length, rules
            )
        return shaped(lists, length, ids, rules if only is not None else NO_RULES, size)


def _numbered(model: Recommender) -> Recommender:
    if not all(np.array_equal(ids.ids, np.arange(len(ids))) for ids in (model.log.users, model.log.items)):
        raise InputError("This model's ids are not row and column numbers. Use gtnrec's own calls.")
    return model
