"""The paper's layer and LightGCN's, as torch modules for any model."""

from gtnrec.nn.layers import LightConv, TrendFilter

__all__ = ["LightConv", "TrendFilter"]
