import numpy as np
import pandas as pd
import pytest
from logs import TINY, frame, shop_split
from scipy import sparse
from sklearn.metrics import ndcg_score

import gtnrec
from gtnrec.evaluation import metrics

TRAIN, TEST = shop_split()


@pytest.fixture(scope="module")
def model():
    return gtnrec.fit(TRAIN, recipe="softmax", **TINY)


def test_a_worked_example():
    hit = np.array([[0, 1, 0, 1], [0, 0, 0, 0], [1, 1, 1, 1]], dtype=bool)
    found = metrics.per_user(hit, np.array([3, 1, 9]), k=4)
    assert found["recall"] == pytest.approx([2 / 3, 0, 4 / 9])
    assert found["precision"] == pytest.approx([1 / 2, 0, 1])
    assert found["hit_rate"] == pytest.approx([1, 0, 1])
    assert found["map"] == pytest.approx([(1 / 2 + 2 / 4) / 3, 0, 1])
    assert found["mrr"] == pytest.approx([1 / 2, 0, 1])


def test_ndcg_matches_scikit_learn():
    relevant = np.random.default_rng(0).random((40, 30)) < 0.3
    ours = metrics.per_user(relevant[:, :7], relevant.sum(1), k=7)["ndcg"].mean()
    assert ours == pytest.approx(ndcg_score(relevant, np.tile(-np.arange(30), (40, 1)), k=7))


def test_evaluate_scores_the_lists_that_recommend_gives(model):
    lists = model.recommend(TEST["customer_id"].unique(), k=8)
    listed = lists.groupby("user_id")["item_id"].agg(set)
    wanted = TEST.groupby("customer_id")["product_id"].agg(set)
    result = model.evaluate(TEST, k=8)
    assert result["recall"] == pytest.approx(
        np.mean([len(listed[u] & w) / len(w) for u, w in wanted.items()])
    )
    assert result["coverage"] == pytest.approx(lists["item_id"].nunique() / TRAIN["product_id"].nunique())
    popularity = lists["item_id"].map(TRAIN["product_id"].value_counts()).mean()
    assert result["mean_popularity"] == pytest.approx(popularity)


def test_a_stranger_is_scored_on_the_fallback_and_what_no_list_could_find_is_a_counted_miss(model):
    best = model.recommend(["C0001"], k=1)["item_id"][0]
    popular = model.recommend(["stranger"], k=1)["item_id"][0]
    seen = TRAIN.loc[TRAIN["customer_id"] == "C0001", "product_id"].iloc[0]
    result = model.evaluate(frame(("C0001", best), ("C0001", seen), ("C0001", "new"), ("stranger", popular)))
    assert result["recall"] == pytest.approx((1 / 3 + 1) / 2)
    counts = {"users": 2, "unknown_users": 1, "unknown_item_pairs": 1, "seen_pairs": 1}
    assert counts.items() <= result.items()
    with pytest.raises(gtnrec.InputError, match="None of the test's users"):
        model.evaluate(frame(("stranger", best)))


def test_a_known_user_with_no_history_is_scored_on_the_fallback():
    train = sparse.csr_array([[0, 0, 1], [0, 1, 1], [0, 0, 0]])
    test = sparse.csr_array([[0, 0, 0], [0, 0, 0], [0, 0, 1]])
    assert gtnrec.fit(train, recipe="softmax", **TINY).evaluate(test, k=1)["recall"] == 1


def test_a_test_file_may_use_the_logs_column_names_or_plain_ones():
    names = {"customer_id": "who", "product_id": "what"}
    model = gtnrec.fit(TRAIN.rename(columns=names), user_col="who", item_col="what", **TINY)
    assert model.evaluate(TEST.rename(columns=names)) == model.evaluate(TEST)


def test_ids_match_between_a_typed_log_and_a_text_test_file(tmp_path):
    log = pd.DataFrame({"user_id": [1.0, 2.0, None, 2.0], "item_id": [5, 5, 5, 6]})
    (tmp_path / "test.csv").write_text("user_id,item_id\n1,6\n")
    assert gtnrec.fit(log, **TINY).evaluate(tmp_path / "test.csv")["recall"] == 1
