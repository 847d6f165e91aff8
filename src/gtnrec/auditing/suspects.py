"""Summaries of an audit's table: users who act like bots, and items that act like bait."""

import pandas as pd

from gtnrec.core.console import counted

# A user or an item is suspect with at least this many interactions, and this share of them suspect.
LEAST_INTERACTIONS, LEAST_SHARE = 5, 0.8


def summarise(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """A row for each `by`, which is "user_id" or "item_id", with the most suspect interactions first."""
    columns = {
        "interactions": ("suspect", "size"),
        "suspect_share": ("suspect", "mean"),
        "reliability": ("reliability", "mean"),
    }
    columns |= {"item_name": ("item_name", "first")} if by == "item_id" and "item_name" in table else {}
    summary = table.groupby(by, sort=False, as_index=False).agg(**columns)
    summary["suspect"] = (summary["interactions"] >= LEAST_INTERACTIONS) & (
        summary["suspect_share"] >= LEAST_SHARE
    )
    worst = summary.assign(count=summary["interactions"] * summary["suspect_share"])
    worst = worst.sort_values(["suspect", "count", "reliability"], ascending=[False, False, True])
    return summary.loc[worst.index].reset_index(drop=True)


def verdict(table: pd.DataFrame) -> list[str]:
    lines = [
        f"{table['suspect'].sum():,} of {len(table):,} pairs ({table['suspect'].mean():.1%}) look random."
    ]
    if table["suspect"].mean() > 0.5:
        lines.append("With so many, the log probably shows too little taste to tell noise from it.")
    for noun, kind in (("user", "like bots"), ("item", "like bait, or bought regardless of taste")):
        ids = summarise(table, f"{noun}_id").query("suspect")[f"{noun}_id"]
        worst = f" The worst: {', '.join(map(str, ids[:5]))}." if len(ids) else ""
        lines.append(f"{counted(len(ids), 'suspect ' + noun)} ({kind}).{worst}")
    return lines
