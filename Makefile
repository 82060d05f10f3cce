PYTHON ?= python3
UV_VERSION := 0.14.0
UV := .tools/uv-$(UV_VERSION)/bin/uv
BIN := .venv/bin

.PHONY: run test lint format openapi install

run: $(UV) ## Start Parley. Pass options with ARGS="--port 9000".
	@# The starter model's packages lack wheels for some machines, and Parley runs without them.
	@$(UV) sync --frozen --inexact --no-dev --extra starter || $(UV) sync --frozen --inexact --no-dev
	@exec $(BIN)/parley serve --starter-model $(ARGS)

test: install ## Run the tests. Pass options with ARGS="-k cancel".
	$(BIN)/pytest -q -n auto --maxprocesses 4 $(ARGS)

lint: install ## Check style, types and the order of imports.
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

openapi: install ## Write docs/openapi.json again, after a route has changed.
	$(BIN)/python -m tests.docs.write_openapi

install: $(UV)
	@$(UV) sync --frozen --all-extras

$(UV):
	$(PYTHON) -m venv .tools/uv-$(UV_VERSION)
	.tools/uv-$(UV_VERSION)/bin/pip install --quiet uv==$(UV_VERSION)

-include stack.mk
