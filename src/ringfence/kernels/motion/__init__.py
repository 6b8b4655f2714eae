"""Where moving things cross edges, and the events that this makes."""
