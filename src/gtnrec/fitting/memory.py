"""The memory that work will need, checked before it starts. docs/scaling.md has the measurements."""

import proclimits
import psutil
import torch

from gtnrec.data.interactions import Interactions
from gtnrec.errors import InputError
from gtnrec.fitting.baselines import EASE_MOST
from gtnrec.fitting.device import choose_device
from gtnrec.fitting.efforts import EFFORTS
from gtnrec.fitting.job import Job
from gtnrec.fitting.recipes import settings_for
from gtnrec.models import MODELS
from gtnrec.ranking.links import ease_bytes
from gtnrec.settings import Training
from gtnrec.state import ModelState, pack
from gtnrec.training import cluster

LIBRARIES = 500e6
BYTES_A_PAIR = {"auto": 130, "audit": 200, "other": 110}
AUDIT_BYTES_A_NODE = 2000
# Float32 tables of nodes × d alive at the peak of a step, and more for each layer.
TABLES = {"gcmc": (12, 0), "ngcf": (8, 10), "dgcf": (10, 14), "multvae": (10, 0)}
PLAIN_TABLES, SSL_TABLES = (7, 0), (14, 0)
RESULT_TABLES = 5  # whole ones, which the first process holds after training


def estimate(log: Interactions, job: Job, settings: Training | None = None) -> tuple[float, float]:
    """Bytes for the log, the libraries and EASE; and bytes for the tables that training keeps."""
    run, effort = job.run, EFFORTS[job.run.effort]
    fixed = LIBRARIES + len(log) * BYTES_A_PAIR["auto" if run.recipe == "auto" else "other"]
    if run.recipe == "auto" or run.model == "ease":
        fixed += ease_bytes(log, EASE_MOST if run.model == "ease" else effort.ease_most)
    if run.model not in MODELS:
        return fixed, 0
    if settings is None:
        settings = job.training(
            effort.training if run.recipe == "auto" else settings_for(run.model, run.recipe)
        )
    tables, a_layer = TABLES.get(run.model, SSL_TABLES if settings.ssl else PLAIN_TABLES)
    count: float = tables + a_layer * settings.layers
    if run.model not in TABLES and not settings.ssl:
        count = max(count / cluster.size(), RESULT_TABLES)
    return fixed, count * 4 * sum(log.shape) * settings.dim


def check_fit_memory(log: Interactions, job: Job) -> None:
    fixed, tables = estimate(log, job)
    smaller = "a smaller --dim or --effort quick" if job.run.recipe == "auto" else "a smaller --dim"
    if job.run.model == "ease":
        advice = "the default --model, or a shorter log"
    else:
        advice = "a shorter log" if fixed > ceiling() else f"{smaller}, or a shorter log"
    _check("fit", fixed, tables, job, advice)


def check_compare_memory(log: Interactions, jobs: list[Job]) -> None:
    """The models are fitted one after another."""
    for job in jobs:
        _check("comparison", *estimate(log, job), job, "a shorter log")


def check_update_memory(model: ModelState, log: Interactions, job: Job) -> None:
    """The old model stays in memory beside the new one."""
    settings = Training(**model.record["training"]) if "training" in model.record else None
    fixed, tables = estimate(log, job, settings)
    fixed += sum(array.nbytes for array in pack(model)[0].values())
    _check("update", fixed, tables, job, "a machine with more, or a new fit on a shorter log")


def check_audit_memory(log: Interactions, job: Job) -> None:
    fixed = LIBRARIES + len(log) * BYTES_A_PAIR["audit"] + sum(log.shape) * AUDIT_BYTES_A_NODE
    _check("audit", fixed, 0, job, "a shorter log")


def ceiling() -> float:
    """The machine's memory, or a container's or this process's limit where that is lower."""
    limits = [psutil.virtual_memory().total]
    if container := proclimits.get_memory_budget():
        limits.append(container.limit)
    if psutil.LINUX:
        limits += [psutil.Process().rlimit(kind)[0] for kind in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0)


def _check(work: str, fixed: float, tables: float, job: Job, advice: str) -> None:
    needs, device = [("this machine", fixed + tables, ceiling())], choose_device(job.run.device)
    if device.type == "cuda":
        needs.append(("the GPU", tables, torch.cuda.mem_get_info(device)[1]))
    for place, needed, present in needs:
        if needed > present:
            raise InputError(
                f"This {work} needs about {needed / 1e9:.1f} GB of memory, "
                f"and {place} allows {present / 1e9:.1f} GB. Use {advice}."
            )
