"""The Python that drives the kernels of three dimensions, on arrays."""
