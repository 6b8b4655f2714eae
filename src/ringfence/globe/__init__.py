"""The antimeridian, the poles and metres, on arrays."""
