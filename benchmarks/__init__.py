"""gtnrec's benchmarks. `python -m benchmarks --help` lists them, and docs/benchmarks.md explains them."""
