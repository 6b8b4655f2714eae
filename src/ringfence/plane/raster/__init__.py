"""Masks and rasters: what the point queries say of each pixel's centre."""
