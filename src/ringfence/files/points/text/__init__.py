"""Points in text: delimited tables, and bare lists of numbers."""
