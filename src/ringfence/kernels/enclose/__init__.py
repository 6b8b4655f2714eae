"""The minimum-area rectangle and the minimum enclosing circle."""
