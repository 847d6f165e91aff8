"""The models, each of which is an entry in `specs.MODELS`, and their training."""
