"""The ids that a request names, with their rows in the model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gtnrec.core.arrays import filled
from gtnrec.core.labels import Labels
from gtnrec.core.vocabulary import Vocabulary, id_list


class Ids(NamedTuple):
    """The users or the items that lists are wanted for."""

    rows: np.ndarray  # in the model; -1 where it lacks the id
    labels: Labels
    places: np.ndarray  # of each one's id in `labels`

    @staticmethod
    def of(vocabulary: Vocabulary, ids: Any) -> Ids:
        """None means all. A known id is shown as the log has it, and an unknown one as given."""
        if isinstance(ids, Ids):
            return ids
        if ids is None:
            return Ids.of_rows(vocabulary, np.arange(len(vocabulary)))
        given = id_list(ids)
        rows = vocabulary.rows(given)
        if -1 not in rows.tolist():
            return Ids.of_rows(vocabulary, rows)
        known = vocabulary.ids[rows].tolist()
        shown = [id_ if row < 0 else own for id_, own, row in zip(given, known, rows, strict=True)]
        has_guest = any(id_ is None for id_ in given)  # beside which pandas would turn integers to floats
        return Ids(rows, Labels(pd.Index(shown, object if has_guest else None)), np.arange(len(rows)))

    @staticmethod
    def of_column(vocabulary: Vocabulary, ids: Sequence[Any]) -> tuple[Ids, np.ndarray]:
        """The distinct ones among ids that may repeat, and the place of each id among those."""
        distinct = Ids.of(vocabulary, ids)
        place = {id_: n for n, id_ in enumerate(dict.fromkeys(ids))}
        return distinct, np.array([place[id_] for id_ in ids], np.int64)

    @staticmethod
    def of_rows(vocabulary: Vocabulary, rows: np.ndarray) -> Ids:
        return Ids(rows, vocabulary.labels, rows)

    @staticmethod
    def of_guests(count: int) -> Ids:
        return Ids(filled(count, -1, np.int64), _GUEST, np.zeros(count, np.int64))

    def select(self, chosen: slice | np.ndarray) -> Ids:
        return Ids(self.rows[chosen], self.labels, self.places[chosen])

    def tolist(self) -> list[Any]:
        return self.labels.values.take(self.places).tolist()


_GUEST = Labels(pd.Index([None], object))
