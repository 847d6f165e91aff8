"""Joining tables of features to a log, for training."""

from dataclasses import replace

import numpy as np

from gtnrec.core.arguments import argument
from gtnrec.core.catalogue import Catalogue
from gtnrec.core.console import Console, some_of
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.core.vocabulary import Vocabulary
from gtnrec.io.logs.features import Features, read_features, without_unwanted
from gtnrec.io.logs.reading import Reading
from gtnrec.models.specs import MODELS
from gtnrec.settings import FitOptions

MANY_NUMBERS = 6  # columns. So many are a vector that describes an item, and not its price and its stock


def with_features(
    log: Interactions, options: FitOptions, reading: Reading, console: Console
) -> tuple[Interactions, tuple[Features, ...], Catalogue, list[str]]:
    """The log with the ids that train by their features alone; the tables with node numbers for ids; the
    catalogue; and what to report of the tables."""
    tables, catalogue, notes = [], Catalogue(), []
    # Users come first, because their count numbers the items' nodes.
    if options.user_features is not None:
        features, _ = read_features(options.user_features, "user", reading)
        notes.append(_checked_note(log.users, features.ids, features, console))
        log = log.renumbered(log.users.joined(Vocabulary(features.ids)), log.items).sorted()
        tables.append(replace(features, ids=log.users.rows(features.ids).astype(np.int64)))
    if options.item_features is not None:
        features, catalogue = read_features(options.item_features, "item", reading)
        catalogue = without_unwanted(catalogue, reading)
        notes.append(_checked_note(log.items, catalogue.ids, features, console))
        is_trained = catalogue.has(Vocabulary(features.ids)) & MODELS[options.model].is_one_table
        if (
            options.recipe == "auto"
            and catalogue.descriptions().columns
            and features.numbers.shape[1] < MANY_NUMBERS
        ):
            is_trained &= log.items.rows(features.ids) >= 0  # the others join by their words, after training
        if is_trained.any():
            features = features.select(np.flatnonzero(is_trained))
            log = log.renumbered(log.users, log.items.joined(Vocabulary(features.ids))).sorted()
            tables.append(replace(features, ids=np.int64(len(log.users)) + log.items.rows(features.ids)))
    return log, tuple(tables), catalogue, notes


def _checked_note(known: Vocabulary, ids: np.ndarray, features: Features, console: Console) -> str:
    is_new = known.rows(ids) < 0
    if is_new.all():
        examples = some_of(ids.tolist(), 3)
        raise InputError(
            f"{argument(f'{features.role}_features')}: none of its ids ({examples}) is in the log."
        )
    console.print(f"{features.note} {is_new.sum():,} have no interactions.")
    return features.note
