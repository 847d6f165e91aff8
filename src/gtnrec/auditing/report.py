"""The page of `gtnrec audit --report`."""

import os

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase

from gtnrec.auditing.assess import SUSPECT_BELOW
from gtnrec.auditing.rings import LEAST_STRENGTH, Rings
from gtnrec.auditing.suspects import summarise, verdict
from gtnrec.core.console import some_of
from gtnrec.core.interactions import Interactions
from gtnrec.io.files import Access
from gtnrec.io.pages import new_axes, write_page

WORST, EXAMPLES, OTHER_ITEMS, RINGS = 10, 6, 8, 100
TRUSTED, SUSPECT = "#0072b2", "#d55e00"


def save(
    table: pd.DataFrame,
    rings: Rings,
    log: Interactions,
    read: list[str],
    path: str | os.PathLike[str],
    access: Access,
) -> None:
    users, items = summarise(table, "user_id"), summarise(table, "item_id")
    write_page(
        path,
        "audit.html",
        access,
        verdict=verdict(table),
        read=read,
        rings=[_described(rings, number, log) for number in range(1, 1 + min(len(rings.strongest), RINGS))],
        more_rings=max(0, len(rings.strongest) - RINGS),
        is_widespread=rings.is_widespread,
        pairs_plot=_histogram(table["reliability"], "Reliability", "Pairs"),
        users_plot=_histogram(users["reliability"], "A user's mean reliability", "Users"),
        users=_readable(users),
        items=_readable(items),
        examples=_examples(table, users, items),
    )


def _described(rings: Rings, number: int, log: Interactions) -> dict[str, object]:
    """A ring's members, the evidence of its strongest block, and the items that the most of them took."""
    is_member, block = rings.of_user == number, rings.strongest[number - 1]
    is_own = is_member[log.edge_user] & (rings.of_item > 0)[log.edge_item]
    members = np.bincount(log.edge_item[is_own], minlength=len(log.items))
    items = np.argsort(-members, kind="stable")[: min(WORST, np.count_nonzero(members))]
    columns = {
        "Item": log.labels(items),
        "Members": members[items],
        "Other users": log.item_degree[items] - members[items],
    }
    return {
        "number": number,
        "size": int(is_member.sum()),
        "users": some_of(log.users.ids[is_member].tolist(), 2 * WORST),
        "item_count": int(np.count_nonzero(members)),
        "table": pd.DataFrame(columns),
        "block": block,
        "is_strong": block.strength >= LEAST_STRENGTH,
    }


def _histogram(values: pd.Series, measure: str, noun: str) -> FigureBase:
    axes = new_axes()
    counts, edges = np.histogram(values, 20, (0, 1))
    colours = np.where(edges[:-1] < SUSPECT_BELOW, SUSPECT, TRUSTED)
    axes.bar(edges[:-1], counts, 0.047, align="edge", color=colours, log=True)
    axes.set(xlabel=measure, ylabel=noun, ylim=(0.5, None))
    return axes.figure


def _readable(summary: pd.DataFrame) -> pd.DataFrame:
    worst = summary[(summary["suspect_share"] > 0) & summary["ring"].isna()].head(WORST)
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
