"""Joining tables of features to a log."""

from dataclasses import replace

import numpy as np

from gtnrec.core.arguments import argument
from gtnrec.core.catalogue import Catalogue
from gtnrec.core.console import Console, some_of
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.core.vocabulary import Vocabulary
from gtnrec.io.logs.features import Features, read_features
from gtnrec.io.logs.reading import Reading
from gtnrec.settings import FitOptions


def with_features(
    log: Interactions, options: FitOptions, reading: Reading, console: Console
) -> tuple[Interactions, tuple[Features, ...], Catalogue]:
    """The log with the tables' new ids added; the tables with node numbers for ids; and the catalogue."""
    tables, catalogue = [], Catalogue()
    # Users come first, because their count numbers the items' nodes.
    if options.user_features is not None:
        features, _ = read_features(options.user_features, "user", reading)
        log = log.renumbered(_joined(log.users, features, console), log.items).sorted()
        tables.append(replace(features, ids=log.users.rows(features.ids).astype(np.int64)))
    if options.item_features is not None:
        features, catalogue = read_features(options.item_features, "item", reading)
        unwanted = Vocabulary(features.ids).among(reading.excluded + reading.charges)
        features = features.select(np.flatnonzero(~unwanted))
        log = log.renumbered(log.users, _joined(log.items, features, console)).sorted()
        tables.append(replace(features, ids=np.int64(len(log.users)) + log.items.rows(features.ids)))
    return log, tuple(tables), catalogue.within(log.items)


def _joined(known: Vocabulary, features: Features, console: Console) -> Vocabulary:
    is_new = known.rows(features.ids) < 0
    if is_new.all():
        examples = some_of(features.ids.tolist(), 3)
        raise InputError(
            f"{argument(f'{features.role}_features')}: none of its ids ({examples}) is in the log."
        )
    console.print(f"{features.note} {is_new.sum():,} have no interactions.")
    return known.joined(Vocabulary(features.ids))
