"""`audit`: a reliability for each interaction, and the users and items whose interactions are suspect."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gtnrec.console import Voice
from gtnrec.data.interactions import Interactions
from gtnrec.data.read import read_log
from gtnrec.errors import InputError
from gtnrec.files import Access
from gtnrec.fitting.embedding import embed
from gtnrec.fitting.entry import plan
from gtnrec.fitting.job import Job
from gtnrec.fitting.memory import check_audit_memory
from gtnrec.fitting.recipes import SOFTMAX
from gtnrec.reliability.assess import LEAST_NODES, LEAST_PAIRS, SUSPECT_BELOW, assess, can_assess
from gtnrec.reliability.suspects import verdict
from gtnrec.reliability.trend_weight import trend_weight

RUN_OPTIONS = "seed", "threads", "device"
# The GTN that the paper's W is read from.
SMALL_GTN = replace(SOFTMAX, dim=64, layers=3, epochs=10)


def audit(source: Any, report: str | Path | None, quiet: bool, given: dict[str, Any]) -> pd.DataFrame:
    columns, job = plan(given, Voice(quiet), RUN_OPTIONS)
    if report is not None:
        from gtnrec.report import audit as page
        from gtnrec.report.page import check_report

        check_report(report, source, columns.item_names)
    with job.running():
        log, summary = read_log(source, columns)
        job.voice.say(*summary.lines())
        check_audit_memory(log, job)
        table = audit_log(log, job)
    job.voice.say(*verdict(table))
    if report is not None:
        page.save(table, summary.lines(), report, Access.of(source, columns.item_names))
    return table


def audit_log(log: Interactions, job: Job) -> pd.DataFrame:
    if not can_assess(log):
        raise InputError(
            f"This log cannot be audited. Telling tastes from chance takes {LEAST_PAIRS:,} pairs, "
            f"{LEAST_NODES} users and as many items, and users who lack most of the items."
        )
    with job.voice.working("Weighing the evidence"):
        reliability = assess(log, job.run.seed).reliability(log.edge_item)
    trained = embed(log, job, SMALL_GTN, "Training GTN for the paper's weight")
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
