"""JSON files, read whole or as a stream of rows."""
