"""`audit`: a reliability for each interaction, and the users and items whose interactions are suspect."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gtnrec.auditing.assess import LEAST_NODES, LEAST_PAIRS, SUSPECT_BELOW, assess, can_assess
from gtnrec.auditing.evidence import trend_weight
from gtnrec.auditing.suspects import verdict
from gtnrec.core import memory
from gtnrec.core.console import Console
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.io.files import Access
from gtnrec.io.logs.read import read_log
from gtnrec.kernels.devices import choose_device, computing
from gtnrec.models.recipes import SOFTMAX
from gtnrec.models.specs import MODELS
from gtnrec.models.training.trainer import Trainer
from gtnrec.settings import AuditArguments

# The GTN that the paper's W is read from.
SMALL_GTN = replace(SOFTMAX, dim=64, layers=3, epochs=10)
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
        table = audit_log(log, trainer)
    console.print(*verdict(table))
    if arguments.report is not None:
        report.save(table, summary.lines(), arguments.report, Access.of(*sources))
    return table


def audit_log(log: Interactions, trainer: Trainer) -> pd.DataFrame:
    if not can_assess(log):
        raise InputError(
            f"This log cannot be audited. Telling tastes from chance takes {LEAST_PAIRS:,} pairs, "
            f"{LEAST_NODES} users and as many items, and users who lack most of the items."
        )
    with trainer.console.status("Weighing the evidence"):
        reliability = assess(log, trainer.seed).reliability(log.edge_item)
    trained = trainer.train(log, SMALL_GTN, "Training GTN for the paper's weight")
    table = {
        "user_id": log.users.index.take(log.edge_user),
        "item_id": log.items.index.take(log.edge_item),
        "reliability": reliability,
        "suspect": reliability < SUSPECT_BELOW,
        "trend_weight": trend_weight(log.edges, trained.users, trained.items).astype(np.float64),
    }
    return pd.DataFrame(
        table | ({} if log.item_names is None else {"item_name": log.item_names[log.edge_item]})
    )
