"""The paper's extension: features feed the input embeddings, so a node with no edge still has a row."""

import torch
from torch import Tensor
from torch.nn import functional

from gtnrec.io.logs.features import Features


class FeatureInput(torch.nn.Module):
    """Adds a learned linear map of each node's features to its row. `features.ids` are node numbers.

    The map starts at zero, so training can go on from a table that already includes an earlier one.
    """

    def __init__(self, features: Features, like: Tensor) -> None:
        super().__init__()
        self.nodes, self.indptr, self.tag, self.share, self.numbers = (
            torch.as_tensor(array, device=like.device)
            for array in (features.ids, *features.tags, features.numbers)
        )
        self.of_tags = torch.nn.Parameter(like.new_zeros(features.tag_count, like.shape[1]))
        self.of_numbers = torch.nn.Parameter(like.new_zeros(self.numbers.shape[1], like.shape[1]))

    def forward(self, table: Tensor) -> Tensor:
        tags = functional.embedding_bag(
            self.tag.long(), self.of_tags, self.indptr[:-1], mode="sum", per_sample_weights=self.share
        )
        return table.index_add(0, self.nodes, tags.addmm(self.numbers, self.of_numbers))
