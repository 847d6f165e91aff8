"""One score, split by signal and by the item of the user's history that it came through."""

from collections import defaultdict
from typing import NamedTuple

from gtnrec.ranking.ranker import Ranker
from gtnrec.ranking.request import Request
from gtnrec.signals.base import ItemSignal, PersonalSignal

NO_SOURCE = -1


class Reason(NamedTuple):
    signal: str
    source: int  # an item of the history, or NO_SOURCE
    contribution: float


def explain(ranker: Ranker, request: Request, item: int) -> list[Reason]:
    """The parts of the one user's score that are not zero, largest first. They count seen items in."""
    if ranker.is_cold(request)[0]:
        return [Reason("fallback", NO_SOURCE, float(ranker.fallback(request.fallback).bias[item]))]
    mix = ranker.mix_for(request)
    history, totals = ranker.history_of(request), defaultdict[tuple[str, int], float](float)
    for signal in mix.taking_part(ranker.signals, PersonalSignal):
        item_gain, sides = mix.item_gain(signal, ranker.signals), signal.user_side(history)
        gain = mix.user_gain(signal, history)[0] * (1 if item_gain is None else item_gain[item])
        for term, weight in mix.weights[signal.name].items():
            by_pair, rest = signal.parts(history, term, sides[term], item)
            sources = [*history.pairs.column.tolist(), NO_SOURCE]
            for source, part in zip(sources, [*by_pair.tolist(), rest], strict=True):
                totals[signal.reason(term), source] += weight * float(gain) * part
    for item_signal in mix.taking_part(ranker.signals, ItemSignal):
        for term, weight in mix.weights[item_signal.name].items():
            totals[item_signal.reason(term), NO_SOURCE] += weight * float(item_signal.item_side()[term][item])
    reasons = [Reason(signal, source, part) for (signal, source), part in totals.items() if part]
    return sorted(reasons, key=lambda reason: -reason.contribution)
