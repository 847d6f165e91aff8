"""Recommendations from a log of clicks or purchases, with Graph Trend Filtering Networks.

Heavy modules load at first use, so that the command starts quickly and serving needs no torch.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from gtnrec import threads as _threads  # noqa: F401 (it must be imported before torch)
from gtnrec.errors import InputError

if TYPE_CHECKING:
    from gtnrec.comparison import Comparison
    from gtnrec.recommender import Recommender

__version__ = "0.1.0"
__all__ = ["InputError", "compare", "fit", "load"]


def fit(log: Any, *, quiet: bool = False, **options: Any) -> "Recommender":
    """Fit a model to a log: a path, a pandas, Polars or Arrow table, or a SciPy matrix of users × items.

    The keywords are the options of `gtnrec fit`. Unless `quiet`, it tells what it does on standard error.
    """
    from gtnrec.fitting import fit

    return fit(log, quiet, options)


def compare(log: Any, k: int = 20, quiet: bool = False, **options: Any) -> "Comparison":
    """Split a log once, and score the default model beside the baselines at k.

    The keywords are the options of `gtnrec compare`. See the result's `table` and `save_report`.
    """
    from gtnrec.comparison import compare

    return compare(log, k, quiet, options)


def load(path: str | Path) -> "Recommender":
    """Open a model that `save` or `gtnrec fit` wrote."""
    from gtnrec.recommender import Recommender

    return Recommender.load(path)
