"""Telling a log's random edges from its real ones, given only decoys that are known to be random.

Decoys have the log's own degrees, so at any evidence x the log is denser than they are by

    π + (1 − π) exp(g(x))

where π is the share of noise and exp(g) the likelihood ratio of a real edge. As the evidence gets worse the
second part vanishes, and π is the floor that is left. A classifier of this form finds both with no labels.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy import optimize
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import vector_to_parameters

from gtnrec.core import threads

EDGES_AT_ONCE = 1 << 20


def noise_log_odds(
    evidence: list[np.ndarray],
    degrees: list[np.ndarray],
    others: np.ndarray,
    habit: np.ndarray,
    decoy: np.ndarray,
    seed: int,
    most_examples: int,
) -> np.ndarray:
    """For each edge, the log odds that it is random.

    π has two causes: stray clicks, whose share may depend on the two degrees, and bots, whose share depends
    on the user's `habit`: how poor the user's other edges are. `others` counts the other real edges at the
    end that has fewer.
    """
    columns = torch.from_numpy(np.stack([*map(np.log, degrees), habit, *evidence], axis=1, dtype=np.float32))
    columns = (columns - columns.mean(0)) / (columns.std(0) + 1e-6)
    # An end with no other edge has no evidence, and that must not count against it.
    judged = torch.from_numpy((others + 0.001) / (others + 1.5)).float().log()
    for_share = torch.tensor([-3.0, 0, 0, -6.0, 2.0], requires_grad=True)
    for_ratio = torch.tensor(
        [2.0] + [0.5] * len(evidence) + [0.0] * (5 + 2 * len(evidence)), requires_grad=True
    )

    ceiling = torch.tensor([3.0], requires_grad=True)

    def parts(share_terms: Tensor, ratio_terms: Tensor, judged: Tensor) -> tuple[Tensor, Tensor]:
        stray = functional.logsigmoid(share_terms[:, :3] @ for_share[:3])
        bot = functional.logsigmoid(for_share[3] + for_share[4] * share_terms[:, 3])
        random = torch.logaddexp(stray, bot + torch.log1p(-0.999 * stray.exp())) + judged
        # The ratio levels off, or it could not be steep enough to vanish where the evidence is bad.
        ratio = ceiling + functional.logsigmoid(ratio_terms @ for_ratio - ceiling)
        return random, torch.log1p(-0.999 * random.exp()) + ratio

    draw = np.random.default_rng(seed).permutation
    decoys, logged = (draw(np.flatnonzero(decoy == kind))[:most_examples] for kind in (True, False))
    examples = np.concatenate([decoys, logged])
    terms = *_terms(columns[examples]), judged[examples]

    def loss() -> Tensor:
        density = torch.logaddexp(*parts(*terms))
        misfit = (
            functional.softplus(density[: len(decoys)]).mean()
            + functional.softplus(-density[len(decoys) :]).mean()
        )
        return misfit + 1e-4 * (for_share[1:3].square().sum() + for_ratio[1:].square().sum())

    _minimise(loss, [for_share, for_ratio, ceiling])
    with torch.no_grad():
        blocks = zip(columns.split(EDGES_AT_ONCE), judged.split(EDGES_AT_ONCE), strict=True)
        return torch.cat([torch.sub(*parts(*_terms(block), own)) for block, own in blocks]).numpy()


def _terms(columns: Tensor) -> tuple[Tensor, Tensor]:
    """The terms of π, and those of g, which is linear in the evidence with slopes set by the degrees."""
    one, user, item, evidence = torch.ones(len(columns), 1), columns[:, :1], columns[:, 1:2], columns[:, 3:]
    shape = [user, item, user * user, item * item, user * item, evidence * user, evidence * item]
    return torch.hstack([one, columns[:, :3]]), torch.hstack([one, evidence, *shape])


def _minimise(loss: Callable[[], Tensor], weights: list[Tensor]) -> None:
    def value_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        vector_to_parameters(torch.from_numpy(point).float(), weights)
        with torch.enable_grad():
            value = loss()
            return value.item(), torch.cat(torch.autograd.grad(value, weights)).double().numpy()

    start = torch.cat(weights).detach().double().numpy()
    with threads.serial_blas():  # idle BLAS threads would spin on torch's cores
        best = optimize.minimize(
            value_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}
        )
    vector_to_parameters(torch.from_numpy(best.x).float(), weights)
