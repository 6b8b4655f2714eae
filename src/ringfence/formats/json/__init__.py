"""JSON, JSON Lines, GeoJSON, TopoJSON and Tiled maps."""
