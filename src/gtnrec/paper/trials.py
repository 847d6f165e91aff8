"""Training runs, each stored as one small file so that no finished run is repeated."""

import hashlib
import json
import platform
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from gtnrec.core import threads
from gtnrec.io.files import atomic_path
from gtnrec.kernels.graph import Graph
from gtnrec.models.base import Model
from gtnrec.models.gtn import Gtn
from gtnrec.models.recipes import Training
from gtnrec.models.specs import MODELS
from gtnrec.models.training.loop import train
from gtnrec.models.training.shard import Shard
from gtnrec.models.training.trainer import Task, Trainer
from gtnrec.paper import probes
from gtnrec.paper.datasets import DataSet
from gtnrec.version import __version__

# Shares of the epochs after which a probed run is scored. Nothing is chosen from those scores.
CURVE = 0.025, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1
Record = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    model: str
    settings: Training
    repeat: int = 0  # added to the seed
    probed: bool = False  # also measure its curve, noise, sparsity and convergence


def record_of(trial: Trial, data: DataSet, trainer: Trainer, folder: Path, may_train: bool) -> Record | None:
    """The stored run with the same files, model, settings and seed; or else a new one."""
    trainer = replace(trainer, spec=MODELS[trial.model], seed=trainer.seed + trial.repeat)
    key = {"checksums": data.checksums, "model": trial.model, "seed": trainer.seed}
    key |= {"settings": asdict(trial.settings)}
    path = (
        folder
        / f"{trial.model}-{hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:12]}.json"
    )
    if path.exists() and ("epochs" in (record := json.loads(path.read_bytes())) or not trial.probed):
        return record
    if not may_train:
        return None
    record = {"data": data.name} | key | _run(trial, data, trainer)
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(record) + "\n")
    trainer.console.print(
        f"{path.stem} on {data.name}: recall {record['recall']:.4f} in {record['seconds']:.0f} s."
    )
    return record


def _run(trial: Trial, data: DataSet, trainer: Trainer) -> Record:
    scored = {round(share * trial.settings.epochs) for share in CURVE} if trial.probed else set()
    curve, start = [], _clocks()
    model = Task(trainer, Graph(data.train.edges.matrix(len(data.train.items))), trial.settings).untrained()
    with trainer.console.progress(f"Training {trial.model}") as advance:
        for epoch in train(model, advance, Shard()):
            if epoch in scored:
                paused = _clocks()
                curve.append({"epoch": epoch, **probes.accuracy(model, data)})
                start += _clocks() - paused
    record: Record = dict(zip(("seconds", "cpu_seconds"), (_clocks() - start).tolist(), strict=True))
    with trainer.console.status("Scoring"):
        record |= probes.accuracy(model, data)
        if isinstance(model, Gtn):
            record["clipped_share"] = model.clipped_share()
        if trial.probed:
            record |= {"epochs": curve} | _probe(model, data, trainer.seed)
    return record | {"hardware": hardware(model.table.device), "gtnrec": __version__}


def _probe(model: Model, data: DataSet, seed: int) -> Record:
    return {
        "noise": list(probes.under_noise(model, data, seed)),
        "sparsity": [probes.sparsity(model)],
        "convergence": list(probes.convergence(model)) if isinstance(model, Gtn) else [],
    }


def _clocks() -> torch.Tensor:
    return torch.tensor([time.perf_counter(), time.process_time()], dtype=torch.float64)


def hardware(device: torch.device) -> str:
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    cpu = f"{name}, threads: {threads.count()}"
    return f"{torch.cuda.get_device_name(device)}; {cpu}" if device.type == "cuda" else cpu
