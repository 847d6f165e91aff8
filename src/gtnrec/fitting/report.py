"""What `fit` reports, so that a user can tell whether the model is any good. Nothing else reads it."""

from typing import Any

import numpy as np

from gtnrec.core.arguments import argument
from gtnrec.core.arrays import thinned
from gtnrec.core.console import counted
from gtnrec.core.rows import Rows
from gtnrec.evaluation.splits import RULES
from gtnrec.fitting.candidates import Candidates, user_sides
from gtnrec.fitting.defaults import K
from gtnrec.fitting.validation import Validator
from gtnrec.ranking.mix import Mix, Signals
from gtnrec.ranking.scorer import hiding
from gtnrec.signals.base import ItemSignal
from gtnrec.signals.inputs import Inputs
from gtnrec.signals.popularity import UserCount

SAMPLE_USERS = 256


def validation_scores(validator: Validator, inputs: Inputs, lists: np.ndarray) -> dict[str, Any]:
    """The metrics of the validation users' lists, beside those of popularity."""
    holdout, popularity = validator.holdout, UserCount.tune(inputs, None)
    found = {"split": holdout.kind, "users": len(holdout.users), "pairs": len(holdout.wanted.column)}
    for prefix, items in (
        ("", lists),
        ("popularity_", validator.lists(Mix.of_one(popularity), [popularity])),
    ):
        means = holdout.score([(slice(None), items)], K).means()
        found |= {prefix + name: means[name] for name in ("recall", "ndcg")}
    return found


def signal_shares(inputs: Inputs, signals: Signals, mix: Mix) -> dict[str, float]:
    """Each reason's part in the lead of listed items over random ones, as they are switched on in turn."""
    history = inputs.history.select(thinned(np.flatnonzero(inputs.trusted.user_degree), SAMPLE_USERS))
    sides = user_sides(signals, history)
    queries = mix.user_side(signals, history, sides).with_own(hiding(history.pairs))
    listed = mix.scorer(signals, len(inputs.log.items)).top_k(queries, K).items
    random = np.random.default_rng(0).choice(inputs.log.edge_item, listed.shape)
    both = np.hstack([np.where(listed >= 0, listed, random), random])
    signs = np.tile(np.repeat(np.array([1, -1], np.float32), listed.shape[1]), len(both))
    items = Rows(np.arange(len(both) + 1) * both.shape[1], both.ravel(), signs)
    candidates = Candidates(signals, history, sides, items, mix.usual_activity)

    # A power belongs to the reason of what it is a power of.
    of_term = {(each.name, term): each.reason(term) for each in signals for term in each.terms}
    of_feature = {
        term: each.reason(term) for each in signals if isinstance(each, ItemSignal) for term in each.terms
    }
    parameters = candidates.parameters
    reasons = [
        of_feature.get(each.name) if each.is_power else of_term[each.signal, each.name] for each in parameters
    ]
    in_turn = sorted(dict.fromkeys(filter(None, reasons)), key=lambda reason: reason == "recency")
    vector, is_on, leads = candidates.vector(mix), np.array([reason is None for reason in reasons]), [0.0]
    for reason in in_turn:
        is_on |= [own == reason for own in reasons]
        leads.append(float(candidates.scores(vector * is_on).total @ signs))
    parts = np.maximum(np.diff(leads), 0)
    return dict(zip(in_turn, (parts / max(parts.sum(), 1e-30)).tolist(), strict=True))


def closing_lines(info: dict[str, Any]) -> list[str]:
    lines = []
    if (rings := info.get("rings", {})).get("rings"):
        lines.append(
            f"Found {counted(rings['rings'], 'ring')} with {rings['users']:,} users, who share rare items "
            f"as no taste explains. Their {rings['pairs']:,} pairs with those items count only in their own "
            "lists. The audit names them."
        )
    if info.get("set_aside"):
        lines.append(
            f"Set aside {info['set_aside']:,} unreliable pairs ({info['set_aside'] / info['pairs']:.1%}), "
            "and weighed the others by their reliability. All still count as seen, and towards popularity."
        )
    if regardless := info.get("items_regardless_of_taste"):
        lines.append(
            f"Taken regardless of taste, as staples, promotions and bait are: {counted(regardless, 'item')}. "
            f"The audit's table of items names them, and {argument('exclude')} takes any of them out."
        )
    if found := info.get("validation"):
        lines.append(f"Validation on {RULES[found['split']]} ({found['users']:,} users): {_scores(found)}.")
        if next_found := info.get("next_validation"):
            lines.append(
                f"On what follows a basket ({next_found['users']:,} baskets): {_scores(next_found)}."
            )
        if found["split"] == "random":
            lines.append(
                "Random pairs are easier to predict than future ones. A time column gives a truer score."
            )
    elif info["recipe"] == "auto":
        lines.append("The log is too small to validate on, so the signals have fixed weights.")
    if shares := info.get("shares"):
        names = {"vectors": info["model"].upper(), "item_to_item": "item-to-item", "next_item": "next item"}
        parts = ", ".join(f"{names.get(name, name)} {share:.0%}" for name, share in shares.items())
        lines.append(f"Share of each signal in the lists: {parts}.")
    if "clipped_share" in info:
        lines.append(
            f"Entries that clipped at lam = {info['training']['lam']:.3g}: {info['clipped_share']:.2%}."
        )
    return [*lines, f"Fitted in {info['seconds']:.1f} s."]


def _scores(found: dict[str, Any]) -> str:
    return (
        f"recall@{K} {found['recall']:.4f} against popularity's {found['popularity_recall']:.4f}, "
        f"NDCG@{K} {found['ndcg']:.4f} against {found['popularity_ndcg']:.4f}"
    )
