"""From fitted arrays to lists. Nothing here imports torch."""
