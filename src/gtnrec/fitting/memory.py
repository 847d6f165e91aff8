"""The memory that a fit or an update will need. docs/scaling.md has the measurements."""

from dataclasses import replace

import torch

from gtnrec.core import memory
from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.fitting.defaults import EFFORTS
from gtnrec.models.recipes import Training
from gtnrec.models.specs import MODELS
from gtnrec.models.training import cluster
from gtnrec.settings import FitOptions
from gtnrec.signals import SIGNALS
from gtnrec.state.layout import pack
from gtnrec.state.model_state import ModelState

BYTES_A_PAIR, AUTO_BYTES_A_PAIR = 110, 130
BYTES_IN_ORDER = 100  # more for each event, where the auto recipe puts them in order
CARD_BYTES_A_PAIR, CARD_WORKING_BYTES = 50, 2e9  # counted from the code, and not measured on a card
SSL_TABLES = 14  # see ModelSpec.tables
RESULT_TABLES = 5  # whole ones, which the first process holds after training


def estimate(log: Interactions, options: FitOptions, settings: Training | None = None) -> tuple[float, float]:
    """Bytes for the log, the libraries and the signals; and bytes for the tables that training keeps."""
    spec, is_auto = MODELS[options.model], options.recipe == "auto"
    signals = [kind for kind in SIGNALS.values() if kind.is_mixed] if is_auto else [SIGNALS[spec.signal]]
    fixed = memory.LIBRARIES + len(log) * (AUTO_BYTES_A_PAIR if is_auto else BYTES_A_PAIR)
    if is_auto and (log.time is not None or log.order is not None):
        fixed += len(log) * BYTES_IN_ORDER
    fixed += sum(kind.peak_bytes(log, options.effort) for kind in signals)
    if spec.network is None:
        return fixed, 0
    if settings is None:
        usual = EFFORTS[options.effort].training if is_auto else spec.training(options.recipe)
        settings = replace(usual, **options.given_training())
    tables: float = SSL_TABLES if settings.ssl else spec.tables[0] + spec.tables[1] * settings.layers
    if spec.is_one_table and not settings.ssl:
        tables = max(tables / cluster.size(), RESULT_TABLES)
    return fixed, tables * 4 * sum(log.shape) * settings.dim


def check_fit_memory(log: Interactions, options: FitOptions, work: str = "fit") -> None:
    fixed, tables = estimate(log, options)
    advice = "a shorter log"
    if work == "fit" and not tables:
        advice = f"the default {argument('model')}, or a shorter log"
    elif work == "fit" and fixed <= memory.ceiling():
        quick = f" or {argument('effort', 'quick')}" if options.recipe == "auto" else ""
        advice = f"a smaller {argument('dim')}{quick}, or a shorter log"
    memory.check_memory(work, fixed + tables, advice)


def check_update_memory(state: ModelState, log: Interactions, options: FitOptions) -> None:
    """The old model stays in memory beside the new one."""
    fixed, tables = estimate(log, options, state.settings.training)
    fixed += sum(array.nbytes for array in pack(state)[0].values())
    memory.check_memory("update", fixed + tables, "a machine with more, or a new fit on a shorter log")


def card_bytes(log: Interactions, options: FitOptions, settings: Training | None = None) -> float:
    """What a GPU must have free: for training's tables, the graph, and the products of one step."""
    return estimate(log, options, settings)[1] + len(log.edge_item) * CARD_BYTES_A_PAIR + CARD_WORKING_BYTES


def check_card_memory(device: str, needed: float) -> None:
    # What torch has kept from earlier work is free for this too.
    free = (
        torch.cuda.mem_get_info(device)[0]
        + torch.cuda.memory_reserved(device)
        - torch.cuda.memory_allocated(device)
    )
    if needed > free:
        raise InputError(
            f"It needs about {needed / 1e9:.1f} GB of memory on the GPU, which has {free / 1e9:.1f} GB free. "
            f"A smaller {argument('dim')} needs less."
        )
