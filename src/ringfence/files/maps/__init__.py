"""Readers of zones."""
