"""Outlines that cross 180° or contain a pole."""
