"""The Delaunay triangulation, and the concave hulls and alpha shapes that are cut from it."""
