"""An experiment's table as a picture. The paper's figures are dashed, or grey."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gtnrec.io.files import atomic_path
from gtnrec.io.pages import new_axes

NAMES = {
    "gtn": "GTN",
    "lightgcn": "LightGCN",
    "ngcf": "NGCF",
    "mf": "MF",
    "neucf": "NeuCF",
    "gcmc": "GC-MC",
    "multvae": "Mult-VAE",
    "dgcf": "DGCF",
    "recall": "Recall@20",
    "noise": "random edges added, as a share of real ones",
    "lam": "λ",
    "dim": "dimensions",
    "step": "filter steps",
    "share_unit_differences": "share of ΔE below 0.2, rows rescaled",
}


@dataclass(frozen=True)
class Plot:
    x: str  # "model" gives bars
    y: str = "recall"
    lines: str = "model"
    beside: str = ""  # the column of the paper's figures
    ranks: bool = False  # space the values of x evenly
    log_y: bool = False

    def draw(self, table: pd.DataFrame, title: str, path: Path) -> None:
        axes, table = new_axes(), table.assign(model=table["model"].map(NAMES))
        shown = [self.y, self.beside] if self.beside in table else [self.y]
        if self.x == "model":
            bars = table.set_index("model")[shown].set_axis(["gtnrec", "the paper"][: len(shown)], axis=1)
            bars.plot.barh(ax=axes, color=["C0", "0.7"], ylabel="", xlabel=NAMES[self.y]).invert_yaxis()
        else:
            for colour, (name, rows) in enumerate(table.groupby(self.lines, sort=False)):
                means = rows.groupby(self.x, sort=False)[shown].mean()
                x = means.index.astype(str) if self.ranks else means.index
                label = name if self.lines == "model" else f"{NAMES[self.lines]} = {name:g}"
                for column, style, text in zip(
                    shown, (".-", ".--"), (label, f"{label}, paper"), strict=False
                ):
                    axes.plot(x, means[column], style, color=f"C{colour}", label=text)
            axes.set(xlabel=NAMES.get(self.x, self.x), ylabel=NAMES.get(self.y, self.y))
            axes.set_yscale("log" if self.log_y else "linear")
        axes.legend(fontsize="small", frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
        axes.set_title(title, parse_math=False)
        with atomic_path(path) as temporary:
            axes.figure.savefig(temporary, dpi=130)  # type: ignore[union-attr]
