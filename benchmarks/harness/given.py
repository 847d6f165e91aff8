"""The runner's arguments. Each benchmark reads those that it has a use for."""

import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.data import DataSet


@dataclass(frozen=True)
class Given:
    data: Path | None
    sets: list[str] | None
    only: list[str] | None
    without: list[str]
    seeds: int
    device: str
    sasrec: Path | None

    @staticmethod
    def declare(parser):
        parser.add_argument("--data", type=Path, help="a folder with a folder for each data set")
        parser.add_argument("--sets", nargs="+", help="these data sets or sizes, in place of the usual ones")
        parser.add_argument("--only", nargs="+", help="these of a benchmark's features, runs or models")
        parser.add_argument("--without", nargs="+", default=[], help="interfaces that `features` leaves out")
        parser.add_argument("--seeds", type=int, default=3, help="how many, where a figure is a mean")
        parser.add_argument("--device", default="cpu")
        parser.add_argument("--sasrec", type=Path, help="the Python of an environment that has RecTools")

    def data_set(self, name):
        if self.data is None or not (self.data / name).is_dir():
            sys.exit(f"This needs --data, a folder that holds {name}. docs/benchmarks.md describes it.")
        return DataSet((self.data / name).resolve())

    def data_sets(self, *usual):
        return [self.data_set(name) for name in self.sets or usual]

    def chosen(self, names, usual=None):
        """Those of the names that `--only` gives; without it, the usual ones or all."""
        if unknown := set(self.only or ()).difference(names):
            sys.exit(f"There is no {min(unknown)!r} here. Choose from {', '.join(names)}.")
        return [name for name in names if name in (self.only or usual or names)]
