"""All that a fitted model holds, and how that is laid out in its file (docs/model-file.md)."""

import ast
import re
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from gtnrec.data.forgetting import Forgotten
from gtnrec.data.interactions import EVENT_COLUMNS, Interactions
from gtnrec.data.reading import Reading
from gtnrec.data.vocabulary import Vocabulary
from gtnrec.data.weights import parse_event_weights
from gtnrec.ranking.scorer import Scorer
from gtnrec.rows import Rows

Arrays = dict[str, np.ndarray]
_SCORER_ARRAYS = "user_vectors", "item_vectors", "bias"
_SCORER_ROWS = "history", "neighbours"


@dataclass(frozen=True, eq=False, repr=False)
class ModelState:
    log: Interactions
    scorer: Scorer
    record: dict[str, Any]  # how it was fitted, as JSON values
    parameters: np.ndarray | None = None  # E_in, from which training can go on
    trust: np.ndarray | None = None  # each edge's reliability, if the log was cleaned
    reading: Reading = field(default_factory=Reading)
    forgotten: Forgotten = field(default_factory=Forgotten)
    slices: list[str] = field(default_factory=list)  # the digests of those that it has, if it has no times


def pack(state: ModelState) -> tuple[Arrays, dict[str, Any]]:
    """The file's arrays and its JSON record."""
    log, scorer = state.log, state.scorer
    arrays: dict[str, Any] = {"parameters": state.parameters, "trust": state.trust}
    arrays |= _pack_log(log, "") | ({} if log.withdrawn is None else _pack_log(log.withdrawn, "withdrawn."))
    arrays |= {name: getattr(scorer, name) for name in _SCORER_ARRAYS}
    for name in _SCORER_ROWS:
        arrays |= {f"{name}.{part}": array for part, array in getattr(scorer, name)._asdict().items()}
    kept = {"reading": asdict(state.reading), "forgotten": asdict(state.forgotten), "slices": state.slices}
    return {name: array for name, array in arrays.items() if array is not None}, {"info": state.record} | kept


def unpack(arrays: Arrays, record: dict[str, Any], version: int) -> dict[str, Any]:
    """The fields of a `ModelState`, from a file of any format up to today's."""
    if version == 1:
        arrays, record = _from_format_1(arrays, record)
    withdrawn = _unpack_log(arrays, "withdrawn.") if "withdrawn.users" in arrays else None
    parts: dict[str, Any] = {name: arrays[name] for name in _SCORER_ARRAYS}
    parts |= {name: Rows(*(arrays[f"{name}.{part}"] for part in Rows._fields)) for name in _SCORER_ROWS}
    return {
        "log": _unpack_log(arrays, "", withdrawn),
        "scorer": Scorer(**parts),
        "record": record["info"],
        "parameters": arrays.get("parameters"),
        "trust": arrays.get("trust"),
        "reading": Reading(**record["reading"]),
        "forgotten": Forgotten(**record["forgotten"]),
        "slices": record["slices"],
    }


def _pack_log(log: Interactions, prefix: str) -> dict[str, Any]:
    arrays = {"users": log.users.ids, "items": log.items.ids, "log.item_names": log.item_names}
    arrays |= {f"log.{name}": values for name, values in log.columns.items()}
    return {prefix + name: array for name, array in arrays.items()}


def _unpack_log(arrays: Arrays, prefix: str, withdrawn: Interactions | None = None) -> Interactions:
    users, items = Vocabulary(arrays[prefix + "users"]), Vocabulary(arrays[prefix + "items"])
    columns: dict[str, Any] = {
        name: arrays.get(f"{prefix}log.{name}") for name in (*EVENT_COLUMNS, "item_names")
    }
    return Interactions(users, items, **columns, withdrawn=withdrawn)


def _from_format_1(arrays: Arrays, info: dict[str, Any]) -> tuple[Arrays, dict[str, Any]]:
    """Format 1 kept only some column options, and marked an edge that was set aside by a 0 in the history."""
    options = {name: str(value) for name, value in info["columns"].items() if name != "event_weights"}
    named = [name for name in options.values() if name.lower() != "none"]
    # The time column is named only in the summary: "Columns: user = 'a', item = 'b', time = 'c'."
    chosen = next((line for line in info.get("log", ()) if line.startswith("Columns: ")), "")
    if time := re.search(r""", time = ('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")""", chosen):
        options["time_col"] = ast.literal_eval(time[1])
    reading = Reading(options, named, event_weights=parse_event_weights(info["columns"].get("event_weights")))
    if info.get("cleaning_threshold"):
        arrays = arrays | {"trust": (arrays["history.value"] != 0).astype(np.float32)}
    return arrays, {"info": info, "reading": asdict(reading), "forgotten": {}, "slices": []}
