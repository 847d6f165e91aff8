import numpy as np
import pandas as pd
import pytest
from logs import SEED, fix_mix, pairs

import gtnrec
from gtnrec.io.logs.features import read_features
from gtnrec.io.logs.reading import Reading
from gtnrec.ranking.mix import Mix

TASTES, USERS, ITEMS = 6, 300, 120
OPTIONS = {"dim": 16, "epochs": 10, "quiet": True, "seed": SEED}


def planted():
    """User u takes items of taste u % 6. The last twelve items, and the last six users, have no rows."""
    random = np.random.default_rng(SEED)
    user = np.repeat(np.arange(USERS - 6), 7)
    item = TASTES * random.integers((ITEMS - 12) // TASTES, size=len(user)) + user % TASTES
    return pd.DataFrame({"user_id": user, "item_id": item})


def described(role, count, kind):
    taste = np.arange(count) % TASTES
    vectors = np.eye(TASTES)[taste] + np.random.default_rng(1).normal(0, 0.1, (count, TASTES))
    columns = {
        "categories": {"aisle": [f"aisle {t}" for t in taste]},
        "codes": {"aisle_id": taste},
        "tags": {"tags": [f"sale|t{t}" for t in taste]},
        "numbers": {f"x{n}": 1000 * vectors[:, n] for n in range(TASTES)},
        "vectors": {"embedding": list(vectors)},
    }[kind]
    return pd.DataFrame({f"{role}_id": np.arange(count), **columns})


@pytest.mark.statistical
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("categories", {}),
        ("codes", {"recipe": "softmax"}),
        ("tags", {"model": "lightgcn"}),
        ("numbers", {"model": "mf"}),
        ("vectors", {}),
    ],
)
def test_an_item_with_no_interactions_goes_to_users_of_its_taste(tmp_path, kind, options):
    gtnrec.fit(planted(), item_features=described("item", ITEMS, kind), **OPTIONS, **options).save(
        tmp_path / "m"
    )
    lists = gtnrec.load(tmp_path / "m").recommend(k=ITEMS)
    first = lists[lists["item_id"] >= ITEMS - 12].groupby("user_id").head(2)
    assert len(first) == 2 * (USERS - 6)
    assert (first["item_id"] % TASTES == first["user_id"] % TASTES).mean() > 0.9


@pytest.mark.statistical
def test_a_user_with_no_interactions_gets_items_of_their_taste():
    model = gtnrec.fit(planted(), user_features=described("user", USERS, "categories"), **OPTIONS)
    lists = model.recommend(range(USERS - 6, USERS), k=5)
    assert (lists["item_id"] % TASTES == lists["user_id"] % TASTES).mean() > 0.8


@pytest.mark.statistical
def test_new_users_get_their_own_lists_where_the_mix_gives_the_vectors_no_weight(monkeypatch):
    weights = {"vectors": {"whole": 1e-3}, "paths": {"whole": 1.0}, "popularity": {"popularity": 0.05}}
    fix_mix(monkeypatch, Mix(weights))
    model = gtnrec.fit(planted(), user_features=described("user", USERS, "categories"), **OPTIONS)
    new = range(USERS - 6, USERS)
    for each in (model, gtnrec.update(model, planted()[:20], quiet=True)):
        lists = each.recommend(new, k=5)
        assert (lists["item_id"] % TASTES == lists["user_id"] % TASTES).mean() > 0.8


def test_ids_in_a_text_file_join_a_log_of_integers(tmp_path):
    described("item", ITEMS, "tags").to_csv(tmp_path / "items.csv", index=False)
    lists = gtnrec.fit(planted(), item_features=tmp_path / "items.csv", **OPTIONS).recommend([0], k=ITEMS)
    assert (0, ITEMS - 1) in pairs(lists)


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "items.csv").write_text(text, encoding, newline="")
    found = read_features(tmp_path / "items.csv", "item", Reading({"item_col": "sku"}))[0]
    return found.ids.tolist(), found.tags.matrix(found.tag_count).toarray(), found.numbers


CLEAN = "sku,title,tags,price\na,One,red|wool,1.5\nb,Two,red,2.5\nc,Three,wool|café,\nd,Four,café,3.5\n"


