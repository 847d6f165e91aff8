"""Answers as plain JSON values. A table for each would take as long as its list."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from fastapi import HTTPException

from gtnrec.core.interactions import Interactions
from gtnrec.ranking.ids import Ids
from gtnrec.ranking.request import Request
from gtnrec.ranking.reranking import rerank
from gtnrec.ranking.scorer import Lists
from gtnrec.serve.schemas import AudienceOptions, Candidates, ListOptions, SimilarOptions, UserOptions
from gtnrec.serve.watch import Served


def recommendations(served: Served, user: Any, basket: Sequence[Any], options: UserOptions) -> dict[str, Any]:
    model = served.model
    request = model.requests.for_users(
        [user],
        options.k,
        basket=basket or None,
        include_seen=options.include_seen,
        only_seen=options.only_seen,
        fallback=options.fallback,
    )
    lists = model.ranker.lists(_shaped(request, served, options))
    items = _items(model.log, lists, model.ranker.seen(request, lists))
    return _about(served, request, basket) | {"items": items}


def similar(served: Served, item: str, options: SimilarOptions) -> dict[str, Any]:
    ids = _known(served, item)
    lists = served.model.neighbours(options.together).lists(_shaped(Request(ids, options.k), served, options))
    return {"target_item_id": ids.tolist()[0], "items": _items(served.model.log, lists)}


def ranking(served: Served, given: Candidates) -> dict[str, Any]:
    """An item that the server's filters keep from the user is treated as unknown."""
    model, log = served.model, served.model.log
    request = model.requests.for_users(
        [given.user_id], basket=given.basket or None, include_seen=True, fallback=given.fallback
    )
    request.allow, request.deny = served.allow, served.deny
    distinct, place = Ids.of_column(log.items, given.items)
    candidates = distinct.select(place)
    found = rerank(model.ranker, request, np.zeros(len(place), np.int64), candidates.rows)
    in_order = candidates.select(found.pairs)
    scores = [None if math.isnan(score) else score for score in found.scores.tolist()]
    items = _named(log, _ranked("item_id", in_order.tolist(), scores), in_order.rows)
    return _about(served, request, given.basket) | {"items": items}


def audience(served: Served, item: str, options: AudienceOptions) -> dict[str, Any]:
    ids = _known(served, item)
    request = Request(ids, options.k, None, served.allow, served.deny, include_seen=options.include_seen)
    rows, scores = (each[0] for each in served.model.audiences.lists(request))
    users = served.model.log.users.ids[rows[rows >= 0]].tolist()
    return {"item_id": ids.tolist()[0], "users": _ranked("user_id", users, scores.tolist())}


def _known(served: Served, item: str) -> Ids:
    ids = Ids.of(served.model.log.items, [item])
    if ids.rows[0] < 0:
        raise HTTPException(404, "The item is not in the model's log.")
    return ids


def _shaped(request: Request, served: Served, options: ListOptions) -> Request:
    """Give it the server's filters and its own options, which can narrow those and never widen them."""
    items, attributes = served.model.log.items, served.model.requests.attributes
    rules = attributes.rules(options.where)
    if options.allow is not None:
        rules = rules.within(items.among(options.allow))
    if options.deny:
        rules = rules.within(~items.among(options.deny))
    request.allow, request.deny, request.rules = served.allow, served.deny, rules
    request.caps, request.variety = attributes.caps(options.max_per), options.variety
    return request


def _about(served: Served, request: Request, basket: Sequence[Any]) -> dict[str, Any]:
    log, rows = served.model.log, request.users.rows
    return {
        "user_id": request.users.tolist()[0] if rows[0] < 0 else log.users.ids[rows].item(),
        "fallback": bool(served.model.ranker.is_cold(request)[0]),
        "unknown_items": log.items.unknown(basket),
    }


def _items(log: Interactions, lists: Lists, seen: np.ndarray | None = None) -> list[dict[str, Any]]:
    rows = lists.items[0][lists.items[0] >= 0]
    items = _named(log, _ranked("item_id", log.items.ids[rows].tolist(), lists.scores[0].tolist()), rows)
    if seen is not None:
        for item, is_seen in zip(items, seen[0].tolist(), strict=False):
            item["seen"] = is_seen
    return items


def _ranked(key: str, ids: list[Any], scores: list[Any]) -> list[dict[str, Any]]:
    pairs = zip(ids, scores, strict=False)
    return [{key: id_, "score": score, "rank": rank} for rank, (id_, score) in enumerate(pairs, 1)]


def _named(log: Interactions, items: list[dict[str, Any]], rows: np.ndarray) -> list[dict[str, Any]]:
    if log.item_names is not None:
        for item, name, row in zip(items, log.item_names[rows], rows.tolist(), strict=True):
            item["item_name"] = name if row >= 0 else ""
    return items
