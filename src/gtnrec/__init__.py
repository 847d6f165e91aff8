"""Recommendations from a log of clicks or purchases, with Graph Trend Filtering Networks.

Heavy modules load at first use, so that the command starts quickly and serving needs no torch.
"""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gtnrec import threads as _threads  # noqa: F401 (it must be imported before torch)
from gtnrec.errors import InputError
from gtnrec.version import __version__

if TYPE_CHECKING:
    from pandas import DataFrame

    from gtnrec.comparison import Comparison
    from gtnrec.recommender import Recommender

__all__ = [
    "InputError",
    "__version__",
    "audit",
    "compare",
    "fit",
    "load",
    "sharded",
    "summarise_audit",
    "update",
]


def fit(log: Any, *, quiet: bool = False, **options: Any) -> "Recommender":
    """Fit a model to a log: one path or several, a pandas, Polars or Arrow table, or a SciPy matrix.

    The keywords are the options of `gtnrec fit`. Unless `quiet`, it tells what it does on standard error.
    """
    from gtnrec.fitting import fit

    return fit(log, quiet, options)


def update(
    model: "Recommender", log: Any = None, *, forget: Any = None, quiet: bool = False, **options: Any
) -> "Recommender":
    """A new model that also knows the slice `log`, and has forgotten the users with the ids in `forget`.

    `model` stays as it is. The keywords are the options of `gtnrec update`.
    """
    from gtnrec.updating import update

    return update(model, log, forget, quiet, options)


def compare(log: Any, k: int = 20, quiet: bool = False, **options: Any) -> "Comparison":
    """Split a log once, and score the default model beside the baselines at k.

    The keywords are the options of `gtnrec compare`. See the result's `table` and `save_report`.
    """
    from gtnrec.comparison import compare

    return compare(log, k, quiet, options)


def audit(log: Any, *, report: str | Path | None = None, quiet: bool = False, **options: Any) -> "DataFrame":
    """A row for each pair of a log: `user_id, item_id, reliability, suspect, trend_weight`.

    The keywords are the options of `gtnrec audit`. `report` is the path of a web page to write.
    """
    from gtnrec.auditing import audit

    return audit(log, report, quiet, options)


def summarise_audit(table: "DataFrame", by: str) -> "DataFrame":
    """An audit's table by "user_id", with bots first, or by "item_id", with bait first."""
    from gtnrec.reliability.suspects import summarise

    return summarise(table, by)


def sharded() -> AbstractContextManager[bool]:
    """Under torchrun, the processes share the training of each fit in the block. Only the first gets true."""
    from gtnrec.training.cluster import sharded

    return sharded()


def load(path: str | Path) -> "Recommender":
    """Open a model that `save` or `gtnrec fit` wrote."""
    from gtnrec.recommender import Recommender

    return Recommender.load(path)