def test_tags_are_split_numbers_are_standardised_and_free_text_is_unused(tmp_path):
    ids, tags, numbers = read(tmp_path, CLEAN)
    assert ids == ["a", "b", "c", "d"]
    np.testing.assert_allclose(tags**2, [[0, 0.5, 0.5], [0, 1, 0], [0.5, 0, 0.5], [1, 0, 0]], atol=1e-6)
    np.testing.assert_allclose(numbers[:, 0], np.array([-1, 0, 0, 1]) * 1.5**0.5, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"), "utf-8-sig"),
        (
            "Product list\n\n" + CLEAN.replace("red|wool", "Red | WOOL").replace("café,\n", "café,N/A\n"),
            "utf-16",
        ),
        (CLEAN.replace("red|wool", '"red, wool"').replace("wool|café", '"wool,café"'), "utf-8"),
        ("price,sku,tags\n1.5,a,red\n1.5,a,wool\n3.5,d,café\n2.5,b,red\n,c,wool\n,c,café\n", "utf-8"),
        (
            CLEAN.replace(".5\n", ".5 kg\n").replace("red\n", "Red.\n")
            + "sku,title,tags,price\nTotal,,,7.5 kg\n",
            "utf-8",
        ),
        (CLEAN.replace(",1.5", ",€1.5").replace("r,café", "r,cafe\u0301") + "Exported today\n", "utf-8"),
    ],
    ids=["european", "typed by hand", "commas", "a row a tag", "units and a total", "currency and a footer"],
)
def test_a_table_as_people_save_it_reads_the_same(tmp_path, text, encoding):
    np.testing.assert_equal(read(tmp_path, text, encoding), read(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sku,title\na,\nb,\n", "no values beside its ids"),
        ('sku,vector\na,"[1, 2]"\nb,"[1]"\n', "differ in length"),
        ("sku;price\na;1,500\nb;2,250\n", "decimals or thousands"),
    ],
)
def test_a_bad_table_gets_a_message(tmp_path, text, cause):
    with pytest.raises(gtnrec.InputError, match=cause):
        read(tmp_path, text)


def test_one_odd_value_is_missing_or_a_category(tmp_path):
    years = "sku,kind,year\na,x,2001\nb,x,2003\nc,y,2002\nd,y,2002\ne,y,{}\n"
    np.testing.assert_array_equal(
        read(tmp_path, years.format("2010-2011"))[2], read(tmp_path, years.format(""))[2]
    )
    (tmp_path / "odd.csv").write_text(years.format("2010-2011"))
    assert (
        "1 odd value read as missing, as '2010-2011'"
        in read_features(tmp_path / "odd.csv", "item", Reading())[0].note
    )
    ids, tags, numbers = read(tmp_path, "sku:token\tzip:token\na\t10\nb\t10\nc\t20\nd\t20\ne\tA1B\n")
    assert (ids, tags.shape, numbers.size) == (list("abcd"), (4, 2), 0)


def test_a_table_of_other_ids_is_refused():
    with pytest.raises(gtnrec.InputError, match="none of its ids"):
        gtnrec.fit(planted(), item_features=pd.DataFrame({"id": list("xyz"), "tag": list("aab")}), **OPTIONS)


def test_the_model_keeps_the_catalogue_through_its_file_and_an_update(tmp_path):
    (tmp_path / "items.csv").write_text(CLEAN + "a,One,new,1.5\n", "utf-8")
    log = pd.DataFrame({"user_id": [1, 1, 2, 2], "sku": list("abbz")})
    gtnrec.fit(log, item_features=tmp_path / "items.csv", **OPTIONS).save(tmp_path / "m")
    model = gtnrec.update(gtnrec.load(tmp_path / "m"), log.assign(user_id=3), exclude=["d"], quiet=True)
    expected = {
        "item_id": list("abcz"),
        "title": ["One", "Two", "Three", ""],
        "tags": ["new|red|wool", "red", "wool|café", ""],
        "price": [1.5, 2.5, np.nan, np.nan],
    }
    pd.testing.assert_frame_equal(model.items, pd.DataFrame(expected))
    assert model.users.tolist() == [1, 2, 3]
