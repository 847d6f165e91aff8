"""Answers as plain JSON values. A table for each would take as long as its list."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from fastapi import HTTPException

from gtnrec.core.interactions import Interactions
from gtnrec.core.vocabulary import Vocabulary
from gtnrec.ranking.filters import NO_RULES, Rules
from gtnrec.ranking.request import Ids, Request
from gtnrec.ranking.scorer import Lists
from gtnrec.serve.schemas import ListOptions, SimilarOptions, UserOptions
from gtnrec.serve.watch import Served


def recommendations(served: Served, user: Any, basket: Sequence[Any], options: UserOptions) -> dict[str, Any]:
    model, log = served.model, served.model.log
    request = model.request(
        [user],
        options.k,
        basket or None,
        None,
        served.allow,
        served.deny,
        options.include_seen,
        options.fallback,
        options.only_seen,
    )
    request.rules, rows = _narrowing(log.items, options), request.users.rows
    lists = model.ranker.lists(request)
    return {
        "user_id": user if rows[0] < 0 else log.users.ids[rows].item(),
        "fallback": bool(model.ranker.is_cold(request)[0]),
        "unknown_items": log.items.unknown(basket),
        "items": _items(log, lists, model.ranker.seen(request, lists)),
    }


def similar(served: Served, item: str, options: SimilarOptions) -> dict[str, Any]:
    log = served.model.log
    ids = Ids.of(log.items, [item])
    if ids.rows[0] < 0:
        raise HTTPException(404, "The item is not in the model's log.")
    request = Request(ids, options.k, None, served.allow, served.deny, _narrowing(log.items, options))
    lists = served.model.neighbours(options.together).lists(request)
    return {"target_item_id": log.items.ids[ids.rows].item(), "items": _items(log, lists)}


def _narrowing(items: Vocabulary, options: ListOptions) -> Rules:
    """A request can narrow the server's own filters, and never widen them."""
    rules = NO_RULES
    if options.allow is not None:
        rules = rules.within(items.among(options.allow))
    if options.deny:
        rules = rules.within(~items.among(options.deny))
    return rules


def _items(log: Interactions, lists: Lists, seen: np.ndarray | None = None) -> list[dict[str, Any]]:
    rows = lists.items[0][lists.items[0] >= 0]
    pairs = zip(log.items.ids[rows].tolist(), lists.scores[0].tolist(), strict=False)
    items = [{"item_id": id_, "score": score, "rank": rank} for rank, (id_, score) in enumerate(pairs, 1)]
    if log.item_names is not None:
        for item, name in zip(items, log.item_names[rows], strict=True):
            item["item_name"] = name
    if seen is not None:
        for item, is_seen in zip(items, seen[0].tolist(), strict=False):
            item["seen"] = is_seen
    return items
