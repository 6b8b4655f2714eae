"""Writing a Shapefile: its geometry by GDAL, and its table by us."""
