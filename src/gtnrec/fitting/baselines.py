"""The two models that train no embeddings."""

from functools import cache

import numpy as np

from gtnrec.data.interactions import Interactions
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting.calibration import holdout_for, merit, validate
from gtnrec.fitting.job import Fitted, Job
from gtnrec.ranking.links import Ease
from gtnrec.ranking.scorer import Scorer
from gtnrec.rows import Rows

# The side of the largest matrix that `--model ease` inverts: 0.9 GB, several times over.
EASE_MOST = 15_000
FIRST_RIDGE, RIDGE_FACTOR, MOST_RIDGE_STEPS = 300.0, 2.5, 8


def fit_popularity(log: Interactions, job: Job) -> Fitted:
    return Fitted(popularity(log))


def popularity(log: Interactions) -> Scorer:
    return Scorer.of(log.edges, len(log.items), bias=log.item_degree.astype(np.float32))


def fit_ease(log: Interactions, job: Job) -> Fitted:
    holdout = holdout_for(log, job.run.seed)
    ridge = FIRST_RIDGE if holdout is None else tune_ease(Ease(holdout.train, EASE_MOST), holdout)[0]
    ease = Ease(log, EASE_MOST)
    if len(ease.chosen) < np.count_nonzero(log.item_degree):
        job.voice.say(f"EASE covers only the {EASE_MOST:,} most popular items.")
    scorer = Scorer.of(log.edges, len(log.items), neighbours=ease.table(ridge))
    return Fitted(scorer, {"ridge": ridge, "ease_items": len(ease.chosen)})


def tune_ease(ease: Ease, holdout: Holdout) -> tuple[float, Rows]:
    """Climb a geometric grid of ridges to the best on `holdout`."""
    log = holdout.train

    @cache
    def attempt(step: int) -> tuple[float, Rows]:
        table = ease.table(FIRST_RIDGE * RIDGE_FACTOR**step)
        return merit(validate(Scorer.of(log.edges, len(log.items), neighbours=table), holdout)), table

    best = 0
    for direction in (-1, 1):
        while abs(best) < MOST_RIDGE_STEPS and attempt(best + direction)[0] > attempt(best)[0]:
            best += direction
    return FIRST_RIDGE * RIDGE_FACTOR**best, attempt(best)[1]
