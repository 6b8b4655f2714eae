"""The tables of `python -m benchmarks`: calls of the library, beside their peers."""
