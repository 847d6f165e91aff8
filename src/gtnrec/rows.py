"""Sparse rows as three plain arrays: kernels take them as they are, and loading them needs no SciPy."""

from typing import Any, NamedTuple

import numpy as np


class Rows(NamedTuple):
    indptr: np.ndarray  # int64
    column: np.ndarray  # int32
    value: np.ndarray  # float32

    @staticmethod
    def empty(rows: int) -> "Rows":
        return Rows(np.zeros(rows + 1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))

    @staticmethod
    def of(matrix: Any) -> "Rows":
        """From a SciPy CSR matrix."""
        return Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype("f4"))

    def matrix(self, columns: int) -> Any:
        from scipy import sparse

        return sparse.csr_array((self.value, self.column, self.indptr), (len(self.indptr) - 1, columns))

    def owners(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.indptr) - 1, dtype=np.int32), np.diff(self.indptr))

    def select(self, rows: np.ndarray) -> "Rows":
        lengths = self.indptr[rows + 1] - self.indptr[rows]
        indptr = np.concatenate([[0], np.cumsum(lengths)])
        entries = np.repeat(self.indptr[rows] - indptr[:-1], lengths) + np.arange(indptr[-1])
        return Rows(indptr, self.column[entries], self.value[entries])

    def keep(self, chosen: np.ndarray) -> "Rows":
        """The entries where `chosen` is true."""
        before = np.concatenate([[0], np.cumsum(chosen)])
        return Rows(before[self.indptr], self.column[chosen], self.value[chosen])

    def with_values(self, value: np.ndarray) -> "Rows":
        return self._replace(value=value.astype(np.float32))
