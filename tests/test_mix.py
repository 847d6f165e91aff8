"""Fitting the mix, against the scorer and against torch's gradients."""

import numpy as np
import pytest
import torch
from logs import TINY

import gtnrec
from gtnrec.core.rows import Rows
from gtnrec.evaluation.shop import generate_shop
from gtnrec.fitting.candidates import Candidates, user_sides
from gtnrec.fitting.report import signal_shares
from gtnrec.kernels.cpu.merit import smooth_merit
from gtnrec.ranking.mix import Mix
from gtnrec.ranking.scorer import hiding
from gtnrec.signals.inputs import Inputs


@pytest.fixture(scope="module")
def state():
    state = gtnrec.fit(generate_shop(400), **TINY).state
    assert {signal.name for signal in state.signals} >= {"vectors", "paths", "ease", "trend"}
    return state


def candidates_of(state, items):
    rows = Rows(np.arange(len(items) + 1) * items.shape[1], items.ravel(), np.ones(items.size, "f4"))
    return Candidates(state.signals, state.history, user_sides(state.signals, state.history), rows, 2.0)


def test_candidates_score_as_the_scorer_does_and_their_gradient_is_right(state):
    random = np.random.default_rng(0)
    blank = candidates_of(state, np.zeros((len(state.history), 1), "i4"))
    vector = random.uniform(0.05, 0.3, len(blank.parameters))
    mix = blank.mix(vector)
    queries = mix.user_side(state.signals, state.history).with_own(hiding(state.history.pairs))
    lists = mix.scorer(state.signals, len(state.log.items)).top_k(queries, 30)
    candidates = candidates_of(state, lists.items)
    np.testing.assert_array_equal(candidates.vector(mix), vector)
    np.testing.assert_allclose(candidates.scores(vector).total, lists.scores.ravel(), rtol=1e-4, atol=1e-5)

    pull = random.random(lists.items.size).astype("f4")
    steps = 0.01 * np.eye(len(vector))
    slopes = [
        (candidates.scores(vector + h).total - candidates.scores(vector - h).total) @ pull / 0.02
        for h in steps
    ]
    np.testing.assert_allclose(
        candidates.gradient(candidates.scores(vector), pull), slopes, rtol=0.01, atol=0.1
    )


def test_the_smooth_merit_and_its_gradient_match_the_formula():
    random = np.random.default_rng(0)
    indptr = np.array([0, 1, 40, 100])
    scores = torch.tensor(random.normal(size=100), requires_grad=True)
    for_recall = torch.tensor(random.random(100) * (random.random(100) < 0.3))
    for_ndcg, total = for_recall * 2, 0
    for row in map(slice, indptr[:-1], indptr[1:], strict=True):
        scaled = scores[row] / (0.2 * (scores[row].var(correction=0) + 1e-12).sqrt())
        leads = scaled[None, :] - scaled[:, None]
        rank = (0.5 + 0.5 * leads / (4 + leads**2).sqrt()).sum(1) - 0.5
        total += ((for_recall[row] + for_ndcg[row] / torch.log2(rank + 2)) / (1 + (rank / 10) ** 4)).sum()
    arrays = (each.detach().float().numpy() for each in (scores, for_recall, for_ndcg))
    merit, gradient = smooth_merit(indptr, *arrays, 10, 0.2)
    assert merit == pytest.approx(total.item(), rel=1e-4)
    np.testing.assert_allclose(gradient, torch.autograd.grad(total, scores)[0], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "reason"), [("vectors", "vectors"), ("ease", "item_to_item"), ("trend", "trend")]
)
def test_a_lone_signal_has_the_whole_share(state, name, reason):
    mix = Mix.of_one(next(signal for signal in state.signals if signal.name == name))
    assert signal_shares(Inputs.of(state.log), state.signals, mix)[reason] == pytest.approx(1, abs=1e-3)
