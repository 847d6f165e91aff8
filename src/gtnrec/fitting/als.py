"""implicit's ALS, tuned on validation, as a baseline for `compare`. Importing this needs the `als` extra."""

from functools import cache

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from gtnrec import threads
from gtnrec.data.interactions import Interactions
from gtnrec.fitting.calibration import holdout_for, merit, validate
from gtnrec.fitting.job import Fitted, Job
from gtnrec.ranking.scorer import Scorer

FACTORS, ITERATIONS = 256, 10
FIRST_REGULARIZATION, FIRST_ALPHA, GRID_FACTOR, MOST_STEPS = 30.0, 10.0, 3.0, 4
# More confidence wants more regularization, so the two also move together.
MOVES = (1, 0), (-1, 0), (0, -1), (0, 1), (1, 1), (-1, -1)


def fit_als(log: Interactions, job: Job) -> Fitted:
    """Climb a geometric grid of regularization and alpha on an inner split, then refit on all of `log`."""
    seed = job.run.seed
    holdout = holdout_for(log, seed)

    @cache
    def attempt(point: tuple[int, int]) -> float:
        assert holdout is not None
        return merit(validate(factorise(holdout.train, seed, **_settings(point)), holdout))

    best = 0, 0
    while holdout is not None:
        nearby = ((best[0] + across, best[1] + up) for across, up in MOVES)
        better = (p for p in nearby if max(map(abs, p)) <= MOST_STEPS and attempt(p) > attempt(best))
        if (step := next(better, None)) is None:
            break
        best = step
    findings = {"factors": FACTORS, **_settings(best), "tried": attempt.cache_info().currsize}
    return Fitted(factorise(log, seed, **_settings(best)), findings)


def factorise(log: Interactions, seed: int, regularization: float, alpha: float) -> Scorer:
    edges = log.edges
    matrix = sparse.csr_matrix((edges.value, edges.column, edges.indptr), log.shape)
    with threads.serial_blas():  # implicit calls BLAS from each of its own threads
        als = AlternatingLeastSquares(
            FACTORS,
            regularization=regularization,
            alpha=alpha,
            dtype=np.float32,
            iterations=ITERATIONS,
            num_threads=threads.count(),
            random_state=seed,
        )
        als.fit(matrix, show_progress=False)
    return Scorer.of(edges, len(log.items), user_vectors=als.user_factors, item_vectors=als.item_factors)


def _settings(point: tuple[int, int]) -> dict[str, float]:
    return {
        "regularization": FIRST_REGULARIZATION * GRID_FACTOR ** point[0],
        "alpha": FIRST_ALPHA * GRID_FACTOR ** point[1],
    }
