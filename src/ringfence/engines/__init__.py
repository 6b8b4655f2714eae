"""The jobs on data frames, streams and clusters."""
