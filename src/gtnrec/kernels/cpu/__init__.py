"""Numba kernels. Each is serial and releases the GIL; `runtime.parallel_for` runs it on every core."""
