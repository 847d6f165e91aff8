"""What the trainer needs from a model, and the parts that several models are built of."""

from typing import ClassVar

import torch
from torch import Tensor

from gtnrec.kernels.graph import Graph
from gtnrec.models.draws import Draws
from gtnrec.models.recipes import Training


class Model(torch.nn.Module):
    starts_from_mf: ClassVar[bool] = False
    l2_on_output: ClassVar[bool] = False  # else BPR's L2 term is on the table

    def __init__(self, graph: Graph, settings: Training, table: Tensor, draws: Draws) -> None:
        super().__init__()
        self.graph, self.settings, self.draws = graph, settings, draws
        self.table = torch.nn.Parameter(table)
        self.features = torch.nn.Sequential()  # each adds to the input embeddings
        self.build(table.shape[1])

    def build(self, dim: int) -> None:
        """Make the model's layers."""

    def forward(self) -> Tensor:
        """A row for each user and then each item."""
        raise NotImplementedError

    def penalty(self, output: Tensor) -> Tensor | float:
        """A term of the model's own to add to the loss."""
        return 0.0

    def clipped_share(self) -> float | None:
        """The share of the trend filter's dual that lies on the clip, if the model has that filter."""
        return None

    def inputs(self) -> Tensor:
        return self.features(self.table)

    def dropout(self, table: Tensor) -> Tensor:
        return self.draws.dropout(table, self.settings.dropout) if self.training else table


class Dense(torch.nn.Module):
    """A linear layer with Xavier's initialisation, which draws from the run's seed and not from torch's."""

    def __init__(self, inputs: int, outputs: int, draws: Draws) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(draws.normal(inputs, outputs, (2 / (inputs + outputs)) ** 0.5))
        self.bias = torch.nn.Parameter(self.weight.new_zeros(outputs))

    def forward(self, table: Tensor) -> Tensor:
        return torch.addmm(self.bias, table, self.weight)


def unit(table: Tensor, dim: int = 1) -> Tensor:
    """As `functional.normalize`, with a backward pass that costs half as much."""
    return table * (torch.linalg.vecdot(table, table, dim=dim).unsqueeze(dim) + 1e-12).rsqrt()
