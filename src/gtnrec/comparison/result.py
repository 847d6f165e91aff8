"""What `compare` returns: a table with intervals, a verdict and a report."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from gtnrec.comparison.samples import Sample
from gtnrec.evaluation.holdout import Scores
from gtnrec.io.files import Access

__all__ = ["Comparison"]  # for the API reference

DEFAULT = "GTN (default)"


@dataclass(frozen=True, eq=False)
class Comparison:
    """Made by `gtnrec.compare`."""

    table: pd.DataFrame
    """A row for each model, the default first."""
    groups: pd.DataFrame
    """A row for each model and each of new, light and heavy users."""
    k: int
    """The length of the lists that were scored."""
    notes: list[str]
    """What a reader must know about the baselines."""
    setup: list[str] = field(repr=False)
    """What was read, and how it was split and run."""
    samples: list[Sample] = field(repr=False)
    """@private The users whose lists the report shows."""
    access: Access = field(repr=False)
    """@private Who may read the log, and so the report."""

    @property
    def verdict(self) -> str:
        """Where the default stands on recall. A gap counts only if its paired interval leaves out zero."""
        others = self.table.iloc[1:].sort_values("recall", ascending=False, kind="stable")
        ahead, level = others[others["difference_low"] > 0], others[others["difference_high"] >= 0]
        own = f"{self.table['recall'].iloc[0]:.4f}"
        if len(ahead):
            name, recall = ahead.iloc[0][["model", "recall"]]
            return f"{name} beats the default on this log: recall@{self.k} is {recall:.4f} against {own}."
        if len(level):
            names = ", ".join(level["model"])
            return f"No model clearly beats the default (recall@{self.k} {own}). Too close to call: {names}."
        name, recall = others.iloc[0][["model", "recall"]]
        return (
            f"The default beats every other model on this log: recall@{self.k} is {own} "
            f"against {recall:.4f} for the next best, {name}."
        )

    def readable(self) -> pd.DataFrame:
        """The table as text, narrow enough for a terminal."""
        table = self.table
        return pd.DataFrame(
            {
                "Model": table["model"],
                f"Recall@{self.k}": _with_margin(table, "recall"),
                "vs default": ["", *_with_margin(table, "difference", "+")[1:]],
                f"NDCG@{self.k}": _with_margin(table, "ndcg"),
                "Coverage": table["coverage"].map("{:8.1%}".format),
                "Novelty": table["novelty"].map("{:7.1f}".format),
                "Fit (s)": table["fit_seconds"].map("{:7.1f}".format).replace(r".*nan", "", regex=True),
            }
        )

    def readable_groups(self) -> pd.DataFrame:
        """Each group's recall as text, with a column for each. A mark shows a clear gap to the default."""
        columns = {"Model": self.table["model"].tolist()}
        for group, rows in self.groups.groupby("group", sort=False):
            marks = np.select([rows["difference_low"] > 0, rows["difference_high"] < 0], [" ▲", " ▼"], "  ")
            cells = zip(_with_margin(rows, "recall"), marks, strict=True)
            heading = f"{rows['users'].iloc[0]:,} {group} users"
            columns[heading] = [text + mark for text, mark in cells]
        return pd.DataFrame(columns)

    def save_report(self, path: str | Path) -> None:
        """Write one self-contained HTML page, atomically. It shows a few users' ids and histories."""
        from gtnrec.comparison.report import save

        save(path, self, self.table, self.k, self.access)


def tabulate(scores: dict[str, Scores], seconds: dict[str, float]) -> pd.DataFrame:
    """Means over users with 95% intervals. `difference` is a model's recall less the default's, paired."""
    return pd.DataFrame(
        {
            "model": name,
            **_interval("recall", own.per_user["recall"]),
            **_interval("ndcg", own.per_user["ndcg"]),
            **_interval("difference", own.per_user["recall"] - scores[DEFAULT].per_user["recall"]),
            **_interval("ndcg_difference", own.per_user["ndcg"] - scores[DEFAULT].per_user["ndcg"]),
            **own.exposure,
            "fit_seconds": seconds.get(name, np.nan),
        }
        for name, own in scores.items()
    )


def by_group(scores: dict[str, Scores], history_lengths: np.ndarray) -> pd.DataFrame:
    """As `tabulate` for recall. New users have no history; light ones have at most the others' median."""
    is_new = history_lengths == 0
    is_heavy = history_lengths > (0 if is_new.all() else np.median(history_lengths[~is_new]))
    groups = {"new": is_new, "light": ~is_new & ~is_heavy, "heavy": is_heavy}
    return pd.DataFrame(
        {
            "model": name,
            "group": group,
            "users": int(members.sum()),
            **_interval("recall", own.per_user["recall"][members]),
            **_interval("difference", (own.per_user["recall"] - scores[DEFAULT].per_user["recall"])[members]),
        }
        for group, members in groups.items()
        if members.sum() > 1
        for name, own in scores.items()
    )


def _with_margin(table: pd.DataFrame, name: str, sign: str = "") -> list[str]:
    pairs = zip(table[name], table[f"{name}_high"], strict=True)
    return [f"{mean:{sign}.4f} ±{high - mean:.4f}" for mean, high in pairs]


def _interval(name: str, values: np.ndarray) -> dict[str, float]:
    margin = special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return {
        name: values.mean(),
        f"{name}_low": values.mean() - margin,
        f"{name}_high": values.mean() + margin,
    }
