"""Tables and zone files, to and from Arrow."""
