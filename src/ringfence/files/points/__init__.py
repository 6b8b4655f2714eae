"""Readers of tables of points."""
