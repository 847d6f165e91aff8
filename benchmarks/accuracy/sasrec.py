"""RecTools' SASRec on a next-item log. It pins older libraries, so run this in an environment of its own.

It trains on train.csv, stops when the NDCG@10 of the items in baskets.csv stops rising, and writes the best
epoch's lists for each user's history and basket. The benchmark `sasrec` times it and scores the lists.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from pytorch_lightning import Trainer, seed_everything
from rectools.dataset import Dataset
from rectools.models import SASRecModel

K, PATIENCE = 10, 5
SETTINGS = {
    "n_factors": 64,
    "n_blocks": 2,
    "n_heads": 2,
    "session_max_len": 20,
    "dropout_rate": 0.4,
    "loss": "softmax",
    "lr": 0.002,
    "batch_size": 128,
}


def dataset(events):
    """Each user's rows are in order."""
    times = pd.to_datetime(np.arange(len(events)), unit="s")
    return Dataset.construct(events[["user_id", "item_id"]].assign(weight=1.0, datetime=times))


def quiet_trainer():
    off = ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
    return Trainer(accelerator="cpu", **dict.fromkeys(off, False))


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path)
    arguments.add_argument("--lists", type=Path, help="where to write them; without it, one epoch is timed")
    arguments.add_argument("--most-epochs", type=int, default=100)
    given = arguments.parse_args()
    train, baskets = (pd.read_csv(given.folder / f"{name}.csv") for name in ("train", "baskets"))
    known, users = dataset(train), baskets["user_id"].to_numpy()
    seed_everything(0, verbose=False)
    model, best, best_epoch = SASRecModel(**SETTINGS, get_trainer_func=quiet_trainer), 0.0, 0
    for epoch in range(1, given.most_epochs + 1):
        start = time.perf_counter()
        model.fit_partial(known, 1, 1)
        record = {"epoch": epoch, "seconds": time.perf_counter() - start}
        if given.lists is None:
            print(json.dumps(record))
            return
        hits = model.recommend(users, known, K, filter_viewed=True).merge(baskets)
        ndcg = (1 / np.log2(hits["rank"] + 1)).sum() / len(users)
        print(json.dumps(record | {"validation_ndcg": ndcg}), flush=True)
        if ndcg > best:
            best, best_epoch = ndcg, epoch
            lists = model.recommend(users, dataset(pd.concat([train, baskets])), K, filter_viewed=True)
            lists.to_csv(given.lists, index=False)
        elif epoch - best_epoch >= PATIENCE:
            return


if __name__ == "__main__":
    main()
