"""implicit's arguments and results, which are arrays of row numbers, to ours and back."""

from typing import Any

import numpy as np

from gtnrec.core.arguments import check_number
from gtnrec.core.errors import InputError
from gtnrec.core.rows import Rows
from gtnrec.ranking.filters import NO_RULES, Rules
from gtnrec.ranking.scorer import Lists
from gtnrec.settings import LONGEST_LIST

Found = tuple[np.ndarray, np.ndarray]
# implicit's score for an item that was filtered out, and is listed only to fill the array.
FILTERED = np.finfo(np.float32).min


def checked_ids(ids: Any, size: int) -> np.ndarray:
    if type(ids) is int and 0 <= ids < size:  # the tests below would take a tenth of one list's time
        return np.array([ids])
    rows = np.ravel(ids)
    if len(rows) and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= size):
        raise IndexError(f"Ids must be whole numbers from 0 to {size - 1}.")
    return rows.astype(np.int64)


def liked_rows(matrix: Any, rows: int, width: int) -> Rows:
    if getattr(matrix, "format", None) != "csr":
        raise InputError("user_items needs to be a CSR sparse matrix.")
    if len(matrix.indptr) - 1 != rows:
        raise InputError("user_items must contain 1 row for every user in userid.")
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    found = Rows.of(matrix)
    return found if matrix.shape[-1] <= width else found.keep(found.column < width)


def are_same(given: Rows, own: Rows) -> bool:
    return given.indptr.tobytes() == own.indptr.tobytes() and given.column.tobytes() == own.column.tobytes()


def rules_and_length(size: int, only: Any, without: Any, length: int) -> tuple[Rules, int]:
    """The rules, and the length of the lists."""
    check_number("N", length, 1, LONGEST_LIST)
    if only is None and without is None:
        return NO_RULES, length
    open_ = np.full(size, only is None)
    if only is not None:
        open_[checked_ids(list(only), size)] = True
        length = max(1, min(length, int(open_.sum())))
    if without is not None:
        open_[checked_ids(list(without), size)] = False
    return Rules(open_), length


def shaped(lists: Lists, length: int, asked: Any, among: Rules, size: int) -> Found:
    """Arrays of one width, as implicit gives: short lists end in filtered items, and past those in -1."""
    items, scores = lists
    if type(asked) is int and items.item(-1) >= 0:
        return items[0], scores[0]
    for row in (items[:, -1] < 0).nonzero()[0]:
        listed = items[row][items[row] >= 0]
        spare = np.setdiff1d(np.arange(size) if among.open is None else np.flatnonzero(among.open), listed)
        spare = spare[: items.shape[1] - len(listed)]
        items[row, len(listed) : len(listed) + len(spare)], scores[row, len(listed) :] = spare, FILTERED
    if np.ndim(asked) == 0:
        end = np.count_nonzero(items >= 0)
        return items[0, :end], scores[0, :end]
    if missing := length - items.shape[1]:  # implicit's evaluator reads N columns without checking
        items = np.pad(items, ((0, 0), (0, missing)), constant_values=-1)
        scores = np.pad(scores, ((0, 0), (0, missing)), constant_values=FILTERED)
    return items, scores
