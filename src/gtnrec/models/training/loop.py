"""The training loop."""

import math
from collections.abc import Callable, Iterator

import torch
from torch.optim.adamw import adamw

from gtnrec.core.arguments import argument
from gtnrec.models.base import Model
from gtnrec.models.recipes import Training
from gtnrec.models.training.bpr import Bpr
from gtnrec.models.training.checkpoints import Checkpoints
from gtnrec.models.training.full_batch import FullBatchSoftmax
from gtnrec.models.training.loss import Loss
from gtnrec.models.training.shard import Shard
from gtnrec.models.training.softmax import Multinomial, Softmax

LOSSES = {"softmax": Softmax, "bpr": Bpr, "multinomial": Multinomial}


def train(
    model: Model, advance: Callable[[float], None], shard: Shard, checkpoints: Checkpoints | None = None
) -> Iterator[int]:
    """Minimise the model's loss with AdamW, yielding the count of epochs done after each.

    `advance` is told the share of the work in each step. Between epochs the model has no dropout.
    """
    settings = model.settings
    loss, optimiser = loss_for(model, shard), AdamW(model, settings)
    total = settings.epochs * loss.steps
    generator, first = model.draws.generator, 0
    state = [*optimiser.parameters, *optimiser.means, *optimiser.squares, *optimiser.steps]
    if checkpoints:
        first = checkpoints.restore([*state, position := generator.get_state()])
        generator.set_state(position)
        advance(first / settings.epochs)
    model.eval()
    for epoch in range(first, settings.epochs):
        model.train()
        with torch.enable_grad():
            for done, _ in enumerate(loss.epoch(epoch), epoch * loss.steps):
                optimiser.step(_learning_rate(settings, done / total))
                advance(1 / total)
        is_finite = all(each.detach().norm().isfinite() for each in optimiser.parameters)
        diverged = (
            f"Training diverged in epoch {epoch + 1}. Use a lower {argument('lr')} than {settings.lr:g}."
        )
        shard.stop_all_if(None if is_finite else diverged)
        if checkpoints:
            checkpoints.save_if_due(epoch + 1, [*state, generator.get_state()])
        model.eval()
        yield epoch + 1


def loss_for(model: Model, shard: Shard) -> Loss:
    settings = model.settings
    if settings.is_full_batch and settings.batch_size is None:
        return FullBatchSoftmax(model, shard)
    return LOSSES[settings.loss](model, shard)


def _learning_rate(settings: Training, progress: float) -> float:
    if settings.schedule == "constant":
        return settings.lr
    cosine = (1 + math.cos(math.pi * progress)) / 2
    return settings.lr * (settings.final_lr + (1 - settings.final_lr) * cosine)


class AdamW:
    """torch's fused step. Its optimiser classes import the compiler, which takes longer than a quick fit."""

    def __init__(self, model: torch.nn.Module, settings: Training) -> None:
        self.parameters = list(model.parameters())
        self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.steps = [parameter.new_zeros(()) for parameter in self.parameters]
        self.settings = settings

    @torch.no_grad()
    def step(self, lr: float) -> None:
        grads = [parameter.grad for parameter in self.parameters if parameter.grad is not None]
        adamw(
            list(self.parameters),
            grads,
            self.means,
            self.squares,
            [],
            self.steps,
            fused=True,
            amsgrad=False,
            beta1=self.settings.momentum,
            beta2=0.999,
            lr=lr,
            weight_decay=self.settings.weight_decay,
            eps=1e-8,
            maximize=False,
        )
        for parameter in self.parameters:
            parameter.grad = None
