"""Hatchling, with one more step: a wheel carries the kernels compiled. An editable install does
not, and needs no compiler to be built."""

import os
import subprocess
import sys
import tempfile
import tomllib
from importlib.metadata import version
from pathlib import Path

from hatchling import build
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# With no `prepare_metadata` functions, installers read the requirements from the finished wheel.
build_sdist, build_wheel = build.build_sdist, build.build_wheel
build_editable = build.build_editable
get_requires_for_build_editable = build.get_requires_for_build_editable


def get_requires_for_build_wheel(config_settings=None):
    required = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    return [each for each in required if each.startswith(("lazy-loader", "numba", "numpy"))]


class CompileKernels(BuildHookInterface):
    def initialize(self, kind, build_data):
        self._scratch = tempfile.TemporaryDirectory()
        if kind == "editable":
            return
        # `-m` finds the package in the working folder. PYTHONPATH would not do: pip's isolation
        # takes the folder of an editable install off the path.
        subprocess.run(
            [sys.executable, "-B", "-m", "ringfence.native.build", self._scratch.name],
            cwd=Path(self.root, "src"),
            env={**os.environ, "PYTHONSAFEPATH": ""},
            check=True,
        )
        build_data["force_include"][self._scratch.name] = "ringfence/native/shipped"
        # The tags and requirements say what the code was built for.
        build_data["pure_python"], build_data["infer_tag"] = False, True
        build_data["dependencies"] += [f"{name}=={version(name)}" for name in ("numba", "llvmlite")]

    def finalize(self, kind, build_data, artifact_path):
        self._scratch.cleanup()
