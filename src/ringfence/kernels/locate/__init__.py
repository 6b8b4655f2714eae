"""Point in polygon: by ray casting, by signs, and through each index."""
