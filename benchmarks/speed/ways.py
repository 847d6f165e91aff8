"""For each feature, the way to it through each interface, and implicit's way to the same."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from implicit.evaluation import ranking_metrics_at_k
from scipy import sparse

import gtnrec
from benchmarks.harness.yardstick import fitted_als

LOAD = (
    "import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'; import numpy, scipy.sparse; "
    "from implicit.cpu.als import AlternatingLeastSquares; "
    "als, log = AlternatingLeastSquares.load('als.npz'), scipy.sparse.load_npz('log.npz'); "
)


class Ways(NamedTuple):
    python: Callable | None = None  # this and the next three take a Shop and a Visit
    adapter: Callable | None = None
    implicit: Callable | None = None
    by_ids: Callable | None = None  # implicit from the shop's own ids to a table of them, as `python` does it
    http: Callable | None = None  # gives a Visit's path, and any body
    command: str | None = None  # a Visit fills its fields
    script: str | None = None  # does the command's work with implicit
    is_one_call: bool = True  # and not a batch, for which implicit runs its own threads


def one_list(options, flags, query, **others):
    """One user's list, with some options."""
    return Ways(
        python=lambda shop, visit: shop.model.recommend([visit.user], **options),
        http=lambda visit: (f"/users/{visit.user}/recommendations?{query}", None),
        command=f"recommend model.gtn --user {{user}} {flags}",
        **others,
    )


def on_both(call):
    """A call that is the same for the adapter and for implicit."""
    return {
        "adapter": lambda shop, visit: call(shop.adapter, shop, visit),
        "implicit": lambda shop, visit: call(shop.als, shop, visit),
    }


def as_table(shop, key, asked, found):
    items, scores = found
    columns = {
        key: asked,
        "item_id": shop.item_ids[items],
        "score": scores,
        "rank": np.arange(1, len(items) + 1),
    }
    return pd.DataFrame(columns, copy=False)


def list_by_ids(shop, visit):
    row = shop.users.get_loc(visit.user)
    return as_table(shop, "user_id", visit.user, shop.als.recommend(row, shop.matrix[row]))


def similar_by_ids(shop, visit):
    return as_table(
        shop, "target_item_id", visit.item, shop.als.similar_items(shop.items.get_loc(visit.item))
    )


def audience_by_als(shop, visit):
    scores = shop.als.user_factors @ shop.als.item_factors[visit.item_row]
    best = np.argpartition(-scores, min(500, len(scores) - 1))[:500]
    return best[np.argsort(-scores[best])]


def update_als(shop, _):
    als, new = type(shop.als).load("als.npz"), shop.read("new")
    (users, items), whole = map(np.unique, new.nonzero()), shop.matrix + new
    als.partial_fit_users(users, whole[users])
    als.partial_fit_items(items, whole.T.tocsr()[items])


