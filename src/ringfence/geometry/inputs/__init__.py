"""Reading points, geometries and labels in the forms that users hold them."""
