"""Bounds, areas, lengths and transforms of rings."""
