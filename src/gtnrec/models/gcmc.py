"""GC-MC (van den Berg, Kipf and Welling, 2017): one convolution over neighbours, then a dense layer."""

from torch import Tensor
from torch.nn import functional

from gtnrec.models.base import Dense, Model
from gtnrec.nn.layers import Hop


class GcMc(Model):
    starts_from_mf = True
    l2_on_output = True

    def build(self, dim: int) -> None:
        self.mean = Hop(self.graph, own_power=1.0, neighbour_power=0.0)
        self.convolve, self.dense = Dense(dim, dim, self.draws), Dense(dim, dim, self.draws)

    def forward(self) -> Tensor:
        hidden = functional.leaky_relu_(self.convolve(self.mean(self.inputs())), 0.2)
        return self.dropout(self.dense(hidden))
