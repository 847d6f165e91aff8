"""Every setting, declared once. The command line, the docs and the model file take them from here."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


def option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class Columns:
    """How to read a log."""

    user_col: str | None = option(None, "The column of user ids. Default: found by name.")
    item_col: str | None = option(None, "The column of item ids. Default: found by name.")
    time_col: str | None = option(None, "The column of times, or 'none'. Default: found by name.")
    time_format: str | None = option(None, "How times are written, such as %d/%m/%Y. Default: inferred.")
    weight_col: str | None = option(None, "The column of weights, or 'none'. Default: one called 'weight'.")
    event_col: str | None = option(None, "The column of event types, such as view, cart and purchase.")
    event_weights: str | None = option(None, "A weight for each event type, as 'view=1,cart=3,purchase=5'.")
    item_name_col: str | None = option(None, "The column of product names.")
    item_names: Path | None = option(None, "A table of item ids and their names.")
