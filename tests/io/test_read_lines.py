"""Every line of a text file is a row or is counted, whatever its quotes, spaces and encoding."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs import POPULARITY, events

import gtnrec
from gtnrec.io.logs.read import read_log
from gtnrec.io.tables import delimited


def names(log):
    return dict(zip(log.items.ids, log.item_names, strict=True))


@pytest.mark.parametrize("delimiter", ["\t", ","])
@pytest.mark.parametrize("between", [0, 1, 300])
@pytest.mark.parametrize("last", ['Remix 12"', "Remix", '"Big Sam" Band'])
@pytest.mark.parametrize("many_lines", [1, 10**6], ids=["as a large file", "as a small one"])
def test_a_stray_quote_swallows_no_rows(read_file, monkeypatch, delimiter, between, last, many_lines):
    monkeypatch.setattr(delimited, "MANY_LINES", many_lines)
    titles = ["Plain", '"Unfinished', *(f"Song {n}" for n in range(between)), last, "End"]
    rows = [("user", "item", "title"), *((f"u{n % 3}", f"i{n}", title) for n, title in enumerate(titles))]
    log, summary = read_file("".join(delimiter.join(row) + "\n" for row in rows), item_col="item")
    assert names(log) == {item: title for _, item, title in rows[1:]}
    assert "stray quote" in summary.hints[0]


def test_real_quotes_still_hold_commas_and_lines_beside_a_stray_one(read_file):
    text = 'user,item,title\n1,a,"Mug, blue\nlarge, round"\n1,b,"Open\n2,c,Cup\n2,d,12"\n3,e,"A ""B"", C"\n'
    expected = {"a": "Mug, blue\nlarge, round", "b": '"Open', "c": "Cup", "d": '12"', "e": 'A "B", C'}
    assert names(read_file(text)[0]) == expected


def test_quotes_escaped_by_a_backslash(read_file):
    text = 'user;item;title\n"1";"a";"The \\"Big\\"; or C:\\d"\n"1";"b";"Two\nlines \\"x\\""\n'
    assert names(read_file(text)[0]) == {"a": 'The "Big"; or C:\\d', "b": 'Two\nlines "x"'}


TITLE = st.lists(st.sampled_from(["mug", '12"', '"big"', "red,", "a;b", "\n", "\\"]), min_size=1, max_size=6)


@given(
    st.lists(TITLE.map(" ".join).map(str.strip).filter(bool), min_size=1, max_size=6), st.sampled_from(",;\t")
)
def test_what_pythons_csv_writes_comes_back(tmp_path_factory, titles, delimiter):
    rows, text = [("u", f"i{n}", title, "x") for n, title in enumerate(titles)], io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("user", "item", "title", "note"), *rows])
    (path := tmp_path_factory.mktemp("log") / "log.csv").write_text(text.getvalue(), newline="")
    assert names(read_log(path)[0]) == {item: title for _, item, title, _ in rows}


def test_lines_that_do_not_add_up_are_refused(read_file, monkeypatch):
    monkeypatch.setattr(delimited, "_with_repaired_quotes", lambda path, layout: (path, 0))
    with pytest.raises(gtnrec.InputError, match=r"The 4 lines .* do not add up"):
        read_file('user\titem\ttitle\n1\ta\t"Open\n2\tb\tCup\n3\tc\t12"\n')


def test_titles_and_empty_lines_are_counted(read_file):
    summary = read_file("Orders\n\nuser,item\n1,a\n\n2,b\n,\n")[1]
    assert summary.hints == ("Skipped 1 title line above the table.", "Skipped 2 empty lines.")
    assert (summary.rows, summary.left_out) == (3, {"no user and no item": 1})


@pytest.mark.parametrize(
    "text",
    [
        "# user item time\n1 50 1700000001\n2 51 1700000500\n",
        "# Made on Monday\n#\tuser\titem\ttime\n1\t50\t1700000001\n2\t51\t1700000500\n",
        "#user item time\n1 50 1700000001 \n2 51 1700000500 \n",
        "user   item   time\n  1      50   1700000001\n  2      51   1700000500\n",
        "user item time\n1\t50\t1700000001\n2\t51\t1700000500\n",
        "user\titem\ttime\n1\t\t50 \t1700000001\n2 51\t1700000500\n",
        "user \t item \t time\n1 \t 50 \t 1700000001\n2 \t 51 \t 1700000500\n",
    ],
)
def test_any_mix_of_spaces_and_tabs(read_file, text):
    log = read_file(text, "log.txt")[0]
    assert events(log) == [("1", "50"), ("2", "51")]
    assert log.time.tolist() == [1700000001 * 10**6, 1700000500 * 10**6]


def test_many_long_column_names(read_file):
    others = [f"a question with a rather long name, number {n}" for n in range(1500)]
    assert events(read_file("\t".join([*others, "user", "item"]) + "\n" + "\t" * 1500 + "1\ta\n")[0]) == [
        ("1", "a")
    ]


@pytest.mark.parametrize("padding", ["", ",,,"])
@pytest.mark.parametrize("goods", [("tea", "green jam", "milk", "bread"), ("1", "2", "3", "4")])
def test_one_basket_a_line(read_file, goods, padding):
    baskets = [[goods[n] for n in basket] for basket in ([0, 2, 1], [3], [0, 3], [1, 3, 2, 0], [2, 0])]
    log = read_file("".join(",".join(basket) + padding + "\n" for basket in baskets))[0]
    assert sorted(events(log)) == sorted((str(n), good) for n, each in enumerate(baskets, 1) for good in each)


def test_baskets_can_be_asked_for_and_a_slice_adds_new_ones(tmp_path):
    (tmp_path / "log.csv").write_text("tea,jam\nmilk,bread\n")
    (tmp_path / "new.csv").write_text("jam,milk\n")
    model = gtnrec.fit(tmp_path / "log.csv", user_col="none", **POPULARITY)
    for _ in range(2):
        model = gtnrec.update(model, tmp_path / "new.csv", quiet=True)
        assert (model.log.shape, len(model.log)) == ((3, 4), 6)


def test_lists_of_items_with_commas(read_file):
    log = read_file("u1,a\nu2,a,b\nu3,a,b,c\nu4,a,b,c,d\n")[0]
    assert (log.shape, len(log)) == ((4, 4), 10)


def catalogue(*titles, rows=12):
    return "user,item\n" + "".join(f"u{n % 4},{titles[n % len(titles)]}\n" for n in range(rows))


@pytest.mark.parametrize(
    ("encoding", "titles"),
    [
        *(
            ("cp1252", [title])
            for title in ("Voucher £10", "Voilà tray", "Größe M", "Ann’s mug", "25°C", "€5")
        ),
        ("cp1251", ["Чайник заварочный", "Кружка"]),
        ("cp932", ["①マグカップ", "緑茶のセット"]),
        ("gbk", ["大号陶瓷茶壶", "不锈钢杯子"]),
        ("utf-16", ["Café"]),
        ("utf-8-sig", ["Café"]),
    ],
)
def test_encodings(read_file, encoding, titles):
    assert set(read_file(catalogue("Mug", *titles).encode(encoding))[0].items.ids) == {"Mug", *titles}


def test_the_first_odd_letter_may_come_late(read_file):
    assert set(read_file((catalogue("Mug", rows=300_000) + "u1,£5\n").encode("cp1252"))[0].items.ids) == {
        "Mug",
        "£5",
    }


@pytest.mark.parametrize("later", ["cp1250", "utf-8"])
def test_an_encoding_can_be_given_and_holds_for_slices_and_filters(tmp_path, later):
    (tmp_path / "log.csv").write_bytes(catalogue("Łóżko", "Mug").encode("cp1250"))
    (tmp_path / "new.csv").write_bytes("user,item\nann,Łóżko\n".encode(later))
    gtnrec.fit(tmp_path / "log.csv", encoding="windows-1250", **POPULARITY).save(tmp_path / "m")
    model = gtnrec.update(gtnrec.load(tmp_path / "m"), tmp_path / "new.csv", quiet=True)
    assert model.log.items.ids.tolist() == ["Mug", "Łóżko"]
    assert model.filter(tmp_path / "new.csv").unknown_items == []


@pytest.mark.parametrize("line", [3, 9])
def test_a_cut_character_names_its_line(read_file, line):
    lines = catalogue("Café", "Größe").encode().split(b"\n")
    lines[line - 1] = b"u1,Caf\xc3"
    with pytest.raises(gtnrec.InputError, match=f"Line {line} of .* not UTF-8"):
        read_file(b"\n".join(lines))


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_an_unknown_encoding_is_refused(read_file, encoding):
    with pytest.raises(gtnrec.InputError, match="encoding takes"):
        read_file(catalogue("Mug"), encoding=encoding)
