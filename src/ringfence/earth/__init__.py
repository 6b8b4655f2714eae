"""What makes coordinates places: reference systems, the 180° meridian, and metres."""
