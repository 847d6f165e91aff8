"""Answers as plain JSON values. A table for each would take as long as its list."""

from collections.abc import Sequence
from typing import Any

from fastapi import HTTPException

from gtnrec.data.interactions import Interactions
from gtnrec.ranking.rules import Rules
from gtnrec.ranking.scorer import Lists
from gtnrec.serve.schemas import ListOptions, UserOptions
from gtnrec.serve.watch import Served


def recommendations(served: Served, user: Any, basket: Sequence[Any], options: UserOptions) -> dict[str, Any]:
    model, log = served.model, served.model.log
    model.ranker.fallback(options.fallback)
    rows, known, rules = log.users.rows([user]), model.basket(basket or None), _rules(served, user, options)
    lists = model.ranker.lists(rows, options.k, known, rules, options.include_seen, options.fallback)
    return {
        "user_id": user if rows[0] < 0 else log.users.ids[rows].item(),
        "fallback": bool(model.ranker.cold(rows, known)[0]),
        "unknown_items": log.items.unknown(basket),
        "items": _items(log, lists),
    }


def similar(served: Served, item: str, options: ListOptions) -> dict[str, Any]:
    log = served.model.log
    rows = log.items.rows([item])
    if rows[0] < 0:
        raise HTTPException(404, "The item is not in the model's log.")
    lists = served.model.ranker.similarity.lists(rows, options.k, _rules(served, None, options))
    return {"target_item_id": log.items.ids[rows].item(), "items": _items(log, lists)}


def _rules(served: Served, user: Any, options: ListOptions) -> Rules:
    """A request can narrow the server's own filters, and never widen them."""
    rules, items = served.model.rules([user], served.allow, served.deny), served.model.log.items
    if options.allow is not None:
        rules = rules.within(items.among(options.allow))
    if options.deny:
        rules = rules.within(~items.among(options.deny))
    return rules


def _items(log: Interactions, lists: Lists) -> list[dict[str, Any]]:
    rows = lists.items[0][lists.items[0] >= 0]
    pairs = zip(log.items.ids[rows].tolist(), lists.scores[0].tolist(), strict=False)
    items = [{"item_id": id_, "score": score, "rank": rank} for rank, (id_, score) in enumerate(pairs, 1)]
    if log.item_names is not None:
        for item, name in zip(items, log.item_names[rows], strict=True):
            item["item_name"] = name
    return items
