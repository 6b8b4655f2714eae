"""The benchmark's tables as Parquet files, and the constants of its queries."""

import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import shapely

from benchmarks.data import FOLDER, fetch, provinces

# Distances are in degrees, on a plane.
CENTRE, RADIUS = (-111.7610, 34.8697), 0.45
TOWN, TOWN_MARGIN = shapely.box(-111.9060, 34.7347, -111.6160, 35.0047), 0.045
REGION = shapely.box(-112.2110, 34.4197, -111.3110, 35.3197)
COUNTY = "Coconino County"
NEAR_BUILDING = 0.0045
DEGREES_A_METRE = 0.000009
BEST_TIPS, FEW_TRIPS, NEIGHBOURS, LIMIT = 1000, 5, 5, 100

# Every side reads row groups in parallel. At the default size a small table would have only one.
ROW_GROUP_BYTES, ZONES_A_ROW_GROUP = 2**24, 1000


class Tables(NamedTuple):
    trip: Path
    customer: Path
    building: Path
    zone: Path


def tables(scale):
    """The files, which are made the first time. Scale 1 has 6 million trips and 20,000 buildings.

    The generator gives no buildings at small scales, so those use the buildings of scale 1.
    """
    trips, customers = (_generated(name, scale) for name in ("trip", "customer"))
    return Tables(trips, customers, _generated("building", max(scale, 1)), _zones())


def _generated(name, scale):
    path = FOLDER / "spatialbench" / f"{name}-{scale:g}.parquet"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            program = Path(sysconfig.get_path("scripts"), "spatialbench-cli")
            options = ["--scale-factor", str(scale), "--tables", name, "--output-dir", folder]
            options += ["--parquet-row-group-bytes", str(ROW_GROUP_BYTES)]
            subprocess.run([program, *options], check=True)
            Path(folder, f"{name}.parquet").rename(path)
    return path


def _zones():
    """Three layers that overlap, in place of Overture's divisions, which are a large download."""
    path = FOLDER / "spatialbench" / "zone.parquet"
    if path.exists():
        return path
    names, shapes = [], []
    layers = {
        "": fetch("countries.zip"),
        " Province": provinces(),
        " County": fetch("counties.gpkg"),
    }
    for suffix, source in layers.items():
        _, _, wkb, (fields,) = pyogrio.raw.read(source, columns=["NAME"])
        names += [f"{name}{suffix}" for name in fields]
        # The peers give no sure answer for a polygon that is not valid.
        valid = shapely.make_valid(shapely.from_wkb(wkb), method="structure", keep_collapsed=False)
        shapes += list(shapely.to_wkb(valid))
    table = pa.table(
        {"z_zonekey": np.arange(len(names)) + 1, "z_name": names, "z_boundary": shapes}
    )
    pq.write_table(table, draft := path.with_suffix(".draft"), row_group_size=ZONES_A_ROW_GROUP)
    return draft.rename(path)
