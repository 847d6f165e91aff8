"""`audit`: a reliability for each interaction, and the users and items whose interactions are suspect."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gtnrec.auditing.assess import LEAST_NODES, LEAST_PAIRS, SUSPECT_BELOW, assess, can_assess
from gtnrec.auditing.evidence import trend_weight
from gtnrec.auditing.rings import Rings, find_rings
from gtnrec.auditing.suspects import verdict
from gtnrec.core import memory
from gtnrec.core.console import Console
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.io.files import Access
from gtnrec.io.files.inputs import paths_of
from gtnrec.io.logs.read import read_log
from gtnrec.io.logs.reading import Reading
from gtnrec.io.tables.headers import key
from gtnrec.kernels.computing import computing
from gtnrec.kernels.devices import choose_device
from gtnrec.models.recipes import SOFTMAX
from gtnrec.models.specs import MODELS
from gtnrec.models.training.trainer import Trainer
from gtnrec.settings import AuditArguments
from gtnrec.signals.rings import pushed_pairs

# The GTN that the paper's W is read from.
SMALL_GTN = replace(SOFTMAX, dim=64, layers=3, epochs=10)
PUSHED_RELIABILITY = 0.1
RATINGS = "rating", "stars", "score", "overall"
BYTES_A_PAIR, BYTES_A_NODE = 200, 2000


def audit(arguments: AuditArguments) -> pd.DataFrame:
    console, sources = Console(arguments.quiet), (arguments.log, *arguments.side_tables())
    trainer = Trainer(MODELS["gtn"], arguments.seed, choose_device(arguments.device), console)
    if arguments.report is not None:
        from gtnrec.auditing import report
        from gtnrec.io.pages import check_report

        check_report(arguments.report, *sources)
    with computing(arguments.threads, console):
        log, summary = read_log(arguments.log, arguments)
        console.print(*summary.lines())
        needed = memory.LIBRARIES + len(log) * BYTES_A_PAIR + sum(log.shape) * BYTES_A_NODE
        memory.check_memory("audit", needed, "a shorter log")
        with console.status("Looking for rings"):
            rings = find_rings(log, _ratings(log, summary.reading, arguments))
        table = audit_log(log, rings, trainer)
    console.print(*verdict(table))
    if arguments.report is not None:
        report.save(table, rings, log, summary.lines(), arguments.report, Access.of(*sources))
    return table


def audit_log(log: Interactions, rings: Rings, trainer: Trainer) -> pd.DataFrame:
    if not can_assess(log):
        raise InputError(
            f"This log cannot be audited. Telling tastes from chance takes {LEAST_PAIRS:,} pairs, "
            f"{LEAST_NODES} users and as many items, and users who lack most of the items."
        )
    with trainer.console.status("Weighing the evidence"):
        reliability = assess(log, trainer.seed).reliability(log.edge_item)
    is_pushed = pushed_pairs(log, rings.of_user, rings.of_item)
    reliability[is_pushed] = np.minimum(reliability[is_pushed], PUSHED_RELIABILITY)
    trained = trainer.train(log, SMALL_GTN, "Training GTN for the paper's weight")
    table = {
        "user_id": log.users.index.take(log.edge_user),
        "item_id": log.items.index.take(log.edge_item),
        "reliability": reliability,
        "suspect": reliability < SUSPECT_BELOW,
        "trend_weight": trend_weight(log.edges, trained.users, trained.items).astype(np.float64),
    }
    if log.item_names is not None:
        table["item_name"] = log.item_names[log.edge_item]
    table["ring"] = pd.arrays.IntegerArray(rings.of_user[log.edge_user].astype(np.int64), mask=~is_pushed)
    table["company"] = rings.company[log.edge_user]
    return pd.DataFrame(table)


def _ratings(log: Interactions, reading: Reading, arguments: AuditArguments) -> np.ndarray | None:
    """Each edge's value in a column of ratings, which a log is not weighed by unless that is asked for."""
    names = [name for name in reading.header if key(name) in RATINGS]
    can_read_again = all(path.is_file() for path in map(Path, paths_of(arguments.log) or ()))
    if not names or log.weight is not None or not can_read_again:
        return None
    try:
        rated = read_log(arguments.log, replace(arguments, weight_col=names[0]))[0]
    except InputError:  # such as ratings in words
        return None
    rated = rated.renumbered(log.users.joined(rated.users), log.items.joined(rated.items))
    return rated.edges.with_values(rated.edge_total).at(log.edges) if rated.shape == log.shape else None
