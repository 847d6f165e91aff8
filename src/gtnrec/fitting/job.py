"""What every recipe is given, and what it returns."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gtnrec import threads
from gtnrec.console import Voice
from gtnrec.data.features import Features
from gtnrec.fitting.device import plain_torch
from gtnrec.kernels.cpu.runtime import compile_notices
from gtnrec.ranking.scorer import Scorer
from gtnrec.settings import Extras, Run, Training


@dataclass(frozen=True)
class Job:
    run: Run
    overrides: dict[str, Any]  # the training options that the user gave
    voice: Voice
    extras: Extras = field(default_factory=Extras)
    features: tuple[Features, ...] = ()  # whose ids are node numbers

    @contextmanager
    def running(self) -> Iterator[None]:
        with threads.limit(self.run.threads), compile_notices(self.voice), plain_torch():
            yield

    def training(self, defaults: Training) -> Training:
        return replace(defaults, **self.overrides)


@dataclass(frozen=True, eq=False)
class Fitted:
    scorer: Scorer
    findings: dict[str, Any] = field(default_factory=dict)  # JSON values for the model's record
    parameters: np.ndarray | None = None
    trust: np.ndarray | None = None  # for each edge, if the log was cleaned
