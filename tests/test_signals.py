"""The item-to-item tables, against dense formulas."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from gtnrec.io.logs.read import read_log
from gtnrec.signals import paths
from gtnrec.signals.ease import Regression


def random_log(users, items):
    dense = np.random.default_rng(0).random((users, items)) < 0.3
    return read_log(sparse.csr_array(dense))[0], dense.astype(float)


@pytest.mark.parametrize("shape", [(40, 15), (15, 40)], ids=["by items", "by users"])
def test_ease_is_ridge_regression_of_each_item_on_the_others(shape):
    log, dense = random_log(*shape)
    table = Regression(log, 100).table(5.0, 10**6).matrix(shape[1]).toarray()
    for item in range(shape[1]):
        others = dense * (np.arange(shape[1]) != item)
        np.testing.assert_allclose(
            table[:, item], Ridge(5, fit_intercept=False).fit(others, dense[:, item]).coef_, atol=1e-5
        )


def test_ease_keeps_the_largest_weights_of_the_most_popular_items(monkeypatch):
    log, _ = random_log(400, 300)
    ease = Regression(log, 150)
    whole = np.abs(ease.table(5.0, 10**6).matrix(300).toarray())
    assert log.item_degree[whole.any(1)].min() >= log.item_degree[~whole.any(1)].max()
    monkeypatch.setattr("gtnrec.signals.ease.ENTRIES_AT_ONCE", 5000)
    pruned = np.abs(ease.table(5.0, 5000).matrix(300).toarray())
    assert (pruned > 0).sum() == 150 * 100
    np.testing.assert_array_equal(np.sort(pruned)[:, -100:], np.sort(whole)[:, -100:])


def test_paths_are_the_largest_two_step_walks():
    log, dense = random_log(50, 30)
    walks = dense.sum(0)[:, None] ** -0.7 * ((dense.T / dense.sum(1)) @ dense) * dense.sum(0) ** -0.3
    walks **= 2
    np.fill_diagonal(walks, 0)
    table = paths.paths(log, 5, [-0.7, -1, -0.3, 2]).matrix(30).toarray()
    np.testing.assert_allclose(table[table > 0], walks[table > 0], rtol=1e-5)
    np.testing.assert_allclose(np.sort(table)[:, -5:], np.sort(walks)[:, -5:], rtol=1e-5)


def test_a_hub_is_walked_through_a_bounded_sample():
    walked = paths.walks(read_log(sparse.csr_array(np.ones((1, 50_000))))[0].edges, 50_000)[0]
    assert len(walked.column) < 1.3 * paths.MOST_ITEMS_WALKED
    assert walked.value.sum() == pytest.approx(50_000, rel=0.3)
