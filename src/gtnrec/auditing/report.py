"""The page of `gtnrec audit --report`."""

import os

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase

from gtnrec.auditing.assess import SUSPECT_BELOW
from gtnrec.auditing.suspects import summarise, verdict
from gtnrec.io.files import Access
from gtnrec.io.pages import new_axes, write_page

WORST, EXAMPLES, OTHER_ITEMS = 10, 6, 8
TRUSTED, SUSPECT = "#0072b2", "#d55e00"


def save(table: pd.DataFrame, read: list[str], path: str | os.PathLike[str], access: Access) -> None:
    users, items = summarise(table, "user_id"), summarise(table, "item_id")
    write_page(
        path,
        "audit.html",
        access,
        verdict=verdict(table),
        read=read,
        pairs_plot=_histogram(table["reliability"], "Reliability", "Pairs"),
        users_plot=_histogram(users["reliability"], "A user's mean reliability", "Users"),
        users=_readable(users),
        items=_readable(items),
        examples=_examples(table, users, items),
    )


def _histogram(values: pd.Series, measure: str, noun: str) -> FigureBase:
    axes = new_axes()
    counts, edges = np.histogram(values, 20, (0, 1))
    colours = np.where(edges[:-1] < SUSPECT_BELOW, SUSPECT, TRUSTED)
    axes.bar(edges[:-1], counts, 0.047, align="edge", color=colours, log=True)
    axes.set(xlabel=measure, ylabel=noun, ylim=(0.5, None))
    return axes.figure


def _readable(summary: pd.DataFrame) -> pd.DataFrame:
    worst = summary[summary["suspect_share"] > 0].head(WORST)
    columns = {"Id": worst.iloc[:, 0]} | ({"Name": worst["item_name"]} if "item_name" in worst else {})
    columns["Verdict"] = worst["suspect"].map({True: "suspect", False: "mostly sound"})
    columns["Pairs"] = worst["interactions"].map("{:,}".format)
    columns["Suspect pairs"] = worst["suspect_share"].map("{:.0%}".format)
    columns["Mean reliability"] = worst["reliability"].map("{:.2f}".format)
    return pd.DataFrame(columns)


def _examples(table: pd.DataFrame, users: pd.DataFrame, items: pd.DataFrame) -> list[dict[str, object]]:
    """The least reliable pairs among sound users and items: those that a reader can judge by eye."""
    sound = table["user_id"].isin(users.loc[users["suspect_share"] < 0.3, "user_id"])
    sound &= table["item_id"].isin(items.loc[~items["suspect"], "item_id"])
    odd = table[table["suspect"] & sound].sort_values("reliability").drop_duplicates("user_id").head(EXAMPLES)
    label = "item_name" if "item_name" in table else "item_id"
    examples = []
    for pair in odd.to_dict("records"):
        own = table[(table["user_id"] == pair["user_id"]) & ~table["suspect"]].nlargest(
            OTHER_ITEMS, "reliability"
        )
        others = [name or id_ for name, id_ in zip(own[label], own["item_id"], strict=True)]
        examples.append(pair | {"label": pair[label] or pair["item_id"], "others": others})
    return examples
