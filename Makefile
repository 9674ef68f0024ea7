PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
DEMO := --catalog catalogs/demo.toml

.PHONY: demo install test lint benchmark lock

demo: .venv/core-installed
	$(BIN)/python -m fireproc.jobs.simulate $(DEMO)
	$(BIN)/python -m fireproc.jobs.classify $(DEMO)
	$(BIN)/python -m fireproc.jobs.mine $(DEMO) --years 2019-2023
	$(BIN)/python -m fireproc.jobs.screen $(DEMO)
	$(BIN)/python -m fireproc.jobs.evaluate registry --registry demo/registry --truth demo/simulated/truth.parquet
	$(BIN)/python -m fireproc.jobs.report demo

install: .venv/all-installed

test: .venv/all-installed
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

lint: .venv/all-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/all-installed
	$(BIN)/python -m benchmarks

# Pin what is installed now. Local tags such as torch's +cpu would not be found on other machines.
lock:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/all-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev,torch]'
	touch $@ .venv/core-installed
