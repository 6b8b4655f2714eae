#!/usr/bin/env bash
# Install the wheel in dist/ and the given packages outside the checkout, and run a command there.
# Usage: [EXTRA=name] with-wheel.sh "PACKAGE ..." COMMAND ...
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
read -ra packages <<<"$1"
shift

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
unset PYTHONPATH
"$root/.venv/bin/python" -m venv venv
wheel=$(echo "$root"/dist/*.whl)
venv/bin/python -m pip install --quiet --disable-pip-version-check \
    "$wheel${EXTRA:+[$EXTRA]}" ${packages[@]+"${packages[@]}"}
PATH="$folder/venv/bin:$PATH" "$@"
