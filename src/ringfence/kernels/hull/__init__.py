"""Convex hulls."""
