"""Requests that are replayed from the later events of a split, each with what its user went on to take."""

from dataclasses import replace

import numpy as np

from gtnrec.core.arrays import ranges, run_starts
from gtnrec.core.history import BASKET, GUEST, History
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting.validation import Validator, is_enough
from gtnrec.signals.inputs import Inputs

MOST_GIVEN = 6  # of a step's items, as the cart
MOST_CASES_A_USER = 10
LONGEST_BASKET = 100
USUAL_HISTORY = 80  # pairs. With longer ones there are fewer cases, at the same cost
GUEST_SHARE = 0.1  # of the cases lose their stored history, so that the mix suits a guest too


def next_cases(holdout: Holdout, inputs: Inputs, most_cases: int, seed: int, device: str) -> Validator | None:
    """Baskets, and the next step or the rest of the order. None if the log has no use for them."""
    later = _known_later(holdout)
    if later is None or not (inputs.is_sequential or inputs.trusted_history.has_carts):
        return None
    random, sequence = np.random.default_rng(seed), History.of_log(later).sequence
    if not inputs.history.duration:  # each order is a step
        sequence = sequence.select(np.lexsort((sequence.occasion, sequence.user)))
        sequence = sequence._replace(step=np.cumsum(run_starts(sequence.occasion)) - 1)
    sequence = sequence.select(np.lexsort((random.random(len(later)), sequence.step)))

    # A case cuts a step: the events before the cut are the basket, and the rest of the step is wanted.
    starts = np.flatnonzero(run_starts(sequence.step))
    ends, first = np.append(starts[1:], len(later)), sequence.first()[starts]
    least_given = 0 if inputs.is_sequential else 1
    most_given = np.minimum(ends - starts - 1, MOST_GIVEN)
    cuts = starts + random.integers(np.minimum(least_given, most_given), most_given + 1)
    user = sequence.user[starts]
    has_occasions = later.order is not None or not inputs.is_sequential
    if has_occasions:  # no basket comes before an order or a session
        has_basket = (cuts > first) & (sequence.occasion[cuts - 1] == sequence.occasion[cuts])
    else:
        has_basket = (cuts > first) | (holdout.train.user_degree[user] > 0)
    usual_history = holdout.train.user_degree[user].mean() + 1
    most_cases = min(most_cases, int(most_cases * USUAL_HISTORY / usual_history) + 1)
    chosen = _drawn(np.flatnonzero(has_basket), user, most_cases, random)
    starts, cuts, ends, user = starts[chosen], cuts[chosen], ends[chosen], user[chosen].astype(np.int64)

    first = np.maximum(first[chosen], cuts - LONGEST_BASKET)
    indptr, given = ranges(first, cuts - first)
    baskets = Rows(indptr, sequence.item[given], np.ones(len(given), np.float32))
    # As in a request, the items of the step that is cut come one after another.
    place = 1 + sequence.step[given] + np.maximum(given - starts[baskets.owners()], 0)
    # A request's basket is one cart. So is this one, unless the log tells its earlier orders apart.
    order = BASKET + sequence.occasion[given] if has_occasions else None
    history = History.of_baskets(baskets, inputs.history.span, place, order)
    is_guest = (cuts > first) & (random.random(len(user)) < GUEST_SHARE)
    history = inputs.history.select(np.where(is_guest, GUEST, user)).with_baskets(history)

    case = np.repeat(np.arange(len(user)), ends - cuts)
    wanted = Rows.of_pairs(case, sequence.item[ranges(cuts, ends - cuts)[1]], len(user))
    return Validator(replace(holdout, users=user, wanted=wanted), history, device, include_seen=True)


def returning_cases(holdout: Holdout, inputs: Inputs, most_cases: int, device: str) -> Validator | None:
    """The users who return, and all that they then take, whether they have had it or not."""
    later = _known_later(holdout)
    if later is None:
        return None
    users = np.flatnonzero((later.user_degree > 0) & (holdout.train.user_degree > 0))
    if not len(users):
        return None
    returning = replace(holdout, users=users, wanted=later.edges.select(users)).thinned(most_cases)
    return replace(Validator.of(returning, inputs.history, device), include_seen=True)


def of_unseen_items(cases: Validator) -> Validator | None:
    """The cases with only the wanted items that are new to their users. None if those are too few."""
    wanted = cases.holdout.wanted
    wanted = wanted.keep(~cases.history.pairs.holds(wanted.owners(), wanted.column))
    if not is_enough(wanted):
        return None
    rows = np.flatnonzero(wanted.lengths())
    return Validator(
        replace(cases.holdout, wanted=wanted).select(rows), cases.history.select(rows), cases.device
    )


def _known_later(holdout: Holdout) -> Interactions | None:
    """The later events of the items that training knows, as a request would keep only those."""
    later = holdout.later
    if later is None:
        return None
    return later.select(holdout.train.item_degree[later.item] > 0) or None


def _drawn(cases: np.ndarray, user: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """Some of the cases, in order, with no user standing for many."""
    cases = cases[np.lexsort((random.random(len(cases)), user[cases]))]
    rank = np.arange(len(cases)) - np.searchsorted(user[cases], user[cases])
    return np.sort(random.permutation(cases[rank < MOST_CASES_A_USER])[:most])
