"""`gtnrec reproduce`: run what is missing, then write each experiment's table and plot."""

import json
from pathlib import Path

import pandas as pd

from gtnrec.core.arguments import check_choice
from gtnrec.core.console import Console
from gtnrec.core.errors import InputError
from gtnrec.io.files import make_folder
from gtnrec.io.write import write_table
from gtnrec.kernels.computing import computing
from gtnrec.kernels.devices import choose_device
from gtnrec.models.specs import MODELS, names
from gtnrec.models.training.trainer import Trainer
from gtnrec.paper import datasets
from gtnrec.paper.experiments import Experiment, experiments
from gtnrec.paper.trials import record_of
from gtnrec.settings import Seeded


def reproduce(name: str, data: Path | None, output: Path, models: list[str], options: Seeded) -> None:
    known, console = experiments(), Console(options.quiet)
    trainer = Trainer(MODELS["gtn"], options.seed, choose_device(options.device), console)
    trainable = names(lambda spec: spec.network)
    if name not in (*known, "all"):
        raise InputError(f"There is no experiment {name!r}. Choose from {', '.join(known)} and all.")
    for model in models:
        check_choice("model", model, trainable)
    sources, runs = datasets.folders(data), make_folder(output / "runs")
    with computing(options.threads, console):
        for source in sources:
            dataset = datasets.load(source, console)
            for each in known if name == "all" else [name]:
                table = _table(known[each], dataset, trainer, runs, models or trainable)
                if len(table):
                    path = make_folder(output / dataset.name) / f"{each}.csv"
                    write_table([table], path)
                    known[each].plot.draw(table, f"{each}: {dataset.name}", path.with_suffix(".png"))
                    console.print(
                        *table.to_string(index=False, na_rep="", float_format="{:.4g}".format).split("\n")
                    )
                    console.print(f"Saved {path} and its plot.")
                    _list_runs(runs, output / "runs.csv")


def _table(
    experiment: Experiment, dataset: datasets.DataSet, trainer: Trainer, runs: Path, models: list[str]
) -> pd.DataFrame:
    rows = []
    for trial in experiment.trials:
        if record := record_of(trial, dataset, trainer, runs, may_train=trial.model in models):
            rows += [{"model": trial.model} | row for row in experiment.rows(record | {"data": dataset.name})]
    return pd.DataFrame(rows)


def _list_runs(runs: Path, path: Path) -> None:
    records = [json.loads(file.read_bytes()) for file in sorted(runs.glob("[!.]*.json"))]
    plain = [{name: value for name, value in run.items() if not isinstance(value, list)} for run in records]
    write_table([pd.json_normalize(plain)], path)
