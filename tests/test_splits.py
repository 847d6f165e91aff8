import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs import SEED, frame

from gtnrec.evaluation.noise import KINDS, add_noise
from gtnrec.evaluation.shop import generate_shop
from gtnrec.evaluation.splits import cut_at, split
from gtnrec.io.logs.read import read_log

TIMED = ("user_id", "item_id", "timestamp")
SHOP = read_log(generate_shop(300, SEED))[0]


def edges(log):
    return set(zip(log.edge_user.tolist(), log.edge_item.tolist(), strict=True))


def test_a_cut_puts_each_row_on_one_side():
    log = read_log(frame((1, 1, 1), (1, 2, 2), (2, 1, 2), (2, 2, 3), columns=TIMED))[0]
    before, after = cut_at(log, np.sort(log.time)[1])
    assert (edges(before), edges(after)) == ({(0, 0)}, {(0, 1), (1, 0), (1, 1)})


@given(
    st.lists(st.tuples(*[st.integers(1, 8)] * 3), min_size=1, max_size=80), st.booleans(), st.integers(1, 9)
)
def test_held_pairs_are_new_and_findable(rows, timed, most_users):
    table = frame(*rows, columns=TIMED)
    log = read_log(table if timed else table.drop(columns="timestamp"))[0]
    parts = split(log, 0, most_users)
    assert len(parts.train)
    assert not edges(parts.train) & edges(parts.held)
    assert edges(parts.train) | edges(parts.held) <= edges(log)
    assert set(parts.held.user) <= set(parts.train.user)
    assert set(parts.held.item) <= set(parts.train.item)
    assert len(set(parts.held.user)) <= most_users
    for user in set(parts.held.user) if timed else ():
        first = parts.train.time[parts.train.edge_starts][parts.train.edge_user == user]
        assert first.max() <= parts.held.time[parts.held.user == user].min()


@pytest.mark.statistical
def test_the_split_is_by_one_time_unless_users_never_return():
    parts = split(SHOP, 0, 1000)
    assert parts.kind == "time"
    assert parts.train.time.max() < parts.held.time.min()
    visits = frame(*[(u, (u + n) % 30, 100 * u + n) for u in range(100) for n in range(10)], columns=TIMED)
    assert split(read_log(visits)[0], 0, 1000).kind == "last"
    assert split(read_log(visits.drop(columns="timestamp"))[0], 0, 1000).kind == "random"


@pytest.mark.statistical
@pytest.mark.parametrize("kind", KINDS)
def test_noise_adds_new_pairs_of_its_kind_and_marks_them(kind):
    log, added = add_noise(SHOP, kind, 0.3, SEED)
    noise = log.select_edges(added)
    assert edges(log.select_edges(~added)) == edges(SHOP)
    assert len(noise) == len(edges(noise)) == round(0.3 * len(SHOP))
    assert (noise.user >= len(SHOP.users)).all() == (kind == "bots")
    popularity = SHOP.item_degree[noise.item]
    assert (popularity.mean() > 1.15 * SHOP.item_degree.mean()) == (kind == "popular")
    assert (len(set(noise.item)) == 50 and popularity.max() <= np.median(SHOP.item_degree)) == (
        kind == "bait"
    )
