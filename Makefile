PYTHON ?= python3
WORKERS ?= 3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := .venv/.installed

.PHONY: run test test-slow test-postgres test-semantic test-platforms test-browser test-hosts test-adapters test-typescript test-image lint format openapi bench

run: $(INSTALLED)
	$(BIN)/memoryd serve $(ARGS)

test: $(INSTALLED)
	$(BIN)/python -m pytest -n $(WORKERS) --dist worksteal $(ARGS)

test-slow: $(INSTALLED)
	$(BIN)/python -m pytest -n $(WORKERS) -m "slow and not postgres" $(ARGS)

test-postgres: $(INSTALLED)
	$(BIN)/python -m tests.on_postgres -n $(WORKERS) -m "not sqlite and not model and not browser and not hosts and not adapters and not typescript and not image" $(ARGS)

test-semantic: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[semantic]" onnx
	$(BIN)/python -m pytest -m model $(ARGS)

test-platforms:
	bash .ci/platforms $(ARGS)

test-browser: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt playwright
	$(BIN)/python -m pytest -n $(WORKERS) -m browser tests/api/web $(ARGS)

test-hosts: $(INSTALLED)
	$(BIN)/python -m tests.hosts $(ARGS)

test-adapters: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[langgraph,openai-agents,anthropic]"
	$(BIN)/python -m pytest -m adapters tests/adapters $(ARGS)

test-typescript: $(INSTALLED)
	$(BIN)/python -m pytest -m typescript tests/contract $(ARGS)

test-image: $(INSTALLED)
	$(BIN)/python -m pytest -m image tests/image $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

openapi: $(INSTALLED)
	$(BIN)/python openapi/generate.py
	$(BIN)/python -m memoryd.mcp.record_opening

bench: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[semantic]"
	$(BIN)/python -m benchmarks.speed $(ARGS)

# Pins for the build backend, which --constraint does not reach. Newer pips read the second name.
$(INSTALLED): export PIP_CONSTRAINT := constraints.txt
$(INSTALLED): export PIP_BUILD_CONSTRAINT := constraints.txt
$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "memoryd needs Python 3.11 or later; try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@
