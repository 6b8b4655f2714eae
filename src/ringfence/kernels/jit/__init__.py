"""Compiling with Numba: decorators, signatures, intrinsics and vector types."""
