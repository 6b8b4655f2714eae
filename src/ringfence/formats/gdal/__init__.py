"""The formats that GDAL reads and writes, opened safely."""
