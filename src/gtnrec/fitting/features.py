"""Joining tables of features to a log."""

from dataclasses import replace

import numpy as np

from gtnrec.console import Voice
from gtnrec.data.features import Features, read_features
from gtnrec.data.interactions import Interactions
from gtnrec.data.summary import Summary, some_of
from gtnrec.data.vocabulary import Vocabulary
from gtnrec.errors import InputError
from gtnrec.settings import Extras


def with_features(
    log: Interactions, extras: Extras, summary: Summary, voice: Voice
) -> tuple[Interactions, tuple[Features, ...]]:
    """The log with the tables' new ids added, and the tables with node numbers for ids."""
    tables = []
    # Users come first, because their count numbers the items' nodes.
    for role, source in (("user", extras.user_features), ("item", extras.item_features)):
        if source is None:
            continue
        features, side = read_features(source, role, summary.reading), role + "s"
        if role == "item":
            unwanted = Vocabulary(features.ids).among(summary.reading.excluded + summary.reading.charges)
            features = features.select(np.flatnonzero(~unwanted))
        new = getattr(log, side).rows(features.ids) < 0
        if new.all():
            raise InputError(
                f"--{role}-features: none of its ids ({some_of(features.ids.tolist(), 3)}) is in the log."
            )
        ids = {"users": log.users, "items": log.items}
        ids[side] = ids[side].joined(Vocabulary(features.ids))
        log = log.renumbered(ids["users"], ids["items"]).sorted()
        first = np.int64(len(log.users) if role == "item" else 0)
        tables.append(replace(features, ids=first + getattr(log, side).rows(features.ids)))
        voice.say(f"{features.note} {new.sum():,} have no interactions.")
    return log, tuple(tables)
