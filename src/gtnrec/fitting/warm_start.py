"""Parameters from which training goes on, on a longer log than the one that they were trained on."""

import numpy as np

from gtnrec.core.interactions import Interactions
from gtnrec.models.recipes import Training


def warm_start(parameters: np.ndarray, log: Interactions, settings: Training, seed: int) -> np.ndarray:
    """Fill the rows of `parameters`, (users + items, d), that are zero for a node with edges, and return it.

    Such a node is new, and starts from the mean of its neighbours.
    """
    is_new = ~parameters.any(1) & (np.concatenate([log.user_degree, log.item_degree]) > 0)
    users, items = np.split(parameters, [len(log.users)])
    new_users, new_items = np.split(is_new, [len(log.users)])
    edges = log.edges.matrix(len(log.items))
    sides = (edges[new_users], items), (edges[:, new_items].T.tocsr(), users)
    means = np.vstack([side @ other / np.maximum(side.sum(1), 1)[:, None] for side, other in sides])
    # A little noise parts those that have no trained neighbour.
    parameters[is_new] = means + np.random.default_rng(seed).normal(0, settings.init_std / 100, means.shape)
    return parameters
