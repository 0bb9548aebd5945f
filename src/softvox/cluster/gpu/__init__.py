"""The CUDA backend, on torch and Triton. Only `softvox.cluster.device` imports it, and only when asked."""