FEATURES = {
    "one-user": one_list(
        {},
        "",
        "",
        **on_both(lambda model, shop, visit: model.recommend(visit.user_row, visit.history)),
        by_ids=list_by_ids,
        script=LOAD + "print(als.recommend(7, log[7]))",
    ),
    "deny": Ways(
        python=lambda shop, visit: shop.model.recommend([visit.user], deny=shop.deny),
        **on_both(
            lambda model, shop, visit: model.recommend(
                visit.user_row, visit.history, filter_items=shop.denied_rows
            )
        ),
        http=lambda visit: ("/recommendations", {"user_id": visit.user, "deny": visit.candidates[:50]}),
        command="recommend model.gtn --user {user} --deny deny.txt",
    ),
    "where": one_list(
        {"where": "price<10"},
        "--where price<10",
        "where=price%3C10",
        implicit=lambda shop, visit: shop.als.recommend(visit.user_row, visit.history, items=shop.cheap_rows),
    ),
    "max-per": one_list({"max_per": {"brand_id": 1}}, "--max-per brand_id=1", "max_per=brand_id=1"),
    "variety": one_list({"variety": 0.3}, "--variety 0.3", "variety=0.3"),
    "only-seen": one_list({"only_seen": True}, "--only-seen", "only_seen=true"),
    "basket": Ways(
        python=lambda shop, visit: shop.model.recommend(basket=visit.basket),
        **on_both(lambda model, shop, visit: model.recommend(0, visit.basket_row, recalculate_user=True)),
        http=lambda visit: ("/recommendations", {"basket": visit.basket}),
        command="recommend model.gtn --basket {basket[0]} --basket {basket[1]} --basket {basket[2]}",
    ),
    "all-users": Ways(
        python=lambda shop, _: shop.model.recommend(),
        **on_both(lambda model, shop, _: model.recommend(np.arange(len(shop.users)), shop.matrix)),
        command="recommend model.gtn -o lists.csv",
        script=LOAD + "import pandas; items = als.recommend(numpy.arange(log.shape[0]), log)[0]; "
        "pandas.DataFrame(items).stack().to_csv('lists.csv')",
        is_one_call=False,
    ),
    "similar": Ways(
        python=lambda shop, visit: shop.model.similar([visit.item]),
        **on_both(lambda model, shop, visit: model.similar_items(visit.item_row)),
        by_ids=similar_by_ids,
        http=lambda visit: (f"/items/{visit.item}/similar", None),
        command="similar model.gtn --item {item}",
        script=LOAD + "print(als.similar_items(7))",
    ),
    "all-similar": Ways(
        python=lambda shop, _: shop.model.similar(),
        **on_both(lambda model, shop, _: model.similar_items(np.arange(len(shop.items)))),
        command="similar model.gtn -o lists.csv",
        is_one_call=False,
    ),
    "together": Ways(
        python=lambda shop, visit: shop.model.similar([visit.item], together=True),
        http=lambda visit: (f"/items/{visit.item}/similar?together=true", None),
        command="similar model.gtn --item {item} --together",
    ),
    "rank": Ways(
        python=lambda shop, visit: shop.model.rank({visit.user: visit.candidates}),
        implicit=lambda shop, visit: shop.als.recommend(
            visit.user_row, visit.history, len(visit.candidates), False, items=visit.candidate_rows
        ),
        http=lambda visit: ("/rank", {"user_id": visit.user, "items": visit.candidates}),
        command="rank model.gtn pairs.csv",
    ),
    "audience": Ways(
        python=lambda shop, visit: shop.model.audience([visit.item]),
        implicit=audience_by_als,
        http=lambda visit: (f"/items/{visit.item}/audience", None),
        command="audience model.gtn --item {item}",
    ),
    "explain": Ways(
        python=lambda shop, visit: shop.model.explain(visit.user, visit.item),
        implicit=lambda shop, visit: shop.als.explain(visit.user_row, shop.matrix, visit.item_row),
        command="explain model.gtn --user {user} --item {item} --quiet",
    ),
    "evaluate": Ways(
        python=lambda shop, _: shop.model.evaluate("test.parquet"),
        implicit=lambda shop, _: ranking_metrics_at_k(
            shop.als, shop.matrix, shop.read("test"), 20, show_progress=False
        ),
        command="evaluate model.gtn test.parquet",
        is_one_call=False,
    ),
    "load": Ways(
        python=lambda *_: gtnrec.load("model.gtn"),
        implicit=lambda shop, _: (type(shop.als).load("als.npz"), sparse.load_npz("log.npz")),
        command="info model.gtn",
        is_one_call=False,
    ),
    "export": Ways(
        python=lambda shop, _: shop.model.export("vectors"), command="export model.gtn -o vectors"
    ),
    "forget": Ways(
        python=lambda shop, visit: gtnrec.update(shop.model, forget=[visit.user], quiet=True),
        command="update model.gtn --forget {user} -o other.gtn --quiet",
    ),
    "stock": Ways(
        python=lambda shop, _: gtnrec.update(shop.model, item_features="items.parquet", quiet=True),
        command="update model.gtn --item-features items.parquet -o other.gtn --quiet",
    ),
    "update": Ways(
        python=lambda shop, _: gtnrec.update(shop.model, "new.parquet", quiet=True),
        implicit=update_als,
        command="update model.gtn new.parquet -o other.gtn --quiet",
        is_one_call=False,
    ),
    "fit": Ways(
        python=lambda *_: gtnrec.fit("log.parquet", quiet=True),
        implicit=lambda shop, _: fitted_als(shop.read("log")),
        command="fit log.parquet -o other.gtn --quiet",
        is_one_call=False,
    ),
    "quick-fit": Ways(
        python=lambda *_: gtnrec.fit("log.parquet", effort="quick", quiet=True),
        command="fit log.parquet -o other.gtn --effort quick --quiet",
    ),
    "audit": Ways(
        python=lambda *_: gtnrec.audit("log.parquet", quiet=True),
        command="audit log.parquet -o audit.parquet --quiet",
    ),
    "compare": Ways(command="compare log.parquet -o report.html --quiet"),
}
