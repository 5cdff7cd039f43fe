# Every target sets up its environment by itself. Choose the interpreter with: make PYTHON=python3.12
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL ?= $(BIN)/python -m pip install --disable-pip-version-check
FLOORS := build/floors
PYTEST := pytest --numprocesses logical --maxprocesses 4 --dist worksteal

.PHONY: demo test lint format floors

demo: $(VENV)/.runtime
	@mkdir -p build
	$(BIN)/phasecast demo --output build/demo.gif --overwrite

test: lint
	$(BIN)/$(PYTEST)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# The suite on the lowest releases that pyproject.toml allows. They need the lowest Python that it allows, too.
floors: $(FLOORS)/.dev
	$(FLOORS)/bin/$(PYTEST)

$(VENV)/.runtime: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable ".[dev]"
	@touch $@ $(VENV)/.runtime

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(FLOORS)/.dev: pyproject.toml | $(BIN)/pip
	$(INSTALL) uv
	$(BIN)/uv venv --clear --python 3.11 $(FLOORS)
	$(BIN)/uv pip install --python $(FLOORS) --resolution lowest-direct --compile-bytecode --editable ".[dev]"
	@touch $@
