"""A table's cells to values and back: numbers, angles, times, text and geometry."""
