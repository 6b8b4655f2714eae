"""Opening files safely with GDAL."""
