"""Which columns or values are the position, and in what CRS."""
