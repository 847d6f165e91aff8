"""Every argument, declared once. Python's signatures and the command's options are made from these."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

from gtnrec.core.arguments import Checked, option, options, required

if TYPE_CHECKING:
    from gtnrec.recommender import Recommender

# A path or several, or a pandas, Polars or Arrow table. Naming those types would import their libraries.
Source: TypeAlias = str | PathLike[str] | Any
LONGEST_LIST = 2**31 - 1
_LOG = "One path or several, a pandas, Polars or Arrow table, or a SciPy matrix of users × items."


@dataclass(frozen=True, kw_only=True)
class Columns(Checked):
    """How to read a log."""

    user_col: str | None = option(
        None, "The column of user ids, or 'none' for baskets. Default: found by name."
    )
    item_col: str | None = option(None, "The column of item ids. Default: found by name.")
    time_col: str | None = option(None, "The column of times, or 'none'. Default: found by name.")
    time_format: str | None = option(None, "How times are written, such as %d/%m/%Y. Default: inferred.")
    order_col: str | None = option(
        None, "The column of orders or sessions, or 'none'. Default: found by name."
    )
    weight_col: str | None = option(None, "The column of weights, or 'none'. Default: one called 'weight'.")
    event_col: str | None = option(None, "The column of event types, such as view, cart and purchase.")
    event_weights: str | dict[str, float] | None = option(
        None, "A weight for each event type, as 'view=1,cart=3,purchase=5'."
    )
    item_name_col: str | None = option(None, "The column of product names.")
    item_names: Source | None = option(None, "A table of item ids and their names.")
    keep: list[str] | None = option(None, "Conditions that rows must meet, such as 'status=paid'.")
    encoding: str | None = option(None, "The encoding of a text file, as windows-1250. Default: detected.")
    sheet: str | None = option(None, "A workbook's sheet. Default: the visible one most like a log.")
    exclude: Source | None = option(None, "A list of items never to learn from or list. The model keeps it.")
    keep_charges: bool | None = option(None, "Whether postage, fees and the like are items. Default: no.")

    def side_tables(self) -> tuple[Source | None, ...]:
        """What is read besides the log."""
        return self.item_names, self.exclude


@dataclass(frozen=True, kw_only=True)
class Running(Checked):
    """Where work runs, and whether it tells of itself."""

    threads: int | None = option(None, "Cores to use. Default: all.", within=(1, 1024))
    device: str | None = option(
        None, "cpu, cuda or cuda:N. Default: for fitting, a CUDA card if one works; else cpu."
    )
    quiet: bool = option(False, "Print no notices and no progress.")


@dataclass(frozen=True, kw_only=True)
class Seeded(Running):
    seed: int = option(0, "The same seed gives the same model on the same device.", within=(0, 2**32 - 1))


@dataclass(frozen=True, kw_only=True)
class AutoOptions(Seeded):
    effort: str = option("normal", "How long the auto recipe works.", choices=("quick", "normal", "high"))
    clean: bool | None = option(None, "Whether auto weighs down unreliable pairs. Default: unless quick.")


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(Checked):
    """Each of these that is given replaces the recipe's own setting."""

    dim: int | None = option(None, "The embeddings' width.", within=(1, 4096))
    layers: int | None = option(None, "Steps of the filter.", within=(0, 100))
    lam: float | None = option(
        None, "The filter's λ: an edge stops pulling harder once its dual reaches this.", within=(0.0, 1e30)
    )
    epochs: int | None = option(None, "Passes over the log.", within=(1, 100_000))
    batch_size: int | None = option(
        None, "Interactions in a step. Default: a fixed share of the log.", within=(1, 2**40)
    )
    lr: float | None = option(None, "The first learning rate.", within=(1e-12, 1e30))
    schedule: str | None = option(None, "How the learning rate falls.", choices=("cosine", "constant"))
    momentum: float | None = option(None, "Adam's first beta.", within=(0.0, 0.9999))
    dropout: float | None = option(None, "The share of entries dropped in training.", within=(0.0, 0.99))
    l2: float | None = option(None, "The weight of bpr's penalty on the batch's rows.", within=(0.0, 1e30))
    bpr_negatives: int | None = option(
        None, "Other items that bpr sets against each of a user's own.", within=(1, 1024)
    )
    ssl: bool | None = option(None, "Add SGL's self-supervised loss, for gtn and lightgcn.")

    def given_training(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in options(TrainingOptions)}
        return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class FitOptions(TrainingOptions, AutoOptions):
    """What to fit to a log that has been read."""

    model: str = option("gtn", "The model: gtn, a baseline such as lightgcn or ease, or popularity.")
    recipe: str | None = option(
        None,
        "How to train. Default: auto for gtn, bpr for the other graph models and mf.",
        choices=("auto", "softmax", "bpr"),
    )
    item_features: Source | None = option(
        None, "The catalogue: item ids with titles, categories, tags, numbers or vectors. The model keeps it."
    )
    user_features: Source | None = option(None, "A table of user ids with the same kinds of columns.")
    checkpoint: str | PathLike[str] | None = option(
        None,
        "A folder for the state from which a stopped fit goes on. The command's default: MODEL.checkpoint.",
    )
    checkpoint_every: float = option(120.0, "Seconds of training between checkpoints.", within=(0.0, 1e9))


@dataclass(frozen=True)
class FitArguments(Columns, FitOptions):
    log: Source = required(_LOG)


@dataclass(frozen=True, kw_only=True)
class _UpdateOptions(Columns, Running):
    forget: Any = option(None, "The ids of users to remove from the model.")
    item_features: Source | None = option(
        None, "A table of new or changed items. Its cells replace those of the model's catalogue."
    )


@dataclass(frozen=True)
class UpdateArguments(_UpdateOptions):
    model: "Recommender" = required("The model to update. It stays as it is.")
    log: Source | None = option(None, f"A new slice of the log. {_LOG}")


@dataclass(frozen=True, kw_only=True)
class _CompareOptions(Columns, AutoOptions):
    cut: str | None = option(
        None, "Fit on the events before this date, such as 2024-11-01, and test on the rest."
    )
    include_seen: bool = option(False, "Count the items that a user takes again, and let lists hold them.")
    lists: Mapping[str, Source] | None = option(
        None, "By name, other systems' lists to score: tables of user_id, item_id and any rank or score."
    )


@dataclass(frozen=True)
class CompareArguments(_CompareOptions):
    log: Source = required(_LOG)
    k: int = option(20, "The length of the lists that are scored.", within=(1, LONGEST_LIST))


@dataclass(frozen=True, kw_only=True)
class _AuditOptions(Columns, Seeded):
    report: str | PathLike[str] | None = option(None, "Also write an .html report to this path.")


@dataclass(frozen=True)
class AuditArguments(_AuditOptions):
    log: Source = required(_LOG)
