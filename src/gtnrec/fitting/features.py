"""Joining tables of features to a log."""

from dataclasses import replace

import numpy as np

from gtnrec.console import Voice
from gtnrec.data.features import Features, read_features
from gtnrec.data.interactions import Interactions
from gtnrec.data.merge import merge
from gtnrec.data.vocabulary import Vocabulary
from gtnrec.errors import InputError
from gtnrec.settings import Extras


def with_features(
    log: Interactions, extras: Extras, columns: dict[str, str], voice: Voice
) -> tuple[Interactions, tuple[Features, ...]]:
    """The log with the tables' new ids added, and the tables with node numbers for ids."""
    tables = []
    # Users come first, because their count numbers the items' nodes.
    for role, source in (("user", extras.user_features), ("item", extras.item_features)):
        if source is None:
            continue
        features, side = read_features(source, role, columns.get(role)), role + "s"
        new = getattr(log, side).rows(features.ids) < 0
        if new.all():
            raise InputError(
                f"--{role}-features: none of its ids, such as {features.ids.tolist()[0]!r}, is in the log."
            )
        nothing = replace(log.select(np.arange(0)), item_names=None)
        log = merge(log, replace(nothing, **{side: Vocabulary(features.ids)}))  # type: ignore[arg-type]
        first = np.int64(len(log.users) if role == "item" else 0)
        tables.append(replace(features, ids=first + getattr(log, side).rows(features.ids)))
        voice.say(f"{features.note} {new.sum():,} have no interactions.")
    return log, tuple(tables)
