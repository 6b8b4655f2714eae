"""Building and loading compiled code: decorators, signatures, intrinsics and vector types."""
