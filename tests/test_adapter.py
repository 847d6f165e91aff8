import io
import pickle

import numpy as np
import pytest
from implicit.cpu.als import AlternatingLeastSquares
from implicit.evaluation import ranking_metrics_at_k, train_test_split
from logs import SEED, shop_split
from scipy import sparse

import gtnrec
from gtnrec.adapters.implicit import GTN
from gtnrec.io.logs.read import read_log

LOG = read_log(shop_split()[0])[0]
TRAIN, TEST = train_test_split(sparse.csr_matrix((np.ones(len(LOG)), (LOG.user, LOG.item))), random_state=0)
USERS = np.array([5, 3, 99])


@pytest.fixture(scope="module")
def model():
    model = GTN(factors=32, epochs=3, recipe="softmax", random_state=1)
    model.fit(TRAIN, show_progress=False)
    return model


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.recommend(5, TRAIN[5]),
        lambda m: m.recommend(USERS, TRAIN[USERS], N=7),
        lambda m: m.recommend(5, TRAIN[6], 30),
        lambda m: m.recommend(5, None, filter_already_liked_items=False),
        lambda m: m.recommend(USERS, TRAIN[USERS], filter_items=np.arange(0, 400, 2)),
        lambda m: m.recommend(5, TRAIN[5], items=[*TRAIN[5].indices[:1], 9, 200, 31]),
        lambda m: m.similar_items(4),
        lambda m: m.similar_items(USERS, N=3, filter_items=[5]),
        lambda m: m.similar_items(4, N=3, items=[8, 2, 6]),
        lambda m: m.similar_users(np.int64(4), N=5),
        lambda m: m.similar_users(USERS, N=8, users=np.arange(8)),
        lambda m: m.similar_users(USERS, filter_users=[3]),
    ],
)
def test_it_answers_as_implicit_does_from_the_same_factors(model, call):
    theirs = AlternatingLeastSquares()
    theirs.user_factors, theirs.item_factors = model.user_factors, model.item_factors
    (ids, scores), (their_ids, their_scores) = call(model), call(theirs)
    np.testing.assert_array_equal(ids, their_ids)
    np.testing.assert_allclose(scores, their_scores, atol=1e-5, strict=True)


@pytest.mark.statistical
def test_implicits_evaluator_agrees_with_ours_on_the_default_model():
    with pytest.warns(UserWarning, match="ignores iterations, regularization"):
        model = GTN(32, regularization=0.1, iterations=15, epochs=3, random_state=SEED)
    model.fit(TRAIN, show_progress=False)
    theirs, ours = (
        ranking_metrics_at_k(model, TRAIN, TEST, K=10, show_progress=False),
        model.model.evaluate(TEST, 10),
    )
    assert theirs["ndcg"] == pytest.approx(ours["ndcg"])
    assert theirs["map"] == pytest.approx(ours["map"])
    assert ours["recall"] > 0.1


def test_recalculate_user_serves_the_row_given_as_a_basket(model):
    ids, _ = model.recommend([0, 10**6], TRAIN[[7, 8]], recalculate_user=True)
    for row, user in zip(ids, (7, 8), strict=True):
        assert row.tolist() == model.model.recommend(basket=TRAIN[user].indices)["item_id"].tolist()


def test_it_saves_to_a_path_a_file_or_a_pickle(model, tmp_path):
    model.save(tmp_path / "model.npz")
    model.save(file := io.BytesIO())
    file.seek(0)
    for copy in (GTN.load(str(tmp_path / "model.npz")), GTN.load(file), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(
            copy.recommend(USERS, TRAIN[USERS]), model.recommend(USERS, TRAIN[USERS])
        )
    assert gtnrec.load(tmp_path / "model.npz").info()["seed"] == 1


def test_more_than_the_catalogue_and_bad_calls(model):
    assert sorted(model.recommend(5, TRAIN[5], N=9999)[0]) == [*range(TRAIN.shape[1])]
    assert model.recommend(USERS, TRAIN[USERS], N=9999)[0].shape == (3, 9999)
    for error, call in (
        (ValueError, lambda: model.recommend(0, TRAIN[0].tocsc())),
        (ValueError, lambda: model.recommend(0, TRAIN)),
        (IndexError, lambda: model.recommend(400, TRAIN[0])),
        (IndexError, lambda: model.recommend(0, TRAIN[0], items=[-1])),
        (ValueError, lambda: GTN().recommend(0, TRAIN[0])),
    ):
        with pytest.raises(error):
            call()


def test_the_lesser_methods_agree_with_recommend(model):
    ids, scores = model.recommend(5, TRAIN[5], N=4)
    np.testing.assert_array_equal(model.recommend_all(TRAIN[5:7], 4, users_items_offset=5)[0], ids)
    np.testing.assert_array_equal(model.rank_items(5, TRAIN[5], ids[::-1])[0], ids)
    total, parts, _ = model.explain(5, TRAIN, ids[0], N=3)
    assert total == pytest.approx(scores[0], abs=1e-4)
    assert len({item for item, _ in parts} & set(TRAIN[5].indices)) == 3
    ids, scores = model.recommend(0, TRAIN[5], recalculate_user=True)
    np.testing.assert_allclose(
        model.item_factors[ids] @ model.recalculate_user(0, TRAIN[5]), scores, atol=1e-4
    )
    with pytest.raises(NotImplementedError, match="update"):
        model.partial_fit_users([0], TRAIN[0])


def test_an_unfitted_model_keeps_its_options_through_a_file(tmp_path):
    GTN(16, effort="quick").save(tmp_path / "model")
    assert GTN.load(tmp_path / "model").options == GTN(16, effort="quick").options
