"""Building indexes, and running batches of points through them."""
