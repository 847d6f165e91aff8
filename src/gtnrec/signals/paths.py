"""RP3β (Paudel, Christoffel, Newell and Bernstein, 2016): random walks from item to user to item."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.signals.base import ItemToItem
from gtnrec.signals.inputs import Inputs, Validation
from gtnrec.signals.weighting import Weighting

LINKS = {"quick": 120, "normal": 120, "high": 300}  # kept for each item
# A user's paths run through about this many of their items at most, which keeps the cost linear in the log.
MOST_ITEMS_WALKED = 300
# The powers of the degrees of a walk's first item, its user and its last item, and then that of the sum over
# walks. Chosen on validation splits of Gowalla and Yelp2018.
POWERS = [-0.68, -0.8, -0.25, 1.3]
RP3_BETA = [-0.7, -1.0, -0.3, 1.0]  # the plain walk


@dataclass(frozen=True, eq=False)
class Paths(ItemToItem):
    name = "paths"
    safe_weight = 0.2

    links: int
    powers: list[float]

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self:
        links = LINKS[inputs.effort]
        return cls(paths(inputs.trusted, links, POWERS), Weighting.for_log(inputs, validation), links, POWERS)

    def rebuild(self, inputs: Inputs) -> Self:
        return replace(self, table=paths(inputs.trusted, self.links, self.powers))


def paths(log: Interactions, links: int, powers: list[float], degrees_of: Interactions | None = None) -> Rows:
    """Items × items: the largest entries in each row of `Di^a Rᵀ Du^b R Di^c`, each to the power d.

    `powers` are a to d. The degrees Di and Du come from the log `degrees_of`, if that is given.
    """
    from gtnrec.kernels.cpu.links import largest_of_product

    first, middle, last, of_sum = powers
    by_user, by_item, user_degree, item_degree = walks(log.edges, len(log.items))
    if degrees_of is not None:
        whole = degrees_of.edges.matrix(len(log.items))
        user_degree, item_degree = whole.sum(1), whole.sum(0)
    left = by_item.value * item_degree[by_item.owners()] ** first * user_degree[by_item.column] ** middle
    right = by_user.value * item_degree[by_user.column] ** last
    table = largest_of_product(by_item.with_values(left), by_user.with_values(right), links)
    return table.with_values(table.value**of_sum)


def walks(edges: Rows, items: int) -> tuple[Rows, Rows, np.ndarray, np.ndarray]:
    """Each user's items, thinned for hubs; each item's users; and both sides' weighted degrees."""
    matrix = edges.matrix(items)
    chance = np.minimum(1, MOST_ITEMS_WALKED / np.maximum(edges.lengths(), 1))[edges.owners()]
    is_walked = np.random.default_rng(0).random(len(chance)) < chance
    walked = edges.with_values(edges.value / chance).keep(is_walked)
    return walked, Rows.of(matrix.T.tocsr()), matrix.sum(1), matrix.sum(0)
