"""Where moving movers cross edges, and the events that this makes."""
