"""Moved."""

from ringfence.shapes.trigger import Event

__all__ = ["Event"]
