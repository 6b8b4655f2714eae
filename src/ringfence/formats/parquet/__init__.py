"""Parquet and GeoParquet. Columns keep their types."""
