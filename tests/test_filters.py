import gzip
import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from logs import TINY, frame, pairs, shop_split

import gtnrec

TRAIN, TEST = shop_split()
ODD = ["007", "7", "NA", "a,b", "RED MUG", "é", 'say "hi"', "x;y", "SALE", "12"]


@pytest.fixture(scope="module")
def model():
    return gtnrec.fit(TRAIN, **TINY)


@pytest.fixture(scope="module")
def odd():
    return gtnrec.fit(frame(*(("ann", item) for item in ODD)), model="popularity", quiet=True)


def allowed(model, source, user="guest"):
    return set(model.recommend([user], k=99, allow=source)["item_id"])


@pytest.mark.parametrize("include_seen", [False, True])
@pytest.mark.parametrize("with_basket", [False, True])
def test_filters_work_together_before_the_top_k(model, include_seen, with_basket):
    items, users = model.log.items.ids, ["C0001", "C0002", "stranger", "other"]
    how = {"include_seen": include_seen, "basket": items[:3] if with_basket else None}
    allow = frame(*((None, i) for i in items[::3]), *((u, i) for u in users[::2] for i in items[1::3]))
    deny = frame(*((None, i) for i in items[::4]), *((u, i) for u in users[1:3] for i in items[::5]))

    def holds(rules, table):
        own, shared = pairs(rules.dropna()), set(rules["item_id"][rules["user_id"].isna()])
        return pd.Series([(u, i) in own or i in shared for u, i in table.iloc[:, :2].to_numpy()])

    everything = model.recommend(users, k=9999, **how)
    expected = everything[holds(allow, everything) & ~holds(deny, everything)].groupby("user_id").head(15)
    found = model.recommend(users, k=15, allow=allow, deny=deny, **how)
    assert found["rank"].tolist() == [*range(1, 16)] * 4
    pd.testing.assert_frame_equal(
        found.drop(columns="rank"), expected.drop(columns="rank").reset_index(drop=True)
    )


def test_a_list_is_short_where_few_items_are_eligible(model):
    seen = TRAIN.query("customer_id == 'C0001'")["product_id"].tolist()
    unseen = sorted(set(TRAIN["product_id"]) - set(seen))[:2]
    assert sorted(model.recommend(["C0001"], allow=seen + unseen * 2)["item_id"]) == unseen
    assert model.recommend(allow=[]).empty
    pd.testing.assert_frame_equal(model.recommend(deny=["not in the log"]), model.recommend())


def test_the_fallback_obeys_filters_and_an_allow_table_gives_others_nothing(model):
    first, second = model.recommend(["nobody"], k=2)["item_id"]
    found = model.recommend(["nobody"], k=1, deny=[first])
    assert (found["item_id"][0], found["fallback"][0]) == (second, True)
    assert pairs(model.recommend(["nobody", "C0001"], allow={"nobody": [second]})) == {("nobody", second)}


def test_similar_and_evaluate_take_filters(model):
    item = model.log.items.ids[0]
    alike = model.similar([item], k=4)["item_id"].tolist()
    assert model.similar([item], k=2, allow=alike, deny=alike[:1])["item_id"].tolist() == alike[1:3]
    with pytest.raises(gtnrec.InputError, match="no per-user rules"):
        model.similar(deny={"C0001": [item]})
    assert model.evaluate(TEST, deny=TEST)["recall"] == 0
    assert model.evaluate(TEST, allow=TEST)["precision"] > model.evaluate(TEST)["precision"]


