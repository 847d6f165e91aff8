"""A CSR matrix as three plain arrays: kernels take them as they are, and loading them needs no SciPy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gtnrec.core.arrays import distinct, ranges

_NO_COLUMNS, _NO_VALUES = np.zeros(0, np.int32), np.zeros(0, np.float32)


class Rows(NamedTuple):
    """One user's list is mostly the overhead of calls, so some methods take a shorter way for one row."""

    indptr: np.ndarray  # (rows + 1,) int64: where each row's entries begin
    column: np.ndarray  # (entries,) int32
    value: np.ndarray  # (entries,) float32

    @staticmethod
    def empty(rows: int) -> Rows:
        return Rows(np.zeros(rows + 1, np.int64), _NO_COLUMNS, _NO_VALUES)

    @staticmethod
    def of(matrix: Any) -> Rows:
        """From a SciPy CSR matrix."""
        return Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype("f4"))

    @staticmethod
    def of_pairs(row: np.ndarray, column: np.ndarray, rows: int) -> Rows:
        """Ones at the given places, which may come in any order and more than once."""
        row, column = np.divmod(distinct(pair_keys(row, column)), 1 << 32)
        indptr = np.searchsorted(row, np.arange(rows + 1))
        return Rows(indptr, column.astype(np.int32), np.ones(len(row), np.float32))

    @staticmethod
    def stacked(parts: Sequence[Rows]) -> Rows:
        """The rows of each part below those of the part before."""
        if len(parts) == 1:
            return parts[0]
        indptr = np.concatenate([[0], *(part.lengths() for part in parts)]).cumsum()
        column = np.concatenate([part.column for part in parts])
        return Rows(indptr, column, np.concatenate([part.value for part in parts]))

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    def lengths(self) -> np.ndarray:
        """The number of entries in each row: (rows,)."""
        return self.indptr[1:] - self.indptr[:-1]

    def owners(self) -> np.ndarray:
        """The row of each entry: (entries,)."""
        return self.spread(np.arange(self.n_rows, dtype=np.int32))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Each row's value for each of its entries: (rows,) → (entries,)."""
        return values.repeat(len(self.column) if len(values) == 1 else self.lengths())

    def row_sums(self, values: np.ndarray) -> np.ndarray:
        """The sum over each row of a value for each entry: (entries,) → (rows,)."""
        if len(self.indptr) == 2:
            return np.add.reduce(values, dtype=np.float64, keepdims=True)
        return np.bincount(self.owners(), values, self.n_rows)

    def times(self, dense: np.ndarray) -> np.ndarray:
        """The product with a dense matrix: (columns, d) → (rows, d)."""
        if len(self.indptr) == 2:
            return self.value[None].dot(dense.take(self.column, 0))
        return self.matrix(len(dense)) @ dense

    def matrix(self, columns: int) -> Any:
        """As a SciPy CSR array with so many columns."""
        from scipy import sparse

        return sparse.csr_array((self.value, self.column, self.indptr), (self.n_rows, columns))

    def holds(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Whether there is an entry at each row and column. A column of -1 has none."""
        # np.isin is several times slower than searching the sorted keys.
        keys = np.append(np.sort(self.keys()), np.iinfo(np.int64).max)
        asked = pair_keys(rows, columns)
        return (keys[np.searchsorted(keys, asked)] == asked) & (columns >= 0)

    def at(self, places: Rows) -> np.ndarray:
        """The value at each entry of `places`, or 0: (entries,). Each row's own columns must ascend."""
        keys, asked = np.append(self.keys(), np.iinfo(np.int64).max), places.keys()
        found = np.searchsorted(keys, asked)
        return np.where(keys[found] == asked, np.append(self.value, np.float32(0))[found], 0)

    def at_columns(self, columns: np.ndarray, width: int) -> np.ndarray:
        """Some columns of a matrix of this width, as a dense array: (rows, columns)."""
        return self.matrix(width)[:, columns].toarray()

    def keys(self) -> np.ndarray:
        """One number for each entry's place, which ascends if each row's columns do."""
        return pair_keys(self.owners(), self.column)

    def row(self, row: int) -> np.ndarray:
        """One row's columns."""
        return self.column[self.indptr[row] : self.indptr[row + 1]]

    def entries(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `indptr` of some rows, and the places of their entries. A row of -1 is empty."""
        starts = self.indptr[rows]
        return ranges(starts, np.where(rows >= 0, self.indptr[rows + 1] - starts, 0))

    def select(self, rows: np.ndarray) -> Rows:
        """Some rows, in the order given. A row of -1 is empty."""
        if len(rows) == 1:
            row = rows.item()
            first, end = self.indptr[row : row + 2].tolist() if row >= 0 else (0, 0)
            return Rows(np.array([0, end - first]), self.column[first:end], self.value[first:end])
        indptr, entries = self.entries(rows)
        return Rows(indptr, self.column[entries], self.value[entries])

    def placed(self, places: np.ndarray, rows: int) -> Rows:
        """Its rows at these places among so many. The others are empty."""
        own = np.full(rows, -1)
        own[places] = np.arange(len(places))
        return self.select(own)

    def union(self, other: Rows) -> Rows:
        """Ones wherever either has an entry."""
        row = np.append(self.owners(), other.owners())
        column = np.append(self.column, other.column)
        return Rows.of_pairs(row, column, self.n_rows)

    def select_columns(self, kept: np.ndarray) -> Rows:
        """Only the columns where `kept` is true, numbered anew."""
        rest = self.keep(kept[self.column])
        new_column = np.cumsum(kept, dtype=np.int32) - 1
        return rest._replace(column=new_column[rest.column])

    def keep(self, chosen: np.ndarray) -> Rows:
        """The entries where `chosen` is true."""
        kept_before = np.concatenate([[0], np.cumsum(chosen)])
        return Rows(kept_before[self.indptr], self.column[chosen], self.value[chosen])

    def largest(self, count: int, sizes: np.ndarray) -> Rows:
        """Each row's `count` entries with the largest `sizes`, (entries,)."""
        if self.lengths().max(initial=0) <= count:
            return self
        owner, place = self.owners(), np.empty(len(sizes), np.int64)
        place[np.lexsort((-sizes, owner))] = np.arange(len(sizes)) - self.indptr[owner]
        return self.keep(place < count)

    def transposed(self, columns: int) -> Rows:
        return Rows.of(self.matrix(columns).T.tocsr())

    def with_values(self, value: np.ndarray) -> Rows:
        return Rows(self.indptr, self.column, value.astype(np.float32, copy=False))

    def normalised(self) -> Rows:
        """Each row at length 1."""
        lengths = np.sqrt(self.row_sums(self.value**2))
        return self.with_values(self.value / self.spread(np.maximum(lengths, 1e-30)))


def pair_keys(row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """One int64 for each row and column, in the order of the rows and then the columns."""
    return (row.astype(np.int64) << 32) + column
