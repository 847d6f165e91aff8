"""A SciPy sparse matrix of users × items as a log."""

from typing import Any

import numpy as np

from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.core.negatives import DISLIKE
from gtnrec.core.vocabulary import Vocabulary
from gtnrec.io.logs.summary import Summary
from gtnrec.io.logs.weights import LARGEST, SMALLEST
from gtnrec.io.tables.limits import MOST_EMPTY, MOST_ROWS, check_size


def read_matrix(matrix: Any, weighted: bool) -> tuple[Interactions, Summary]:
    """Ids are row and column numbers. Values are weights, unless they are all equal or `weighted` is off."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError("A matrix must be users × items, and hold real numbers.")
    check_size("The matrix", matrix.nnz, MOST_ROWS, "values")
    advice = "Ids are not row numbers: give a table of them."
    check_size("The matrix", sum(matrix.shape) - 2 * matrix.nnz, MOST_EMPTY, "empty rows and columns", advice)
    matrix = matrix.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()  # the caller's matrix stays as it is
        matrix.sum_duplicates()
    users, items = matrix.shape
    user = np.repeat(np.arange(users, dtype=np.int32), np.diff(matrix.indptr))
    item, values = matrix.indices.astype(np.int32), matrix.data
    if len(bad := np.flatnonzero(~(np.abs(values) <= LARGEST))):
        n = bad[0]
        raise InputError(
            f"Row {user[n]}, column {item[n]} of the matrix is {values[n]}, not a finite weight."
        )
    rows, is_given = len(values), values != 0
    user, item, values = user[is_given], item[is_given], values[is_given].astype(np.float32)
    positive = values[values > 0]
    weighted = weighted and len(positive) > 0 and bool(positive.min() != positive.max())
    weight = np.where(values > 0, np.maximum(values, SMALLEST), 1).astype(np.float32) if weighted else None
    units = np.where(values > 0, 1, DISLIKE).astype(np.float32) if len(positive) < len(values) else None
    ids = Vocabulary(np.arange(users)), Vocabulary(np.arange(items))
    summary = Summary("the matrix", rows).leaving_out(rows - len(positive), "a weight of zero or less")
    hints = ["The values of the matrix are weights."] if weighted else []
    return Interactions(*ids, user, item, weight=weight, units=units), summary.noting(*hints)
