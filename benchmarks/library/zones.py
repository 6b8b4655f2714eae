"""Making and reading zones, and the queries other than `lookup`."""

import tempfile
from pathlib import Path

import numpy as np
import pyogrio
import shapely

import ringfence as rf
from benchmarks import inputs
from benchmarks.data import fetch
from benchmarks.timing import agree, heading, race, row


def _row(work, peer, ours, theirs, *, calls=1, same=None):
    (our_time, peer_time), results = race(ours, theirs)
    agree(same is None or same(*results), work)
    row(work, peer, our_time / calls * 1e6, peer_time / calls * 1e6, peer_time / our_time)


def zones(_count):
    heading("Making, reading and searching zones", "Work", "Peer", "Ours µs", "Peer µs", "Ratio")
    _new_polygons()
    _from_wkb()
    for name, source in ("US counties", "counties.gpkg"), ("countries", "countries.zip"):
        meta, table = pyogrio.read_arrow(fetch(source))
        options = {"geometry_name": table.column_names[-1], "geometry_type": "Unknown"}
        with tempfile.TemporaryDirectory() as folder:
            for suffix in ".gpkg", ".shp", ".geojson":
                path = Path(folder, f"a{suffix}")
                pyogrio.write_arrow(table, path, crs=meta["crs"], **options)
                _read(f"`read_zones` of the {name}, {suffix}", path)


def _new_polygons(calls=2000):
    ring = list(map(tuple, inputs.ring(5).tolist()))
    _row(
        "A new 5-vertex `Polygon` and one query",
        "shapely",
        lambda: [rf.Polygon(ring).contains(0.1, 0.2) for _ in range(calls)],
        lambda: [shapely.contains_xy(shapely.Polygon(ring), 0.1, 0.2) for _ in range(calls)],
        calls=calls,
        same=np.array_equal,
    )


def _from_wkb():
    boxes = inputs.footprints(20_000)
    blobs, spot = shapely.to_wkb(boxes).tolist(), boxes[7].centroid
    _row(
        "`Zones` from 20,000 WKB polygons, and one query",
        "`from_wkb` and `STRtree`",
        lambda: rf.Zones(blobs).lookup(spot.x, spot.y),
        lambda: shapely.STRtree(shapely.from_wkb(blobs)).query(spot, "intersects").min(),
        same=np.array_equal,
    )


def _read(work, path):
    _row(
        work,
        "`pyogrio.read_arrow`",
        lambda: rf.read_zones(path),
        lambda: pyogrio.read_arrow(path)[1],
        same=lambda ours, theirs: len(ours) == len(theirs),
    )
