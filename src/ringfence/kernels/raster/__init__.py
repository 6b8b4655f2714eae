"""Polygons on grids of pixels."""
