"""From a log to a model: `fit` and `update`."""
