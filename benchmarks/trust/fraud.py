"""Labelled spammers beside FRAUDAR, planted rings and the exposure that they buy, and false alarms."""

import heapq

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import gtnrec
from benchmarks.harness.models import fit
from gtnrec.auditing.rings import find_rings
from gtnrec.evaluation.noise import add_ring
from gtnrec.io.logs.read import read_log

# Accounts, targets, and rows of cover for each row with a target.
RINGS = (10, 5, 2), (20, 3, 2), (30, 12, 1), (50, 8, 0), (100, 10, 2)
BLOCKS = 30


def densest_block(matrix):
    """FRAUDAR (Hooi et al., KDD 2016): peel off the node of least weight, and keep the densest stage."""
    users = matrix.shape[0]
    weighted = matrix.multiply(1 / np.log(matrix.sum(0) + 5)).tocsr()
    sides = weighted, weighted.T.tocsr()
    load = np.append(weighted.sum(1), weighted.sum(0))
    is_left, heap = (
        load > 0,
        sorted(zip(load[load > 0].tolist(), np.flatnonzero(load > 0).tolist(), strict=True)),
    )
    total, left, peeled, densities = weighted.sum(), int(is_left.sum()), [], []
    while left:
        weight, node = heapq.heappop(heap)
        if not is_left[node] or weight != load[node]:
            continue
        densities.append(total / left)
        peeled.append(node)
        is_left[node], total, left = False, total - weight, left - 1
        side, row, offset = (sides[0], node, users) if node < users else (sides[1], node - users, 0)
        entries = slice(side.indptr[row], side.indptr[row + 1])
        for other, value in zip((side.indices[entries] + offset).tolist(), side.data[entries], strict=True):
            if is_left[other]:
                load[other] -= value
                heapq.heappush(heap, (load[other], other))
    block = np.array(peeled[int(np.argmax(densities)) :])
    return block[block < users], block[block >= users] - users


def spammers(given):
    """FRAUDAR takes out one block after another. Its number of blocks is the best for tune.csv."""
    folder = given.data_set("amazon-spam").folder
    tune, test = (
        pd.read_csv(folder / f"{name}.csv", index_col="user_id")["spam"] for name in ("tune", "test")
    )

    def scores(labels, risk, is_flagged):
        flagged = is_flagged[labels.index]
        auc = roc_auc_score(labels, risk[labels.index])
        return {"auc": auc, "precision": labels[flagged].mean(), "recall": flagged[labels == 1].mean()}

    users = gtnrec.summarise_audit(gtnrec.audit(folder / "log.csv", quiet=True), "user_id").set_index(
        "user_id"
    )
    for name, labels in (("tune", tune), ("test", test)):
        yield {"run": "gtnrec", "labels": name, **scores(labels, users["risk"], users["suspect"])}

    log = read_log(folder / "log.csv")[0]
    first, is_left, tried = pd.Series(np.inf, log.users.ids), np.ones(len(log.edge_item), bool), []
    for number in range(BLOCKS):
        if not is_left.any():
            break
        members, items = densest_block(log.edges.keep(is_left).matrix(len(log.items)))
        is_left &= ~(np.isin(log.edge_user, members) & np.isin(log.edge_item, items))
        first.iloc[members] = first.iloc[members].clip(upper=number)
        tried.append((-first.clip(upper=BLOCKS), first <= number))
    risk, _ = max(tried, key=lambda each: scores(tune, *each)["auc"])
    flagged = next(each[1] for each in tried if scores(tune, *each)["recall"] >= 0.4)
    yield {"run": "fraudar", "labels": "test", **scores(test, risk, flagged)}


def planted(given):
    """Targets are from the less popular half. Exposure is their count in the real users' top 20."""
    for data in given.data_sets("ml-latest-small", "online-retail", "gowalla"):
        clean = log = data.log()
        pool = np.random.default_rng(1).permutation(np.argsort(clean.item_degree)[: len(clean.items) // 2])
        members, used = [], 0
        for accounts, targets, cover in RINGS:
            log, rows = add_ring(log, accounts, pool[used : (used := used + targets)], cover, seed=used)
            members.append(rows)
        is_flagged = find_rings(log).of_user > 0
        lists = (
            model.recommend(clean.users.ids, 20) for model in (fit(clean), fit(log, clean=False), fit(log))
        )
        before, bought, after = (
            int(each["item_id"].isin(log.items.ids[pool[:used]]).sum()) for each in lists
        )
        yield {
            "data": data.name,
            "flagged": [float(is_flagged[rows].mean()) for rows in members],
            "others_flagged": int(is_flagged[: len(clean.users)].sum()),
            "exposure": [before, bought, after],
            "taken_back": (bought - after) / max(bought - before, 1),
        }


def false_alarms(given):
    whole_logs = {"ml-latest-small": "ratings.csv", "online-retail": "log.csv.gz"}
    for data in given.data_sets("gowalla", "yelp2018", *whole_logs):
        log = data.folder / whole_logs.get(data.name, data.train)
        users = gtnrec.summarise_audit(gtnrec.audit(log, quiet=True), "user_id")
        yield {"data": data.name, "users": len(users), **users["reason"].value_counts().to_dict()}
