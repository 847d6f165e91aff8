"""The last step of `fit` and `update`: from signals and their mix to a model's state."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gtnrec.core.arrays import slices
from gtnrec.core.history import History
from gtnrec.core.rows import Rows
from gtnrec.models.recipes import Training
from gtnrec.models.specs import MODELS
from gtnrec.ranking.audience import SAFE_WEIGHTS, AudienceWeights
from gtnrec.ranking.mix import Mix, Signals, UserSide
from gtnrec.ranking.repeats import with_repeats
from gtnrec.signals.inputs import Inputs
from gtnrec.state.model_state import FitSettings, ModelState
from gtnrec.version import __version__

USERS_AT_ONCE = 1 << 13


@dataclass(frozen=True, eq=False)
class Built:
    """What a recipe makes of a log."""

    inputs: Inputs
    signals: Signals
    mix: Mix
    training: Training | None = None
    report: dict[str, Any] = field(default_factory=dict)
    next_mix: Mix | None = None
    audience: AudienceWeights = field(default_factory=SAFE_WEIGHTS.copy)

    def compile(self, settings: FitSettings) -> ModelState:
        inputs, embeddings = self.inputs, self.inputs.embeddings
        report, parameters = self.report | {"gtnrec": __version__}, None
        if embeddings is not None and embeddings.clipped_share is not None:
            report["clipped_share"] = embeddings.clipped_share
        if embeddings is not None and MODELS[settings.model].is_one_table:
            parameters = embeddings.parameters
        return ModelState(
            log=inputs.log,
            span=inputs.history.span,
            trust=inputs.trust,
            signals=tuple(self.signals),
            mix=self._with_repeats(self.mix),
            next_mix=self.next_mix and self._with_repeats(self.next_mix),
            stored_users=every_user_side(self.mix, self.signals, inputs.history),
            audience=self.audience,
            settings=replace(settings, training=self.training),
            parameters=parameters,
            pairs_at_fit=len(inputs.log.edge_item),
            report=report,
        )

    def _with_repeats(self, mix: Mix) -> Mix:
        return with_repeats(mix, self.signals, self.inputs.history, len(self.inputs.log.items))


def every_user_side(mix: Mix, signals: Signals, history: History) -> UserSide:
    """A block at a time, so that a signal's working arrays stay small."""
    mix, signals = mix.without_idle_terms(signals)
    blocks = (history.select(history.users[part]) for part in slices(len(history), USERS_AT_ONCE))
    sides = [mix.user_side(signals, block) for block in blocks]
    vectors = np.vstack([side.vectors for side in sides])
    return UserSide(vectors, Rows.stacked([side.links for side in sides]))
