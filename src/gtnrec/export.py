"""A model's vectors as Parquet files for a vector index, and how much of its lists they carry."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gtnrec.data.database import database, literal
from gtnrec.data.interactions import Interactions
from gtnrec.errors import InputError
from gtnrec.files import Access, atomic_path, make_folder
from gtnrec.ranking.scorer import Scorer
from gtnrec.rows import Rows

FILES = "users.parquet", "items.parquet", "about-vectors.txt"
SAMPLE_USERS, K = 1000, 20


def export(log: Interactions, scorer: Scorer, folder: Path, access: Access) -> str:
    if not scorer.item_vectors.shape[1]:
        raise InputError(
            "This model has no vectors to export. Fit one that trains them, such as the default."
        )
    users, items = scorer.user_vectors, scorer.item_vectors
    served = users.any(1)  # the others get the fallback, which no vector stands for
    if scorer.bias.any():  # one more column makes the bias part of the inner product
        users, items = np.insert(users, users.shape[1], 1, 1), np.column_stack([items, scorer.bias])
    names = {} if log.item_names is None else {"item_name": log.item_names}
    statement = _statement(scorer, np.flatnonzero(served), users.shape[1])
    make_folder(folder)
    with ExitStack() as stack:  # no file is replaced until all three are written
        paths = [stack.enter_context(atomic_path(folder / name, access)) for name in FILES]
        _write({"user_id": log.users.ids[served]}, users[served], paths[0])
        _write({"item_id": log.items.ids, **names}, items, paths[1])
        paths[2].write_text(statement + "\n", "utf-8")
    return statement


def _write(columns: dict[str, np.ndarray], vectors: np.ndarray, path: Path) -> None:
    entries = [f"v{n}" for n in range(vectors.shape[1])]
    table = pd.concat([pd.DataFrame(columns), pd.DataFrame(vectors, columns=entries, copy=False)], axis=1)
    with database(f"Cannot write in {path.parent}") as db:
        db.connection.register("vectors", table)
        query = f"SELECT {', '.join(columns)}, [{', '.join(entries)}] AS vector FROM vectors"
        db.run(f"COPY ({query}) TO {literal(path)} (FORMAT parquet, USE_TMP_FILE false)")


def _statement(scorer: Scorer, users: np.ndarray, width: int) -> str:
    lines = [f"Each vector has {width} numbers. Search by inner product, not by cosine or distance."]
    if scorer.bias.any():
        lines.append("The last number is 1 for a user, and for an item its bias from popularity and trend.")
    if len(scorer.neighbours.column):
        users, alone = users[:: 1 + len(users) // SAMPLE_USERS], Rows.empty(len(scorer.bias))
        whole, part = (each.top_k(users, K).items for each in (scorer, replace(scorer, neighbours=alone)))
        same = ((whole[:, :, None] == part[:, None, :]).any(2) & (whole >= 0)).sum() / max(
            (whole >= 0).sum(), 1
        )
        lines.append(
            "The inner product is the model's score without its item-to-item term, which is not exported. "
            f"For {len(users):,} users, the vectors alone found {same:.0%} of the model's top {K}."
        )
    else:
        lines.append("The inner product is the model's whole score.")
    return "\n".join(
        [*lines, "An index must itself leave out the items that a user has had, and apply any filter."]
    )
