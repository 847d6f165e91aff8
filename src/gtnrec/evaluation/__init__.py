"""How good lists are. Nothing here knows a model."""
