"""Numba kernels. Each is serial and releases the GIL; `parallel_for` runs it on every core."""
