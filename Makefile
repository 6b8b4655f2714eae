# Each target first sets up what it needs in .venv, from pyproject.toml alone.
PYTHON ?= python3
BIN := .venv/bin
SECONDS_TO_FUZZ ?= 60
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

SHIPPED := ringfence/native/shipped
EXACTNESS := tests/kernels/exact tests/plane/test_exactness.py tests/plane/test_cases.py \
	tests/shapes/enclosing tests/shapes/motion

.PHONY: demo play lint fuzz wheel kernels docs pictures qemu
.PHONY: test test-bounds test-shipped test-wheel test-spark test-aarch64 test-no-avx2
.PHONY: bench bench-commands bench-cluster bench-engines bench-startup bench-sweep bench-wheel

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
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$(CURDIR)/build/bounds-cache" \
		$(BIN)/python -m pytest -p no:cacheprovider $(ARGS)

wheel: | $(BIN)/python
	rm -f dist/*.whl
	$(BIN)/python -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist .

# Compile every kernel for this checkout on all cores. An edit under kernels/ outdates them.
kernels: .venv/has-dev
	$(BIN)/python -m ringfence.native.build src/$(SHIPPED)

# The whole suite, on the very machine code that the wheel carries.
test-shipped: wheel .venv/has-dev
	$(BIN)/python -m zipfile --extract dist/*.whl build/wheel
	rm -rf src/$(SHIPPED) && mv build/wheel/$(SHIPPED) src/$(SHIPPED) && rm -r build/wheel
	$(BIN)/python -m pytest $(ARGS)

test-wheel: wheel
	scripts/with-wheel.sh "mypy polars pygame-ce pyinstaller pytest" \
		python -m pytest -p no:cacheprovider --noconftest "$(CURDIR)"/tests/installed/*.py $(ARGS)

test-spark: .venv/has-spark-tests
	command -v java || { $(SUDO) apt-get update && $(SUDO) apt-get install -y default-jdk-headless; }
	$(BIN)/python -m pytest tests/engines/spark/*.py $(ARGS)

# Numba runs under the emulator too, and compiles for the CPU that it finds there.
test-aarch64: build/arm64/ready qemu
	PYTHONPATH=src:build/arm64/wheels qemu-aarch64 -cpu neoverse-n1 -L build/arm64 \
		build/arm64/usr/bin/python3 -m pytest -p no:cacheprovider $(EXACTNESS) $(ARGS)

# The kernels are compiled outside the emulator, which is many times quicker.
test-no-avx2: export NUMBA_CPU_NAME := nehalem
test-no-avx2: export NUMBA_CPU_FEATURES := +sse4.2,+popcnt
test-no-avx2: export PYTHONPATH := build/no-avx2
test-no-avx2: .venv/has-dev build/no-avx2/ready qemu
	$(BIN)/python -c "import ringfence; ringfence.warm_up()"
	qemu-x86_64 -cpu Nehalem $(BIN)/python -m pytest -p no:cacheprovider $(EXACTNESS) $(ARGS)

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

.PRECIOUS: .venv/has-%
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
