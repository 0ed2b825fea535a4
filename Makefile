PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: repro test test-live bench lint lock schemas

repro: .venv/installed
	@# DVC needs a git repository, which an unpacked archive lacks.
	@test -e .git || git ls-files --error-unmatch dvc.yaml >/dev/null 2>&1 || git init --quiet
	@# Every stage starts Python, which may not be allowed to cache the package by itself.
	@python -m compileall -q stages
	$(BIN)/dvc repro
	@secgauge report
	@echo "To use dvc and secgauge: . $(BIN)/activate"

test: .venv/installed-dev
	@python -m compileall -q stages
	$(BIN)/pytest -n auto --dist worksteal

# Needs Debian with chromium and npm, micromamba and a package index, and about 5 GB under .live/.
test-live: .venv/installed-dev
	$(BIN)/python scripts/local_models.py install
	$(BIN)/python scripts/local_scanners.py
	$(BIN)/pytest -m live tests/live

# Needs Linux and a quiet machine. DATASETS is the folder of the public datasets.
bench: .venv/installed-dev
	@python -m compileall -q stages
	python -m tests.benchmarks.side_by_side
	python -m tests.benchmarks.pipeline
	python -m tests.benchmarks.pull_request
	python tests/benchmarks/pair_metrics.py
	$(if $(DATASETS),python -m tests.benchmarks.features $(DATASETS))

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: .venv/installed
	$(BIN)/secgauge schema --write

# Needs uv. One version of each package for every Python keeps dvc.lock the same everywhere.
COMPILE := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--fork-strategy fewest --no-header --no-annotate
lock:
	$(COMPILE) -o requirements.lock
	$(COMPILE) -o requirements-dev.lock --extra dev --constraint requirements.lock

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("secgauge needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps -r requirements.lock -e .
	@touch $@

.venv/installed-dev: .venv/installed requirements-dev.lock
	$(BIN)/pip install --quiet --no-deps -r requirements-dev.lock
	@touch $@
