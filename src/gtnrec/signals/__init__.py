"""The signals that a score is made of, one a file. `base.py` says what a signal provides."""

from gtnrec.signals.age import Age
from gtnrec.signals.base import Signal
from gtnrec.signals.ease import Ease, PlainEase
from gtnrec.signals.new_items import NewItems, NewText
from gtnrec.signals.next_vectors import NextVectors
from gtnrec.signals.paths import Paths
from gtnrec.signals.popularity import Norm, Popularity, UserCount
from gtnrec.signals.repeats import Repeats
from gtnrec.signals.repurchase import Repurchase
from gtnrec.signals.rings import RingTastes
from gtnrec.signals.text import Text
from gtnrec.signals.together import Together, TogetherEase
from gtnrec.signals.transitions import LaterSteps, NextStep
from gtnrec.signals.trend import Trend
from gtnrec.signals.vectors import InnerProduct, Vectors

_KINDS: tuple[type[Signal], ...] = (
    Vectors,
    NextVectors,
    Norm,
    Paths,
    Ease,
    NextStep,
    LaterSteps,
    Together,
    TogetherEase,
    Text,
    Popularity,
    Trend,
    Age,
    Repeats,
    Repurchase,
    RingTastes,
    NewText,
    NewItems,
    InnerProduct,
    PlainEase,
    UserCount,
)
SIGNALS = {kind.name: kind for kind in _KINDS}
