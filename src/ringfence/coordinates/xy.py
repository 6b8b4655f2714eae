"""The coordinates of points in any form."""

from ringfence.coordinates.points import Plane, PointsLike, read_points
from ringfence.core.arrays import FloatArray


def xy(
    points: PointsLike, y: PointsLike | None = None, *, plane: Plane = None
) -> tuple[FloatArray, FloatArray]:
    """The x and y of anything that a query takes as points, such as a column of WKB.

    Parameters
    ----------
    points, y
        Points in any of the forms that `Zones.lookup` takes.
    plane
        For points with three components, "xy" or "xz".

    Returns
    -------
    x, y
        Two arrays of float64 in the points' shape and CRS, with NaN for a missing point. They may
        share memory with the input.

    Examples
    --------
    >>> import pyarrow as pa, ringfence as rf
    >>> rf.xy(pa.array(["POINT (1 2)", None]))
    (array([ 1., nan]), array([ 2., nan]))
    """
    source = read_points(points, y, plane=plane)
    across, up = source.columns(0, source.size)
    return across.reshape(source.shape), up.reshape(source.shape)
