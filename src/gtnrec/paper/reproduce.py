"""`gtnrec reproduce`: run what is missing, then write each experiment's table and plot."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from gtnrec.console import Voice
from gtnrec.data.write import write_table
from gtnrec.errors import InputError
from gtnrec.files import make_folder
from gtnrec.fitting.entry import plan
from gtnrec.fitting.job import Job
from gtnrec.models import MODELS
from gtnrec.paper import datasets
from gtnrec.paper.experiments import Experiment, experiments
from gtnrec.paper.trials import record_of


def reproduce(
    name: str, data: Path | None, output: Path, models: list[str], given: dict[str, Any], voice: Voice
) -> None:
    known, job = experiments(), plan(given, voice)[1]
    if name not in (*known, "all"):
        raise InputError(f"There is no experiment {name!r}. Choose from {', '.join(known)} and all.")
    if unknown := set(models).difference(MODELS):
        raise InputError(f"--model must be one of {', '.join(MODELS)}, not {min(unknown)!r}.")
    sources, runs = datasets.folders(data), make_folder(output / "runs")
    with job.running():
        for source in sources:
            dataset = datasets.load(source, voice)
            for each in known if name == "all" else [name]:
                table = _table(known[each], dataset, job, runs, models or list(MODELS))
                if len(table):
                    path = make_folder(output / dataset.name) / f"{each}.csv"
                    write_table([table], path)
                    known[each].plot.draw(table, f"{each}: {dataset.name}", path.with_suffix(".png"))
                    voice.say(
                        *table.to_string(index=False, na_rep="", float_format="{:.4g}".format).split("\n")
                    )
                    voice.say(f"Saved {path} and its plot.")
                    _list_runs(runs, output / "runs.csv")


def _table(
    experiment: Experiment, dataset: datasets.DataSet, job: Job, runs: Path, models: list[str]
) -> pd.DataFrame:
    rows = []
    for trial in experiment.trials:
        if record := record_of(trial, dataset, job, runs, may_train=trial.model in models):
            rows += [{"model": trial.model} | row for row in experiment.rows(record | {"data": dataset.name})]
    return pd.DataFrame(rows)


def _list_runs(runs: Path, path: Path) -> None:
    records = [json.loads(file.read_bytes()) for file in sorted(runs.glob("[!.]*.json"))]
    plain = [{name: value for name, value in run.items() if not isinstance(value, list)} for run in records]
    write_table([pd.json_normalize(plain)], path)
