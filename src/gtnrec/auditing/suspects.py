"""Summaries of an audit's table: users who act like bots or a ring, and items that are bait or are pushed."""

import numpy as np
import pandas as pd
from scipy import special

from gtnrec.auditing.rings import CLOSE_COMPANY
from gtnrec.core.arguments import check_choice
from gtnrec.core.console import counted, some_of
from gtnrec.core.errors import InputError

# A user or an item is suspect with at least this many interactions, and this share of them suspect.
LEAST_INTERACTIONS, LEAST_SHARE = 5, 0.8
# A user must also have more suspect pairs than chance gives anyone in this share of such logs, if each pair
# were suspect at the log's own rate, or at least at the second.
FALSE_ALARM, LEAST_RATE = 0.05, 0.1


def summarise(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """A row for each `by`, which is "user_id" or "item_id", with the most suspect first."""
    check_choice("by", by, ("user_id", "item_id"))
    if missing := [name for name in (by, "suspect", "reliability", "ring", "company") if name not in table]:
        raise InputError(f"The table lacks {', '.join(missing)}. Give it as `audit` returned it.")
    columns = {
        "interactions": ("suspect", "size"),
        "suspect_share": ("suspect", "mean"),
        "reliability": ("reliability", "mean"),
    }
    columns |= {"item_name": ("item_name", "first")} if by == "item_id" and "item_name" in table else {}
    groups = table.groupby(by, sort=False, as_index=False)
    summary, ring = groups.agg(**columns), groups["ring"].first()["ring"]
    count = (summary["interactions"] * summary["suspect_share"]).round()
    summary["suspect"] = (summary["interactions"] >= LEAST_INTERACTIONS) & (
        summary["suspect_share"] >= LEAST_SHARE
    )
    if by == "user_id":
        rate = max(LEAST_RATE, (table["suspect"] & table["ring"].isna()).mean())
        chance = special.bdtrc(count.astype(int) - 1, summary["interactions"], rate)
        is_random = summary["suspect"] & (chance * len(summary) < FALSE_ALARM)
        summary["suspect"] = is_random | ring.notna()
        summary["risk"] = _risk(summary, count, groups["company"].first()["company"])
        summary["reason"] = pd.Series(np.where(ring.notna(), "ring", "random")).where(summary["suspect"])
    else:
        summary["suspect"] |= ring.notna()
    summary["ring"] = ring
    worst = summary.assign(count=summary.get("risk", count))
    worst = worst.sort_values(["suspect", "count", "reliability"], ascending=[False, False, True])
    return summary.loc[worst.index].reset_index(drop=True)


def _risk(users: pd.DataFrame, suspect_pairs: pd.Series, company: pd.Series) -> pd.Series:
    """At least a half for flagged users, and less for the others. It orders them, and is no probability."""
    as_ring = company**4 / (company**4 + CLOSE_COMPANY**4)
    as_bot = (suspect_pairs / (users["interactions"] + 3)) ** 2
    return (np.maximum(as_ring, as_bot) + users["suspect"]) / 2


def verdict(table: pd.DataFrame) -> list[str]:
    is_random = table["suspect"] & table["ring"].isna()
    lines = [f"{is_random.sum():,} of {len(table):,} pairs ({is_random.mean():.1%}) look random."]
    if is_random.mean() > 0.5:
        lines.append("With so many, the log probably shows too little taste to tell noise from it.")
    users, items = (summarise(table, by).query("suspect") for by in ("user_id", "item_id"))
    for noun, kind, found in (
        ("user", "like bots", users),
        ("item", "like bait, or bought regardless of taste", items),
    ):
        ids = found.loc[found["ring"].isna(), f"{noun}_id"]
        worst = f" The worst: {', '.join(map(str, ids[:5]))}." if len(ids) else ""
        lines.append(f"{counted(len(ids), 'suspect ' + noun)} ({kind}).{worst}")
    lines.append(
        f"{counted(users['ring'].nunique(), 'ring')} (groups that share rare items as no taste explains)."
    )
    if pushed := items.loc[items["ring"].notna(), "item_id"].tolist():
        lines[-1] += (
            f" They have {counted(int(users['ring'].count()), 'user')}, and the items {some_of(pushed, 5)}."
        )
    return lines
