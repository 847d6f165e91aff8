"""Fitting and scoring a log that has been read already."""

import gtnrec
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting.fit import checked, fit_log
from gtnrec.settings import FitOptions


def fit(log, **options):
    """`gtnrec.fit` for a log that has been read already."""
    return gtnrec.Recommender(fit_log(log, checked(FitOptions(quiet=True, **options))))


def log_accuracy(model, test):
    """`model.evaluate` for a test that has been read already."""
    holdout = Holdout.of(model.log, test)
    return model.ranker.score(
        model.requests.for_users(test.users.ids[test.user_degree > 0], 20), holdout
    ).means()
