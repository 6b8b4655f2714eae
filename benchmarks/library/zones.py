"""Making and reading zones, and the queries other than `lookup`."""

import tempfile
from pathlib import Path

import numpy as np
import pyogrio
import shapely.geometry

import ringfence as rf
from benchmarks import inputs
from benchmarks.data import fetch
from benchmarks.library.point_peers import PEERS, Wkb, best_peer, shapely_unprepared
from benchmarks.timing import agree, heading, race, row


def _row(work, peer, ours, theirs, *, calls=1, same=None):
    (our_time, peer_time), results = race(ours, theirs, seconds=1)
    agree(same is None or same(*results), work)
    row(work, peer, our_time / calls * 1e6, peer_time / calls * 1e6, peer_time / our_time)


def zones(_count):
    heading("Making, reading and searching zones", "Work", "Peer", "Ours µs", "Peer µs", "Ratio")
    _new_polygons()
    _from_objects()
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


def _from_objects():
    boxes = inputs.footprints(20_000)
    wkb, spot = Wkb(boxes), boxes[7].centroid
    x, y, mappings = np.array([spot.x]), np.array([spot.y]), [b.__geo_interface__ for b in boxes]
    times, answers = race(*(lambda build=build: build(wkb)(x, y) for build in PEERS.values()))
    name = best_peer(times, answers)[0]
    for form, given, peer, theirs in (
        ("WKB polygons", wkb.cells, name, lambda: PEERS[name](wkb)(x, y)),
        ("shapely polygons", boxes, "`STRtree`", lambda: shapely_unprepared(boxes)(x, y)),
        (
            "GeoJSON mappings",
            mappings,
            "`shape` and `STRtree`",
            lambda: shapely_unprepared(list(map(shapely.geometry.shape, mappings)))(x, y),
        ),
    ):
        work = f"`Zones` from 20,000 {form}, and one query"
        _row(
            work,
            peer,
            lambda given=given: rf.Zones(given).lookup(x, y),
            theirs,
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
