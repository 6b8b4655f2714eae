#!/usr/bin/env bash
# Unpack Debian's arm64 Python into a folder, for qemu-user, with the project's dependencies
# and the packages named after it.
# apt keeps its lists in that folder too, so the machine's own packages are left alone.
set -euo pipefail
root=$(realpath -m "$1")
shift

mkdir -p "$root"/apt/{lists,archives}/partial
touch "$root/apt/status"
apt=(
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o Dir::State="$root/apt" -o Dir::State::status="$root/apt/status" -o Dir::Cache="$root/apt"
)
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends python3 libstdc++6
for package in "$root"/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$root"
done
[ -e "$root/lib" ] || ln -s usr/lib "$root/lib"

version=$(basename "$(readlink "$root/usr/bin/python3")")
python=${PYTHON:-python3}
"$python" -c 'import sys, tomllib
project = tomllib.load(sys.stdin.buffer)["project"]
print(*project["dependencies"], *project["optional-dependencies"]["compiler"], sep="\n")' \
    <"$(dirname "$0")/../pyproject.toml" >"$root/requirements.txt"
"$python" -m pip install --quiet --upgrade --target "$root/wheels" --only-binary :all: \
    --python-version "${version#python}" \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    --requirement "$root/requirements.txt" "$@"

# A program that the emulator starts runs outside it, so the linker must be this machine's own.
"$python" -m pip install --quiet --upgrade --target "$root/wheels" \
    "$(grep ^ziglang "$root/requirements.txt")"
