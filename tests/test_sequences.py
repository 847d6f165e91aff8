"""Steps, transitions and the next-item model's training, each against a plain calculation."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from logs import frame

from gtnrec.core.history import CART, DECAYS, History
from gtnrec.core.rows import Rows
from gtnrec.io.logs.read import read_log
from gtnrec.models.draws import Draws
from gtnrec.models.next_item import NextTraining
from gtnrec.models.training.next_item import WINDOW, _Model, _Windows, softmax_gradients
from gtnrec.signals import transitions
from gtnrec.signals.inputs import Inputs


def random_events(seed, rows=120):
    random = np.random.default_rng(seed)
    sizes = {"user_id": 6, "item_id": 12, "timestamp": 15}
    return pd.DataFrame({name: random.integers(1, size, rows) for name, size in sizes.items()})


def weights_by_item(history, way, ids):
    return dict(zip(ids[history.pairs.column], history.by_order[way].astype(float).round(4), strict=True))


@given(st.integers(0, 100), st.sampled_from(list(DECAYS)))
def test_an_events_weight_decays_with_the_distinct_times_after_it(seed, way):
    events = random_events(seed, 50)
    log = read_log(events)[0]
    back = events.groupby("user_id")["timestamp"].rank(method="dense", ascending=False) - 1
    expected = (DECAYS[way] ** back).groupby([events["user_id"], events["item_id"]]).sum()
    np.testing.assert_allclose(History.of_log(log).by_order[way], expected, atol=0.01)


@pytest.mark.parametrize(("column", "last"), [("order_id", "bc"), ("InvoiceNo", "bc"), ("session_id", "c")])
def test_the_lines_of_an_order_are_one_step_and_the_clicks_of_a_session_are_not(column, last):
    rows = ("u", "a", 1, "x"), ("u", "b", 5, "y"), ("u", "c", 6, "y")
    log = read_log(frame(*rows, columns=["user_id", "item_id", "timestamp", column]))[0]
    history = History.of_log(log)
    assert weights_by_item(history, "last", log.items.ids) == {item: item in last for item in "abc"}
    assert weights_by_item(history, CART, log.items.ids) == {"a": 0, "b": 1, "c": 1}


def test_a_basket_comes_after_every_stored_event_and_its_repeats_count():
    log = read_log(frame(("u", "a", 1), ("u", "b", 9), columns=["user_id", "item_id", "timestamp"]))[0]
    basket = Rows(np.array([0, 3]), log.items.rows(["a", "b", "a"]), np.ones(3, np.float32))
    history = History.of_log(log, span=(1, 5)).with_baskets(History.of_baskets(basket, (1, 5)))
    assert log.items.ids[history.in_order().column].tolist() == list("ababa")
    assert weights_by_item(history, "near", log.items.ids) == pytest.approx(
        {"a": 1 + 0.6**2 + 0.6**4, "b": 0.6 + 0.6**3}
    )
    assert weights_by_item(history, CART, log.items.ids) == {"a": 2, "b": 1}


@given(st.integers(0, 100), st.sampled_from([range(1, 2), range(1, 4)]))
def test_transitions_count_the_items_of_later_steps(seed, distances):
    events = random_events(seed)
    distinct, counts = events.drop_duplicates(), Counter()
    for _, own in distinct.groupby("user_id"):
        steps = own.groupby("timestamp")["item_id"].agg(list).tolist()
        for (here, items), (there, others) in itertools.product(enumerate(steps), repeat=2):
            for item, other in itertools.product(items, others):
                if there - here in distances and item != other:
                    counts[item, other] += 1 / (there - here) / np.sqrt(len(items) * len(others))
    degree, (first, second, power) = distinct["item_id"].value_counts(), transitions.POWERS
    expected = {
        (j, i): (count * degree[j] ** first * degree[i] ** second) ** power
        for (j, i), count in counts.items()
    }

    log = read_log(events)[0]
    table, ids = transitions.transitions(Inputs.of(log), distances), log.items.ids
    found = dict(zip(zip(ids[table.owners()], ids[table.column], strict=True), table.value, strict=True))
    assert found == pytest.approx(expected, rel=1e-4)


def test_the_written_gradients_are_those_of_the_cross_entropy():
    random = torch.Generator().manual_seed(0)
    rows = (torch.randn(3, count, 8, generator=random) for count in (5, 5, 7))
    users, targets, negatives = given_rows = [
        torch.nn.functional.normalize(each, dim=2).requires_grad_() for each in rows
    ]
    logits = torch.cat([(users * targets).sum(2, keepdim=True), users @ negatives.mT], 2) / 0.2
    expected = torch.autograd.grad(-logits.log_softmax(2)[..., 0].sum(), given_rows)
    torch.testing.assert_close(softmax_gradients(users, targets, negatives, 0.2), list(expected))


def test_a_steps_gradients_are_those_that_autograd_finds():
    log, cpu, unit = read_log(random_events(0))[0], torch.device("cpu"), torch.nn.functional.normalize
    vectors = np.random.default_rng(0).normal(size=(len(log.items), 8)).astype(np.float32)
    model = _Model(vectors, None, NextTraining(temperature=0.2), Draws(0, cpu))
    items, weights, examples = _Windows(History.of_log(log).sequence, cpu).around(torch.tensor([20, 70]))
    negatives, dropout = torch.tensor([[0, 3, 3, 7]]), model.draw_dropout(items.numel())
    assert 0.15 < (dropout == 0).float().mean() < 0.35

    table = unit(model.items[0])
    means = (weights @ (table[items] * dropout.view(*items.shape, 8))).view(2 * WINDOW, -1)
    users, targets = unit(model._encoder()(means[examples])), table[items[:, -WINDOW:].flatten()[examples]]
    logits = torch.cat([(users * targets).sum(1, keepdim=True), users @ table[negatives[0]].T], 1) / 0.2
    expected = torch.autograd.grad(-logits.log_softmax(1)[:, 0].sum(), list(model.parameters()))
    model.set_gradients(items, weights, examples, negatives, dropout)
    torch.testing.assert_close(
        [each.grad for each in model.parameters()], list(expected), atol=1e-3, rtol=1e-4
    )


@given(st.integers(0, 100), st.integers(0, 119))
def test_training_predicts_an_event_from_its_users_earlier_steps_alone(seed, centre):
    sequence = History.of_log(read_log(random_events(seed))[0]).sequence
    windows = _Windows(sequence, torch.device("cpu"))
    items, weights, examples = windows.around(torch.tensor([centre]))
    weights, first_read = (
        weights[0].view(WINDOW, len(DECAYS), -1).numpy(),
        centre - WINDOW // 2 - windows.context,
    )
    read = np.arange(first_read, first_read + items.shape[1])
    is_event = (read >= 0) & (read < len(sequence.item))
    np.testing.assert_array_equal(items[0, is_event], sequence.item[read[is_event]])

    user, step = (
        np.where(is_event, each.take(read, mode="clip"), -1) for each in (sequence.user, sequence.step)
    )
    for place, own in enumerate(range(windows.context, len(read))):
        is_earlier = is_event & is_event[own] & (user == user[own]) & (step < step[own])
        assert (place in examples) == is_earlier.any()
        near = np.where(is_earlier, DECAYS["near"] ** (step[own] - step - 1.0), 0)
        np.testing.assert_allclose(weights[place, 1], near / max(near.sum(), 1e-9), atol=0.01)
        assert not weights[place][:, ~is_earlier].any()
