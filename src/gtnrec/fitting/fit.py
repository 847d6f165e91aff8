"""`fit`: check the options, read the log, run the recipe, and say what happened."""

import time
from dataclasses import replace
from pathlib import Path

from gtnrec.core.arguments import argument, check_choice
from gtnrec.core.catalogue import Catalogue
from gtnrec.core.console import Console
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.core.merge import digest, with_withdrawn
from gtnrec.fitting.auto import fit_auto
from gtnrec.fitting.catalogue import with_catalogue
from gtnrec.fitting.device import device_for
from gtnrec.fitting.features import with_features
from gtnrec.fitting.memory import check_fit_memory
from gtnrec.fitting.plain import fit_plain
from gtnrec.fitting.report import closing_lines
from gtnrec.io.files import Access
from gtnrec.io.logs.features import Features
from gtnrec.io.logs.read import read_log
from gtnrec.kernels.computing import computing
from gtnrec.kernels.devices import choose_device
from gtnrec.models.specs import MODELS, names
from gtnrec.models.training import cluster
from gtnrec.models.training.checkpoints import discard
from gtnrec.models.training.trainer import Trainer
from gtnrec.recommender import Recommender
from gtnrec.settings import FitArguments, FitOptions
from gtnrec.state.model_state import FitSettings, ModelState


def fit(arguments: FitArguments, output: Path | None = None) -> Recommender:
    """Checkpoints last until the model is whole, and saved if there is an `output`."""
    options, console = checked(arguments), Console(arguments.quiet)
    for name, default in (("effort", "normal"), ("clean", None)):
        if getattr(options, name) != default and options.recipe != "auto":
            console.print(f"{argument(name)} has no effect here: only {argument('recipe', 'auto')} uses it.")
    with computing(options.threads, console):
        log, summary = read_log(arguments.log, arguments)
        console.print(*summary.lines())
        slices = [digest(with_withdrawn(log))] if log.time is None else []
        log, features, catalogue, notes = with_features(log, options, summary.reading, console)
        check_fit_memory(log, options)
        state = with_catalogue(fit_log(log, options, features, catalogue), catalogue, is_built_with_it=True)
    report = state.report | {"columns": summary.reading.options, "log": summary.lines()}
    if notes:
        report["features"] = notes
    state = replace(state, reading=summary.reading, slices=slices, report=report)
    sources = arguments.log, *arguments.side_tables(), options.item_features, options.user_features
    model = Recommender(state, Access.of(*sources))
    console.print(*closing_lines(model.info()))
    if output is not None:
        model.save(output)
    if options.checkpoint is not None:
        cluster.everywhere(discard, [Path(options.checkpoint)] * cluster.size())
    return model


def checked(options: FitOptions) -> FitOptions:
    """Refuse options that do not go together, before any work is done. The result names its recipe."""
    check_choice("model", options.model, names(lambda spec: spec.has_score_form))
    choose_device(options.device)
    spec, model = MODELS[options.model], argument("model", options.model)
    if options.recipe is not None and options.recipe not in spec.recipes:
        takes = f"only {argument('recipe', spec.default_recipe)}" if spec.default_recipe else None
        raise InputError(f"{model} takes {takes or 'no ' + argument('recipe')}.")
    given = options.given_training()
    if given and spec.network is None:
        raise InputError(f"{model} trains no embeddings, so it takes no {argument(next(iter(given)))}.")
    if options.ssl and "ssl" not in spec.uses:
        models = ", ".join(names(lambda spec: "ssl" in spec.uses))
        raise InputError(f"{argument('ssl')} is for these models: {models}.")
    if not spec.is_one_table and options.user_features is not None:
        models = ", ".join(names(lambda spec: spec.is_one_table))
        raise InputError(f"{argument('user_features')} is for these models: {models}.")
    return replace(options, recipe=options.recipe or spec.default_recipe)


def fit_log(
    log: Interactions,
    options: FitOptions,
    features: tuple[Features, ...] = (),
    catalogue: Catalogue | None = None,
) -> ModelState:
    """Fit to a log that has been read, with options that have been `checked`."""
    start = time.perf_counter()
    trainer = Trainer(
        MODELS[options.model],
        options.seed,
        device_for(log, options),
        Console(options.quiet),
        features,
        None if options.checkpoint is None else Path(options.checkpoint),
        options.checkpoint_every,
    )
    if options.recipe == "auto":
        built = fit_auto(log, options, trainer, catalogue or Catalogue())
    else:
        built = fit_plain(log, options, trainer)
    has_user_features = any(table.role == "user" for table in features)
    chosen = options.model, options.recipe, options.effort, options.clean, options.seed
    state = built.compile(FitSettings(*chosen, has_user_features=has_user_features))
    return replace(
        state, report=state.report | {"device": trainer.device, "seconds": time.perf_counter() - start}
    )
