"""Run the benchmarks and print their tables as Markdown."""

import argparse
import importlib.metadata
import os
import platform

import cv2

import ringfence as rf
from benchmarks.library import (
    concave,
    contacts,
    frames,
    game,
    growth,
    hull,
    locate,
    masks,
    nearest,
    overlaps,
    solids,
    visits,
    zones,
)

SECTIONS = {
    section.__name__: section
    for section in (
        *(locate.polygons, locate.maps, locate.threads, locate.worst, locate.cold, locate.single),
        *(locate.from_wkb, locate.service),
        *(zones.zones, frames.frames, hull.hulls, hull.groups, concave.concave, masks.masks),
        *(game.frame, contacts.contacts, visits.visits, growth.growth),
        *(nearest.nearest, overlaps.overlaps, solids.solids),
    )
}
PACKAGES = ("numpy", "shapely", "scipy", "opencv-python-headless")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--points", type=int, default=4_000_000)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")

    cv2.setNumThreads(1)
    rf.warm_up()
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)
    machine = f"{os.cpu_count()} cores ({platform.machine()}), {platform.system()}"
    print(f"{machine}, Python {platform.python_version()}, {versions}.")
    for name in options.sections or SECTIONS:
        SECTIONS[name](options.points)


if __name__ == "__main__":
    main()
