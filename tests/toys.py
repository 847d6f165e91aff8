"""A toy signal and a toy model. With one entry each, they pass the shared tests in test_models.py."""

from dataclasses import dataclass

import numpy as np

from gtnrec.core.rows import Rows
from gtnrec.models.base import Model
from gtnrec.models.recipes import SOFTMAX
from gtnrec.models.specs import MODELS, ModelSpec
from gtnrec.nn import LightConv
from gtnrec.signals import SIGNALS
from gtnrec.signals.base import SparseSignal
from gtnrec.signals.weighting import WHOLE


@dataclass(frozen=True, eq=False)
class SharedUsers(SparseSignal):
    """How many users two items share."""

    name = "shared_users"
    safe_weight = 0.5

    power: float

    @classmethod
    def tune(cls, inputs, validation):
        return cls(None, power=0.5).rebuild(inputs)

    def rebuild(self, inputs):
        edges = inputs.trusted.edges.matrix(len(inputs.log.items))
        return SharedUsers(Rows.of((edges.T @ edges).tocsr().power(self.power)), self.power)

    def user_side(self, history):
        return {WHOLE: np.sqrt(history.pairs.value)}


class SoftHop(Model):
    def build(self, dim):
        self.hop = LightConv(self.graph, 1)

    def forward(self):
        return self.hop(self.inputs()).tanh()


def enter(patch, options):
    """Add the entry of the toy that these options of `fit` ask for, if any."""
    if options.get("model") == "toy":
        spec = ModelSpec("toy", "toys:SoftHop", recipes={"softmax": SOFTMAX}, is_one_table=True)
        patch.setitem(MODELS, spec.name, spec)
    if options.pop("with_toy_signal", False):
        patch.setitem(SIGNALS, SharedUsers.name, SharedUsers)
