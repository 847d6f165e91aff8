"""The page of `compare`, and its plots."""

from itertools import cycle
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter

from gtnrec.io.files import Access
from gtnrec.io.pages import new_axes, write_page

# Okabe and Ito's colours, each with a shape of its own for readers who cannot tell them apart.
COLOURS = "#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#666666", "#cc79a7", "#000000"
STYLES: list[dict[str, Any]] = [
    {"color": colour, "marker": marker, "markersize": 7, "linestyle": "none"}
    for colour, marker in zip(cycle(COLOURS), "osD^<XvP>*hp")
]
LONGEST_NAME = 24
LEAST_SECONDS = 0.1  # quicker fits are drawn here, or popularity's would stretch the axis


def save(path: str | Path, comparison: object, table: pd.DataFrame, k: int, access: Access) -> None:
    """Write the page, whose template reads `comparison`, with the plots of its `table`."""
    label = f"Recall@{k}"
    # Matplotlib would read a name between dollar signs as a formula.
    table = table.assign(model=table["model"].str[:LONGEST_NAME].str.replace("$", r"\$", regex=False))
    recall = _intervals(table, "recall", label)
    recall.set_xlim(left=0)
    difference = _intervals(table, "difference", f"{label} less the default's")
    difference.axvline(0, color="black", linewidth=0.8, zorder=1)
    time = _against(table, table["fit_seconds"].clip(lower=LEAST_SECONDS), "Fit time in seconds", label)
    time.set_xscale("log")
    time.set_xlim(LEAST_SECONDS / 1.5, max(1, table["fit_seconds"].max()) * 1.5)
    time.xaxis.set_major_formatter("{x:g}")
    time.xaxis.set_minor_formatter(NullFormatter())
    coverage = _against(table, table["coverage"], "Coverage", label)
    coverage.set_xlim(-0.03, 1.03)
    coverage.xaxis.set_major_formatter(PercentFormatter(1))
    novelty = _against(table, table["novelty"], "Novelty in bits", label)
    plots = {
        "recall": recall,
        "difference": difference,
        "time": time,
        "coverage": coverage,
        "novelty": novelty,
    }
    figures = {name: axes.figure for name, axes in plots.items()}
    write_page(path, "compare.html", access, comparison=comparison, figures=figures)


def _intervals(table: pd.DataFrame, column: str, label: str) -> Axes:
    axes = new_axes(1.0 + 0.28 * len(table))
    for place, ((_, row), style) in enumerate(zip(table.iterrows(), cycle(STYLES))):
        axes.errorbar(row[column], place, xerr=row[f"{column}_high"] - row[column], capsize=3, **style)
    axes.set_yticks(range(len(table)), table["model"])
    axes.set(xlabel=label, ylim=(len(table) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    return axes


def _against(table: pd.DataFrame, values: pd.Series, across: str, up: str) -> Axes:
    axes = new_axes(3.0 + 0.08 * len(table))
    for value, recall, style in zip(values, table["recall"], cycle(STYLES)):
        axes.plot(value, recall, clip_on=False, **style)
    axes.set(xlabel=across, ylabel=up, ylim=(0, 1.1 * table["recall"].max() or 1))
    # Labels beside the points would collide whenever two models are close.
    names = table["model"].tolist()
    axes.figure.legend(
        axes.lines, names, loc="outside lower center", ncols=3, frameon=False, fontsize=9, handletextpad=0.1
    )
    return axes
