"""Hulls, and the rectangles and circles round them."""
