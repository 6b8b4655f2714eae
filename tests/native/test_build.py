"""Fresh processes, on a copy of the package whose only kernel is one that nobody has listed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ringfence as rf
from ringfence.native import key

CALLEE = """
from ringfence.native.compiler import helper

@helper
def power():
    return 3
"""
KERNEL = """
import math
from ringfence.kernels.callee import power
from ringfence.native.compiler import kernel

@kernel
def scaled(value: float) -> float:
    return math.ldexp(value, power())
"""
CALL = """
import sys
from ringfence.kernels.new.scale import scaled
print(scaled(1.0), "compiled" if "numba" in sys.modules else "loaded")
"""


class Install:
    def __init__(self, folder):
        package = Path(rf.__file__).parent
        self.kernels, self.native = folder / "ringfence/kernels", folder / "ringfence/native"
        skip = shutil.ignore_patterns("__pycache__", "shipped")
        shutil.copytree(key.PACKAGE / "native", self.native, ignore=skip)
        self.kernels.mkdir()
        for name in ("__init__.py", "__init__.pyi", "kernels/__init__.py"):
            shutil.copy(package / name, folder / "ringfence" / name)
        (self.kernels / "new").mkdir()
        (self.kernels / "new" / "scale.py").write_text(KERNEL)
        (self.kernels / "callee.py").write_text(CALLEE)
        inherited = {name: value for name, value in os.environ.items() if "NUMBA_" not in name}
        homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(folder / "home"))
        self.environment = {**inherited, **homes, "PYTHONPATH": str(folder)}
        self.environment["PYTHONDONTWRITEBYTECODE"] = "1"

    def start(self, code=CALL, stderr=subprocess.STDOUT):
        pipes = {"stdout": subprocess.PIPE, "stderr": stderr, "text": True}
        return subprocess.Popen([sys.executable, "-c", code], env=self.environment, **pipes)

    def run(self, code=CALL, **options):
        return self.start(code, **options).communicate()[0].strip()

    def run_on_a_terminal(self):
        """The output, and what the terminal showed."""
        screen, terminal = os.openpty()
        output = self.run(stderr=terminal)
        os.write(terminal, b"$")
        shown = b""
        while not shown.endswith(b"$"):
            shown += os.read(screen, 4096)
        os.close(screen), os.close(terminal)
        return output, shown.decode().splitlines()[:-1]


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_built_code_runs_without_numba_until_a_callee_changes(install):
    command = [sys.executable, "-m", "ringfence.native.build", install.native / "shipped"]
    subprocess.run(command, env=install.environment, check=True)
    assert install.run_on_a_terminal() == ("8.0 loaded", [])
    numba_later = "import numba; print(len(numba._helperlib.c_helpers) > 0)"
    assert install.run(CALL + numba_later) == "8.0 loaded\nTrue"

    (install.kernels / "callee.py").write_text(CALLEE.replace("3", "4"))
    output, (line,) = install.run_on_a_terminal()
    assert output == "16.0 compiled"
    assert line.startswith("Compiling") and "source has changed" in line


def test_eight_cold_processes_fill_one_cache(install):
    processes = [install.start() for _ in range(8)]
    assert {each.communicate()[0] for each in processes} <= {"8.0 compiled\n", "8.0 loaded\n"}
    assert install.run() == "8.0 loaded"
    assert len(list(install.native.glob("__pycache__/compiled/*"))) == 1


def test_the_home_folder_is_the_second_choice_and_there_is_no_third(install, tmp_path):
    (install.native / "__pycache__").touch()  # Permissions would not stop root.
    assert [install.run(), install.run()] == ["8.0 compiled", "8.0 loaded"]

    shutil.rmtree(tmp_path / "home")
    (tmp_path / "home").touch()
    install.environment["TMPDIR"] = str(tmp_path)
    assert install.run() == "8.0 compiled"
    assert not list(tmp_path.rglob("*.bin"))


def test_a_full_disk_is_no_error_and_leaves_no_file(install):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert install.run(limit + CALL) == "8.0 compiled"
    assert not list(install.native.glob("__pycache__/compiled/*"))


def test_an_edit_while_the_program_runs_does_not_poison_the_cache(install):
    edit = f"open({str(install.kernels / 'callee.py')!r}, 'w').write({CALLEE.replace('3', '4')!r})"
    assert install.run(f"import ringfence.native.compiler; {edit}{CALL}") == "16.0 compiled"
    assert not list(install.native.rglob("*.bin"))


def test_importing_loads_nothing_heavy():
    code = """if True:
        import sys, ringfence as rf
        heavy = {"llvmlite", "numba", "numpy", "pyarrow", "pyogrio", "pyproj", "shapely"}
        assert not heavy & set(sys.modules)
        from ringfence.native.compiler import all_kernels
        rf.Zones, rf.Trigger, all_kernels()
        assert "numba" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", code], check=True)
