"""Delimited text, and bare lists of numbers."""
