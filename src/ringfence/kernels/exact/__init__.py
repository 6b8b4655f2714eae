"""Exact predicates, and the arithmetic that they stand on."""
