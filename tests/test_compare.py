import io
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from logs import SEED, events, pairs
from scipy import stats

import gtnrec
from gtnrec.comparison.backtest import choose_test, parse_cut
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
TIMED_NAMES = [*NAMES[:4], "EASE with trend", "Popularity", "Trending", "ALS", "ALS with trend"]
CUT = "2025-05-20"
ODD_NAME = "_<i>$x^$ =1"


@pytest.fixture(scope="module", autouse=True)
def short_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gtnrec.comparison.als.FACTORS", 32)
        yield


@pytest.fixture(scope="module")
def result():
    return gtnrec.compare(SHOP, quiet=True, effort="quick")


def backtest_log():
    """Twenty customers first come after the cut."""
    is_early = SHOP["timestamp"] < CUT
    return SHOP[~(is_early & SHOP["customer_id"].isin(SHOP["customer_id"].unique()[:20]))]


def given_lists():
    """Shuffled rows, with seen and unknown items among them, for all but one of the customers."""
    lists = SHOP[["customer_id", "product_id"]].set_axis(["user_id", "item_id"], axis=1)
    lists = pd.concat([lists, lists.drop_duplicates("user_id").assign(item_id="gone")])
    lists = lists[lists["user_id"] != "<b>C0001"].sample(frac=1, random_state=0)
    return lists.assign(rank=lists.groupby("user_id").cumcount() + 1).sample(frac=1, random_state=1)


@pytest.fixture(scope="module")
def backtest():
    return gtnrec.compare(
        backtest_log(), 3, cut=CUT, lists={ODD_NAME: given_lists()}, quiet=True, effort="quick"
    )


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
        "ndcg_difference": stats.ttest_rel(other**2, default**2),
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
    assert list(table.index) == TIMED_NAMES
    others = table.drop(["Popularity", "Trending"])
    assert (others["recall_low"] > table.loc["Popularity", "recall_high"]).all()
    assert (others["coverage"] > table.loc["Popularity", "coverage"]).all()
    assert (table["fit_seconds"] > 0).all()
    assert "Its fit time includes that search" in result.notes[-1]


def test_a_row_is_what_fit_and_evaluate_give_on_the_training_part(result):
    options = FitOptions(recipe="auto", effort="quick", quiet=True)
    expected = gtnrec.Recommender(fit_log(HOLDOUT.train, options)).evaluate(
        held_out(), allow=HOLDOUT.train.items.ids[HOLDOUT.train.item_degree > 0]
    )
    for name in ("recall", "ndcg", "coverage", "mean_popularity", "novelty"):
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
    assert len(lines) == 2 * (1 + len(TIMED_NAMES)) + 1
    assert f"{result.table.loc[0, 'recall']:.4f} ±" in lines[1]
    assert told.err.splitlines()[-1] == result.verdict


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("log.csv -o nowhere/report.html", "does not exist"),
        ("log.csv -o log.csv", "also an input"),
        ("log.csv -o table.csv", "must end in .html"),
        ("log.csv --cut 01/11/2024", "such as 2024-11-01"),
        ("log.csv --lists lists.csv", "NAME=FILE"),
        ("log.csv --lists EASE=lists.csv", "a baseline's"),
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
def test_the_report_in_a_browser(browser, backtest, tmp_path, width):
    result = backtest
    path, requests, messages = tmp_path / "report.html", [], []
    result.save_report(path)
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))  # a blocked request is told here
    page.goto(path.as_uri())

    assert page.locator(".verdict").inner_text() == result.verdict
    cells = [row.locator("td").all_inner_texts() for row in page.locator("tbody tr").all()]
    assert cells == [
        row
        for table in (result.readable(), result.readable_groups())
        for row in table.map(str.strip).to_numpy().tolist()
    ]
    assert all(
        f"{group} users" in page.locator("thead").last.inner_text() for group in ("new", "light", "heavy")
    )
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5

    for closed in page.locator("summary").all()[1:]:
        closed.click()
    for section, sample in zip(page.locator("details").all(), result.samples, strict=True):
        assert sample.user in section.inner_text()
        assert all(item.name in section.inner_text() for item in sample.history[:1])
        hits = [item for items in sample.lists.values() for item in items if item.hit]
        assert [text.strip() for text in section.locator("mark").all_inner_texts()] == [
            f"✓ {item.name} {item.id}" for item in hits
        ]
    assert page.locator("mark").count() > 0
    assert page.locator("script, summary b, i").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert messages == []


def test_a_backtest_scores_given_lists_and_groups_as_plain_sets_do(backtest):
    log = backtest_log()
    by_user = [
        part.groupby("customer_id")["product_id"].agg(set)
        for part in (log[log["timestamp"] < CUT], log[log["timestamp"] >= CUT])
    ]
    lists = given_lists().sort_values("rank").groupby("user_id")["item_id"].agg(list)
    recall = pd.Series(
        {
            user: len(wanted & set([i for i in lists.get(user, []) if i not in by_user[0].get(user, ())][:3]))
            / len(wanted)
            for user, wanted in by_user[1].items()
        }
    )
    assert backtest.table.set_index("model").loc[ODD_NAME, "recall"] == pytest.approx(recall.mean())
    length = by_user[0].map(len).reindex(recall.index, fill_value=0)
    group = np.select([length == 0, length > length[length > 0].median()], ["new", "heavy"], "light")
    found = backtest.groups[backtest.groups["model"] == ODD_NAME].set_index("group")["recall"]
    assert found.to_dict() == pytest.approx(recall.groupby(group).mean().to_dict())
    assert ("no list for 1 of" in backtest.notes[-1]) == ("<b>C0001" in recall)


def test_nothing_after_the_cut_reaches_training():
    log = pd.DataFrame({"user_id": np.arange(400) % 40, "item_id": np.arange(400) // 3, "quantity": 1})
    log["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(log.index, unit="h")
    returns = log.iloc[[0, 399]].assign(quantity=-1, time=pd.Timestamp("2024-01-20"))
    holdout, _ = choose_test(read_log(pd.concat([log, returns]))[0], parse_cut("2024-01-09"), False, 0)
    assert sorted(events(holdout.train)) == sorted(pairs(log[log["time"] < "2024-01-09"]))
    assert len(holdout.wanted.column) == (log["time"] >= "2024-01-09").sum() - 1
    with pytest.raises(gtnrec.InputError, match="runs from 2024-01-01 to 2024-01-17"):
        choose_test(read_log(log)[0], parse_cut("2023-01-01"), False, 0)


@pytest.mark.statistical
def test_baselines_that_know_about_time_win_where_fashions_and_repeats_rule():
    random = np.random.default_rng(SEED)
    day, user = random.integers(200, size=12_000), random.integers(300, size=12_000)
    item = np.where(random.random(12_000) < 0.4, 1000 + user, day // 2 + random.integers(25, size=12_000))
    log = pd.DataFrame({"user_id": user, "item_id": item, "time": pd.to_datetime(19_000 + day, unit="D")})
    found = gtnrec.compare(
        log, 10, cut=log["time"].quantile(0.96), include_seen=True, effort="quick", quiet=True
    )
    recall = found.table.set_index("model")["recall"]
    assert recall["Buy again"] > recall["Trending"] > 2 * recall["Popularity"]
    assert recall["EASE with trend"] > recall["EASE"]
    assert recall["ALS with trend"] > recall["ALS"]
