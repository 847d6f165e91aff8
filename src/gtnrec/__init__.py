"""Recommendations from a log of clicks or purchases, with Graph Trend Filtering Networks.

Heavy modules load at first use, so that the command starts quickly and serving needs no torch.
"""

from contextlib import AbstractContextManager
from os import PathLike
from typing import TYPE_CHECKING, Any

from gtnrec.core import threads as _threads  # noqa: F401 (it must be imported before torch)
from gtnrec.core.arguments import takes
from gtnrec.core.errors import InputError
from gtnrec.settings import AuditArguments, CompareArguments, FitArguments, UpdateArguments
from gtnrec.version import __version__

if TYPE_CHECKING:
    from pandas import DataFrame

    from gtnrec.comparison.result import Comparison
    from gtnrec.recommender import Recommender

__all__ = [
    "InputError",
    "Recommender",
    "__version__",
    "audit",
    "compare",
    "fit",
    "load",
    "sharded",
    "summarise_audit",
    "update",
]


@takes(FitArguments)
def fit(arguments: FitArguments) -> "Recommender":
    """Fit a model to a log of clicks or purchases.

    Returns
    -------
    Recommender
        The model, which makes lists and can be saved.

    Examples
    --------
    >>> model = gtnrec.fit("orders.csv")
    >>> model.recommend(["17850"], k=10)
    """
    from gtnrec.fitting.fit import fit

    return fit(arguments)


@takes(UpdateArguments)
def update(arguments: UpdateArguments) -> "Recommender":
    """Add a new slice of the log to a model, change its catalogue, make it forget users, or exclude items.

    Returns
    -------
    Recommender
        A new model.

    Examples
    --------
    >>> gtnrec.update(gtnrec.load("shop.gtn"), "yesterday.csv").save("shop.gtn")
    """
    from gtnrec.fitting.update import update

    return update(arguments)


@takes(CompareArguments)
def compare(arguments: CompareArguments) -> "Comparison":
    """Split a log once, and score the default model beside the baselines.

    Returns
    -------
    Comparison
        Its `table` has a row for each model, and `save_report` writes a web page.

    Examples
    --------
    >>> gtnrec.compare("orders.csv").table
    """
    from gtnrec.comparison.run import compare

    return compare(arguments)


@takes(AuditArguments)
def audit(arguments: AuditArguments) -> "DataFrame":
    """Give each pair of a log a reliability.

    Returns
    -------
    pandas.DataFrame
        A row for each pair: `user_id, item_id, reliability, suspect, trend_weight, ring, company`.

    Examples
    --------
    >>> table = gtnrec.audit("orders.csv")
    >>> gtnrec.summarise_audit(table, by="user_id")
    """
    from gtnrec.auditing.run import audit

    return audit(arguments)


def summarise_audit(table: "DataFrame", by: str) -> "DataFrame":
    """An audit's table by "user_id" or by "item_id", with the most suspect first."""
    from gtnrec.auditing.suspects import summarise

    return summarise(table, by)


def sharded() -> AbstractContextManager[bool]:
    """Under torchrun, the processes share the training of each fit in the block. Only the first gets true."""
    from gtnrec.models.training.cluster import sharded

    return sharded()


def load(path: str | PathLike[str], *, memory_map: bool = True) -> "Recommender":
    """Open a model that `save` or `gtnrec fit` wrote.

    The file is mapped into memory, so processes that load it share one copy. While the model is in use, the
    file may be replaced or deleted, but not overwritten in place. `memory_map=False` reads a private copy.
    """
    from gtnrec.recommender import Recommender

    return Recommender.load(path, memory_map=memory_map)


def __getattr__(name: str) -> Any:
    if name == "Recommender":
        from gtnrec.recommender import Recommender

        return Recommender
    raise AttributeError(f"module 'gtnrec' has no attribute {name!r}")
