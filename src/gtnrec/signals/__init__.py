"""The signals that a score is made of, one a file. `base.py` says what a signal provides."""

from gtnrec.signals.base import Signal
from gtnrec.signals.ease import Ease, PlainEase
from gtnrec.signals.paths import Paths
from gtnrec.signals.popularity import Norm, Popularity, UserCount
from gtnrec.signals.repeats import Repeats
from gtnrec.signals.trend import Trend
from gtnrec.signals.vectors import InnerProduct, Vectors

_KINDS: tuple[type[Signal], ...] = (
    Vectors,
    Norm,
    Paths,
    Ease,
    Popularity,
    Trend,
    Repeats,
    InnerProduct,
    PlainEase,
    UserCount,
)
SIGNALS = {kind.name: kind for kind in _KINDS}
