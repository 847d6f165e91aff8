"""What each signal adds, and GTN's filter: test accuracy with the mixes fitted again without it."""

from unittest import mock

import gtnrec
from benchmarks.harness.data import ORDERED, STATIC, WITH_REPEATS
from benchmarks.harness.models import fit
from gtnrec.fitting import auto
from gtnrec.fitting.compile import Built
from gtnrec.signals.inputs import Inputs

GROUPS = {
    "gtn": {"vectors", "norm", "next_vectors"},
    "item_to_item": {"paths", "ease"},
    "transitions": {"next_step", "later_steps"},
    "next_vectors": {"next_vectors"},
    "together": {"together", "together_ease"},
    "repurchase": {"repurchase"},
    "trend": {"trend", "age"},
}


def ablation(given):
    for data in given.data_sets(*STATIC, *ORDERED):
        log, row = data.log(), {"data": data.name}
        model, without = fitted_without_each(log, data.name in WITH_REPEATS, given.device)
        state, row["all"] = model.state, data.accuracy(model)["recall"]
        for name, mixes in without.items():
            built = Built(Inputs.of(log, state.trust), state.signals, mixes.usual, next_mix=mixes.next)
            row[f"no_{name}"] = data.accuracy(gtnrec.Recommender(built.compile(state.settings)))["recall"]
        yield row | {"no_filter": data.accuracy(fit(log, layers=0, device=given.device))["recall"]}


def fitted_without_each(log, has_repeats, device):
    """The default model, and for each group that it has, the mixes that validation gives without it."""
    without, fit_mixes = {}, auto.fit_mixes

    def also_without_each(signals, *others):
        for name, group in GROUPS.items():
            rest = [signal for signal in signals if signal.name not in group]
            if len(rest) < len(signals) and (name != "repurchase" or has_repeats):
                without[name] = fit_mixes(rest, *others)
        return fit_mixes(signals, *others)

    with mock.patch.object(auto, "fit_mixes", also_without_each):
        return fit(log, device=device), without
