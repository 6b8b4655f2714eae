"""Moved."""

from ringfence.shapes.enclosing.hulls import ConcaveHulls, concave_hulls

__all__ = ["ConcaveHulls", "concave_hulls"]
