"""The manual's examples run, on a generated shop that has the ids which they name."""

import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from logs import catalogue_of, shrink_recipe
from scipy import sparse

import gtnrec
from gtnrec.cli import app
from gtnrec.core.arguments import options
from gtnrec.evaluation.shop import generate_shop
from gtnrec.fitting import defaults
from gtnrec.models.recipes import Training
from gtnrec.settings import FitArguments

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path.read_text("utf-8") for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
# These need the network or never end, so their lines are only parsed. Other tests run the commands.
PARSED_ONLY = "data", "reproduce", "serve"


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


@pytest.fixture
def shop(run, monkeypatch):
    normal = defaults.EFFORTS["normal"]
    monkeypatch.setitem(
        defaults.EFFORTS, "normal", replace(normal, training=Training(dim=16, epochs=2), steps=3)
    )
    shrink_recipe(monkeypatch, "softmax", dim=16, epochs=2)
    monkeypatch.setattr("gtnrec.comparison.als.FACTORS", 8)
    orders = generate_shop(150)
    orders["timestamp"] += pd.Timestamp("2011-12-10") - orders["timestamp"].max()
    items = dict(zip(orders["product_id"].unique(), ["85123A", "22423", "22699", "23439"], strict=False))
    orders = orders.replace({"product_id": items, "customer_id": {orders["customer_id"].iloc[-1]: "17850"}})
    for name in ("orders.csv", "orders.csv.gz"):
        orders.to_csv(name, index=False)
    for name in ("next_month.csv", "yesterday.csv", "blocked.csv"):
        orders[:50].assign(product_id="22699").to_csv(name, index=False)
    export = orders.set_axis(["CustomerID", "StockCode", "Description", "InvoiceDate"], axis=1)
    export.assign(Quantity=1, UnitPrice=2.5).to_csv("export.csv", index=False)
    products = catalogue_of(orders)
    products.to_csv("products.csv", index=False)
    products[["product_id", "in_stock"]].to_csv("stock.csv", index=False)
    for name in ("candidates.csv", "lists.csv"):
        orders[["customer_id", "product_id"]].to_csv(name, index=False)
    for name in ("in_stock.txt", "sold_out.txt"):
        Path(name).write_text("22423\n23439\n")
    model = gtnrec.fit(orders, quiet=True)
    model.save("shop.gtn")
    return {
        "gtnrec": gtnrec,
        "userid": np.int64(0),
        "user_items": sparse.csr_matrix(model.log.edges.matrix(len(model.log.items))),
    }


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any("gtnrec" in code for _, code in blocks(page))]
)
def test_the_examples_run(run, shop, page):
    ran = 0
    for language, code in blocks(page):
        if language == "python":
            exec(code, shop)
            ran += 1
        for line in re.findall(
            r"^(?:\$ |torchrun .* -m )?gtnrec (.*)", code.replace("\\\n", ""), re.MULTILINE
        ):
            words = shlex.split(line, comments=True)
            if words[0] in PARSED_ONLY or "--epochs" in words:
                typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:])
            else:
                run(" ".join(words))
            ran += 1
    assert ran


def test_the_manual_names_every_command_and_option():
    manual = "".join(PAGES.values())
    names = [f"--{each.name.replace('_', '-')}" for each in options(FitArguments) if each.kw_only]
    names += [f"gtnrec {name}" for name in typer.main.get_command(app).commands]
    assert [name for name in names if name not in manual] == []


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            folder = ROOT if page == "README.md" else ROOT / "docs"
            assert (folder / (target or page)).exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", PAGES[Path(target or page).name], re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
                    page,
                    anchor,
                )


def test_the_api_reference_has_what_users_call_and_not_the_insides(tmp_path):
    subprocess.run([sys.executable, ROOT / "docs/build_api.py", tmp_path], check=True)
    page = (tmp_path / "gtnrec.html").read_text("utf-8")
    documented = set(re.findall(r'<(?:section|div) id="([\w.]+)"', page))
    assert {"fit", "audit", "Recommender.recommend", "Recommender.audience", "Recommender.items"} < documented
    assert not {"Recommender.ranker", "Recommender.requests", "Recommender.mapped"} & documented
    assert "<strong>event_weights</strong>" in page
    assert 'id="TrendFilter"' in (tmp_path / "gtnrec/nn.html").read_text("utf-8")
