"""The example game, packaged by PyInstaller. Run this with `make test-wheel`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ringfence.native import cpu, loader
from ringfence.native.compiler import all_kernels

GAME = Path(__file__).parents[2] / "examples" / "zones_game.py"

# It runs before the game: close the window after one frame, and say what was loaded.
SCRIPT = """
import sys, pygame, ringfence

def last_frame():
    ringfence.warm_up()
    print(len(sys.modules["ringfence.native.compiler"].all_kernels()), "kernels")
    pygame.event.post(pygame.Event(pygame.QUIT))

pygame.display.flip = last_frame
"""


def package(program, folder, *options, lowest_cpu):
    command = [sys.executable, "-m", "PyInstaller", *options, program]
    environment = os.environ | {"RINGFENCE_CPU": lowest_cpu}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def run(name, folder, *arguments):
    settings = {"HOME": str(folder), "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    command = [folder / "dist" / name / name, *arguments]
    return subprocess.check_output(command, env=settings, text=True).splitlines()


def test_the_game_carries_no_compiler_and_no_map_libraries(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    lowest = loader.built_levels()[0]
    done = package(GAME, tmp_path, "--runtime-hook", "script.py", lowest_cpu=lowest)
    assert done.returncode == 0, done.stderr[-3000:]
    assert run("zones_game", tmp_path)[-2:] == [f"{len(all_kernels())} kernels", "Gems: 0"]
    carried = {path.name for path in tmp_path.glob("dist/*/_internal/*")}
    assert "numpy" in carried
    assert not carried & {"llvmlite", "numba", "pyarrow", "pyogrio", "pyproj"}


def test_a_bundle_is_not_made_for_only_some_cpus_unasked(tmp_path):
    if cpu.LEVELS[0] in loader.built_levels():
        pytest.skip("this wheel is for every CPU")
    (tmp_path / "tiny.py").write_text("import ringfence")
    done = package("tiny.py", tmp_path, lowest_cpu="")
    assert done.returncode != 0 and "ringfence[compiler]" in done.stderr
