"""What `info` says of a model."""

import copy
from dataclasses import asdict
from typing import Any

import numpy as np

from gtnrec.core.interactions import SET_ASIDE_BELOW
from gtnrec.state.model_state import ModelState


def info(state: ModelState) -> dict[str, Any]:
    log = state.log
    size = {"users": len(log.users), "items": len(log.items), "pairs": len(log.edge_item)}
    counts = {
        "excluded_items": len(state.reading.excluded),
        "forgotten_users": len(state.forgotten.until),
        "updates": state.updates,
    }
    found = size | {name: count for name, count in counts.items() if count} | asdict(state.settings)
    if state.settings.recipe == "auto":
        found["set_aside"] = 0 if state.trust is None else int(np.sum(state.trust < SET_ASIDE_BELOW))
    found["signals"] = {signal.name: signal.settings() for signal in state.signals}
    found["mix"] = asdict(state.mix_once_rebuilt or state.mix)
    if state.next_mix is not None:
        found["next_mix"] = asdict(state.next_mix)
    return found | copy.deepcopy(state.report)
