"""Put the kernels for every CPU in a PyInstaller bundle, and only the libraries it may need."""

import os
import subprocess
import sys
from pathlib import Path

from PyInstaller.config import CONF
from PyInstaller.depend.imphookapi import PostGraphAPI
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata, logger

from ringfence.__pyinstaller.usage import why_maps_are_needed
from ringfence.native import checkout, cpu, loader

_MAP_LIBRARIES = ["pyarrow", "pyogrio", "pyproj"]
_MAP_PACKAGES = ("cli", "engines", "formats", "jobs")

# These stop only Ringfence's own imports. `hook` brings back what the program needs. A program
# that passes us a data frame imports its library itself.
excludedimports = ["llvmlite", "numba", "ziglang", "pandas", "polars", *_MAP_LIBRARIES]
datas = [
    *collect_data_files("ringfence", excludes=["native/linked", "**/__pycache__"]),
    *copy_metadata("ringfence"),
]


def hook(api: PostGraphAPI) -> None:
    api.add_binaries([(str(file), "ringfence/native/linked") for file in _kernels().iterdir()])

    users = api.module_graph.get_code_using("ringfence")
    reason = why_maps_are_needed(api.module_graph.find_node(name).filename for name in users)
    unused = ("__pyinstaller", "build_kernels", *(() if reason else _MAP_PACKAGES))
    # Public names, formats and kernels are all imported on first use, by name.
    modules = collect_submodules("ringfence")
    api.add_imports(*(name for name in modules if not set(name.split(".")[1:2]) & set(unused)))
    if reason:
        logger.info("Ringfence brings Arrow, GDAL and PROJ, as %s.", reason)
        for library in _MAP_LIBRARIES:
            api.add_imports(*collect_submodules(library, lambda name: ".tests" not in name))
        api.add_datas(collect_data_files("pyogrio", excludes=["tests"]))


def _kernels() -> Path:
    """A folder of libraries that runs on every CPU, or from the level `RINGFENCE_CPU` upwards."""
    lowest = os.environ.get("RINGFENCE_CPU") or cpu.LEVELS[0]
    if lowest in loader.built_levels():
        return Path(loader.FOLDER)
    checkout.require_compiler(f"This copy of Ringfence has no kernels for {lowest} CPUs")
    folder = Path(CONF["workpath"], "ringfence-kernels")
    build = [sys.executable, "-m", "ringfence.build_kernels", str(folder), "--portable"]
    subprocess.run(build, check=True)
    return folder
