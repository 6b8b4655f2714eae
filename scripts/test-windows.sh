#!/usr/bin/env bash
# Build the Windows wheel under Wine, and run pytest there on its library, with these arguments.
# It needs wine, uv and micromamba, which fetches conda-forge's Python for Windows.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD/build/windows
version=3.11  # Later ones call CopyFile2 and VariantToString, which abort Wine 8.

# Wine's own C runtime lacks functions that NumPy calls, so that of the Python is used.
export WINEPREFIX=$root/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;winedbg.exe=d"
unset PYTHONPATH

# Under Wine, Python cannot start with a file as a standard stream.
python() { : | wine "$root/python/python.exe" "$@" 2>&1 | cat; }

if [ ! -e "$root/ready" ]; then
    mkdir -p "$root"
    CONDA_OVERRIDE_WIN=10 micromamba create --yes --quiet --prefix "$root/python" \
        --platform win-64 --channel conda-forge "python=$version"
    touch "$root/ready"
fi
uv pip install --quiet --target "$root/python/Lib/site-packages" --only-binary :all: \
    --python-version "$version" --python-platform x86_64-pc-windows-msvc \
    --requirements pyproject.toml --extra dev hatchling pip

# Wine's services start here, since they would keep a later command's pipe open.
mkdir -p "$WINEPREFIX"
wineserver --persistent
trap 'wineserver --kill' EXIT
wine winecfg -v win10

# Rust's libraries, such as Polars, need a DLL that Wine 8 lacks. Without it the loader leaks
# gigabytes before it gives up. This one forwards the only call to an older name.
system=build/windows/wine/drive_c/windows/system32
if [ ! -e "$system/bcryptprimitives.dll" ]; then
    python -m ziglang lld-link -lldmingw -dll -noentry -machine:x64 "$system/advapi32.dll" \
        -export:ProcessPrng=advapi32.SystemFunction036 -out:"$system/bcryptprimitives.dll"
fi

rm -rf "$root/dist" "$root/wheel"
python -m pip wheel --no-index --no-build-isolation --no-deps --wheel-dir build/windows/dist .
python3 -m zipfile --extract "$root"/dist/*.whl "$root/wheel"
PYTHONPATH="Z:$PWD/src" RINGFENCE_KERNELS="Z:$root/wheel/ringfence/native/linked" \
    python -m pytest -p no:cacheprovider "$@"
