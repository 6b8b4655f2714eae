"""Where moving points and disks cross edges, and the events that this makes."""
