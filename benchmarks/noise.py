"""Add noise to a training file: how well is it found, and how much recall is left on the clean test file?"""

import numpy as np
from common import FILES, files, fit, log_accuracy, parser, report
from sklearn.metrics import roc_auc_score

import gtnrec
from gtnrec.auditing.rings import find_rings
from gtnrec.auditing.run import audit_log
from gtnrec.comparison.baselines import Baselines
from gtnrec.evaluation.noise import KINDS, add_noise
from gtnrec.fitting.compile import Built
from gtnrec.io.logs.read import read_log
from gtnrec.models import specs
from gtnrec.models.training.trainer import Trainer
from gtnrec.ranking.mix import Mix
from gtnrec.settings import FitOptions
from gtnrec.signals.inputs import Inputs
from gtnrec.state.model_state import FitSettings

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


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "--sets", nargs="+", choices=FILES, default=["gowalla", "yelp2018", "online-retail"]
    )
    arguments.add_argument("--shares", nargs="+", type=float, default=[0, 0.1, 0.3, 0.5])
    arguments.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    arguments.add_argument("--models", nargs="*", choices=[*MODELS, "als"], default=[*MODELS, "als"])
    given = arguments.parse_args()
    for name in given.sets:
        clean, test = (read_log(path)[0] for path in files(given.data, name))
        for share in given.shares:
            for kind in given.kinds if share else ["uniform"]:
                log, added = add_noise(clean, kind, share)
                row = detection(log, added)
                for model in given.models:
                    fitted = als(log) if model == "als" else fit(log, **MODELS[model])
                    row[model] = log_accuracy(fitted, test)["recall"]
                    if model == "default":
                        row["set_aside"] = fitted.info()["set_aside"] / len(added)
                report(data=name, kind=kind if share else "none", share=share, **row)


if __name__ == "__main__":
    main()
