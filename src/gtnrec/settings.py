"""Every setting, declared once. The command line, the docs and the model file take them from here."""

from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from gtnrec.errors import InputError


def option(default: Any, help: str, *, choices: tuple[str, ...] = (), within: tuple[float, ...] = ()) -> Any:
    return field(default=default, metadata={"help": help, "choices": choices, "within": within})


def options(settings: Any) -> list[Field[Any]]:
    """The fields that users can set."""
    return [setting for setting in fields(settings) if setting.metadata]


def check_number(name: str, value: Any, low: float, high: float) -> None:
    """Whole bounds ask for a whole number."""
    kind, noun = (Integral, "a whole number") if isinstance(low, int) else (Real, "a number")
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        raise InputError(f"{name} must be {noun} from {low:,} to {high:,}, not {value!r}.")


def check_flag(name: str, value: Any) -> None:
    """Any text is true to Python, even "false"."""
    if isinstance(value, str) or value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r}.")


def check_names(given: Iterable[str], known: list[str]) -> None:
    if unknown := sorted(set(given).difference(known)):
        raise InputError(f"There is no option {unknown[0]!r} here. The options are {', '.join(known)}.")


class _Checked:
    """Refuses a value of the wrong kind, and turns NumPy's values into plain ones, which can be saved."""

    def __post_init__(self) -> None:
        for setting in options(self):
            value, name = getattr(self, setting.name), "--" + setting.name.replace("_", "-")
            choices, within = setting.metadata["choices"], setting.metadata["within"]
            if value is None:
                continue
            if choices and value not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
            if within:
                check_number(name, value, *within)
                value = type(within[0])(value)
            elif setting.type in (bool, bool | None):
                check_flag(setting.name, value)
                value = bool(value)
            elif setting.type == list[str] | None:
                value = list(map(str, value)) if isinstance(value, list | tuple) else [str(value)]
            elif setting.type in (str, str | None) and not isinstance(value, Mapping):
                value = str(value)
            object.__setattr__(self, setting.name, value)


@dataclass(frozen=True)
class Run(_Checked):
    """What to fit, and on what."""

    model: str = option(
        "gtn",
        "The model.",
        choices=("gtn", "lightgcn", "mf", "gcmc", "ngcf", "multvae", "dgcf", "ease", "popularity"),
    )
    recipe: str | None = option(
        None,
        "How to train. Default: auto for gtn, bpr for the other graph models and mf.",
        choices=("auto", "softmax", "bpr"),
    )
    effort: str = option("normal", "How long the auto recipe works.", choices=("quick", "normal", "high"))
    clean: bool | None = option(None, "Whether auto weighs down unreliable pairs. Default: unless quick.")
    seed: int = option(0, "The same seed gives the same model on the same device.", within=(0, 2**32 - 1))
    threads: int | None = option(None, "Cores to use. Default: all.", within=(1, 1024))
    device: str | None = option(None, "cpu, cuda or cuda:N. Default: cpu.")


@dataclass(frozen=True)
class Columns(_Checked):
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
    event_weights: str | None = option(None, "A weight for each event type, as 'view=1,cart=3,purchase=5'.")
    item_name_col: str | None = option(None, "The column of product names.")
    item_names: Path | None = option(None, "A table of item ids and their names.")
    keep: list[str] | None = option(
        None, "Only rows that meet a condition, as 'status=paid'; repeat for more."
    )
    encoding: str | None = option(None, "The encoding of a text file, as windows-1250. Default: detected.")
    sheet: str | None = option(None, "A workbook's sheet. Default: the visible one most like a log.")
    exclude: Path | None = option(None, "A list of items never to learn from or list. The model keeps it.")
    keep_charges: bool | None = option(None, "Whether postage, fees and the like are items. Default: no.")


@dataclass(frozen=True)
class Extras(_Checked):
    """What only `fit` takes."""

    item_features: Path | None = option(
        None, "A table of item ids with categories, tags, numbers or vectors."
    )
    user_features: Path | None = option(None, "The same for users.")
    checkpoint: Path | None = option(
        None,
        "A folder for the state from which a stopped fit goes on. The command's default: MODEL.checkpoint.",
    )
    checkpoint_every: float = option(120.0, "Seconds of training between checkpoints.", within=(0.0, 1e9))


@dataclass(frozen=True)
class Training(_Checked):
    """How embeddings are trained. Each recipe sets these; the ones with help are options that override it."""

    dim: int = option(256, "The embeddings' width.", within=(1, 4096))
    layers: int = option(3, "Steps of the filter.", within=(0, 100))
    lam: float = option(
        4.0, "The filter's λ: an edge stops pulling harder once its dual reaches this.", within=(0.0, 1e30)
    )
    epochs: int = option(16, "Passes over the log.", within=(1, 100_000))
    batch_size: int | None = option(
        None, "Interactions in a step. Default: a fixed share of the log.", within=(1, 2**40)
    )
    lr: float = option(0.02, "The first learning rate.", within=(1e-12, 1e30))
    schedule: str = option("cosine", "How the learning rate falls.", choices=("cosine", "constant"))
    momentum: float = option(0.5, "Adam's first beta.", within=(0.0, 0.9999))
    dropout: float = option(0.0, "The share of entries dropped in training.", within=(0.0, 0.99))
    l2: float = option(1e-4, "The weight of bpr's penalty on the batch's rows.", within=(0.0, 1e30))
    bpr_negatives: int = option(
        1, "Other items that bpr sets against each of a user's own.", within=(1, 1024)
    )
    ssl: bool = option(False, "Add SGL's self-supervised loss, for gtn and lightgcn.")
    ssl_weight: float = 0.1
    loss: str = "softmax"
    steps_per_epoch: int = 4  # without a batch size; a constant number of steps keeps training linear
    spread: float = 0.05  # of the initial embeddings
    decay: float = 0.25  # AdamW's
    # softmax
    negatives: int = 8192
    negative_power: float = 0.75  # negatives are drawn in proportion to degree to this power
    temperature: float = 0.13
    contrast: float = 1.35  # the weight of the log-sum-exp term
    user_power: float = 0.0  # an interaction weighs its user's degree to this power
    # multinomial
    divergence: float = 0.4  # Mult-VAE's β, reached half-way through training
