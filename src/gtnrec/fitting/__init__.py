"""From a log to a Recommender: the options, the recipes and the baselines."""

from gtnrec.fitting.entry import fit

__all__ = ["fit"]
