"""Arrays, outlines and threads."""
