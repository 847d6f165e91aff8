"""Another system's lists, in the form that the evaluator takes."""

from typing import Any

import numpy as np

from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.core.rows import Rows, pair_keys
from gtnrec.evaluation.holdout import Holdout
from gtnrec.io.logs.item_lists import read_rules
from gtnrec.io.logs.reading import Reading
from gtnrec.ranking.ids import Ids


def given_lists(
    name: str, source: Any, holdout: Holdout, reading: Reading, k: int, include_seen: bool
) -> tuple[np.ndarray, str]:
    """Each test user's first k items, (users, k), and a note on them.

    Rows with no user are the list of those who have none of their own. An unknown item is a miss, as -1.
    """
    log, test_users = holdout.train, len(holdout.users)
    given = read_rules(source, log.items, reading, in_order=True)
    distinct, item = Ids.of_column(log.items, given.items)
    is_shared = np.array([user is None for user in given.users or [None] * len(item)], bool)
    owner = np.full(len(item), len(log.users))
    owner[~is_shared] = log.users.rows(user for user in given.users if user is not None)
    # An unknown item gets a number of its own beyond the log's, so that two of them are not one.
    item = np.where(distinct.rows >= 0, distinct.rows, len(log.items) + np.arange(len(distinct.rows)))[item]
    firsts = np.sort(np.unique(pair_keys(owner, item), return_index=True)[1])
    firsts = firsts[np.argsort(owner[firsts], kind="stable")]
    indptr = np.searchsorted(owner[firsts], np.arange(len(log.users) + 2))
    every_list = Rows(indptr, item[firsts], np.ones(len(firsts), np.float32))

    has_own = every_list.lengths()[holdout.users] > 0
    lists = every_list.select(np.where(has_own, holdout.users, len(log.users)))
    if not (lists.column < len(log.items)).any():
        raise InputError(
            f"{argument('lists')}: {name!r} has no item of the log for any test user. Check its ids."
        )
    without = int(np.sum(lists.lengths() == 0))
    if not include_seen:
        lists = lists.keep(~log.edges.select(holdout.users).holds(lists.owners(), lists.column))
    owner = lists.owners()
    place = np.arange(len(owner)) - lists.indptr[owner]
    is_kept = (place < k) & (lists.column < len(log.items))
    items = np.full((test_users, min(k, int(place.max(initial=0)) + 1)), -1)
    items[owner[is_kept], place[is_kept]] = lists.column[is_kept]

    note = f"{name} is scored as given, so it must have been made before the test's events."
    if without:
        note += f" It has no list for {without:,} of the {test_users:,} test users, who score 0."
    if short := int(np.sum(lists.lengths() < k)) - without:
        note += f" {short:,} of its lists have fewer than {k} items that count."
    return items, note
