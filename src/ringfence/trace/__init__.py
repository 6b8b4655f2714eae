"""The textbook algorithms in plain Python, showing their work.

They rest on the same exact predicate as the fast paths, and give the same answers. Each record
explains itself, draws itself in a notebook, and can be saved as a picture or a page.
"""

from ringfence.trace.ccw import CcwTest, ccw_test
from ringfence.trace.graham_scan import GrahamScan, Step, graham_scan
from ringfence.trace.ray_casting import Crossing, RayCast, ray_cast

__all__ = [
    "CcwTest",
    "Crossing",
    "GrahamScan",
    "RayCast",
    "Step",
    "ccw_test",
    "graham_scan",
    "ray_cast",
]
