"""Add noise to a training file: how well is it found, and how much recall is left on the clean test file?"""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import gtnrec
from benchmarks.harness.models import fit, log_accuracy
from gtnrec.auditing.rings import find_rings
from gtnrec.auditing.run import audit_log
from gtnrec.comparison.baselines import Baselines
from gtnrec.core.interactions import SET_ASIDE_BELOW
from gtnrec.evaluation.noise import KINDS, add_noise
from gtnrec.fitting.compile import Built
from gtnrec.io.logs.read import read_log
from gtnrec.models import specs
from gtnrec.models.training.trainer import Trainer
from gtnrec.ranking.mix import Mix
from gtnrec.settings import FitOptions
from gtnrec.signals.inputs import Inputs
from gtnrec.state.model_state import FitSettings

SHARE = 0.3
LATE_SHARE, SLICES = 0.05, 8
MODELS = {
    "default": {},
    "no_clean": {"clean": False},
    "gtn": {"recipe": "softmax"},
    "lightgcn": {"model": "lightgcn", "recipe": "softmax"},
}


def detection(log, added):
    table = audit_log(log, find_rings(log), Trainer(specs.MODELS["gtn"]))
    found = {"real_flagged": table["suspect"][~added].mean()}
    if added.any():
        user, item = np.log(np.diff(log.edges.indptr))[log.edge_user], np.log(log.item_degree[log.edge_item])
        # The best of four detectors that see only degrees, picked with the answers in hand.
        by_degree = [roc_auc_score(added, sign * score) for score in (item, user + item) for sign in (1, -1)]
        found |= {name: roc_auc_score(~added, table[name]) for name in ("reliability", "trend_weight")}
        found |= {"degree": max(by_degree), "added_flagged": table["suspect"][added].mean()}
    return found


def als(log):
    """Tuned on validation, as in `compare`."""
    (signal,) = next(Baselines(log, FitOptions()).als()).ranker.signals
    return gtnrec.Recommender(Built(Inputs.of(log), [signal], Mix.of_one(signal)).compile(FitSettings("als")))


def noise(given):
    for data in given.data_sets("gowalla", "online-retail", "ml-latest-small"):
        clean, test = data.log(), read_log(data.test)[0]
        for kind in ("none", *KINDS):
            log, added = add_noise(clean, *(("uniform", 0) if kind == "none" else (kind, SHARE)))
            row = {"data": data.name, "kind": kind} | detection(log, added)
            for model in given.chosen([*MODELS, "als"]):
                fitted = als(log) if model == "als" else fit(log, device=given.device, **MODELS[model])
                row[model] = log_accuracy(fitted, test)["recall"]
            yield row


def noisy_updates(given):
    """A cleaned model takes in noisy pairs in one slice, and in small ones that a quick look judges."""
    for data in given.data_sets("gowalla"):
        (log, added), test = add_noise(data.log(), "uniform", SHARE), read_log(data.test)[0]
        pairs = pd.DataFrame(
            {"user_id": log.users.ids[log.edge_user], "item_id": log.items.ids[log.edge_item]}
        )
        late = np.random.default_rng(0).permutation(len(pairs))[: round(LATE_SHARE * len(pairs))]
        stale = gtnrec.fit(pairs.drop(late), quiet=True)
        for slices in (0, 1, SLICES):
            model, row = stale, {"data": data.name, "slices": slices}
            for part in np.array_split(late, slices) if slices else ():
                model = gtnrec.update(model, pairs.iloc[part], quiet=True)
            if slices:  # the model now has the whole log's pairs, in their order
                is_aside = model.state.trust[late] < SET_ASIDE_BELOW
                row |= {
                    "added_aside": is_aside[added[late]].mean(),
                    "real_aside": is_aside[~added[late]].mean(),
                }
            yield row | {"recall": log_accuracy(model, test)["recall"]}


def regret(given):
    """Does low reliability mark the pairs that people regretted?"""
    for name, file, key, sign in (
        ("ml-latest-small", "ratings.csv", ["userId", "movieId"], "rating <= 2"),
        ("online-retail", "log.csv.gz", ["CustomerID", "StockCode"], "Quantity < 0"),
    ):
        log = pd.read_csv(given.data_set(name).folder / file, dtype=dict.fromkeys(key, str))
        table = gtnrec.audit(log, quiet=True)
        pairs = pd.MultiIndex.from_frame(table[["user_id", "item_id"]])
        is_regretted = pairs.isin(pd.MultiIndex.from_frame(log.query(sign)[key]))
        scores = {each: roc_auc_score(~is_regretted, table[each]) for each in ("reliability", "trend_weight")}
        yield {"data": name, "regretted_share": is_regretted.mean()} | scores
