"""The nearest edge, on a plane and on an ellipsoid."""
