"""Masks beside rasterio, rusterize and OpenCV, and hulls of a label image beside scikit-image."""

import os

import cv2
import numpy as np
import shapely.geometry

import ringfence as rf
from benchmarks.data import EXAMPLES, fetch
from benchmarks.timing import agree, heading, race, row

WORLD, SCREEN = (3600, 7200), (2160, 3840)


def _beside_rasterio(work, zones, turn):
    """Each side has the zones ready in the form that it reads. For the peers the last one wins."""
    os.environ["RAYON_NUM_THREADS"] = "1"
    from rasterio import Affine, features
    from rusterize import rusterize

    transform = Affine.rotation(turn) @ Affine(0.05, 0, -180, 0, -0.05, 90)
    shapes = [(zone.__geo_interface__, number) for number, zone in enumerate(zones)][::-1]
    wkb = [shapely.geometry.shape(shape).wkb for shape, _ in shapes]
    options = {"extent": (-180, -90, 180, 90), "encoding": "numpy", "dtype": "int16"}
    numbers = np.arange(len(zones), dtype=np.int16)[::-1].copy()
    peers = {
        "rasterio": lambda: features.rasterize(
            shapes, WORLD, -1, transform=transform, dtype="int16"
        ),
        "rusterize": lambda: rusterize(
            wkb, out_shape=WORLD, burn=numbers, background=-1, **options
        )[0],
    }
    if turn:
        del peers["rusterize"]  # Its grids are upright.
    (ours, *times), (image, *others) = race(
        lambda: zones.rasterize(WORLD, transform, np.int16, threads=1), *peers.values()
    )
    differing = [int((image != other).sum()) for other in others]
    agree(max(differing) < 1e-3 * image.size, work)
    best, name, differ = min(zip(times, peers, differing, strict=True))
    row(work, ours * 1e3, times[0] * 1e3, name, best * 1e3, best / ours, differ)


def _beside_opencv(corners, roughness, shift):
    """Vertices have `shift` bits after the point. With none, many centres are on edges."""
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    radii = 1 - roughness * np.random.default_rng(corners).random((corners, 1))
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * radii * (1900, 1070) + (1920, 1080)
    ring = (ring * 2**shift).astype(np.int32)
    vertices = ring / 2**shift + 0.5  # OpenCV's centres are the whole numbers.
    (ours, theirs), (mask, other) = race(
        lambda: rf.Polygon(vertices).mask(SCREEN, threads=1),
        lambda: cv2.fillPoly(np.zeros(SCREEN, np.uint8), [ring], 1, shift=shift),
        most_rounds=100,
        seconds=0.5,
    )
    work = f"{corners:,} vertices{'' if shift else ', on centres'}"
    agree((mask != other).mean() < 0.02, work)
    row(work, ours * 1e3, theirs * 1e3, theirs / ours, int((mask != other).sum()))


def _cells(side, count):
    """A segmentation of discs that hide parts of each other."""
    rng = np.random.default_rng(count)
    centres = shapely.points(rng.random((count, 2)) * side)
    discs = shapely.buffer(centres, rng.uniform(0.3, 0.6, count) * side / count**0.5)
    return rf.Zones(discs).rasterize((side, side), dtype=np.int32) + 1


def _beside_regionprops(side, count):
    from skimage.measure import regionprops_table

    def solidities():
        hulls = rf.label_hulls(image, enclose="midpoints")
        return hulls.counts / hulls.covered_counts

    image = _cells(side, count)
    (ours, theirs), (found, table) = race(
        solidities, lambda: regionprops_table(image, properties=["solidity"]), seconds=1
    )
    work = f"{len(found):,} regions in {side} by {side}"
    agree(np.array_equal(found, table["solidity"]), work)
    row(work, ours * 1e3, theirs * 1e3, theirs / ours)


def masks(_count):
    title = "Countries on 7200 by 3600 cells, one thread"
    heading(
        title, "Map", "Ours ms", "rasterio ms", "Best peer", "Its ms", "Ratio", "Pixels that differ"
    )
    coarse = rf.read_zones(EXAMPLES / "countries_110m.geojson")
    _beside_rasterio("1:110m", coarse, 0)
    _beside_rasterio("1:10m", rf.read_zones(fetch("countries.zip")), 0)
    _beside_rasterio("1:110m, grid turned by 1°", coarse, 1)

    title = "One polygon, made in the call, on 3840 by 2160 pixels, one thread"
    heading(title, "Polygon", "Ours ms", "OpenCV ms", "Ratio", "Pixels that differ")
    for corners, roughness in [(5, 0), (100, 0.3), (10_000, 0.01)]:
        _beside_opencv(corners, roughness, 8)
        _beside_opencv(corners, roughness, 0)

    heading("Solidity of each region", "Image", "Ours ms", "scikit-image ms", "Ratio")
    for side, count in [(1024, 20), (1024, 500), (2048, 5000)]:
        _beside_regionprops(side, count)
