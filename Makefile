# make parity [RECORDINGS=dir] [PYTHON=the interpreter that holds your royalesim build]
# make test | lint | bench | demo | scenes

ifeq ($(OS),Windows_NT)
BASE_PYTHON ?= python
BIN := .venv/Scripts
else
BASE_PYTHON ?= python3
BIN := .venv/bin
endif

# Other tools set PYTHON in the environment, so only one given on make's command line counts.
ENGINE := $(if $(and $(filter command line,$(origin PYTHON)),$(PYTHON)),--engine "python:$(PYTHON)")

.PHONY: parity test lint bench demo scenes

parity: .venv/installed
	@$(BIN)/parity fetch || echo "Going on without the public recording." >&2
	@$(BIN)/parity run $(if $(RECORDINGS),"$(RECORDINGS)") $(ENGINE)

# The tests start hundreds of processes, and each would compile parity again.
test: export PYTHONDONTWRITEBYTECODE :=
test: .venv/installed-dev
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks.speed

# Makes recordings/demo again, and the baseline that CI holds it to.
demo: .venv/installed-dev
	$(BIN)/python -c "import shutil; shutil.rmtree('recordings/demo', ignore_errors=True)"
	$(BIN)/parity record --engine royalesim==0.1.10 --battles 12 --seed 0 --miss 0.18 --out recordings/demo
	$(BIN)/parity check recordings/demo --update

# Finds the ledger's scenes again, for a new release of royalesim.
scenes: .venv/installed-dev
	$(BIN)/parity scenes --search
	$(BIN)/python -c "import os; os.replace('parity-scenes.jsonl', 'parity/engines/royalesim/scenes.jsonl')"

.venv/installed: pyproject.toml
	$(BASE_PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -e ".[releases]" royalesim==0.1.42
	@echo installed > $@

.venv/installed-%: pyproject.toml .venv/installed
	$(BIN)/python -m pip install --quiet -e ".[$*]"
	@echo installed > $@
