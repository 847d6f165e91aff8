"""Small operations on NumPy arrays that several folders need."""

import numpy as np

TINY = np.float32(1e-20)  # in place of a length of 0


def filled(shape: int | tuple[int, ...], value: float, dtype: type) -> np.ndarray:
    """`np.full`, in a third of the time for a small array."""
    result: np.ndarray = np.empty(shape, dtype)
    result.fill(value)
    return result


def norms(vectors: np.ndarray) -> np.ndarray:
    """The length of each row: (n, d) → (n,)."""
    return np.sqrt(np.vecdot(vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1. A row of zeros stays so."""
    return vectors / np.maximum(norms(vectors), TINY)[:, None]


def centred(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The values less their weighted mean, as float32."""
    return (values - np.average(values, weights=weights)).astype(np.float32)


def placed(values: np.ndarray, rows: np.ndarray, length: int) -> np.ndarray:
    """Zeros of this length, with the values in these rows. A value whose row is -1 is dropped."""
    result = np.zeros((length + 1, *values.shape[1:]), values.dtype)
    result[rows] = values
    return result[:-1]


def slices(length: int, step: int) -> list[slice]:
    """Slices of `step` places, and at least one place, that cover `length`."""
    step = max(1, step)
    return [slice(start, start + step) for start in range(0, length, step)]


def thinned(values: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the values, evenly spaced."""
    return values[:: 1 + len(values) // most]


def ranges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Several ranges of whole numbers, end to end.

    Returns where each range begins among the numbers, (n + 1,), and the numbers, (lengths.sum(),).
    """
    indptr = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=indptr[1:])
    return indptr, (starts - indptr[:-1]).repeat(lengths) + np.arange(indptr[-1])


def run_starts(*keys: np.ndarray) -> np.ndarray:
    """Whether each place is the first, or differs in some key from the place before."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def run_numbers(*keys: np.ndarray) -> np.ndarray:
    """For each place, the number of its run of equal keys, from 0."""
    return run_starts(*keys).cumsum() - 1


def distinct(values: np.ndarray) -> np.ndarray:
    """The distinct values, ascending. `np.unique` hashes them, which takes many times as long as a sort."""
    values = np.sort(values)
    return values[run_starts(values)]
