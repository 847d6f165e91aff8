"""`--effort high`: searching the training settings with Optuna, on small models."""

from collections.abc import Callable
from dataclasses import replace

import optuna

from gtnrec.models.recipes import Training
from gtnrec.models.training.trainer import Trainer
from gtnrec.settings import FitOptions

# name: (lowest, highest, on a log scale)
SPACE = {
    "temperature": (0.07, 1.2, True),
    "contrast": (0.9, 1.6, False),
    "negative_power": (0.3, 1.1, False),
    "weight_decay": (0.1, 3.0, True),
    "lam": (0.01, 4.0, True),
    "layers": (1, 5, False),
}
# The best of many noisy trials beats the first by luck alone, so a smaller gain is not taken.
LEAST_GAIN = 1.01


def search(
    start: Training, options: FitOptions, trainer: Trainer, trials: int, value: Callable[[Training], float]
) -> Training:
    """The best settings by `value`. Those that the user gave are not searched."""
    unused = {"lam", "layers"}.difference(trainer.spec.uses)
    space = {
        name: bounds for name, bounds in SPACE.items() if name not in (*options.given_training(), *unused)
    }

    def objective(trial: optuna.Trial) -> float:
        for name, (low, high, log) in space.items():
            if isinstance(low, int):
                trial.suggest_int(name, low, int(high))
            else:
                trial.suggest_float(name, low, high, log=log)
        result = value(replace(start, **trial.params))
        advance(1 / trials)
        return result

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        sampler = optuna.samplers.TPESampler(n_startup_trials=5, seed=options.seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.enqueue_trial({name: getattr(start, name) for name in space})
        with trainer.console.progress("Searching training settings") as advance:
            study.optimize(objective, trials)
    finally:
        optuna.logging.set_verbosity(verbosity)
    better = study.best_value > LEAST_GAIN * study.trials[0].values[0]
    return replace(start, **study.best_params) if better else start
