"""Numba kernels. Each is serial and releases the GIL; `runtime.spread` runs it on every core."""
