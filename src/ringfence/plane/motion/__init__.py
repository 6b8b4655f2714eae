"""Points that move among zones."""
