"""A job's result on its way to any writer."""
