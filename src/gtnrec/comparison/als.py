"""implicit's ALS, tuned on validation, as a baseline for `compare`. Importing this needs the `als` extra."""

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from gtnrec.comparison.search import Point, climb
from gtnrec.core import threads
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.fitting.defaults import K
from gtnrec.fitting.validation import Validator
from gtnrec.ranking.scorer import Queries, Scorer, hiding
from gtnrec.signals.inputs import Inputs
from gtnrec.signals.vectors import InnerProduct

FACTORS, ITERATIONS = 256, 10
# Every setting that is tried goes on from the same factors, which takes few iterations.
FIRST_ITERATIONS, FURTHER_ITERATIONS = 3, 2
FIRST_REGULARIZATION, FIRST_ALPHA, GRID_FACTOR, MOST_STEPS = 30.0, 10.0, 3.0, 4
# More confidence wants more regularization, so the two also move together.
MOVES = (0, 1), (1, 0), (-1, 0), (0, -1), (1, 1), (-1, -1)
Factors = tuple[np.ndarray, np.ndarray]  # of the users and of the items


def tune(part: Inputs, validator: Validator, seed: int) -> tuple[InnerProduct, dict[str, float], int]:
    """Climb a geometric grid. Returns the best model, its settings and the number that were tried."""
    start = factorise(part.log, seed, settings_at((0, 0)), FIRST_ITERATIONS)
    best, factors = -np.inf, start
    users, history = validator.holdout.users, validator.history

    def merit(point: Point) -> float:
        nonlocal best, factors
        own = factorise(part.log, seed, settings_at(point), FURTHER_ITERATIONS, start)
        queries = Queries(own[0][users], Rows.empty(len(users)), hiding(history.pairs))
        found = float(validator.merits(Scorer.of_vectors(own[1]).top_k(queries, K).items).mean())
        if found > best:
            best, factors = found, own
        return found

    found = climb(merit, MOVES, MOST_STEPS)
    return InnerProduct.of(*factors, part, training=None), settings_at(found.point), found.tried


def fit(inputs: Inputs, seed: int, settings: dict[str, float]) -> InnerProduct:
    factors = factorise(inputs.log, seed, settings, ITERATIONS)
    return InnerProduct.of(*factors, inputs, training=None)


def factorise(
    log: Interactions,
    seed: int,
    settings: dict[str, float],
    iterations: int,
    start: Factors | None = None,
) -> Factors:
    edges = log.edges
    matrix = sparse.csr_matrix((edges.value, edges.column, edges.indptr), log.shape)
    with threads.serial_blas():  # implicit calls BLAS from each of its own threads
        als = AlternatingLeastSquares(
            FACTORS,
            **settings,
            dtype=np.float32,
            iterations=iterations,
            num_threads=threads.count(),
            random_state=seed,
        )
        if start is not None:
            als.user_factors, als.item_factors = (each.copy() for each in start)
        als.fit(matrix, show_progress=False)
    return als.user_factors, als.item_factors


def settings_at(point: Point) -> dict[str, float]:
    return {
        "regularization": FIRST_REGULARIZATION * GRID_FACTOR ** point[0],
        "alpha": FIRST_ALPHA * GRID_FACTOR ** point[1],
    }
