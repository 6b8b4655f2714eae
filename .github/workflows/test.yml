name: Test and build wheels

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  wheel:
    name: Python ${{ matrix.python }} on ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
        python: ["3.11", "3.12", "3.13", "3.14", "3.15"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Build the wheel for every CPU level
        run: python -m pip wheel --no-deps --wheel-dir dist .
        env:
          RINGFENCE_PORTABLE: "1"
      - name: Install it with no compiler, and run the main job
        run: |
          python -m pip install --only-binary :all: dist/*.whl
          ringfence tag examples/data/cities_110m.csv examples/data/countries_110m.geojson |
            grep Kenya
      - name: Run the tests on the wheel's library
        run: |
          python -m zipfile --extract dist/*.whl build/wheel
          python -m pip install --editable ".[dev]"
          python -m pytest
        env:
          RINGFENCE_KERNELS: ${{ github.workspace }}/build/wheel/ringfence/native/linked
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.system }}-${{ matrix.python }}
          path: dist/*.whl

  check:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [lint, docs, check-wheels, test-bounds, test-minimums, test-spark, test-wheel]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make ${{ matrix.target }}
