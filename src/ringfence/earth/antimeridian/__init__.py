"""Outlines that cross 180° or hold a pole."""
