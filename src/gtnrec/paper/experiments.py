"""Each experiment: the runs that it needs, the rows that it takes from each, and the plot of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from gtnrec.models.specs import MODELS
from gtnrec.paper import published
from gtnrec.paper.plots import Plot
from gtnrec.paper.trials import Record, Trial

BASELINES = "mf", "neucf", "gcmc", "ngcf", "multvae", "dgcf", "lightgcn"
STUDIED, PAIR = ("ngcf", "lightgcn", "gtn"), ("lightgcn", "gtn")
SSL_EPOCHS = 30
LAMBDAS = 0.0, 0.01, 0.03, 0.1, 0.3, 1.0, 2.0, 4.0, 9.0


@dataclass(frozen=True)
class Experiment:
    trials: list[Trial]
    rows: Callable[[Record], list[Record]]
    plot: Plot


def trial(model: str, repeat: int = 0, probed: bool = False, recipe: str = "bpr", **changes: Any) -> Trial:
    """At the paper's baselines' 64 dimensions. GTN takes LightGCN's settings, so only the filter differs."""
    size: dict[str, Any] = {} if model == "multvae" else {"dim": 64}
    spec = MODELS["lightgcn" if model == "gtn" else model]
    settings = spec.training(recipe if recipe in spec.recipes else spec.default_recipe)
    return Trial(model, replace(settings, **size | changes), repeat, probed)


def experiments() -> dict[str, Experiment]:
    probed = [trial(model, probed=True) for model in STUDIED]
    return {
        # The experiments that probe come first, so that `all` trains their three models once.
        "noise": Experiment(probed, lambda run: run["noise"], Plot("noise")),
        "sparsity": Experiment(
            probed,
            lambda run: [run["sparsity"][0] | published.sparsity(run["data"], run["model"])],
            Plot("model", "share_unit_differences", beside="paper_share"),
        ),
        "convergence": Experiment(
            probed[-1:], lambda run: run["convergence"], Plot("step", "objective", "lam", log_y=True)
        ),
        "epochs": Experiment(probed, lambda run: run["epochs"], Plot("epoch")),
        "overall": Experiment(
            [*map(trial, BASELINES), Trial("gtn", MODELS["gtn"].training("bpr"))],
            lambda run: [_result(run, "dim") | published.accuracy(run["data"], run["model"])],
            Plot("model", beside="paper_recall"),
        ),
        "layers": Experiment(
            [trial(model, layers=layers) for model in STUDIED for layers in range(1, 6)],
            lambda run: [
                _result(run, "layers")
                | published.accuracy(run["data"], run["model"], run["settings"]["layers"])
            ],
            Plot("layers", beside="paper_recall"),
        ),
        "lambda": Experiment(
            [trial("gtn", lam=lam) for lam in LAMBDAS],
            lambda run: [_result(run, "lam")],
            Plot("lam", ranks=True),
        ),
        "dimensions": Experiment(
            [trial("gtn", dim=2**power) for power in range(4, 10)],
            lambda run: [_result(run, "dim")],
            Plot("dim", ranks=True),
        ),
        "equal": Experiment(
            [
                trial(model, repeat, recipe=recipe, dim=dim)
                for recipe, dim, model, repeat in product(("bpr", "softmax"), (64, 256), PAIR, range(3))
            ],
            lambda run: [
                {"recipe": "{loss} {dim}".format(**run["settings"]), "seed": run["seed"]}
                | _result(run, "dim")
            ],
            Plot("recipe", ranks=True),
        ),
        "ssl": Experiment(
            [trial(model, epochs=SSL_EPOCHS, ssl=ssl) for model in PAIR for ssl in (False, True)],
            lambda run: [_result(run, "ssl")],
            Plot("ssl", ranks=True),
        ),
    }


def _result(run: Record, setting: str) -> Record:
    measured = {name: run[name] for name in ("recall", "ndcg", "clipped_share", "seconds") if name in run}
    return {setting: run["settings"][setting]} | measured
