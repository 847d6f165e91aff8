"""One training loop, and the losses that it can minimise."""
