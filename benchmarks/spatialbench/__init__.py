"""Apache Sedona's SpatialBench: twelve queries on taxi trips, buildings and zones."""
