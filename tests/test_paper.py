import shutil
import subprocess
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
import torch
from logs import shop_split, shrink_recipe

import gtnrec
from gtnrec.core.console import Console
from gtnrec.kernels import reference
from gtnrec.kernels.graph import Graph
from gtnrec.models import recipes
from gtnrec.models.specs import MODELS
from gtnrec.models.training.trainer import Task, Trainer
from gtnrec.paper import datasets, download, experiments, probes, trials


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A folder on a local server that stands in for LastFM's home."""
    home = tmp_path / "home"
    home.mkdir()
    (home / "train.txt").write_text("0 1 2 2 2\n1 2 3\n")
    (home / "test.txt").write_text("0 3 1\n1 1 1\n")
    hashes = subprocess.check_output(["git", "hash-object", *datasets.FILES], cwd=home, text=True).split()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=home)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(
            download, "SOURCES", {"lastfm": (f"http://127.0.0.1:{server.server_port}", hashes)}
        )
        monkeypatch.setattr(datasets, "cache", lambda: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield home
        server.shutdown()


def test_data_downloads_once_and_reports_repeats_and_overlap(run, published, tmp_path):
    printed = run("data LastFM")
    assert printed.out == f"{tmp_path / 'cache' / 'lastfm'}\n"
    assert (tmp_path / "cache/lastfm/test.txt").read_text() == (published / "test.txt").read_text()
    assert "Repeated pairs: 2 in train, 1 in test" in printed.err
    assert "never be hit: 1." in printed.err
    shutil.rmtree(published)
    run("data lastfm")


def test_data_keeps_no_bad_download_and_replaces_no_file(run, published, tmp_path):
    (published / "train.txt").write_text("0 1\n")
    assert "does not match its checksum" in run("data lastfm -o sets", 2).err
    (published / "train.txt").unlink()
    assert "404" in run("data lastfm -o sets", 2).err
    assert not list((tmp_path / "sets/lastfm").iterdir())
    (tmp_path / "sets/lastfm/train.txt").write_text("mine")
    assert "not the published file" in run("data lastfm -o sets", 2).err
    assert "The data sets are" in run("data netflix", 2).err


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "gowalla").mkdir()
    for name, part in zip(datasets.FILES, shop_split(120), strict=True):
        lines = part.groupby("customer_id")["product_id"].agg(" ".join)
        (folder / name).write_text("".join(f"{user} {items}\n" for user, items in lines.items()))
    return folder


@pytest.fixture
def short(monkeypatch):
    for recipe in ("bpr", "softmax", None):
        shrink_recipe(monkeypatch, recipe, epochs=2)
    monkeypatch.setattr(experiments, "SSL_EPOCHS", 1)
    monkeypatch.setattr("gtnrec.models.recipes.PRETRAINING", replace(recipes.PRETRAINING, epochs=1))


def test_reproduce_all_stores_each_run_once_and_goes_on_where_it_stopped(run, folder, short, monkeypatch):
    started, train = [], trials._run
    monkeypatch.setattr(trials, "_run", lambda *given: started.append(given[0]) or train(*given))
    run("reproduce overall --data gowalla -o out --model mf")
    assert pd.read_csv("out/gowalla/overall.csv")["model"].tolist() == ["mf"]
    run("reproduce all --data . -o out")
    runs = pd.read_csv("out/runs.csv")
    assert len(runs) == len(started) == len(set(started))
    assert (
        runs[["data", "model", "seed", "seconds", "hardware", "settings.lr", "recall"]].notna().all(axis=None)
    )
    for name in experiments.experiments():
        assert (folder.parent / f"out/gowalla/{name}.png").read_bytes().startswith(b"\x89PNG")
    table = {name: pd.read_csv(f"out/gowalla/{name}.csv") for name in experiments.experiments()}
    overall = table["overall"].set_index("model")
    assert len(overall) == 8
    assert overall.loc["gtn", "paper_recall"] == 0.187
    assert (
        table["noise"].query("noise == 0").set_index("model")["recall"]["ngcf"] == overall["recall"]["ngcf"]
    )
    assert table["noise"].query("model == 'gtn'")["recall"].nunique() > 1
    assert table["lambda"]["clipped_share"].iloc[[0, -1]].tolist() == [1, 0]
    assert table["equal"].groupby(["model", "recipe"])["seed"].nunique().tolist() == [3] * 8

    model = gtnrec.fit(folder / "train.txt", model="dgcf", epochs=2, quiet=True)
    assert model.evaluate(folder / "test.txt")["recall"] == overall["recall"]["dgcf"]
    (folder / "test.txt").write_text((folder / "test.txt").read_text().split("\n", 1)[1])
    run("reproduce overall --data gowalla -o out --model mf")
    assert len(started) == len(runs) + 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("table9 --data gowalla", "no experiment"),
        ("overall --data nowhere", "gtnrec data gowalla"),
        ("overall --data gowalla --model als", "--model must be"),
    ],
)
def test_reproduce_refuses_bad_input(run, folder, line, cause):
    assert cause in run(f"reproduce {line} -o out", 2).err


def train(data, model, **changes):
    settings = replace(MODELS[model].training("bpr"), dim=16, **changes)
    return Task(
        Trainer(MODELS[model]), Graph(data.train.edges.matrix(len(data.train.items))), settings
    ).trained()


@pytest.mark.statistical
def test_neucf_finds_the_planted_tastes_and_lists_unseen_items(folder):
    data = datasets.load(folder, Console(True))
    model = train(data, "neucf", epochs=30, steps_per_epoch=4)
    assert probes.accuracy(model, data)["recall"] > 3 * 20 / len(data.train.items)
    with torch.no_grad():
        lists = probes.lists_of(model, data.train, data.test.users)
    seen = data.train.edges.matrix(len(data.train.items)).toarray()
    assert not np.take_along_axis(seen[data.test.users], lists, 1).any()


def test_the_probes_match_the_reference(folder):
    data = datasets.load(folder, Console(True))
    model = train(data, "gtn", epochs=3)
    graph, start = model.graph, model.table.detach().double()
    small = reference.difference(graph, reference.trend_filter(graph, start, 3, 4.0)).abs() < 0.2
    assert probes.sparsity(model)["share"] == pytest.approx(small.double().mean().item(), abs=1e-3)
    for row in probes.convergence(model):
        out = reference.trend_filter(graph, start, row["step"], row["lam"])
        objective = (out - start).square().sum() / 2 + row["lam"] * reference.difference(
            graph, out
        ).abs().sum()
        assert row["objective"] == pytest.approx(objective.item(), rel=1e-3)
