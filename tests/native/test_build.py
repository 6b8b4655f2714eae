"""Fresh processes, on a copy of the package whose only kernel is one that nobody has listed."""

import os
import shutil
import subprocess
import sys

import pytest

from ringfence.native import checkout, cpu, loader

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


COPIED = (
    *("__init__.py", "__init__.pyi", "build_kernels.py", "errors.py"),
    *("core/__init__.py", "core/resources.py", "kernels/__init__.py"),
)
several_levels = pytest.mark.skipif(len(cpu.LEVELS) == 1, reason="needs x86-64")


class Install:
    def __init__(self, folder):
        self.kernels, self.native = folder / "ringfence/kernels", folder / "ringfence/native"
        skip = shutil.ignore_patterns("__pycache__", "linked")
        shutil.copytree(checkout.PACKAGE / "native", self.native, ignore=skip)
        for name in COPIED:
            (folder / "ringfence" / name).parent.mkdir(exist_ok=True)
            shutil.copy(checkout.PACKAGE / name, folder / "ringfence" / name)
        for package in ("kernels/new", "cells", "cells/parsers"):
            (folder / "ringfence" / package).mkdir()
            (folder / "ringfence" / package / "__init__.py").touch()
        (self.kernels / "new" / "scale.py").write_text(KERNEL)
        (self.kernels / "callee.py").write_text(CALLEE)
        ours = ("NUMBA_", "RINGFENCE_")
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(ours)},
            "PYTHONPATH": str(folder),
            "PYTHONDONTWRITEBYTECODE": "1",
            # Filling another would take longer than all these tests.
            "ZIG_GLOBAL_CACHE_DIR": str(checkout.PACKAGE / "native/__pycache__/zig"),
        }

    def build(self, *options):
        command = [sys.executable, "-m", "ringfence.build_kernels", self.native / "linked"]
        subprocess.run([*command, *options], env=self.environment, check=True)
        return self.native / "linked"

    def cached(self):
        return list(self.native.glob("__pycache__/*/*"))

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


@pytest.fixture(scope="module")
def portable(tmp_path_factory):
    return Install(tmp_path_factory.mktemp("portable")).build("--portable")


@pytest.fixture
def linked(install, portable):
    return shutil.copytree(portable, install.native / "linked")


def test_each_level_that_suits_the_cpu_runs_without_the_compiler(install, linked):
    report = """
from ringfence.native import loader
print(loader.linked_library()._name, {"numba", "llvmlite", "ziglang"} & set(sys.modules))"""
    assert all((linked / loader.file_name(level)).exists() for level in cpu.LEVELS)
    for level in cpu.usable_levels():
        install.environment["RINGFENCE_CPU"] = level
        assert install.run(CALL + report) == f"8.0 loaded\n{linked / loader.file_name(level)} set()"
    assert not install.cached()


@several_levels
def test_a_local_build_has_one_level_and_refuses_a_lesser_cpu(install):
    if (best := cpu.usable_levels()[-1]) == cpu.LEVELS[0]:
        pytest.skip("no CPU is less than this one")
    install.environment["RINGFENCE_CPU"] = best
    built = {file.name for file in install.build().iterdir()}
    assert built == {loader.file_name(best)}
    assert install.run() == "8.0 loaded"
    install.environment["RINGFENCE_CPU"] = "x86-64"
    error = install.run().splitlines()[-1]
    assert f"InstallError: Ringfence was built for {best}" in error and "PORTABLE=1" in error


def test_a_damaged_or_missing_library_names_the_fix(install, linked):
    for damage in (lambda file: file.write_bytes(b""), os.remove):
        for file in list(linked.iterdir()):
            damage(file)
        error = install.run().splitlines()[-1]
        assert "InstallError" in error and error.endswith("Install Ringfence again.")


def test_a_checkout_without_the_compiler_names_the_fix(install):
    error = install.run("import sys; sys.modules['ziglang'] = None" + CALL).splitlines()[-1]
    assert "InstallError" in error and "ringfence[compiler]" in error


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_a_checkout_runs_without_numba_until_a_callee_changes(install):
    assert install.run() == "8.0 compiled"
    assert install.run_on_a_terminal() == ("8.0 loaded", [])

    (install.kernels / "callee.py").write_text(CALLEE.replace("3", "4"))
    output, (line,) = install.run_on_a_terminal()
    assert output == "16.0 compiled"
    assert line.startswith("Compiling") and "edit" in line


def test_numbas_settings_and_an_emptied_file_are_compiled_for_again(install):
    assert install.run() == "8.0 compiled"
    install.cached()[0].write_bytes(b"")
    assert [install.run(), install.run()] == ["8.0 compiled", "8.0 loaded"]
    install.environment["NUMBA_BOUNDSCHECK"] = "1"
    assert install.run() == "8.0 compiled"


def test_eight_cold_processes_fill_one_cache(install):
    processes = [install.start() for _ in range(8)]
    assert {each.communicate()[0] for each in processes} <= {"8.0 compiled\n", "8.0 loaded\n"}
    assert install.run() == "8.0 loaded"
    assert len(install.cached()) == 1


def test_a_checkout_that_cannot_be_written_still_runs(install):
    (install.native / "__pycache__").touch()  # Permissions would not stop root.
    assert install.run() == "8.0 compiled"


def test_an_edit_while_the_program_runs_does_not_poison_the_cache(install):
    edit = f"open({str(install.kernels / 'callee.py')!r}, 'w').write({CALLEE.replace('3', '4')!r})"
    assert install.run(f"import ringfence.kernels.callee; {edit}{CALL}") == "8.0 compiled"
    assert install.run() == "16.0 compiled"


def test_importing_loads_nothing_heavy():
    code = """if True:
        import sys, ringfence as rf
        heavy = {"llvmlite", "numba", "numpy", "pyarrow", "pyogrio", "pyproj", "shapely"}
        assert not heavy & set(sys.modules)
        from ringfence.native.compiler import all_kernels
        rf.Zones, rf.Trigger, all_kernels()
        assert not {"llvmlite", "numba"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True)
