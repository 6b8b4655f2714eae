"""Visits: one row for each stay of one track in one zone."""
