"""Mult-VAE (Liang, Krishnan, Hoffman and Jebara, 2018): an autoencoder of each user's set of items.

Its last layer is an inner product: a user's row is the decoder's hidden layer, and an item's its weights.
A last column holds 1 for users and the bias for items.
"""

import torch
from torch import Tensor
from torch.nn import functional

from gtnrec.models.base import Dense, Model

HIDDEN_TO_LATENT = 3  # 600-200-600


class MultVae(Model):
    def build(self, dim: int) -> None:
        latent, graph = -(-dim // HIDDEN_TO_LATENT), self.graph
        # Users have no parameters. The items' rows of the table are the encoder's first layer.
        self.table = torch.nn.Parameter(self.table.detach()[graph.users :].clone())
        self.bias = torch.nn.Parameter(self.table.new_zeros(dim))
        self.encode, self.decode = Dense(dim, 2 * latent, self.draws), Dense(latent, dim, self.draws)
        self.items = torch.nn.Parameter(self.draws.normal(graph.items, dim + 1, self.settings.init_std))

    def users(self, starts: Tensor, item: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        """The rows of users whose histories begin at `starts`, and each one's divergence from the prior."""
        lengths = starts.diff(append=starts.new_tensor([len(item)]))
        norms = torch.segment_reduce(weight.square(), "sum", lengths=lengths).sqrt()
        share = self.dropout((weight / norms.repeat_interleave(lengths))[:, None])[:, 0]
        first = functional.embedding_bag(item, self.table, starts, mode="sum", per_sample_weights=share)
        mean, log_variance = self.encode((first + self.bias).tanh()).chunk(2, 1)
        code = mean + self.draws.normal(*mean.shape) * (log_variance / 2).exp() if self.training else mean
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(1) / 2
        return functional.pad(self.decode(code).tanh(), (0, 1), value=1.0), divergence

    def forward(self) -> Tensor:
        edges, device = self.graph.edges, self.table.device
        starts, item = (torch.as_tensor(x, device=device).long() for x in (edges.indptr[:-1], edges.indices))
        return torch.cat(
            [self.users(starts, item, torch.as_tensor(edges.data, device=device))[0], self.items]
        )
