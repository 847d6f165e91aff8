"""The training loop."""

import math
from collections.abc import Callable

import torch
from torch.optim.adamw import adamw

from gtnrec.errors import InputError
from gtnrec.models.embedding import EmbeddingModel
from gtnrec.settings import Training
from gtnrec.training.losses import LOSSES


def train(
    model: EmbeddingModel, settings: Training, random: torch.Generator, advance: Callable[[float], None]
) -> None:
    """Minimise the settings' loss with AdamW. `advance` is told the share of the work in each step."""
    loss = LOSSES[settings.loss](model, settings, random)
    optimiser = _AdamW(model, settings)
    total, done = settings.epochs * loss.steps, 0
    for epoch in range(settings.epochs):
        for value in loss.epoch():  # noqa: B007 (reading each step's loss would stall a GPU)
            optimiser.step(settings.lr * (1 + math.cos(math.pi * done / total)) / 2)
            done += 1
            advance(1 / total)
        if not value.isfinite() or (done == total and not model.table.detach().norm().isfinite()):
            raise InputError(
                f"Training diverged in epoch {epoch + 1}. Use a lower --lr than {settings.lr:g}."
            )


class _AdamW:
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
            weight_decay=self.settings.decay,
            eps=1e-8,
            maximize=False,
        )
        for parameter in self.parameters:
            parameter.grad = None
