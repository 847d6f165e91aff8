import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from logs import TINY, frame, shop_split
from scipy import sparse

import gtnrec
from gtnrec.core.rows import Rows
from gtnrec.evaluation.shop import generate_shop
from gtnrec.ranking import gpu_lists, ranker
from gtnrec.ranking.filters import Rules
from gtnrec.ranking.scorer import Queries, Scorer, hiding


@pytest.fixture(scope="module")
def model():
    return gtnrec.fit(shop_split()[0], recipe="softmax", **TINY)


@pytest.mark.parametrize("compiled", [True, False])
@given(st.integers(1, 300), st.integers(1, 200), st.integers(0, 5), st.integers(1, 220), st.integers(0, 99))
def test_top_k_is_a_stable_sort_of_the_score_form_under_any_rules(compiled, users, items, dim, k, seed):
    rng = np.random.default_rng(seed)

    def whole(*shape, density=1.0):  # small whole numbers: exact in float32, and full of ties
        return (rng.integers(-2, 3, shape) * (rng.random(shape) < density)).astype(np.float32)

    p, q, b = whole(users, dim), whole(items, dim), whole(items)
    history, links = whole(users, items, density=rng.random()), whole(items, items, density=0.1)
    open_, opened, denied = (
        whole(items) != 0,
        whole(users, items, density=0.5),
        whole(users, items, density=0.2),
    )
    seen, neighbours, *own = (Rows.of(sparse.csr_array(x)) for x in (history, links, opened, denied))
    for rules, barred in ((Rules(), False), (Rules(open_, *own), ~open_ & (opened == 0) | (denied != 0))):
        lists = Scorer(q, neighbours, b, compiled).top_k(Queries(p, seen, hiding(seen)), k, rules)
        dense = np.where((history != 0) | barred, -np.inf, p @ q.T + b + history @ links)
        order = np.argsort(-dense, axis=1, kind="stable")[:, :k]
        best = np.take_along_axis(dense, order, 1)
        np.testing.assert_array_equal(lists.scores, best)
        np.testing.assert_array_equal(lists.items, np.where(best > -np.inf, order, -1))


@pytest.mark.parametrize("dim", [1, 7, 256, 601, 4096])
@pytest.mark.parametrize(
    "kind", ["plain", "nearly equal", "one huge column", "mixed sizes", "all signs alike"]
)
def test_rounding_to_bytes_never_loses_an_item(dim, kind):
    rng = np.random.default_rng(dim)
    p, q = rng.normal(size=(13, dim)), rng.normal(size=(333, dim))
    if kind == "nearly equal":  # the items differ by far less than a byte resolves
        q = q[0] + 1e-3 * q
    elif kind == "one huge column":
        q[:, 0], p[:, 0] = 1e4, 1e-4
    elif kind == "mixed sizes":
        p, q = (x * 10.0 ** rng.integers(-9, 9, (len(x), 1)) for x in (p, q))
    elif kind == "all signs alike":  # the largest sums that the integers can meet
        p, q = np.ones_like(p), 1 + 1e-2 * q
    p, q = p.astype("f4"), q.astype("f4")
    lists = Scorer.of_vectors(q).top_k(Queries(p, Rows.empty(13), Rows.empty(13)), 10)
    exact = (p.astype("f8") @ q.T.astype("f8")).astype("f4")
    np.testing.assert_array_equal(lists.items, np.argsort(-exact, axis=1, kind="stable")[:, :10])


def test_blocks_are_bounded_and_join_to_the_whole(model, monkeypatch):
    whole = model.recommend(k=5)
    monkeypatch.setattr(ranker, "BLOCK_RESULTS", 64)
    blocks = list(model.recommend_blocks(k=5))
    assert max(map(len, blocks)) <= 64
    pd.testing.assert_frame_equal(pd.concat(blocks, ignore_index=True), whole)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("k", [1, 10, 10_000])
def test_one_list_is_the_one_that_it_is_among_many(k, compiled):
    orders = generate_shop(80).assign(quantity=1)
    returns = orders[::7].assign(quantity=-99, timestamp=orders["timestamp"].max())
    model = replace(gtnrec.fit(pd.concat([orders, returns]), **TINY), compiled=compiled)
    assert model.ranker.rejections is not None
    for ask, key in ((model.recommend, "user_id"), (model.similar, "target_item_id")):
        for id_, among_many in list(ask(k=k).groupby(key))[::5]:
            alone = ask([id_], k)
            pd.testing.assert_frame_equal(
                alone, among_many[list(alone)].reset_index(drop=True), check_exact=True
            )


