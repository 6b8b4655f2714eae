"""Convex and concave hulls, and their measures, on arrays."""
