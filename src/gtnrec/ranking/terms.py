"""Each signal's value for chosen users and items, so that any mix of them can be scored in milliseconds."""

from dataclasses import replace

import numpy as np

from gtnrec.kernels.cpu import links, pairs
from gtnrec.kernels.cpu.rerank import mix_terms
from gtnrec.kernels.cpu.runtime import even, spread
from gtnrec.ranking.mix import Mix
from gtnrec.ranking.signals import Signals


class Terms:
    def __init__(self, signals: Signals, users: np.ndarray, items: np.ndarray) -> None:
        """`items` has a row for each of `users`, padded with -1."""
        self.signals, self.users, self.items = signals, users, np.ascontiguousarray(items, np.int32)
        items, width = np.maximum(self.items, 0), len(signals.item_vectors)
        ends = np.repeat(np.arange(len(users)), items.shape[1]) + width, items.ravel().astype(np.int64)
        tables = (np.vstack([signals.item_vectors, view[users]]) for view in signals.user_views)
        values = [pairs.dots(table, *ends).reshape(items.shape) for table in tables]
        views = [view.select(users) for view in signals.history_views]
        values += [links.product_at(view, t, items, width) for t in signals.tables.values() for view in views]
        self.values = np.stack(values, axis=1)

    def scores(self, mix: Mix) -> np.ndarray:
        """What `mix.scorer(signals)` gives these pairs."""
        in_vectors, in_links = mix.view_weights(self.signals)
        weights = in_vectors + [
            getattr(mix, name) * view for name in self.signals.tables for view in in_links
        ]
        scales = mix.gains(self.signals), mix.activity(self.signals)[self.users]
        out = np.empty(self.items.shape, np.float32)
        arguments = self.items, self.values, np.array(weights, np.float32), len(in_vectors), *scales, out
        spread(mix_terms, even(*self.items.shape[:2]), *arguments)
        return out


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
        scores = terms.scores(replace(mix, **{name: 0.0 for name in vars(mix) if off & {*name.split("_")}}))
        leads.append(float(scores[:, :width].mean() - scores[:, width:].mean()))
    parts = np.maximum(np.diff(leads), 0)
    return dict(zip(stages, (parts / max(parts.sum(), 1e-30)).tolist(), strict=True))
