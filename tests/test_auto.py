import numpy as np
import pandas as pd
import pytest
from logs import SEED, TINY, frame, shop_split
from scipy import sparse

import gtnrec

TRAIN, TEST = shop_split()


@pytest.mark.statistical
def test_fit_ends_with_what_tells_whether_the_model_is_good(capsys):
    found = gtnrec.fit(TRAIN, **TINY | {"quiet": False}).info()
    told = capsys.readouterr().err
    validation = found["validation"]
    assert validation["recall"] > 3 * validation["popularity_recall"]
    assert f"{validation['recall']:.4f} against popularity's {validation['popularity_recall']:.4f}" in told
    assert f"GTN {found['shares']['vectors']:.0%}" in told
    assert "clipped at lam = 4: 0.00%" in told


def test_a_log_too_small_to_validate_on_says_so(capsys):
    gtnrec.fit(frame((1, 1), (1, 2), (2, 1)))
    assert "too small to validate" in capsys.readouterr().err


@pytest.mark.statistical
def test_it_follows_a_trend_that_only_times_reveal():
    random = np.random.default_rng(SEED)
    day = random.integers(200, size=9000)
    item = day + random.integers(20, size=len(day))  # each item sells for twenty days
    log = pd.DataFrame(
        {"user_id": random.integers(400, size=len(day)), "item_id": item, "time": 1.7e9 + day * 86_400}
    )
    past, future = log[day < 195], log[day >= 195]
    # Without times, a fit finds about a tenth of these, and with a lucky seed 0.4.
    assert gtnrec.fit(past, **TINY).evaluate(future)["recall"] > 0.5


@pytest.mark.statistical
def test_it_is_as_good_as_popularity_where_nothing_else_matters():
    random = np.random.default_rng(SEED)
    bought = random.random((1500, 200)) < 0.6 / np.arange(1, 201) ** 0.7
    held = random.random(bought.shape) < 0.2
    train, test = sparse.csr_array(bought & ~held), sparse.csr_array(bought & held)
    default, popular = gtnrec.fit(train, **TINY), gtnrec.fit(train, model="popularity", quiet=True)
    assert default.evaluate(test)["recall"] > 0.97 * popular.evaluate(test)["recall"]


@pytest.mark.statistical
def test_a_purchase_pulls_harder_than_a_view():
    pairs_ = [
        (f"{kind}{n}", item, "view") for kind in "ab" for n in range(9) for item in (f"{kind}1", f"{kind}2")
    ]
    for bought, viewed in ("ab", "ba"):
        rows = *pairs_, ("ann", f"{bought}1", "purchase"), ("ann", f"{viewed}1", "view")
        model = gtnrec.fit(
            frame(*rows, columns=("user", "item", "event")), event_col="event", quiet=True, seed=SEED
        )
        assert model.recommend(["ann"], k=1)["item_id"][0] == f"{bought}2"


@pytest.mark.statistical
def test_high_effort_is_reproducible():
    first, second = (gtnrec.fit(TRAIN, effort="high", **TINY) for _ in range(2))
    pd.testing.assert_frame_equal(first.recommend(), second.recommend(), check_exact=True)
    assert first.evaluate(TEST)["recall"] > 0.25


def test_hubs_and_single_rows_fit():
    count = 20_000
    user = np.concatenate([np.arange(count), np.zeros(count, int), np.arange(count)])
    item = np.concatenate([np.arange(count), np.arange(count), np.zeros(count, int)])
    model = gtnrec.fit(
        sparse.csr_array((np.ones(len(user)), (user, item))), effort="quick", clean=True, **TINY
    )
    lists = model.recommend([0, 5], k=3)
    assert lists["user_id"].tolist() == [5] * 3
    assert np.isfinite(lists["score"]).all()
