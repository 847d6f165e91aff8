"""Recommendations from a log of clicks or purchases, with Graph Trend Filtering Networks."""
