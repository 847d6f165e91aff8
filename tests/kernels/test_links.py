"""The largest entries of rows and of products, against sorting."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from gtnrec.core.rows import Rows
from gtnrec.kernels.cpu.links import largest_in_rows, largest_of_product


@given(st.integers(0, 1000), st.integers(1, 70), st.sampled_from([0, 1, 7]))
def test_the_largest_in_size_are_kept_and_of_equal_ones_the_first(seed, count, digits):
    matrix = np.random.default_rng(seed).normal(size=(5, 70)).round(digits).astype(np.float32)
    expected = np.sort(np.argsort(-np.abs(matrix), axis=1, kind="stable")[:, :count], axis=1)
    np.testing.assert_array_equal(largest_in_rows(matrix, count), expected)


@pytest.mark.parametrize("count", [1, 6, 50])
def test_a_product_keeps_its_largest_entries_off_the_diagonal(count):
    random = np.random.default_rng(0)
    left, right = (random.random(shape) * (random.random(shape) < 0.1) for shape in ((40, 30), (30, 40)))
    product = left @ right
    np.fill_diagonal(product, 0)
    is_kept = np.argsort(np.argsort(-product, axis=1), axis=1) < count
    found = largest_of_product(Rows.of(sparse.csr_array(left)), Rows.of(sparse.csr_array(right)), count)
    np.testing.assert_allclose(found.matrix(40).toarray(), product * is_kept, rtol=1e-5)
    assert (found.value > 0).all()
