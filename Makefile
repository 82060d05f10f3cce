PYTHON ?= python3
UV_VERSION := 0.14.0
UV := .tools/uv-$(UV_VERSION)/bin/uv
BIN := .venv/bin
NPM := npm --prefix web --silent
NODE_MODULES := web/node_modules/.package-lock.json
AI_SDK := examples/ai_sdk/node_modules/.package-lock.json
PAGE := shared/parley/app/static/index.html
# Folders are listed too, so that deleting a file counts as a change.
PAGE_SOURCES := $(shell find web/src web/public ! -name schema.d.ts ! -path web/src/api) $(wildcard web/*.*)

.PHONY: run test lint format bench simulate openapi install web chromium

run: $(UV) web ## Start Parley. Pass options with ARGS="--port 9000".
	@# The starter model's packages lack wheels for some machines, and Parley runs without them.
	@$(UV) sync --frozen --inexact --no-dev --extra starter || $(UV) sync --frozen --inexact --no-dev
	@exec $(BIN)/parley serve --starter-model $(ARGS)

test: install web chromium $(AI_SDK) ## Run the tests. Pass options with ARGS="-k cancel".
	$(BIN)/pytest -q -n 4 --dist worksteal $(ARGS)

lint: install $(NODE_MODULES) ## Check style, types and the order of imports.
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NPM) run lint

format: install $(NODE_MODULES)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(NPM) run format

bench: install ## Measure what docs/performance.md reports. Run nothing else meanwhile.
	for name in durable gateway everything tools images schedules search history rooms; do $(BIN)/python -m benchmarks.$$name || exit; done

simulate: install ## Play 10,000 seeds of faults. Pass options with ARGS="--backend aws --seeds 100".
	$(BIN)/python -m benchmarks.simulation $(ARGS)

openapi: install ## Write docs/openapi.json again, after a route has changed.
	$(BIN)/python -m tests.docs.write_openapi

install: $(UV)
	@$(UV) sync --frozen --all-extras

web: $(PAGE) ## Build the web page, if its sources have changed.

chromium: install ## Find a Chromium for the browser tests, or install one.
	@$(BIN)/python -m tests.browser.chromium

$(PAGE): $(NODE_MODULES) $(PAGE_SOURCES)
	$(NPM) run build -- --logLevel warn

%/node_modules/.package-lock.json: %/package-lock.json
	@command -v npm >/dev/null || { echo "Parley's web page is built with Node.js 20.19 or later. Install it from nodejs.org."; exit 1; }
	cd $* && npm ci

$(UV):
	$(PYTHON) -m venv .tools/uv-$(UV_VERSION)
	.tools/uv-$(UV_VERSION)/bin/pip install --quiet uv==$(UV_VERSION)

-include stack.mk
