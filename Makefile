# Each target first sets up what it needs in .venv, from pyproject.toml alone.
PYTHON ?= python3
BIN := .venv/bin
SECONDS_TO_FUZZ ?= 60
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

UNPACK_WHEEL := rm -rf build/wheel && $(BIN)/python -m zipfile --extract dist/*.whl build/wheel
WHEELS_KERNELS := RINGFENCE_KERNELS="$(CURDIR)/build/wheel/ringfence/native/linked"
EXACTNESS := tests/kernels/exact tests/plane/test_exactness.py tests/plane/test_cases.py \
	tests/shapes/enclosing tests/shapes/motion

.PHONY: demo play lint fuzz wheel dist kernels docs pictures qemu
.PHONY: test test-bounds test-linked test-wheel test-spark test-aarch64 test-no-avx2
.PHONY: test-browser test-minimums test-windows check-wheels
.PHONY: bench bench-commands bench-cluster bench-engines bench-spatialbench bench-startup
.PHONY: bench-sweep bench-wheel

demo: .venv/has-plot
	mkdir -p build/demo
	$(BIN)/ringfence tag examples/data/cities_110m.csv examples/data/countries_110m.geojson \
		-o build/demo/cities.csv --plot build/demo/cities.png
	grep -E '^(city|Nairobi|Paris|Seoul),' build/demo/cities.csv
	$(BIN)/ringfence hull examples/data/bird_migration.csv --by species \
		-o build/demo/ranges.geojson --plot build/demo/ranges.png

play: .venv/has-play
	$(BIN)/ringfence play

test: .venv/has-dev
	$(BIN)/python -m pytest $(ARGS)

# An index out of range would otherwise corrupt memory in silence.
test-bounds: .venv/has-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest $(ARGS)

# A wheel for this machine's CPU level.
wheel: | $(BIN)/python
	rm -f dist/*.whl
	$(BIN)/python -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist .

# The wheel to distribute, for every CPU level. It takes three times as long.
dist:
	RINGFENCE_PORTABLE=1 $(MAKE) wheel

# Link every kernel on all cores. The checkout uses them where RINGFENCE_KERNELS=build/kernels.
kernels: .venv/has-dev
	rm -rf build/kernels
	$(BIN)/python -m ringfence.build_kernels build/kernels

# The suite on the very library that the wheel carries, but for tests that build their own.
test-linked: wheel .venv/has-dev
	$(UNPACK_WHEEL)
	NUMBA_BOUNDSCHECK=0 $(WHEELS_KERNELS) $(BIN)/python -m pytest -p no:cacheprovider \
		--ignore=tests/native/test_build.py $(ARGS)

test-wheel: wheel
	scripts/with-wheel.sh "auditwheel mypy polars pygame-ce pyinstaller pytest" \
		python -m pytest -p no:cacheprovider --noconftest "$(CURDIR)"/tests/installed/*.py $(ARGS)

test-spark: .venv/has-spark-tests
	command -v java || { $(SUDO) apt-get update && $(SUDO) apt-get install -y default-jdk-headless; }
	$(BIN)/python -m pytest tests/engines/spark/*.py $(ARGS)
	SPARK_API_MODE=connect $(BIN)/python -m pytest tests/engines/spark/*.py $(ARGS)

test-browser: .venv/has-browser-tests
	command -v chromium || { $(SUDO) apt-get update && $(SUDO) apt-get install -y chromium; }
	$(BIN)/python -m pytest tests/browser/*.py $(ARGS)

# Every requirement at the oldest version that pyproject.toml allows.
test-minimums:
	$(PYTHON) -m venv build/minimums
	build/minimums/bin/python scripts/minimums.py >build/minimums/constraints.txt
	build/minimums/bin/python -m pip install --quiet --constraint build/minimums/constraints.txt \
		--editable ".[dev]"
	build/minimums/bin/python -m pytest -p no:cacheprovider $(ARGS)

test-windows: $(BIN)/uv
	command -v wine || { $(SUDO) apt-get update && $(SUDO) apt-get install -y wine wine64; }
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/test-windows.sh $(ARGS)

check-wheels: $(BIN)/uv
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/check-wheels.sh

# Numba runs under the emulator too, and compiles for the CPU that it finds there.
test-aarch64: build/arm64/ready qemu
	PYTHONPATH=src:build/arm64/wheels qemu-aarch64 -cpu neoverse-n1 -L build/arm64 \
		build/arm64/usr/bin/python3 -m pytest -p no:cacheprovider $(EXACTNESS) $(ARGS)

# The wheel to distribute must find by itself that this CPU needs its lowest level.
test-no-avx2: .venv/has-dev build/no-avx2/ready qemu dist
	$(UNPACK_WHEEL)
	env -u OPENBLAS_CORETYPE PYTHONPATH=build/no-avx2 $(WHEELS_KERNELS) qemu-x86_64 -cpu Nehalem \
		$(BIN)/python -m pytest -p no:cacheprovider $(EXACTNESS) $(ARGS)

qemu:
	command -v qemu-aarch64 || { $(SUDO) apt-get update && $(SUDO) apt-get install -y qemu-user; }

# Some tests pass Polars' types, and its usual build needs AVX2.
build/no-avx2/ready: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --target build/no-avx2 "polars[rtcompat]"
	touch $@

build/arm64/ready: pyproject.toml scripts/arm64-root.sh | $(BIN)/python
	PYTHON=$(BIN)/python scripts/arm64-root.sh build/arm64 geopandas hypothesis polars pygame-ce pytest \
		scikit-image scipy
	touch $@

docs: .venv/has-docs
	$(BIN)/python -m sphinx -W --keep-going -n -b html docs build/site

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

fuzz: .venv/has-dev
	$(BIN)/python -m tests.fuzz --seconds $(SECONDS_TO_FUZZ) $(ARGS)

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

bench-commands: .venv/has-bench
	$(BIN)/python -m benchmarks.commands $(ARGS)

bench-cluster: .venv/has-bench .venv/has-dask
	$(BIN)/python -m benchmarks.cluster $(ARGS)

bench-engines: .venv/has-bench
	$(BIN)/python -m benchmarks.engines $(ARGS)

bench-spatialbench: .venv/has-bench
	$(BIN)/python -m benchmarks.spatialbench $(ARGS)

bench-sweep: .venv/has-bench
	$(BIN)/python -m benchmarks.sweep $(ARGS)

bench-startup: wheel
	scripts/with-wheel.sh "" python "$(CURDIR)/benchmarks/startup.py" $(ARGS)

bench-wheel: wheel
	EXTRA=bench scripts/with-wheel.sh "" env PYTHONPATH="$(CURDIR)" python -m benchmarks $(ARGS)

pictures: .venv/has-dev
	for script in docs/scripts/*.py; do $(BIN)/python $$script || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv

.PRECIOUS: .venv/has-%
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
