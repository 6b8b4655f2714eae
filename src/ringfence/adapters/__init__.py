"""The jobs on data frames and on clusters."""
