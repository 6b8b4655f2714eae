import json
import math
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely

from ringfence.cells.text_buffers import LookedUp, joined
from ringfence.cells.to_text import geojson_parts, json_parts, to_wkt


def as_json(column):
    return joined(json_parts(column), len(column)).to_pylist()


def test_floats_are_written_as_repr_writes_them():
    rng = np.random.default_rng(0)
    sizes = rng.uniform(-1, 1, 4000) * 10.0 ** rng.integers(-6, 18, 4000)
    short = [float(f"{v:.{n}g}") for v, n in zip(sizes, rng.integers(1, 17, 4000), strict=True)]
    powers = 10.0 ** np.arange(-6, 23)
    edges = [*powers, *np.nextafter(powers, 0), *np.nextafter(powers, np.inf), 0.0, -0.0, 5e-324]
    values = np.concatenate([sizes, short, edges, np.frombuffer(rng.bytes(8000)), [np.inf, np.nan]])
    expected = [repr(value) if math.isfinite(value) else "null" for value in values.tolist()]
    assert as_json(pa.array(values)) == expected


@pytest.mark.parametrize(
    "values",
    [
        ["", 'a "b" \\n', "".join(map(chr, range(130))), "é\u2028"],
        ["a", None, "\n"],
        [1, None, -(2**63)],
        [True, None],
        [1.0, None],
        [[1.5], None, []],
        [None, None],
    ],
)
def test_cells_are_written_as_json_writes_them(values):
    column = pa.chunked_array([pa.array(values)] * 2)[1:]
    assert as_json(column) == [json.dumps(v, ensure_ascii=False) for v in (values * 2)[1:]]


def test_periods_and_intervals_are_quoted():
    assert as_json(pa.array(pd.PeriodIndex(["2024-10", None], freq="M"))) == ['"2024-10"', "null"]
    assert as_json(pa.array(pd.interval_range(0, 1).array)) == ['"(0, 1]"']


SHAPES = [
    "POINT (10 -0.30000000000000004)",
    "POINT (1e-07 1e+20)",
    "POINT Z (1 2 3)",
    "POINT EMPTY",
    None,
    "LINESTRING (0 100, 1.05 1e-07)",
    "LINESTRING Z (0 0 1, 1 1 2)",
    "MULTIPOINT (0 0, 1 1)",
    "POLYGON ((0 0, 9 0, 0 9, 0 0), (1 1, 1 2, 2 1, 1 1))",
    "POLYGON EMPTY",
    "MULTIPOLYGON (((0 0, 1 0, 0 1, 0 0)), ((5 5, 6 5, 5 6, 5 5)))",
    "GEOMETRYCOLLECTION (POINT (1 2), POINT EMPTY, LINESTRING (0 0, 1 1))",
    "GEOMETRYCOLLECTION (GEOMETRYCOLLECTION (POINT (1 2)), MULTIPOINT (3 4))",
    "GEOMETRYCOLLECTION EMPTY",
]


@pytest.mark.parametrize("texts", [SHAPES, SHAPES[:2], SHAPES[2:]])
def test_geometry_keeps_its_form_and_every_digit(texts):
    shapes = shapely.from_wkt(texts)
    wkb = pa.array(shapely.to_wkb(shapes))
    assert to_wkt(wkb).to_pylist() == texts
    expected = [text or "null" for text in shapely.to_geojson(shapes)]
    assert joined(geojson_parts(wkb), len(wkb)).to_pylist() == expected


@pytest.mark.parametrize(("zones", "longest"), [(3, 9), (3, 99), (300, 40)])
def test_joined_rows_are_their_parts_end_to_end(zones, longest):
    rng = random.Random(0)
    first, second, names = (
        [rng.choice("aé") * rng.randrange(longest) for _ in range(count)]
        for count in (100, 100, zones + 1)
    )
    keys = np.array([rng.randrange(-1, zones) for _ in first])
    a, b, texts = (
        pa.array(["", *cells], pa.large_string())[1:] for cells in (first, second, names)
    )
    assert joined([a, "; ", LookedUp(texts, keys), b, "\n"], 100).to_pylist() == [
        f"{a}; {names[key]}{b}\n" for a, key, b in zip(first, keys, second, strict=True)
    ]
