"""Convex hulls, and the rectangles and circles round them."""
