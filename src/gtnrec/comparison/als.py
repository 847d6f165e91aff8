"""implicit's ALS, tuned on validation, as a baseline for `compare`. Importing this needs the `als` extra."""

from functools import cache

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from gtnrec.core import threads
from gtnrec.core.interactions import Interactions
from gtnrec.fitting.compile import Built
from gtnrec.fitting.validation import Validator, hold_out
from gtnrec.ranking.mix import Mix
from gtnrec.signals.inputs import Inputs
from gtnrec.signals.vectors import InnerProduct
from gtnrec.state.model_state import FitSettings, ModelState

FACTORS, ITERATIONS = 256, 10
FIRST_REGULARIZATION, FIRST_ALPHA, GRID_FACTOR, MOST_STEPS = 30.0, 10.0, 3.0, 4
# More confidence wants more regularization, so the two also move together.
MOVES = (1, 0), (-1, 0), (0, -1), (0, 1), (1, 1), (-1, -1)


def fit_als(log: Interactions, seed: int) -> ModelState:
    """Climb a geometric grid of regularization and alpha on an inner split, then refit on all of `log`."""
    best, tuning = (0, 0), "untuned, because the training part is too small to validate on"
    if (holdout := hold_out(log, seed)) is not None:
        part = Inputs.of(holdout.train)
        validator = Validator.of(holdout, part.history)

        @cache
        def merit(point: tuple[int, int]) -> float:
            return float(validator.merits_alone(factorise(part, seed, **_settings(point))).mean())

        while better := next((point for point in _around(best) if merit(point) > merit(best)), None):
            best = better
        tried = merit.cache_info().currsize
        tuning = f"the best of {tried} settings on validation. Its fit time includes that search"
    inputs, settings = Inputs.of(log), _settings(best)
    signal = factorise(inputs, seed, **settings)
    chosen = "regularization {regularization:.4g} and alpha {alpha:.4g}".format(**settings)
    report = {"caveat": f"ALS has {FACTORS} factors, {chosen}: {tuning}."}
    return Built(inputs, [signal], Mix.of_one(signal), report=report).compile(FitSettings("als"))


def factorise(inputs: Inputs, seed: int, regularization: float, alpha: float) -> InnerProduct:
    log, edges = inputs.log, inputs.log.edges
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
    return InnerProduct.of(als.user_factors, als.item_factors, inputs, training=None)


def _around(point: tuple[int, int]) -> list[tuple[int, int]]:
    nearby = ((point[0] + across, point[1] + up) for across, up in MOVES)
    return [each for each in nearby if max(map(abs, each)) <= MOST_STEPS]


def _settings(point: tuple[int, int]) -> dict[str, float]:
    return {
        "regularization": FIRST_REGULARIZATION * GRID_FACTOR ** point[0],
        "alpha": FIRST_ALPHA * GRID_FACTOR ** point[1],
    }
