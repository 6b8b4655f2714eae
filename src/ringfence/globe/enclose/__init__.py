"""The outline round each group of points, on a plane or on the globe."""
