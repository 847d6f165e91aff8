"""Each signal's value for chosen users and items, so that any mix of them can be scored in milliseconds."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from gtnrec.kernels.cpu import links, pairs
from gtnrec.ranking.mix import Mix
from gtnrec.ranking.signals import Signals


class Terms:
    def __init__(self, signals: Signals, users: np.ndarray, items: np.ndarray) -> None:
        """`items` has a row for each of `users`."""
        items, width = np.ascontiguousarray(items, np.int32), len(signals.item_vectors)
        ends = np.repeat(np.arange(len(users)), items.shape[1]) + width, items.ravel().astype(np.int64)
        self.vectors = [
            torch.from_numpy(pairs.dots(np.vstack([signals.item_vectors, view[users]]), *ends)).view(
                items.shape
            )
            for view in signals.user_views
        ]
        views = [view.select(users) for view in signals.history_views]
        self.links = {
            name: [torch.from_numpy(links.product_at(view, table, items, width)) for view in views]
            for name, table in signals.tables.items()
        }
        self.features = {name: torch.from_numpy(each[items]) for name, each in signals.item_features.items()}
        self.activity = torch.from_numpy(signals.activity[users, None])

    def scores(self, mix: Mapping[str, float | Tensor]) -> Tensor:
        """What `Mix(**mix).scorer` gives these pairs, as a function that torch can differentiate."""
        nothing = torch.zeros_like(self.vectors[0])

        def total(prefix: str) -> Tensor:
            present = [name for name in self.features if prefix + name in mix]
            return sum((mix[prefix + name] * self.features[name] for name in present), nothing)

        def blend(views: list[Tensor], recency: float | Tensor) -> Tensor:
            return sum((recency * view for view in views[1:]), views[0])

        vectors = mix["vectors"] * blend(self.vectors, mix["vectors_recency"])
        tables = (mix[name] * blend(views, mix["links_recency"]) for name, views in self.links.items())
        link_gain = torch.exp(total("links_by_") + mix["links_by_activity"] * self.activity)
        return vectors * torch.exp(total("vectors_by_")) + sum(tables, nothing) * link_gain + total("")


def shares(signals: Signals, mix: Mix, users: np.ndarray, listed: np.ndarray) -> dict[str, float]:
    """Each signal's part in the lead of listed items over random ones, as signals are switched on in turn."""
    random = np.random.default_rng(0).choice(signals.history_views[0].column, listed.shape)
    listed = np.where(listed >= 0, listed, random)
    terms, width = Terms(signals, users, np.hstack([listed, random])), listed.shape[1]
    stages = {
        "vectors": {"vectors"},
        "item_to_item": {"paths", "ease", "links"},
        "popularity": {"popularity"},
    }
    stages |= {"trend": {"trend"}} if "trend" in signals.item_features else {}
    stages |= {"recency": {"recency"}} if len(signals.user_views) > 1 else {}
    leads, off = [0.0], set().union(*stages.values())
    for words in stages.values():
        off -= words
        scores = terms.scores(vars(mix) | {name: 0.0 for name in vars(mix) if off & {*name.split("_")}})
        leads.append(float(scores[:, :width].mean() - scores[:, width:].mean()))
    parts = np.maximum(np.diff(leads), 0)
    return dict(zip(stages, (parts / max(parts.sum(), 1e-30)).tolist(), strict=True))
