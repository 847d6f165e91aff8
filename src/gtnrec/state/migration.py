"""Opening format 1, which holds only the sum of its signals: p, q, b, r and B, with the weights in them.

Those arrays become signals that each have the weight 1. The weights that `fit` found wait in
`mix_once_rebuilt` until an update builds the real signals from the log.
"""

import ast
import re
from dataclasses import fields
from typing import Any

import numpy as np

from gtnrec.core.arrays import norms, unit
from gtnrec.core.history import History
from gtnrec.core.rows import Rows
from gtnrec.io.logs.reading import Reading
from gtnrec.io.logs.weights import parse_event_weights
from gtnrec.models.recipes import Training
from gtnrec.ranking.mix import ACTIVITY, Mix, UserSide
from gtnrec.ranking.repeats import with_repeats
from gtnrec.signals.base import Signal
from gtnrec.signals.ease import PLAIN_SIDE, Ease, PlainEase
from gtnrec.signals.inputs import Inputs
from gtnrec.signals.paths import RP3_BETA, Paths
from gtnrec.signals.popularity import Norm, Popularity, UserCount
from gtnrec.signals.repeats import Repeats
from gtnrec.signals.trend import Trend
from gtnrec.signals.vectors import InnerProduct, Vectors
from gtnrec.signals.weighting import RECENT, WHOLE, WHOLE_ONLY, Weighting
from gtnrec.state.layout import Arrays, unpack_log, unpack_rows
from gtnrec.state.model_state import FitSettings, ModelState

Info = dict[str, Any]
_EASE_SIDES = {"quick": 1000, "normal": 6000, "high": 10_000}
_RENAMED = {"spread": "init_std", "decay": "weight_decay"}
_NOT_REPORTED = {
    "training",
    "mix",
    "scales",
    "ridge",
    "clock",
    "updates",
    "pairs_at_fit",
    "cleaning_threshold",
}


def from_format_1(arrays: Arrays, info: Info) -> ModelState:
    """A state that gives the file's lists, for stored users and for baskets."""
    log, links = unpack_log(arrays), unpack_rows(arrays, "history")
    # A pair that was set aside had the weight 0 in r, and "now" was the time of the very last event.
    trust = (links.value != 0).astype(np.float32) if info.get("cleaning_threshold") else None
    span = (0, 0) if log.time is None else (int(log.time.min()), int(log.time.max()))
    history, settings = History.of_log(log, trust, span), _settings(info)
    inputs = Inputs(log, log, history, settings.effort)
    if "mix" in info:
        signals, mix = _mixed(arrays, info, inputs, settings.training)
    else:
        signals = [_alone(arrays, info, inputs, settings.training)]
        mix = Mix.of_one(signals[0])
    signals.append(Repeats())
    if not any(isinstance(signal, Paths | PlainEase) for signal in signals):
        links = Rows.empty(len(log.users))
    parameters = arrays.get("parameters")
    if parameters is not None:  # a node with no vector kept its random start
        has_vector = np.concatenate([norms(arrays["user_vectors"]), norms(arrays["item_vectors"])]) > 0
        parameters = parameters * has_vector[:, None]
    return ModelState(
        log=log,
        span=span,
        trust=trust,
        signals=tuple(signals),
        mix=with_repeats(mix, signals, history, len(log.items)),
        stored_users=UserSide(arrays["user_vectors"], links),
        settings=settings,
        parameters=parameters,
        mix_once_rebuilt=_real_mix(info, signals, mix.usual_activity) if "mix" in info else None,
        reading=_reading(info),
        pairs_at_fit=info.get("pairs_at_fit", len(log.edge_item)),
        updates=info.get("updates", 0),
        report={name: value for name, value in info.items() if name not in _NOT_REPORTED},
    )


def _settings(info: Info) -> FitSettings:
    training = None
    if "training" in info:
        renamed = {_RENAMED.get(name, name): value for name, value in info["training"].items()}
        training = Training(
            **{each.name: renamed[each.name] for each in fields(Training) if each.name in renamed}
        )
    has_user_features = any(re.match(r"Features of \S+ users", note) for note in info.get("features", ()))
    chosen = {name: info[name] for name in ("model", "recipe", "effort", "clean", "seed")}
    return FitSettings(**chosen, training=training, has_user_features=has_user_features)


