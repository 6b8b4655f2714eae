"""Indexes, and the Python that drives kernels, on arrays."""
