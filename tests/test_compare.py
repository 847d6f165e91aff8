import io
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from logs import SEED, shrink_recipe
from scipy import stats

import gtnrec
from gtnrec.comparison.result import tabulate
from gtnrec.evaluation.holdout import Holdout, Scores
from gtnrec.evaluation.shop import generate_shop
from gtnrec.fitting.fit import fit_log
from gtnrec.io.logs.read import read_log
from gtnrec.settings import FitOptions

SHOP = generate_shop(200, SEED)
SHOP["customer_id"] = "<b>" + SHOP["customer_id"]
SHOP["product_name"] = "<script>alert(1)</script> " + SHOP["product_name"]
HOLDOUT = Holdout.split_from(read_log(SHOP)[0], 0, 10_000)
NAMES = ["GTN (default)", "GTN (plain)", "LightGCN (softmax)", "EASE", "Popularity", "ALS"]


@pytest.fixture(scope="module", autouse=True)
def short_training():
    with pytest.MonkeyPatch.context() as patch:
        shrink_recipe(patch, "softmax", dim=32, epochs=4)
        patch.setattr("gtnrec.comparison.als.FACTORS", 32)
        yield


@pytest.fixture(scope="module")
def result():
    return gtnrec.compare(SHOP, quiet=True, effort="quick")


@pytest.fixture
def run(run):
    SHOP.to_csv("log.csv", index=False)
    return lambda line, status=0: run(f"compare {line}", status)


def held_out():
    log = HOLDOUT.train
    users, items = HOLDOUT.users[HOLDOUT.wanted.owners()], HOLDOUT.wanted.column
    return pd.DataFrame({"user_id": log.users.index[users], "item_id": log.items.index[items]})


def table_of(recalls):
    scores = {name: Scores({"recall": values, "ndcg": values**2}, {}) for name, values in recalls.items()}
    return tabulate(scores, dict.fromkeys(scores, 1.0))


def test_intervals_match_scipy():
    default, other = np.random.default_rng(0).random((2, 30))
    row = table_of({NAMES[0]: default, "EASE": other}).iloc[1]
    oracles = {
        "recall": stats.ttest_1samp(other, 0),
        "ndcg": stats.ttest_1samp(other**2, 0),
        "difference": stats.ttest_rel(other, default),
    }
    for name, oracle in oracles.items():
        low, high = oracle.confidence_interval(0.95)
        assert list(row[[f"{name}_low", name, f"{name}_high"]]) == pytest.approx(
            [low, (low + high) / 2, high]
        )


@pytest.mark.parametrize(
    ("gap", "words"),
    [(0.1, "EASE beats the default"), (0.001, "Too close to call: EASE."), (-0.1, "next best, EASE.")],
)
def test_the_verdict_claims_only_what_the_paired_interval_supports(result, gap, words):
    default, noise = np.linspace(0.3, 0.7, 40), np.resize([0.05, -0.05], 40)
    table = table_of({NAMES[0]: default, "Popularity": default / 9, "EASE": default + gap + noise})
    assert words in replace(result, table=table).verdict


@pytest.mark.statistical
def test_every_model_beats_popularity_on_a_shop_of_hobbies(result):
    table = result.table.set_index("model")
    assert list(table.index) == NAMES
    others = table.drop("Popularity")
    assert (others["recall_low"] > table.loc["Popularity", "recall_high"]).all()
    assert (others["coverage"] > table.loc["Popularity", "coverage"]).all()
    assert (table["fit_seconds"] > 0).all()
    assert "Its fit time includes that search" in result.notes[0]


def test_a_row_is_what_fit_and_evaluate_give_on_the_training_part(result):
    options = FitOptions(recipe="auto", effort="quick", quiet=True)
    expected = gtnrec.Recommender(fit_log(HOLDOUT.train, options)).evaluate(held_out())
    for name in ("recall", "ndcg", "coverage", "mean_popularity"):
        assert result.table.loc[0, name] == pytest.approx(expected[name])


def test_samples_show_the_newest_history_and_mark_only_held_out_items(result):
    held = held_out().groupby("user_id")["item_id"].agg(set)
    assert len(result.samples) == 4
    for sample in result.samples:
        bought = SHOP[SHOP["customer_id"] == sample.user].sort_values("timestamp", ascending=False)
        assert [item.id for item in sample.history] == list(bought["product_id"])[-len(sample.history) :]
        assert {item.id for item in sample.held_out} == held[sample.user]
        for items in sample.lists.values():
            assert [item.hit for item in items] == [item.id in held[sample.user] for item in items]


def test_the_command_prints_csv_and_says_what_is_missing(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "implicit", None)
    monkeypatch.setattr("gtnrec.signals.ease.PLAIN_SIDE", 100)
    told = run("log.csv -o report.html -k 5 --effort quick --threads 1 --time-col none")
    assert list(pd.read_csv(io.StringIO(told.out))["model"]) == NAMES[:-1]
    page = (tmp_path / "report.html").read_text("utf-8")
    for words in ("gtnrec[als]", "only the 100 most popular of", "recall@5", "random pairs", "1 thread."):
        assert words in told.err
        assert words in page


def test_a_terminal_of_100_columns_gets_one_line_a_model(run, result, monkeypatch):
    monkeypatch.setattr(gtnrec, "compare", lambda *_, **__: result)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "100")
    told = run("log.csv")
    lines = told.out.splitlines()
    assert len(lines) == 1 + len(NAMES)
    assert f"{result.table.loc[0, 'recall']:.4f} ±" in lines[1]
    assert told.err.splitlines()[-1] == result.verdict


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("log.csv -o nowhere/report.html", "does not exist"),
        ("log.csv -o log.csv", "also an input"),
        ("log.csv -o table.csv", "must end in .html"),
        ("log.csv -k 0", "k must be"),
        ("log.csv --effort huge", "--effort must be"),
    ],
)
def test_bad_options_are_refused_before_the_log_is_read(run, line, words):
    told = run(line, status=2)
    assert told.err.startswith("Error:")
    assert words in told.err


def test_a_small_log_and_an_option_of_one_model_are_refused():
    for log in (SHOP.head(1), SHOP.head(200), SHOP.drop_duplicates("customer_id").head(90)):
        with pytest.raises(gtnrec.InputError, match="too small to compare"):
            gtnrec.compare(log, quiet=True)
    with pytest.raises(gtnrec.InputError, match="no option 'dim'"):
        gtnrec.compare(SHOP, dim=8)


@pytest.mark.parametrize("width", [1280, 360])
def test_the_report_in_a_browser(browser, result, tmp_path, width):
    path, requests, messages = tmp_path / "report.html", [], []
    result.save_report(path)
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))  # a blocked request is told here
    page.goto(path.as_uri())

    assert page.locator(".verdict").inner_text() == result.verdict
    cells = [row.locator("td").all_inner_texts() for row in page.locator("tbody tr").all()]
    assert cells == result.readable().map(str.strip).to_numpy().tolist()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4

    for closed in page.locator("summary").all()[1:]:
        closed.click()
    for section, sample in zip(page.locator("details").all(), result.samples, strict=True):
        assert sample.user in section.inner_text()
        assert sample.history[0].name in section.inner_text()
        hits = [item for items in sample.lists.values() for item in items if item.hit]
        assert [text.strip() for text in section.locator("mark").all_inner_texts()] == [
            f"✓ {item.name} {item.id}" for item in hits
        ]
    assert page.locator("mark").count() > 0
    assert page.locator("script, summary b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert messages == []