def _alone(arrays: Arrays, info: Info, inputs: Inputs, training: Training | None) -> Signal:
    """The one signal of a model with no mix."""
    if info["model"] == "popularity":
        return UserCount(arrays["bias"])
    if info["model"] == "ease":
        return PlainEase(unpack_rows(arrays, "neighbours"), WHOLE_ONLY, info["ridge"], PLAIN_SIDE)
    users, items = arrays["user_vectors"], arrays["item_vectors"]
    return InnerProduct.of(users, items, inputs, training, is_format_1=True)


def _mixed(arrays: Arrays, info: Info, inputs: Inputs, training: Training | None) -> tuple[list[Signal], Mix]:
    """The signals of the auto recipe, and the mix under which they give the file's scores."""
    old, recency, trend_half_life = info["mix"], info["clock"]["recency"], info["clock"]["trend"]
    users, items, bias = arrays["user_vectors"], arrays["item_vectors"], arrays["bias"]
    pairs, weighting = inputs.history.pairs, Weighting((WHOLE, RECENT), recency) if recency else WHOLE_ONLY
    if recency:  # p held the direction of the user's recent items too
        recent = inputs.history.recent_pairs(recency).times(unit(items))
        users = users - np.float32(old["vectors_recency"]) * unit(recent)
    signals: list[Signal] = [
        Vectors.of(users, items, inputs, training, weighting, is_format_1=True),
        Norm(np.zeros(len(items), np.float32)),
        Paths(
            unpack_rows(arrays, "neighbours"), weighting, 40 if inputs.effort == "quick" else 100, RP3_BETA
        ),
    ]
    weights = {
        "vectors": _terms(1.0, old["vectors_recency"], recency),
        "paths": _terms(1.0, old["links_recency"], recency),
        "popularity": {"popularity": 1.0},
    }
    if info["ridge"] is not None:  # its table is part of that of the paths
        signals.append(Ease(Rows.empty(len(items)), weighting, info["ridge"], _EASE_SIDES[inputs.effort]))
    if trend_half_life:
        trend = Trend(np.float32(old["trend"]) * Trend.of(inputs, trend_half_life).values, trend_half_life)
        signals += [Popularity(bias - trend.item_side()["trend"]), trend]
        weights["trend"] = {"trend": 1.0}
    else:
        signals.append(Popularity(bias))
    has_pairs = pairs.row_sums(pairs.value) > 0
    usual_activity = float(inputs.history.activity[has_pairs].mean())
    return signals, Mix(weights, {"paths": {ACTIVITY: old["links_by_activity"]}}, usual_activity)


def _real_mix(info: Info, signals: list[Signal], usual_activity: float) -> Mix:
    """The weights that `fit` found, for signals that are built from the log."""
    old, recency = info["mix"], info["clock"]["recency"]
    features = [signal.name for signal in signals if isinstance(signal, Popularity | Trend)]
    weights = {name: {name: old[name]} for name in features}
    weights["vectors"] = _terms(max(old["vectors"], 1e-6), old["vectors_recency"], recency)
    powers = {"vectors": {name: old[f"vectors_by_{name}"] for name in ("norm", *features)}}
    for table, scale in info["scales"].items():
        weights[table] = _terms(old[table] * scale, old["links_recency"], recency)
        powers[table] = {name: old[f"links_by_{name}"] for name in (ACTIVITY, *features)}
    return Mix(weights, powers, usual_activity)


def _terms(weight: float, recent_share: float, half_life: float | None) -> dict[str, float]:
    return {WHOLE: weight, RECENT: weight * recent_share} if half_life else {WHOLE: weight}


def _reading(info: Info) -> Reading:
    """Format 1 kept only some of the column options."""
    options = {name: str(value) for name, value in info["columns"].items() if name != "event_weights"}
    named = [name for name in options.values() if name.lower() != "none"]
    # The time column is named only in the summary: "Columns: user = 'a', item = 'b', time = 'c'."
    chosen = next((line for line in info.get("log", ()) if line.startswith("Columns: ")), "")
    if time := re.search(r""", time = ('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")""", chosen):
        options["time_col"] = ast.literal_eval(time[1])
    return Reading(options, named, event_weights=parse_event_weights(info["columns"].get("event_weights")))
