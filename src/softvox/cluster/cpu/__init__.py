"""The CPU backend: Numba kernels, and the data made ready for them."""
