"""The server as a real process, over a real loopback socket."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import quote

import httpx
import pandas as pd
import psutil
import pytest
from logs import TINY, catalogue_of, shop_split
from prometheus_client.parser import text_string_to_metric_families

import gtnrec
from gtnrec.serve.shared import Shared
from gtnrec.serve.watch import Served, warm_up

ODD = ["a/b", "x/recommendations", "50% off?#", "<script>", "é ü", "two\nlines", "007", "a%2Fb"]
TRAIN = shop_split(100)[0]
TRAIN = TRAIN.replace(
    {name: dict(zip(TRAIN[name].unique(), ODD, strict=False)) for name in ("customer_id", "product_id")}
)


@contextmanager
def server(*arguments, token=""):
    script = (
        "import sys; sys.modules['torch'] = None; from gtnrec.cli import main; main()"  # torch cannot load
    )
    line = [sys.executable, "-c", script, "serve", "--port", "0", *arguments]
    with subprocess.Popen(
        line, stderr=subprocess.PIPE, text=True, env=os.environ | {"GTNREC_TOKEN": token}
    ) as child:
        try:
            url = next(line for line in child.stderr if line.startswith("Serving")).split()[-1]
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            child.send_signal(signal.SIGINT)
            told = child.communicate(timeout=60)[1]
    assert "Traceback" not in told


@pytest.fixture(scope="module")
def model():
    return gtnrec.fit(TRAIN, item_features=catalogue_of(TRAIN), **TINY)


@pytest.fixture(scope="module")
def path(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("served") / "shop.gtn")
    return path


@pytest.fixture(scope="module")
def client(path):
    with server(path) as client:
        yield client


def check_same(response, table):
    assert response.status_code == 200, response.text
    columns = ["item_id", "score", "rank", "item_name"]
    found = pd.DataFrame(response.json()["items"], columns=columns)
    pd.testing.assert_frame_equal(found, table[columns], check_dtype=False)


def test_together_and_only_seen_are_as_in_python(model, client):
    user, item = model.users[20], model.items["item_id"][20]
    check_same(client.get(f"/items/{item}/similar?together=true"), model.similar([item], together=True))
    check_same(
        client.get(f"/users/{user}/recommendations?only_seen=true"), model.recommend([user], only_seen=True)
    )
    answer = client.post("/recommendations", json={"user_id": user, "include_seen": True, "k": 50}).json()
    expected = model.recommend([user], 50, include_seen=True)["seen"]
    assert [each["seen"] for each in answer["items"]] == expected.tolist()
    assert 0 < expected.mean() < 1


def ids(response):
    return [item["item_id"] for item in response.raise_for_status().json()["items"]]


def counts(client):
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    samples = (sample for family in families for sample in family.samples)
    return {(each.name, *(each.labels[key] for key in sorted(each.labels))): each.value for each in samples}


def wait_for(client, **health):
    deadline = time.monotonic() + 60
    while not health.items() <= client.get("/health").json().items():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("id_", ODD)
def test_any_id_gets_what_python_gives(client, model, id_):
    lists = client.get(f"/users/{quote(id_, safe='')}/recommendations?k=4")
    check_same(lists, model.recommend([id_], k=4))
    assert (lists.json()["user_id"], lists.json()["fallback"]) == (id_, False)
    assert lists.headers["content-type"] == "application/json"
    check_same(client.get(f"/items/{quote(id_, safe='')}/similar"), model.similar([id_]))


@pytest.mark.parametrize("user", [None, "C0050", "stranger"])
@pytest.mark.parametrize("basket", [[], ["a/b", "007", "unknown"]])
def test_users_baskets_and_filters_combine_as_in_python(client, model, user, basket):
    items = model.log.items.ids.tolist()
    for how in (
        {},
        {"include_seen": True, "allow": items[::2], "deny": [*items[::3], "?"]},
        {"allow": items[:3]},
    ):
        response = client.post("/recommendations", json={"user_id": user, "basket": basket, **how})
        check_same(response, model.recommend([user], basket=basket, **how))
        assert response.json()["fallback"] == (user != "C0050" and not basket)
        assert response.json()["unknown_items"] == basket[2:]


def test_get_takes_filters_and_an_empty_allow_list_gives_nothing(client):
    for route in ("/users/nobody/recommendations", "/items/007/similar"):
        best = ids(client.get(route))
        assert ids(client.get(route, params={"k": 3, "deny": best[:2]})) == best[2:5]
        assert ids(client.get(route, params={"allow": best[4]})) == best[4:5]
    assert ids(client.post("/recommendations", json={"allow": []})) == []


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"k": 0}', 422, "body.k"),
        ('{"where": "colour=red"}', 422, "The columns are"),
        ('{"max_per": {"brand": true}}', 422, "brand=2"),
        ('{"variety": NaN}', 422, "body.variety"),
        ('{"k": 1001}', 422, "1000"),
        ('{"k": NaN}', 422, "body.k"),
        ('{"basket": [' + "1," * 1000 + "1]}", 422, "at most 1000"),
        ('{"basket": "007"}', 422, "body.basket"),
        ('{"user_id": true}', 422, "body.user_id"),
        ('{"denied": ["007"]}', 422, "body.denied"),
        ('{"fallback": "trending"}', 422, "had times"),
        ("{", 422, "JSON"),
        ("[]", 422, "a JSON object"),
        ('{"deny": ["' + "x" * 2**20 + '"]}', 413, "Too Large"),
        ('{"deny": [' + "null," * 200_000 + "1]}", 422, "at most 50000"),
        ('{"allow": [' + "null," * 40_000 + "1]}", 422, "body.allow"),
        ("{" + ",".join(f'"{n}":0' for n in range(50_000)) + "}", 422, "at most 20 parameters"),
    ],
    ids=range(17),
)
def test_bad_requests_are_refused_with_their_cause(client, body, status, cause):
    for content in (body, iter([body.encode()])):  # the second has no stated length
        response = client.post(
            "/recommendations", content=content, headers={"content-type": "application/json"}
        )
        assert (response.status_code, cause in response.text) == (status, True), response.text


def test_other_routes(client):
    assert client.get("/users/007/recommendations?k=1001").status_code == 422
    assert client.get("/items/nothing/similar").status_code == 404
    assert client.get("/health").json() == {"status": "ok", "version": 1, "stale": False}
    routes = {"/users/{id}/recommendations", "/recommendations", "/items/{id}/similar", "/health"}
    routes |= {"/rank", "/items/{id}/audience", "/metrics"}
    assert set(client.get("/openapi.json").json()["paths"]) == routes


def test_loopback_refuses_foreign_host_headers(client):
    hosts = {"localhost:1": 200, "[::1]:1": 200, "shop.example": 400, "localhost.example": 400}
    assert {host: client.get("/health", headers={"host": host}).status_code for host in hosts} == hosts


def test_it_does_not_start_in_the_open_without_a_token_or_on_a_busy_port(run, path, monkeypatch):
    monkeypatch.delenv("GTNREC_TOKEN", raising=False)
    assert "GTNREC_TOKEN" in run("serve missing.gtn --host 0.0.0.0", status=2).err
    assert "no such file" in run("serve missing.gtn", status=2).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in run(f"serve {path} --port {taken.getsockname()[1]}", status=2).err
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert "gtnrec[serve]" in run(f"serve {path}", status=2).err


def test_a_token_guards_all_but_health_and_requests_cannot_widen_the_servers_filters(model, path, tmp_path):
    best, route = model.recommend(["007"])["item_id"].tolist(), "/users/007/recommendations"
    pd.DataFrame({"user_id": [None, "007"], "item_id": best[:2]}).to_csv(tmp_path / "deny.csv", index=False)
    with server(path, "--deny", tmp_path / "deny.csv", token="secret") as client:
        assert client.get("/health").status_code == 200
        for headers in ({}, {"authorization": "Bearer secre"}, {"authorization": "Basic secret"}):
            for each in (route, "/openapi.json", "/metrics", "/items/007/audience"):
                assert client.get(each, headers=headers).status_code == 401
            assert client.post("/recommendations", json={}, headers=headers).status_code == 401
        client.headers["authorization"] = "Bearer secret"
        assert ids(client.get(route, params={"allow": best[:4]})) == best[2:4]
        assert ids(client.post("/rank", json={"user_id": "007", "items": best[:3]})) == [best[2], *best[:2]]
        (tmp_path / "next.csv").write_text(best[2])
        (tmp_path / "next.csv").replace(tmp_path / "deny.csv")
        wait_for(client, version=2)
        assert ids(client.get(route, params={"k": 3})) == [*best[:2], best[3]]


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_new_model_is_taken_up_under_load_and_a_bad_one_is_not(model, tmp_path, workers):
    path, newer = tmp_path / "shop.gtn", gtnrec.fit(TRAIN, model="popularity", quiet=True)
    old, new = (each.recommend(["007"])["item_id"].tolist() for each in (model, newer))
    assert old != new
    model.save(path)
    with server(path, "--workers", workers) as client, ThreadPoolExecutor() as pool:
        client.headers["connection"] = "close"  # so that requests reach every worker
        stop = []

        def ask():
            answers = []
            while not stop:
                answers.append(ids(client.get("/users/007/recommendations")))
            return answers

        callers = [pool.submit(ask) for _ in range(2)]
        try:
            path.write_bytes(path.read_bytes()[:5000])
            wait_for(client, version=1, stale=True)
            assert ids(client.get("/users/007/recommendations")) == old
            newer.save(path)
            wait_for(client, version=2, stale=False)
            path.unlink()
            wait_for(client, version=2, stale=True)
        finally:
            stop.append(True)
        results = [caller.result() for caller in callers]
        assert counts(client)["gtnrec_requests_total", "/users/{id}/recommendations", "200"] == 1 + sum(
            map(len, results)
        )
        for answers in results:
            assert answers == [old] * answers.count(old) + [new] * answers.count(new)
            assert (answers[0], answers[-1]) == (old, new)
        assert client.get("/items/007/similar").status_code == 422


def test_denied_items_stay_denied_while_their_file_is_rewritten_or_missing(model, tmp_path):
    path, deny, route = tmp_path / "shop.gtn", tmp_path / "deny.txt", "/users/nobody/recommendations"
    first, second, third = model.recommend(["nobody"], k=3)["item_id"]
    model.save(path)
    deny.write_text(f'"{first}"\n"{second}"\n')
    with server(path, "--deny", deny) as client:

        def check_both_stay_denied():
            for _ in range(10):
                time.sleep(0.1)
                assert not {first, second} & set(ids(client.get(route)))

        with deny.open("w") as file:
            check_both_stay_denied()
            print(f'"{first}"', file=file, flush=True)
            check_both_stay_denied()
        check_both_stay_denied()  # closed, but perhaps only to be appended to
        deny.write_text("")
        wait_for(client, version=1, stale=True)
        deny.unlink()
        gtnrec.fit(TRAIN, model="popularity", quiet=True).save(path)
        wait_for(client, version=2, stale=True)
        check_both_stay_denied()
        deny.write_text(f'"{third}"\n')
        wait_for(client, version=3, stale=False)
        assert ids(client.get(route))[:2] == [first, second]


def test_an_item_that_was_returned_is_not_served(model, tmp_path):
    best = model.recommend(["007"], k=1)["item_id"][0]
    returned = pd.DataFrame({"customer_id": ["007"], "product_id": [best], "quantity": [-1]})
    gtnrec.update(model, returned, quiet=True).save(tmp_path / "shop.gtn")
    with server(tmp_path / "shop.gtn") as client:
        assert best not in ids(client.get("/users/007/recommendations?k=999&include_seen=true"))


def test_conditions_caps_and_variety_are_as_in_python(client, model):
    how = {"where": ["price<15", "tags!=eco"], "max_per": {"brand": 1}, "variety": 0.4}
    query = how | {"max_per": "brand=1"}
    check_same(
        client.post("/recommendations", json={"user_id": "007", **how}), model.recommend(["007"], **how)
    )
    check_same(client.get("/users/007/recommendations", params=query), model.recommend(["007"], **how))
    check_same(client.get("/items/007/similar", params=query), model.similar(["007"], **how))


def test_rank_and_audience_are_as_in_python(client, model):
    items = ["nothing", *ODD, 12, "007"]
    for user, basket in (("007", []), (None, ["a/b"]), (None, [])):
        found = client.post("/rank", json={"user_id": user, "basket": basket, "items": items})
        check_same(found, model.rank({user: items}, basket=basket))
    assert ids(client.post("/rank", json={"items": []})) == []
    found = pd.DataFrame(client.get("/items/a%2Fb/audience?k=7").json()["users"])
    pd.testing.assert_frame_equal(found, model.audience(["a/b"], 7)[found.columns], check_dtype=False)
    assert len(found) == 7


def test_metrics_count_requests_by_route_and_hold_no_id(client, model):
    route, before = "/users/{id}/recommendations", defaultdict(float, counts(client))
    for path in ("/users/secret-id/recommendations", "/users/007/recommendations?k=0", "/secret-id"):
        client.get(path)
    after = counts(client)
    for key in (("gtnrec_requests_total", route, "200"), ("gtnrec_requests_total", route, "422")):
        assert after[key] == before[key] + 1
    assert after["gtnrec_fallbacks_total",] == before["gtnrec_fallbacks_total",] + 1
    assert after["gtnrec_request_seconds_count", route] == before["gtnrec_request_seconds_count", route] + 2
    assert after["gtnrec_items",] == len(model.items)
    assert "secret-id" not in client.get("/metrics").text


def test_a_worker_builds_no_table_of_its_own(path, model, tmp_path, monkeypatch):
    expected = model.recommend(["007"]), model.recommend(basket=["007"]), model.similar(["007"])
    warm_up(first := gtnrec.load(path, memory_map=False))
    Shared(tmp_path).publish(Served(first, None, None, 1))
    monkeypatch.delattr("gtnrec.kernels.cpu.lists.encode")
    shared = Shared(tmp_path).served.model
    found = shared.recommend(["007"]), shared.recommend(basket=["007"]), shared.similar(["007"])
    assert all(table.equals(other) for table, other in zip(found, expected, strict=True))


def test_workers_map_one_copy_take_turns_are_replaced_and_end_with_a_killed_server(path, model):
    with server(path, "--workers", "2") as client:
        check_same(client.get("/users/007/recommendations"), model.recommend(["007"]))
        (first,) = (each for each in psutil.Process().children() if "--workers" in each.cmdline())
        workers = [each for each in first.children() if "--multiprocessing-fork" in each.cmdline()]
        deadline = time.monotonic() + 60
        while True:
            if all(any("counter_" in m.path for m in each.memory_maps()) for each in workers):  # are up
                break
            assert time.monotonic() < deadline
            time.sleep(0.1)
        (one,), (other,) = ([m for m in each.memory_maps() if m.path.endswith("/served")] for each in workers)
        assert one.path == other.path
        assert one.anonymous == other.anonymous == 0 < one.size  # no page has been copied
        port = client.base_url.port
        pool = [socket.create_connection(("127.0.0.1", port)) for _ in range(8)]
        while min(len(each.net_connections()) for each in workers) < 4:  # they take turns
            assert time.monotonic() < deadline
        for connection in pool:
            connection.close()
        workers.pop().kill()
        for _ in range(4):
            with httpx.Client(base_url=client.base_url, trust_env=False, timeout=60) as fresh:
                assert fresh.get("/health").status_code == 200
        first.kill()  # leaving the block waits until the workers have closed their standard error
    assert all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in workers)
