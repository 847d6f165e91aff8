"""How a model's state lies in its file, as arrays and a JSON record. docs/model-file.md describes it."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from gtnrec.core.catalogue import Catalogue
from gtnrec.core.errors import InputError
from gtnrec.core.forgetting import Forgotten
from gtnrec.core.interactions import EVENT_COLUMNS, Interactions
from gtnrec.core.rows import Rows
from gtnrec.core.vocabulary import Vocabulary
from gtnrec.io.logs.reading import Reading
from gtnrec.models.recipes import Training
from gtnrec.ranking.mix import Mix, UserSide
from gtnrec.signals import SIGNALS
from gtnrec.signals.base import Signal
from gtnrec.state.model_state import FitSettings, ModelState

Arrays = dict[str, np.ndarray]


def pack(state: ModelState) -> tuple[Arrays, dict[str, Any]]:
    """The file's arrays and its record."""
    values: dict[str, Any] = _log_values(state.log, "")
    if state.log.withdrawn is not None:
        values |= _log_values(state.log.withdrawn, "withdrawn.")
    values |= {"trust": state.trust, "parameters": state.parameters, "catalogue.ids": state.catalogue.ids}
    values |= {f"catalogue.{n}": column for n, column in enumerate(state.catalogue.columns.values())}
    values |= {f"stored_users.{name}": value for name, value in state.stored_users._asdict().items()}
    for signal in state.signals:
        values |= {f"signals.{signal.name}.{name}": value for name, value in signal.arrays().items()}
    arrays: Arrays = {}
    for name, value in values.items():
        if isinstance(value, Rows):
            arrays |= {f"{name}.{part}": array for part, array in value._asdict().items()}
        elif value is not None:
            arrays[name] = value
    record = {
        "span": state.span,
        "signals": {signal.name: signal.settings() for signal in state.signals},
        "mix": asdict(state.mix),
        "next_mix": state.next_mix and asdict(state.next_mix),
        "audience": state.audience,
        "has_sessions": state.log.has_sessions,
        "mix_once_rebuilt": state.mix_once_rebuilt and asdict(state.mix_once_rebuilt),
        "catalogue": list(state.catalogue.columns),
        "settings": asdict(state.settings),
        "reading": asdict(state.reading),
        "forgotten": asdict(state.forgotten),
        "slices": state.slices,
        "pairs_at_fit": state.pairs_at_fit,
        "updates": state.updates,
        "report": state.report,
    }
    return arrays, record


def unpack(arrays: Arrays, record: dict[str, Any]) -> ModelState:
    """The state that `pack` made these of."""
    withdrawn = unpack_log(arrays, "withdrawn.") if "withdrawn.users" in arrays else None
    columns = {name: arrays[f"catalogue.{n}"] for n, name in enumerate(record["catalogue"])}
    training = record["settings"]["training"]
    return ModelState(
        log=replace(unpack_log(arrays, "", withdrawn), has_sessions=record["has_sessions"]),
        span=tuple(record["span"]),
        trust=arrays.get("trust"),
        signals=tuple(_signal(arrays, name, settings) for name, settings in record["signals"].items()),
        mix=Mix(**record["mix"]),
        next_mix=record["next_mix"] and Mix(**record["next_mix"]),
        stored_users=UserSide(arrays["stored_users.vectors"], unpack_rows(arrays, "stored_users.links")),
        audience=record["audience"],
        catalogue=Catalogue(arrays["catalogue.ids"], columns),
        settings=FitSettings(**record["settings"] | {"training": training and Training(**training)}),
        parameters=arrays.get("parameters"),
        mix_once_rebuilt=record["mix_once_rebuilt"] and Mix(**record["mix_once_rebuilt"]),
        reading=Reading(**record["reading"]),
        forgotten=Forgotten(**record["forgotten"]),
        slices=record["slices"],
        pairs_at_fit=record["pairs_at_fit"],
        updates=record["updates"],
        report=record["report"],
    )


def unpack_log(arrays: Arrays, prefix: str = "", withdrawn: Interactions | None = None) -> Interactions:
    users, items = Vocabulary(arrays[prefix + "users"]), Vocabulary(arrays[prefix + "items"])
    columns: dict[str, Any] = {
        name: arrays.get(f"{prefix}log.{name}") for name in (*EVENT_COLUMNS, "item_names")
    }
    return Interactions(users, items, **columns, withdrawn=withdrawn)


def unpack_rows(arrays: Arrays, name: str) -> Rows:
    return Rows(*(arrays[f"{name}.{part}"] for part in Rows._fields))


def _log_values(log: Interactions, prefix: str) -> dict[str, Any]:
    values = {"users": log.users.ids, "items": log.items.ids, "log.item_names": log.item_names}
    values |= {f"log.{name}": column for name, column in log.columns.items()}
    return {prefix + name: value for name, value in values.items()}


def _signal(arrays: Arrays, name: str, settings: dict[str, Any]) -> Signal:
    if name not in SIGNALS:
        raise InputError(f"The model has the signal {name!r}, which this gtnrec lacks. Upgrade gtnrec.")
    own: dict[str, Any] = {}
    for field in SIGNALS[name].axes():
        key = f"signals.{name}.{field}"
        own[field] = unpack_rows(arrays, key) if f"{key}.indptr" in arrays else arrays.get(key)
    return SIGNALS[name].restored(own, settings)
