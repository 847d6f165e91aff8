"""A model's vectors as Parquet files for a vector index, and how much of its lists they carry."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from gtnrec.core.arrays import thinned
from gtnrec.core.errors import InputError
from gtnrec.core.rows import Rows
from gtnrec.io.files import Access, atomic_path, make_folder
from gtnrec.io.tables.database import database, literal
from gtnrec.ranking.ids import Ids
from gtnrec.ranking.ranker import Ranker
from gtnrec.ranking.request import Request

FILES = "users.parquet", "items.parquet", "about-vectors.txt"
SAMPLE_USERS, K = 1000, 20


def export(ranker: Ranker, folder: Path, access: Access) -> str:
    """Write FILES in the folder, and return the statement that the last of them holds."""
    log, scorer = ranker.log, ranker.scorer
    if not scorer.item_vectors.shape[1]:
        raise InputError(
            "This model has no vectors to export. Fit one that trains them, such as the default."
        )
    users, items = ranker.stored_users.vectors, scorer.item_vectors
    served = users.any(1)  # the others get the fallback, which no vector stands for
    if scorer.bias.any():  # one more column makes the bias part of the inner product
        users, items = np.insert(users, users.shape[1], 1, 1), np.column_stack([items, scorer.bias])
    names = {} if log.item_names is None else {"item_name": log.item_names}
    statement = _statement(ranker, np.flatnonzero(served), users.shape[1])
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


def _statement(ranker: Ranker, users: np.ndarray, width: int) -> str:
    scorer = ranker.scorer
    lines = [f"Each vector has {width} numbers. Search by inner product, not by cosine or distance."]
    if scorer.bias.any():
        lines.append("The last number is 1 for a user, and for an item its bias from popularity and trend.")
    if len(scorer.table.column):
        users = thinned(users, SAMPLE_USERS)
        queries = ranker.queries(Request(Ids.of_rows(ranker.log.users, users), K))
        whole = scorer.top_k(queries, K).items
        part = scorer.top_k(queries._replace(links=Rows.empty(len(users))), K).items
        is_found = (whole[:, :, None] == part[:, None, :]).any(2)
        same = is_found[whole >= 0].sum() / max((whole >= 0).sum(), 1)
        lines.append(
            "The inner product is the model's score without its item-to-item term, which is not exported. "
            f"For {len(users):,} users, the vectors alone found {same:.0%} of the model's top {K}."
        )
    else:
        lines.append("The inner product is the model's whole score.")
    return "\n".join(
        [*lines, "An index must itself leave out the items that a user has had, and apply any filter."]
    )
