"""Cutting, parsing and joining text in bulk. Libraries spend more on it than a lookup takes."""
