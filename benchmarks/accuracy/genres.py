"""MovieLens genres as item features: how items that were held out whole rank, and what the others lose."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import gtnrec

HELD_OUT = 0.1  # of the items


def cold_scores(model, cold, held):
    """Each user's ranking of the held-out items alone: the mean AUC, and Recall@20 beside chance's."""
    lists = model.recommend(held["user_id"].unique(), k=len(cold), allow=cold)
    lists["hit"] = lists.set_index(["user_id", "item_id"]).index.isin(pd.MultiIndex.from_frame(held))
    users = [rows for _, rows in lists.groupby("user_id")]
    return {
        "cold_auc": np.mean([roc_auc_score(rows["hit"], rows["score"]) for rows in users]),
        "cold_recall": np.mean([rows["hit"][:20].sum() / rows["hit"].sum() for rows in users]),
        "chance_recall": 20 / len(cold),
    }


def genres(given):
    data = given.data_set("ml-latest-small")
    train, test = map(pd.read_csv, (data.train, data.test))
    films = pd.read_csv(data.folder / "movies.csv")[["movieId", "genres"]]
    films = films[films["movieId"].isin(train["item_id"])]
    rows = []
    for seed in range(given.seeds):
        cold = films["movieId"].sample(frac=HELD_OUT, random_state=seed).tolist()
        warm_train, warm_test = (part[~part["item_id"].isin(cold)] for part in (train, test))
        held = train[train["item_id"].isin(cold) & train["user_id"].isin(warm_train["user_id"])]
        plain, described = (
            gtnrec.fit(warm_train, item_features=table, seed=seed, quiet=True) for table in (None, films)
        )
        warm = {
            "warm_without": plain.evaluate(warm_test)["recall"],
            "warm_with": described.evaluate(warm_test)["recall"],
        }
        rows.append(cold_scores(described, cold, held) | warm)
        yield {"seed": seed, **rows[-1]}
    yield {"seed": "mean", **pd.DataFrame(rows).mean()}
