# Each target first sets up what it needs in .venv, from pyproject.toml alone.
PYTHON ?= python3
BIN := .venv/bin
SECONDS_TO_FUZZ ?= 60

.PHONY: demo test test-bounds lint bench bench-commands bench-cluster fuzz play pictures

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

pictures: .venv/has-dev
	for script in docs/scripts/*.py; do $(BIN)/python $$script || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.PRECIOUS: .venv/has-%
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
