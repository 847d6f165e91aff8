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

    @staticmethod
    def of_pairs(row: np.ndarray, column: np.ndarray, rows: int) -> "Rows":
        """Ones at the given places, which may come in any order and more than once."""
        row, column = np.divmod(np.unique((row.astype(np.int64) << 32) + column), 1 << 32)
        indptr = np.searchsorted(row, np.arange(rows + 1))
        return Rows(indptr, column.astype(np.int32), np.ones(len(row), np.float32))

    def matrix(self, columns: int) -> Any:
        from scipy import sparse

        return sparse.csr_array((self.value, self.column, self.indptr), (len(self.indptr) - 1, columns))

    def owners(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.indptr) - 1, dtype=np.int32), np.diff(self.indptr))

    def holds(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Whether there is an entry at each row and column. A column of -1 has none."""
        # np.isin is several times slower than searching the sorted keys.
        keys = np.append(np.sort(self.keys()), np.iinfo(np.int64).max)
        asked = (rows.astype(np.int64) << 32) + columns
        return (keys[np.searchsorted(keys, asked)] == asked) & (columns >= 0)

    def keys(self) -> np.ndarray:
        """One number for each entry's place, which ascends if each row's columns do."""
        return (self.owners().astype(np.int64) << 32) + self.column

    def row(self, row: int) -> np.ndarray:
        """One row's columns."""
        return self.column[self.indptr[row] : self.indptr[row + 1]]

    def select(self, rows: np.ndarray) -> "Rows":
        if len(rows) == 1:  # one user's list is mostly overhead
            first, end = self.indptr[rows[0]], self.indptr[rows[0] + 1]
            return Rows(np.array([0, end - first]), self.column[first:end], self.value[first:end])
        lengths = self.indptr[rows + 1] - self.indptr[rows]
        indptr = np.concatenate([[0], np.cumsum(lengths)])
        entries = np.repeat(self.indptr[rows] - indptr[:-1], lengths) + np.arange(indptr[-1])
        return Rows(indptr, self.column[entries], self.value[entries])

    def union(self, other: "Rows") -> "Rows":
        """Ones wherever either has an entry."""
        row, column = np.append(self.owners(), other.owners()), np.append(self.column, other.column)
        return Rows.of_pairs(row, column, len(self.indptr) - 1)

    def select_columns(self, kept: np.ndarray) -> "Rows":
        """Only the columns where `kept` is true, numbered anew."""
        rest = self.keep(kept[self.column])
        return rest._replace(column=(np.cumsum(kept, dtype=np.int32) - 1)[rest.column])

    def keep(self, chosen: np.ndarray) -> "Rows":
        """The entries where `chosen` is true."""
        before = np.concatenate([[0], np.cumsum(chosen)])
        return Rows(before[self.indptr], self.column[chosen], self.value[chosen])

    def with_values(self, value: np.ndarray) -> "Rows":
        return self._replace(value=value.astype(np.float32))
