"""Held-out pairs, metrics, and generated logs to measure on. Nothing here knows a model."""
