"""What the benchmarks share: their arguments, the data, timing and the peer."""
