"""Arrays in, arrays out: the plain reference, and the CPU and GPU kernels that must match it."""
