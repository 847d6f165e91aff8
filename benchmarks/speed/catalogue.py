"""What conditions and caps cost, and a catalogue of up to a million titles."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import MiniBatchKMeans

import gtnrec
from benchmarks.harness.timing import command, seconds

SHAPES = (
    {},
    {"where": ["price<10", "category_id!=3"]},
    {"max_per": {"brand_id": 1}},
    {"max_per": {"category_id": 2}},
    {"max_per": {"aisle_id": 1}},
    {"max_per": {"category_id": 2, "brand_id": 1}},
    {"variety": 0.3},
)


def conditions(given):
    """Categories are clusters of the item vectors, so that a user's best items share few of them."""
    for data in given.data_sets("online-retail", "gowalla"):
        model, random = gtnrec.fit(data.train, quiet=True), np.random.default_rng(0)
        items = model.items[["item_id"]].assign(price=random.lognormal(2, 1, len(model.items)))
        for column, count in (("aisle_id", 8), ("category_id", 40), ("brand_id", 500)):
            items[column] = MiniBatchKMeans(count, random_state=0).fit_predict(
                model.ranker.directions[:, :64]
            )
        model, users = gtnrec.update(model, item_features=items, quiet=True), model.users[:200]
        yield from ratios(data.name, model, users)


def ratios(name, model, users):
    """The kinds of list take turns, so that a busy moment of the machine favours none."""

    def times(how):
        one = seconds(lambda: [model.recommend([user], **how) for user in users]) / len(users)
        return one, seconds(lambda: model.recommend(model.users[:5000], **how))

    rounds = np.array([[times(how) for how in SHAPES] for _ in range(9)])
    yield {"data": name, "run": "plain", "one_user_ms": 1e3 * float(np.median(rounds[:, 0, 0]))}
    for how, (one, many) in zip(SHAPES[1:], np.median(rounds / rounds[:, :1], 0)[1:].tolist(), strict=True):
        yield {"data": name, "run": str(how), "one_user_ratio": one, "many_users_ratio": many}


def large_catalogue(given):
    """Beauty's model takes in more and more titles, each of them nine words drawn from its own."""
    folder, random = given.data_set("beauty-new").folder, np.random.default_rng(0)
    words = pd.read_csv(folder / "items.csv")["title"].dropna().str.split().explode().to_numpy()
    with tempfile.TemporaryDirectory() as scratch:
        model, later, table = (Path(scratch, name) for name in ("model.gtn", "later.gtn", "items.csv"))
        command("fit", folder / "train.csv", "--item-features", folder / "items.csv", "-o", model, "--quiet")
        for count in (250_000, 500_000, 1_000_000):
            titles = map(" ".join, random.choice(words, (count, 9)))
            pd.DataFrame({"item_id": 10**6 + np.arange(count), "title": titles}).to_csv(table, index=False)
            took, memory = command("update", model, "--item-features", table, "-o", later, "--quiet")
            yield {
                "run": "catalogue",
                "titles": count,
                "seconds": took,
                "peak_gb": memory,
                "file_gb": later.stat().st_size / 1e9,
            }
