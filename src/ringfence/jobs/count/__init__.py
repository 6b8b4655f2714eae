"""Counting points by zone, with their groups and exact sums."""

from ringfence.jobs.count.job import CountJob

__all__ = ["CountJob"]
