"""Training a model's embeddings on a log, in one process or in several."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from gtnrec.core.arguments import argument
from gtnrec.core.console import Console
from gtnrec.core.interactions import Interactions
from gtnrec.core.sequence import EventSequence
from gtnrec.io.logs.features import Features
from gtnrec.kernels.graph import Graph
from gtnrec.models import recipes
from gtnrec.models.base import Model
from gtnrec.models.draws import BLOCK, Draws
from gtnrec.models.features import FeatureInput
from gtnrec.models.next_item import Encoder, NextTraining
from gtnrec.models.recipes import Training
from gtnrec.models.specs import MODELS, ModelSpec, names
from gtnrec.models.training import cluster
from gtnrec.models.training.checkpoints import Checkpoints, digest
from gtnrec.models.training.loop import train
from gtnrec.models.training.next_item import train_next_item
from gtnrec.models.training.shard import Shard


@dataclass(frozen=True, eq=False)
class Embeddings:
    """A node of which training knew nothing has zeros in each array."""

    parameters: np.ndarray  # (users + items, d): E_in
    users: np.ndarray  # (users, d): rows of E
    items: np.ndarray  # (items, d)
    settings: Training
    clipped_share: float | None  # of the filter's dual, if the model has a filter


@dataclass(frozen=True, eq=False)
class Trainer:
    """What stays the same over all the trainings of one fit."""

    spec: ModelSpec
    seed: int = 0
    device: str = "cpu"
    console: Console = Console(quiet=True)
    features: tuple[Features, ...] = ()  # whose ids are node numbers
    checkpoint: Path | None = None
    checkpoint_every: float = 120.0

    def train(
        self, log: Interactions, settings: Training, title: str, start: np.ndarray | None = None
    ) -> Embeddings:
        """Train from random parameters, or from `start`, (users + items, d), which may be overwritten."""
        graph, tasks = Graph(log.edges.matrix(len(log.items))), []
        processes = self._processes(settings, title)
        for rank in range(processes):
            shard = Shard(rank, processes)
            own = shard.columns(settings.dim)
            trainer = self if rank == 0 else replace(self, console=Console(quiet=True))
            if processes > 1:  # "cuda" is each process's own card, which "cuda:0" would not be
                trainer = replace(trainer, device=torch.device(self.device).type)
            own_start = None if start is None else start[:, own.start : own.stop]
            tasks.append(Task(trainer, graph, settings, title, own_start, shard))
        inputs, outputs, clipped = zip(*cluster.everywhere(Task.trained_columns, tasks), strict=True)
        parameters, output = (np.hstack(parts) if processes > 1 else parts[0] for parts in (inputs, outputs))
        clipped_share = None if clipped[0] is None else sum(clipped) / settings.dim
        users, items = np.split(output, [len(log.users)])
        return Embeddings(parameters, users, items, settings, clipped_share)

    def train_next_item(
        self,
        sequence: EventSequence,
        odds: np.ndarray,
        vectors: np.ndarray,
        encoder: Encoder | None,
        settings: NextTraining,
    ) -> tuple[np.ndarray, Encoder]:
        """As `next_item.train_next_item`, in this process alone."""
        draws = Draws(self.seed, torch.device(self.device))
        with self.console.progress("Learning what comes next") as advance:
            return train_next_item(sequence, odds, vectors, encoder, settings, draws, advance)

    def _processes(self, settings: Training, title: str) -> int:
        """How many of torchrun's processes can share this training."""
        processes = cluster.size()
        can_share = self.spec.is_one_table and not settings.ssl and settings.dim >= BLOCK * processes
        if processes > 1 and not can_share:
            models = ", ".join(names(lambda spec: spec.is_one_table))
            self.console.print(
                f"{title} in one process. Sharing needs one of {models}, no {argument('ssl')}, "
                f"and {argument('dim', BLOCK * processes)} or more."
            )
            return 1
        return processes


@dataclass(frozen=True, eq=False)
class Task:
    """All that one process needs to train its columns."""

    trainer: Trainer
    graph: Graph
    settings: Training
    title: str = "Training"
    start: np.ndarray | None = None
    shard: Shard = Shard()

    def trained_columns(self) -> tuple[np.ndarray, np.ndarray, float | None]:
        """This process's columns of E_in and of E, and how many columns' worth of entries clipped."""
        has_start = None if self.start is None else self.start.any(1)
        model = self.trained()
        # A node with no edge or feature still has its random start, which must not earn it a place in a list.
        unknown = model.graph.degree == 0
        for features in self.trainer.features:
            unknown[features.ids] = False
        if has_start is not None:
            unknown &= ~has_start
        with torch.no_grad():
            share = model.clipped_share()
            inputs, output = model.inputs().detach().cpu().numpy(), model().detach().cpu().numpy()
        output[unknown] = 0
        if self.trainer.spec.is_one_table:
            inputs[unknown] = 0
        return inputs, output, None if share is None else share * inputs.shape[1]

    def trained(self) -> Model:
        model = self.untrained()
        with self.trainer.console.progress(self.title) as advance:
            for _ in train(model, advance, self.shard, self._checkpoints(model)):
                pass
        return model

    def untrained(self) -> Model:
        trainer, graph = self.trainer, self.graph
        network = trainer.spec.network_class()
        own = self.shard.columns(self.settings.dim)
        draws = Draws(trainer.seed, torch.device(trainer.device), own.start)
        if self.start is not None:
            table = torch.as_tensor(np.ascontiguousarray(self.start), device=draws.device)
        elif network.starts_from_mf:
            table = self._pretraining().trained().inputs().detach()
        else:
            table = draws.normal(graph.nodes, len(own), self.settings.init_std)
            for features in trainer.features:
                # Nothing would ever correct the random start of a row with no edge.
                table[features.ids[graph.degree[features.ids] == 0]] = 0
        model = network(graph, self.settings, table, draws)
        for features in trainer.features:
            model.features.append(FeatureInput(features, table))
        return model

    def _pretraining(self) -> Task:
        trainer = replace(self.trainer, spec=MODELS["mf"])
        settings = replace(recipes.PRETRAINING, dim=self.settings.dim)
        return replace(self, trainer=trainer, settings=settings, title="Training MF")

    def _checkpoints(self, model: Model) -> Checkpoints | None:
        trainer = self.trainer
        if trainer.checkpoint is None:
            return None
        device, edges = model.table.device.type, self.graph.edges
        facts = trainer.spec.name, self.settings, self.shard, trainer.seed, device, edges.shape
        arrays = [edges.indptr, edges.indices, edges.data, model.table.detach().cpu().numpy()]
        for features in trainer.features:
            arrays += [features.ids, *features.tags, features.numbers]
        name = digest(facts, arrays)
        return Checkpoints(trainer.checkpoint, trainer.checkpoint_every, name, self.shard, trainer.console)
