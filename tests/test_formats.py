"""Models that version 0.2.0 saved give the answers that it gave. `formats/1/answers.csv` has those."""

from pathlib import Path

import pandas as pd
import pytest
from logs import frame

import gtnrec

FOLDER = Path(__file__).parent / "formats" / "1"
ANSWERS = pd.read_csv(FOLDER / "answers.csv")
NAMES = ANSWERS["model"].unique().tolist()


def answers(model):
    users, basket = model.log.users.ids[[0, 3, -1]].tolist(), model.log.items.ids[[1, 5]].tolist()
    return {
        "users": model.recommend(users, k=3),
        "guest": model.recommend(basket=basket, k=3),
        "basket": model.recommend(users, basket=basket, k=3),
        "seen": model.recommend(users, k=3, include_seen=True),
    }


@pytest.mark.parametrize("name", NAMES)
def test_the_lists_are_the_same_also_once_saved_again(name, tmp_path):
    gtnrec.load(FOLDER / f"{name}.model").save(tmp_path / "again")
    for path in (FOLDER / f"{name}.model", tmp_path / "again"):
        for question, found in answers(gtnrec.load(path)).items():
            expected = ANSWERS[(ANSWERS["model"] == name) & (ANSWERS["question"] == question)]
            assert found["item_id"].tolist() == expected["item_id"].tolist(), question
            assert found["score"].tolist() == pytest.approx(expected["score"].tolist(), rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("gcmc", "ngcf", "dgcf", "multvae")])
def test_they_take_a_slice(name):
    model = gtnrec.load(FOLDER / f"{name}.model")
    item = model.log.items.ids[0]
    new = frame(("ann", item, 1_708_000_000), columns=("user_id", "item_id", "timestamp"))
    lists = gtnrec.update(model, new, quiet=True).recommend(["ann"], k=3)
    assert len(lists) == 3
    assert item not in set(lists["item_id"])
    assert "fallback" not in lists
