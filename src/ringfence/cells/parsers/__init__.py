"""Compiled code that cuts, parses and joins text in bulk."""
