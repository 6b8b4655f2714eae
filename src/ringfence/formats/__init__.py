"""File formats, each with its reader and writer."""
