import numpy as np
import pandas as pd
import pytest
import torch
from logs import SEED, frame
from scipy import sparse
from sklearn.metrics import roc_auc_score

import gtnrec
from gtnrec.auditing import evidence
from gtnrec.auditing.assess import assess
from gtnrec.auditing.evidence import trend_weight
from gtnrec.core.arrays import unit
from gtnrec.core.rows import Rows
from gtnrec.evaluation.noise import KINDS, add_noise
from gtnrec.evaluation.shop import generate_shop, with_planted_noise
from gtnrec.io.logs.read import read_log
from gtnrec.kernels import reference
from gtnrec.kernels.graph import Graph

ORDERS = generate_shop(1500, SEED)
DENSE = (np.random.default_rng(0).random((25, 18)) < 0.3).astype(np.float32)
EDGES = Rows.of(sparse.csr_array(DENSE))
VECTORS = np.random.default_rng(1).normal(size=(25 + 18, 6)).astype(np.float32)


def each_edge_left_out():
    for user, item in zip(*DENSE.nonzero(), strict=True):
        rest = DENSE.copy()
        rest[user, item] = 0
        yield user, item, rest


def test_path_support_counts_only_paths_that_avoid_the_edge():
    expected = []
    for user, item, rest in each_edge_left_out():
        paths = (rest[user] / DENSE.sum(0)) @ rest.T @ (rest[:, item] / DENSE.sum(1))
        expected.append(paths * DENSE.sum() / max(rest[user].sum(), 0.1) / max(rest[:, item].sum(), 0.1))
    np.testing.assert_allclose(np.exp(evidence.supports(EDGES, 18)[0]) - 0.01, expected, atol=1e-3)


def test_agreement_leaves_the_edge_out():
    users, items = unit(VECTORS[:25]), unit(VECTORS[25:])
    sums = np.array(
        [(rest[user] @ items, rest[:, item] @ users) for user, item, rest in each_edge_left_out()]
    )
    expected = (unit(sums[:, 0]) * unit(sums[:, 1])).sum(1)
    np.testing.assert_allclose(evidence.agreement(EDGES, VECTORS), expected, atol=1e-4)


def test_the_trend_weight_is_the_papers_and_finite_where_the_ends_agree():
    delta = reference.difference(Graph(DENSE), torch.from_numpy(VECTORS))
    expected = delta.abs().sum(1) / delta.square().sum(1)
    np.testing.assert_allclose(trend_weight(EDGES, VECTORS[:25], VECTORS[25:]), expected, rtol=1e-4)
    agreeing = trend_weight(EDGES, 0 * VECTORS[:25], 0 * VECTORS[25:])
    assert np.isfinite(agreeing).all()
    assert agreeing.min() > expected.max()


@pytest.mark.statistical
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_noise_is_found(kind):
    log, added = add_noise(read_log(ORDERS)[0], kind, 0.3, SEED)
    reliability = assess(log, SEED).reliability(log.edge_item)
    assert roc_auc_score(~added, reliability) > 0.92  # a sixth of random picks fall in the user's own aisles
    assert np.mean(reliability[added] < 0.5) > 0.5


@pytest.mark.statistical
def test_a_clean_log_with_light_users_and_rare_items_is_left_alone():
    light = ORDERS.sample(400, random_state=0).assign(customer_id=lambda rows: "new" + rows.index.astype(str))
    rare = ORDERS.sample(400, random_state=1).assign(product_id=lambda rows: "rare" + rows.index.astype(str))
    table = gtnrec.audit(pd.concat([ORDERS, light, rare]), quiet=True, seed=SEED)
    assert list(table)[:5] == ["user_id", "item_id", "reliability", "suspect", "trend_weight"]
    assert table["reliability"].between(0, 1).all()
    assert table["suspect"].mean() < 0.02
    lone = table["user_id"].str.startswith("new") | table["item_id"].str.startswith("rare")
    assert table.loc[lone, "suspect"].mean() < 0.02


def test_a_log_too_small_to_judge_is_refused():
    with pytest.raises(gtnrec.InputError, match="cannot be audited"):
        gtnrec.audit(frame((1, 1), (1, 2), (2, 1)))


@pytest.fixture(scope="module")
def noisy():
    orders = with_planted_noise(ORDERS, SEED)
    return orders.assign(product_name="<script>" + orders["product_name"])


@pytest.mark.statistical
def test_the_command_writes_pairs_bots_and_bait(noisy, run, tmp_path):
    noisy.to_csv("log.csv", index=False)
    told = run("audit log.csv -o pairs.parquet --users users.csv --items items.csv").err
    assert len(pd.read_parquet("pairs.parquet")) == len(noisy)
    bait = set(pd.read_csv("items.csv").query("suspect")["item_id"])
    assert bait <= set(noisy.query("origin == 'bait'")["product_id"])
    assert len(bait) >= 8  # of 12
    assert f"{len(bait)} suspect items" in told
    suspects = pd.read_csv("users.csv").query("suspect")["user_id"]
    assert suspects.str.startswith("bot").mean() > 0.9
    assert len(suspects) > 0.4 * noisy.query("origin == 'bot'")["customer_id"].nunique()
    assert "different files" in run("audit log.csv -o a.csv --users a.csv", status=2).err


def test_the_report_in_a_browser(noisy, browser, tmp_path):
    table = gtnrec.audit(noisy, report=tmp_path / "audit.html", quiet=True)
    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.goto((tmp_path / "audit.html").as_uri())
    assert f"{(table['suspect'] & table['ring'].isna()).sum():,} of" in page.inner_text(".verdict")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert page.evaluate("document.scripts.length") == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "<script>" in page.locator("table").nth(1).inner_text()
    assert page.locator("section").count() == 6
