"""Geometry in cells and objects: WKT, WKB, GeoJSON, GeoArrow and shapely."""
