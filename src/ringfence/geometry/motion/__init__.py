"""Things that move among zones."""
