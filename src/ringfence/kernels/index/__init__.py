"""Spatial indexes: the cell grid and the packed R-tree."""
