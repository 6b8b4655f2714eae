#!/usr/bin/env bash
# Check that a plain install needs no compiler for its requirements, on each platform and Python.
# pip reads markers for its own platform only, so uv resolves them.
set -euo pipefail
cd "$(dirname "$0")/.."

export MACOSX_DEPLOYMENT_TARGET=15.0
platforms=(
    x86_64-manylinux_2_28 aarch64-manylinux_2_28 x86_64-apple-darwin aarch64-apple-darwin
    x86_64-pc-windows-msvc
)
for python in 3.11 3.14 3.15; do
    for platform in "${platforms[@]}"; do
        echo "Python $python on $platform"
        uv pip compile --quiet --only-binary :all: --python-version "$python" \
            --python-platform "$platform" pyproject.toml >/dev/null
    done
done