def test_a_model_that_has_made_lists_can_be_pickled(model):
    lists, alike = model.recommend(["C0001"]), model.similar(model.items["item_id"][:1])
    copy = pickle.loads(pickle.dumps(model))
    pd.testing.assert_frame_equal(copy.recommend(["C0001"]), lists)
    pd.testing.assert_frame_equal(copy.similar(model.items["item_id"][:1]), alike)


def test_changing_a_table_changes_no_later_one(model):
    before = model.recommend(["C0001"]).copy(deep=True)
    changed = model.recommend(["C0001"])
    changed.loc[0] = ["x", "y", 0.0, 0, "z"]
    changed.columns.name = changed.index.name = "changed"
    pd.testing.assert_frame_equal(model.recommend(["C0001"]), before)
    assert before.columns.name is None and before["item_id"][0] != "y"


@pytest.mark.parametrize("method", ["recommend_blocks", "similar_blocks"])
@pytest.mark.parametrize("taken", [0, 1])
def test_no_block_is_read_from_a_file_that_was_overwritten(model, tmp_path, monkeypatch, method, taken):
    monkeypatch.setattr(ranker, "BLOCK_RESULTS", 64)
    model.save(path := tmp_path / "m.gtn")
    blocks = getattr(gtnrec.load(path), method)()
    for _ in range(taken):
        next(blocks)
    with path.open("ab") as file:
        file.write(b"x")
    with path.open("r+b") as file:
        file.write(bytes(8))
    with pytest.raises(gtnrec.InputError, match="was overwritten"):
        next(blocks)


def test_chosen_users_come_back_once_each_in_the_order_asked(model):
    assert model.recommend(["C0009", "C0002", "C0009"], k=1)["user_id"].tolist() == ["C0009", "C0002"]
    assert model.recommend("C0009", k=2)["user_id"].tolist() == ["C0009"] * 2
    assert model.recommend([]).empty


def test_an_unknown_user_gets_the_most_popular_items_with_a_label(model):
    lists = model.recommend(["nobody", "C0001"], k=3)
    assert lists["user_id"].tolist() == ["nobody"] * 3 + ["C0001"] * 3
    assert lists["fallback"].tolist() == [True] * 3 + [False] * 3
    assert lists["score"][:3].tolist() == shop_split()[0]["product_id"].value_counts()[:3].tolist()
    assert lists["item_id"][3:].tolist() == model.recommend(["C0001"], k=3)["item_id"].tolist()


def test_similar_items_are_the_nearest_by_cosine(model):
    from sklearn.metrics.pairwise import cosine_similarity

    table = model.similar(k=3)
    cosines = cosine_similarity(model.ranker.scorer.item_vectors)
    np.fill_diagonal(cosines, -2)
    assert list(table)[:4] == ["target_item_id", "item_id", "score", "rank"]
    assert (table["target_item_id"] != table["item_id"]).all()
    np.testing.assert_allclose(table["score"], -np.sort(-cosines)[:, :3].ravel(), atol=1e-5)
    with pytest.raises(gtnrec.InputError, match="'nothing' is not in"):
        model.similar(["nothing"])


@pytest.mark.parametrize("k", [0, -1, 2.5, "3", None])
def test_a_bad_k_is_refused(model, k):
    with pytest.raises(gtnrec.InputError, match="k must be a whole number"):
        model.recommend(k=k)


@pytest.mark.parametrize("ids", [[10, 20, 10**12], ["007", "7", "NA"], ["é", "a,b", "9007199254740993"]])
def test_ids_come_back_from_the_model_file_as_they_went_in(ids, tmp_path):
    gtnrec.fit(frame(*zip(ids, ids, strict=True)), **TINY).save(tmp_path / "m.gtn")
    model = gtnrec.load(tmp_path / "m.gtn")
    assert set(model.recommend()["user_id"]) == set(ids)
    lists = model.recommend([str(ids[0])])
    assert set(lists["user_id"]) == {ids[0]}
    assert set(lists["item_id"]) == set(ids[1:])


@pytest.mark.parametrize("k", [3, 500])
def test_the_lists_that_a_gpu_makes_are_the_same(monkeypatch, k):
    """Small whole numbers make every sum exact, and many scores equal."""
    monkeypatch.setattr(gpu_lists, "SCORES_AT_ONCE", 200)
    random = np.random.default_rng(0)
    users, items, bias = (random.integers(-2, 3, shape).astype("f4") for shape in ((30, 4), (40, 4), 40))
    history, links = (Rows.of(sparse.csr_array(random.poisson(0.3, (rows, 40)))) for rows in (30, 40))
    scorer, queries = Scorer(items, links, bias), Queries(users, history, hiding(history))
    card = "cuda" if torch.cuda.is_available() else "cpu"
    np.testing.assert_equal(gpu_lists.torch_top_k(scorer, queries, k, card), scorer.top_k(queries, k))
