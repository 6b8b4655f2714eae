"""Arrow columns: their names, numbers, text and geometry."""
