"""The public shapes of three dimensions."""
