"""Add noise to a training file: how well is it found, and how much recall is left on the clean test file?"""

from dataclasses import replace

import numpy as np
from common import FILES, files, fit, parser, report, scorer_accuracy, yardstick_als
from sklearn.metrics import roc_auc_score

from gtnrec.auditing.run import audit_log
from gtnrec.core.console import Console
from gtnrec.evaluation.noise import KINDS, add_noise
from gtnrec.io.logs.read import read_log
from gtnrec.comparison.als import fit_als
from gtnrec.fitting.fit import plan
from gtnrec.ranking.scorer import Scorer

MODELS = {
    "default": {},
    "no_clean": {"clean": False},
    "gtn": {"recipe": "softmax"},
    "lightgcn": {"model": "lightgcn", "recipe": "softmax"},
}


def detection(log, added, job):
    table = audit_log(log, job)
    found = {"real_flagged": table["suspect"][~added].mean()}
    if added.any():
        user, item = np.log(np.diff(log.edges.indptr))[log.edge_user], np.log(log.item_degree[log.edge_item])
        # The best of four detectors that see only degrees, picked with the answers in hand.
        by_degree = [roc_auc_score(added, sign * score) for score in (item, user + item) for sign in (1, -1)]
        found |= {name: roc_auc_score(~added, table[name]) for name in ("reliability", "trend_weight")}
        found |= {"degree": max(by_degree), "added_flagged": table["suspect"][added].mean()}
    return found


def als_scorer(name, log, job):
    """The yardstick's settings on the two large sets, where tuning takes minutes; else tuned."""
    if name not in ("gowalla", "yelp2018"):
        return fit_als(log, replace(job, run=replace(job.run, device="cpu"))).scorer
    als = yardstick_als(log.edges.matrix(len(log.items)))
    return Scorer.of(log.edges, len(log.items), user_vectors=als.user_factors, item_vectors=als.item_factors)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", choices=FILES, default=list(FILES)[:3])
    arguments.add_argument("--shares", nargs="+", type=float, default=[0, 0.1, 0.3, 0.5])
    arguments.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    arguments.add_argument("--models", nargs="*", choices=[*MODELS, "als"], default=[*MODELS, "als"])
    given = arguments.parse_args()
    job = plan({}, Console(quiet=True))[1]
    for name in given.sets:
        clean, test = (read_log(path)[0] for path in files(given.data, name))
        for share in given.shares:
            for kind in given.kinds if share else ["uniform"]:
                log, added = add_noise(clean, kind, share)
                row = detection(log, added, job)
                for model in given.models:
                    if model == "als":
                        scorer = als_scorer(name, log, job)
                    else:
                        fitted = fit(log, **MODELS[model])
                        scorer = fitted.scorer
                    row[model] = scorer_accuracy(scorer, log, test)["recall"]
                    if model == "default":
                        row["set_aside"] = fitted.info()["set_aside"] / len(added)
                report(data=name, kind=kind if share else "none", share=share, **row)


if __name__ == "__main__":
    main()
