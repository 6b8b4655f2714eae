"""`Polygon`, and planar zones."""