@pytest.mark.parametrize("chosen", [ODD, ODD[::-1], ["SALE", "12", "7"], ["a,b"], ["RED MUG"], ["007"], []])
def test_a_list_of_ids_is_the_same_however_it_was_saved(odd, tmp_path, chosen):
    table, lines = pd.DataFrame({"item_id": pd.Series(chosen, dtype="string")}), "\n".join(chosen)
    files = {
        "plain.txt": lines.encode(),
        "windows.txt": ("\ufeff" + lines + "\n\n").replace("\n", "\r\n").encode(),
        "wide.txt": ("\n" + lines).encode("utf-16"),
        "padded.txt": "".join(f" {id_} \n" for id_ in chosen).encode(),
        "titled.csv": f"Items in stock\n\nItem ID\n{lines}".encode(),
        "packed.txt.gz": gzip.compress(lines.encode()),
        "quoted.csv": table.to_csv(index=False).encode(),
        "bare.csv": table.assign(empty="").to_csv(index=False, header=False).encode(),
        "stock.csv": table.assign(note="x")[["note", "item_id"]].to_csv(index=False, sep=";").encode(),
        "lines.jsonl": table.to_json(orient="records", lines=True).encode(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    table.to_parquet(tmp_path / "list.parquet")
    table.to_excel(tmp_path / "headed.xlsx", index=False)
    table.to_excel(tmp_path / "bare.xlsx", index=False, header=False)
    frames = table, pl.from_pandas(table), pa.table(table), table["item_id"], pa.table(table)["item_id"]
    for source in (*tmp_path.iterdir(), *frames, chosen, set(chosen), iter(chosen)):
        assert allowed(odd, source) == set(chosen), source


@pytest.mark.parametrize(
    "text",
    [
        'user_id,item_id\nbob,7\n,"a,b"\neve,NA\n',
        "\ufeffRules;\r\n\r\nSKU;Customer ID\r\n7;bob\r\na,b;\r\nNA;eve\r\n",
        "user_id, item_id\nbob, 7\n" + ',"a,b"\neve, NA\n',
    ],
)
def test_a_table_holds_rules_for_one_user_and_for_everyone(odd, tmp_path, text):
    (path := tmp_path / "rules.csv").write_bytes(text.encode())
    assert allowed(odd, path, "bob") == {"7", "a,b"}
    assert allowed(odd, path) == {"a,b"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"bob,7\neve,12\n", "several cells"),
        (b"bob 7\n", "several cells"),
        (b"NA\n007\n7,12\n", "several cells"),
        (b"who,what\nbob,7\n", "several cells"),
        (b"sku,product_id\n7,12\n", "one column called item_id"),
        (b"\0\1\2", "binary"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(odd, tmp_path, content, cause):
    (path := tmp_path / "deny.csv").write_bytes(content)
    with pytest.raises(gtnrec.InputError, match=cause):
        odd.recommend(deny=path)


@pytest.mark.parametrize("spelling", ["17", "17.0"])
def test_a_table_that_pandas_saved_with_floats_applies_and_unknown_users_are_counted(tmp_path, spelling):
    model = gtnrec.fit(
        frame((spelling, "1"), *(("2", item) for item in "2345")), model="popularity", quiet=True
    )
    (path := tmp_path / "deny.csv").write_text("user_id,item_id\n17.0,2.0\n17,3\n,4\n99.0,1\n")
    assert pairs(model.recommend([17, 99], deny=path).astype(str)) == {
        (spelling, "5"),
        *(("99", item) for item in "235"),
    }
    assert "1 unknown user among them, as '99'" in model.filter(path).summary()


def test_a_filter_is_read_once_for_its_own_model(model, odd):
    assert allowed(odd, odd.filter([7, "NA"])) == {"7", "NA"}
    with pytest.raises(gtnrec.InputError, match="another model"):
        model.recommend(deny=odd.filter(["7"]))


def test_the_command_applies_filters_and_tells_what_they_held(run, odd):
    odd.save("m.gtn")
    Path("allow.txt").write_text("7\n12\nNA\n")
    Path("deny.txt").write_text("12\ngone\n")
    Path("empty.txt").touch()
    told = run("recommend m.gtn --user bob --allow allow.txt --deny deny.txt")
    assert told.out == "user_id,item_id,score,rank,fallback\nbob,7,1.0,1,True\nbob,NA,1.0,2,True\n"
    assert "--deny: 1 item for everyone; ignored 1 id that the model lacks, as 'gone'." in told.err
    assert run("recommend m.gtn --include-seen --allow empty.txt").out == "user_id,item_id,score,rank,seen\n"
    assert "missing.txt does not exist" in run("recommend m.gtn --deny missing.txt", status=2).err
    Path("rules.csv").write_text("item_id\n7\n")
    assert "also an input" in run("recommend m.gtn --deny rules.csv -o rules.csv", status=2).err


def test_a_few_lists_need_no_kernels_and_are_the_same(model, tmp_path):
    model.save(tmp_path / "m.gtn")
    line = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "gtnrec",
        "recommend",
        tmp_path / "m.gtn",
        "--user",
        "C0007",
    ]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert imported & {"pandas", "numba", "scipy", "torch"} == {"pandas"}
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(done.stdout)), model.recommend(["C0007"]), check_dtype=False
    )


def test_ids_that_a_spreadsheet_would_run_stay_text_in_lists_and_reasons(run):
    formula = '=HYPERLINK("x")'
    gtnrec.fit(frame(("ann", formula), ("bob", formula), ("bob", "-5"), ("eve", "-5")), **TINY).save("m.gtn")
    for line in ("recommend m.gtn --basket=-5", "explain m.gtn --user ann --item=-5"):
        told = run(line)
        assert "'" + formula in pd.read_csv(io.StringIO(told.out))["item_id"].tolist()
        assert "apostrophe" in told.err
        run(line + " -o out.jsonl")
        assert formula in pd.read_json("out.jsonl", lines=True)["item_id"].tolist()
