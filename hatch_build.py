"""Hatchling, with one more step: a wheel carries the kernels, compiled and linked.

They are for the best CPU level of this machine, or for every level if `RINGFENCE_PORTABLE=1`.
An editable install has none, and requires the compiler instead.
"""

import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path

from hatchling import build
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import sys_tags

# With no `prepare_metadata` functions, installers read the requirements from the finished wheel.
build_sdist, build_wheel = build.build_sdist, build.build_wheel
build_editable = build.build_editable
get_requires_for_build_editable = build.get_requires_for_build_editable

_PROJECT = tomllib.loads(Path(__file__).with_name("pyproject.toml").read_text("utf-8"))["project"]
_COMPILER = _PROJECT["optional-dependencies"]["compiler"]


def get_requires_for_build_wheel(config_settings=None):
    imported = ("lazy-loader", "numpy", "psutil")
    return [*_COMPILER, *(each for each in _PROJECT["dependencies"] if each.startswith(imported))]


class CompileKernels(BuildHookInterface):
    def initialize(self, kind, build_data):
        self._scratch = tempfile.TemporaryDirectory()
        if kind == "editable":
            build_data["dependencies"] += _COMPILER
            return
        is_portable = os.environ.get("RINGFENCE_PORTABLE") == "1"
        command = [sys.executable, "-B", "-m", "ringfence.build_kernels", self._scratch.name]
        # `-m` finds the package in the working folder. PYTHONPATH would not do: pip's isolation
        # takes the folder of an editable install off the path.
        subprocess.run(
            [*command, "--portable"] if is_portable else command,
            cwd=Path(self.root, "src"),
            env={**os.environ, "PYTHONSAFEPATH": ""},
            check=True,
        )
        build_data["force_include"][self._scratch.name] = "ringfence/native/linked"
        build_data["pure_python"] = False
        build_data["tag"] = f"{_python_tag()}-{_platform_tag(is_portable)}"

    def finalize(self, kind, build_data, artifact_path):
        self._scratch.cleanup()


def _python_tag():
    tag = next(sys_tags())
    return f"{tag.interpreter}-{tag.abi}"


def _platform_tag(is_portable):
    """The systems that native/linker.py links for. PyPI refuses a plain `linux` tag, which is
    right for a wheel that suits only some CPUs."""
    if sys.platform == "darwin":
        return f"macosx_11_0_{platform.machine()}"
    if sys.platform == "linux" and is_portable:
        return f"manylinux_2_17_{platform.machine()}"
    return sysconfig.get_platform().replace("-", "_")
