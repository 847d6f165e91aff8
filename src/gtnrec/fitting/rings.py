"""Building a model without the pairs that rings push, which then count only for their own users."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gtnrec.auditing.rings import find_rings
from gtnrec.core.arrays import thinned
from gtnrec.core.history import History
from gtnrec.core.interactions import Interactions
from gtnrec.fitting.compile import Built
from gtnrec.ranking.mix import Mix
from gtnrec.ranking.scorer import hiding
from gtnrec.signals.rings import RingTastes, pushed_pairs
from gtnrec.signals.weighting import WHOLE

SAMPLE_USERS = 64


def around_rings(log: Interactions, build: Callable[[Interactions], Built]) -> Built:
    """What `build` makes of the other pairs, with every user's whole history."""
    rings = find_rings(log)
    is_pushed = pushed_pairs(log, rings.of_user, rings.of_item)
    built = build(log.select_edges(~is_pushed))
    found = {
        "rings": len(rings.strongest),
        "users": int(np.count_nonzero(rings.of_user)),
        "pairs": int(is_pushed.sum()),
    }
    built = replace(built, report=built.report | {"rings": found})
    if not is_pushed.any():
        return built

    inputs, trust = built.inputs, built.inputs.trust
    if trust is not None:
        trust = np.ones(len(is_pushed), np.float32)
        trust[~is_pushed] = inputs.trust
    whole = replace(inputs, log=log, trust=trust, history=History.of_log(log, trust, inputs.history.span))
    tastes = RingTastes.of(log.select_edges(is_pushed), rings.of_user, rings.of_item)
    return replace(
        built,
        inputs=whole,
        signals=[*built.signals, tastes],
        mix=_with_tastes(built.mix, built),
        next_mix=built.next_mix and _with_tastes(built.next_mix, built),
    )


def _with_tastes(mix: Mix, built: Built) -> Mix:
    """Validation holds no pushed pair. So an item that half a ring has rises to a usual best score."""
    history = built.inputs.history
    sample = history.select(thinned(np.flatnonzero(history.pairs.lengths()), SAMPLE_USERS))
    scorer = mix.scorer(built.signals, len(built.inputs.log.items))
    best = scorer.top_k(mix.user_side(built.signals, sample).with_own(hiding(sample.pairs)), 1).scores
    weight = float(np.median(best[best > -np.inf]) - scorer.bias.min()) if (best > -np.inf).any() else 1.0
    return replace(mix, weights=mix.weights | {RingTastes.name: {WHOLE: 2 * weight}})
