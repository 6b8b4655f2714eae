"""Convex hulls and closed meshes in three dimensions."""
