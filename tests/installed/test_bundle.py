"""The example game, packaged by PyInstaller. Run this with `make test-wheel`."""

import subprocess
import sys
from pathlib import Path

from ringfence.native.compiler import all_kernels

GAME = Path(__file__).parents[2] / "examples" / "zones_game.py"

# It runs before the game: close the window after one frame, and say what was loaded.
SCRIPT = """
import sys, pygame, ringfence

def last_frame():
    from ringfence.native.compiler import all_kernels
    ringfence.warm_up()
    print(len(all_kernels()), "kernels,", "compiled" if "numba" in sys.modules else "loaded")
    pygame.event.post(pygame.Event(pygame.QUIT))

pygame.display.flip = last_frame
"""


def test_the_game_starts_with_no_compiler_and_can_still_compile(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    package = [sys.executable, "-m", "PyInstaller", "--runtime-hook", "script.py", GAME]
    subprocess.run(package, cwd=tmp_path, check=True)

    def play():
        settings = {"HOME": str(tmp_path), "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
        game = tmp_path / "dist" / "zones_game" / "zones_game"
        return subprocess.check_output([game], env=settings, text=True).splitlines()[-2:]

    assert play() == [f"{len(all_kernels())} kernels, loaded", "Gems: 0"]
    next(tmp_path.glob("dist/**/shipped/*.locate_convex.bin")).write_bytes(b"")
    assert play() == [f"{len(all_kernels())} kernels, compiled", "Gems: 0"]
