"""Splitting a log for validation, and judging any mix of signals on the whole catalogue."""

from dataclasses import dataclass

import numpy as np

from gtnrec.core.history import History
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.evaluation import metrics
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting import defaults
from gtnrec.fitting.defaults import K
from gtnrec.ranking.mix import Mix, Signals
from gtnrec.ranking.scorer import hiding
from gtnrec.signals.base import Signal, Terms
from gtnrec.signals.inputs import Validation


def hold_out(
    log: Interactions, seed: int, most_users: int = 8000, needs_later: bool = False
) -> Holdout | None:
    """None if the log is too small to validate on."""
    holdout = Holdout.split_from(log, seed, most_users, needs_later)
    return holdout if is_enough(holdout.wanted) else None


def is_enough(wanted: Rows) -> bool:
    """Whether weights can be fitted to these held-out items."""
    return (
        int(np.count_nonzero(wanted.lengths())) >= defaults.LEAST_USERS
        and len(wanted.column) >= defaults.LEAST_PAIRS
    )


@dataclass(frozen=True, eq=False)
class Validator:
    holdout: Holdout
    history: History  # of the holdout's users, in its training part
    device: str = "cpu"
    include_seen: bool = False

    @staticmethod
    def of(holdout: Holdout, every_history: History, device: str = "cpu") -> Validator:
        return Validator(holdout, every_history.select(holdout.users), device)

    def lists(
        self, mix: Mix, signals: Signals, k: int = K, sides: dict[str, Terms] | None = None
    ) -> np.ndarray:
        """Each user's best items, (users, k). `sides` is as for `Mix.user_side`."""
        from gtnrec.ranking.gpu_lists import top_k_on  # it loads torch, which a change of stock must not

        own = mix.own_side(signals, self.history) if self.include_seen else hiding(self.history.pairs)
        queries = mix.user_side(signals, self.history, sides).with_own(own)
        return top_k_on(self.device, mix.scorer(signals, len(self.holdout.train.items)), queries, k).items

    def merits(self, lists: np.ndarray) -> np.ndarray:
        """What validation maximises, for each user: recall plus NDCG."""
        wanted = self.holdout.wanted
        found = metrics.per_user(metrics.hits(lists[:, :K], wanted), wanted.lengths(), K)
        return found["recall"] + found["ndcg"]

    def merits_alone(self, signal: Signal) -> np.ndarray:
        return self.merits(self.lists(Mix.of_one(signal), [signal]))

    def for_tuning(self) -> Validation:
        return Validation(self.holdout, lambda signal: float(self.merits_alone(signal).mean()))
