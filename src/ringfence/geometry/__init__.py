"""The planar shapes and queries. Coordinates are checked here, and threads start here."""
