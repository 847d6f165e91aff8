"""The one mapping between users' own ids and row numbers."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gtnrec.core.errors import InputError
from gtnrec.core.labels import Labels

_PLAIN = str, int


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Distinct ids in row order: an array of integers or floats, or an object array of str."""

    ids: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def rows(self, ids: Iterable[Any]) -> np.ndarray:
        """The row of each id, or -1. Ids match by their text, so "17" finds 17 and 17.0, but not "017"."""
        find = self._row_by_text.get
        rows = [row if (row := find(text)) is not None else find(_twin(text), -1) for text in texts(ids)]
        return np.array(rows, dtype=np.int32)

    def unknown(self, ids: Sequence[Any]) -> list[Any]:
        """Those of the ids that have no row."""
        return [id_ for id_, row in zip(ids, self.rows(ids).tolist(), strict=True) if row < 0]

    def among(self, ids: Sequence[Any]) -> np.ndarray:
        """For each row, whether its id is one of these."""
        found = np.zeros(len(self) + 1, bool)
        if len(ids):
            found[self.rows(ids)] = True
        return found[:-1]

    def joined(self, other: Vocabulary) -> Vocabulary:
        """With the other's new ids, in the order of a log that held both. Numbers stay so if all can."""
        new = other.ids[self.rows(other.ids.tolist()) < 0]
        if not len(new):
            return self
        every = texts([*self.ids.tolist(), *new.tolist()])
        ids = np.array(sorted(every, key=lambda text: (len(text), text)), object)
        for dtype in () if self.ids.dtype == object else (self.ids.dtype, np.dtype(np.int64)):
            with suppress(ValueError, OverflowError):
                if texts((numbers := ids.astype(dtype)).tolist()) == ids.tolist():
                    return Vocabulary(numbers)
        return Vocabulary(ids)

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.ids)

    @property
    def index(self) -> pd.Index:
        return self.labels.index

    @cached_property
    def _row_by_text(self) -> dict[str | None, int]:
        return {text: row for row, text in enumerate(texts(self.ids.tolist()))}


def id_list(ids: Any, keeps_repeats: bool = False) -> list[Any]:
    """Ids in the order given, from one id or from any collection of them."""
    given = ids if type(ids) is list else _as_list(ids)
    try:
        distinct = dict.fromkeys(given)
    except TypeError:
        raise InputError("An id must be text or a number.") from None
    return list(given if keeps_repeats else distinct)


def _as_list(ids: Any) -> list[Any]:
    if len(getattr(ids, "shape", ())) > 1 or isinstance(ids, Mapping):
        raise InputError(f"Give a list of ids here, not a {type(ids).__name__}.")
    # The entries of Arrow arrays and of tensors are not their values.
    if hasattr(ids, "to_pylist"):
        ids = ids.to_pylist()
    elif hasattr(ids, "tolist"):
        ids = ids.tolist()
    is_one_id = isinstance(ids, str) or not isinstance(ids, Iterable)
    return [ids] if is_one_id else list(ids)


def texts(ids: Iterable[Any]) -> list[Any]:
    """Ids as the text by which they match. None stays None."""
    return [str(id_) if type(id_) in _PLAIN else _text(id_) for id_ in ids]


def without_point(text: str) -> str:
    """ "17.0" as "17", and any other id as it is."""
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def _twin(text: str | None) -> str | None:
    """The other spelling of a whole number: pandas saves 17 as "17.0" in a column with missing values."""
    if text is None:
        return None
    return text + ".0" if text.isdecimal() else without_point(text)


def _text(id_: Any) -> str | None:
    if id_ is None or isinstance(id_, str):  # None is a guest, and never the id "None"
        return id_
    if getattr(id_, "ndim", None) == 0 and not isinstance(id_, np.generic):  # one entry of a tensor
        return _text(id_.item())
    # pandas turns a column of integers into floats as soon as one value is missing.
    return str(int(id_)) if isinstance(id_, float | np.floating) and id_.is_integer() else str(id_)
