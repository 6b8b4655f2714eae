"""Counting points by zone, with their groups and exact sums."""
