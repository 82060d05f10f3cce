# The AWS stack: its tools, its build and its checks. docs/aws.md is the manual.

SAM_VERSION := 1.170.0
STACK_TOOLS := .tools/sam-$(SAM_VERSION)
SAM := $(STACK_TOOLS)/bin/sam
# Lambda's Python. uv finds or downloads it, and the variable lets it see pyenv's.
ON_LAMBDAS_PYTHON := PYENV_VERSION=3.13 $(UV) venv --quiet --no-project --clear --python 3.13
LAMBDA_PYTHON := .tools/lambda/bin/python
LAMBDA_RUNTIME := .tools/lambda-runtime
# Keeps the SAM CLI from reporting on itself and from looking for updates.
QUIET_SAM := SAM_CLI_TELEMETRY=0 __SAM_CLI_APP_DIR=$(abspath $(STACK_TOOLS)) $(SAM)

.PHONY: deploy lint-stack build-stack test-stack sam-local bench-aws layer browser-layer function

deploy: $(SAM) install ## Build the stack and deploy it, with a SAM CLI of its own.
	$(QUIET_SAM) build
	$(QUIET_SAM) deploy --guided

lint-stack: $(SAM) install ## Check the template, the state machine and the entry points.
	AWS_DEFAULT_REGION=us-east-1 $(QUIET_SAM) validate --lint
	sed 's/$${Partition}/aws/' statemachines/run.asl.json > $(STACK_TOOLS)/run.asl.json
	$(STACK_TOOLS)/bin/statelint $(STACK_TOOLS)/run.asl.json
	$(BIN)/mypy functions

build-stack: $(SAM)
	$(QUIET_SAM) build

test-stack: lint-stack build-stack $(LAMBDA_RUNTIME) ## Also build the stack, and run what was built.
	TEST_STACK=1 $(BIN)/pytest -q tests/stack $(ARGS)

sam-local: build-stack install ## Serve the api function with `sam local`, on moto. Needs Docker.
	$(BIN)/python -m tests.stack.sam_local env $(QUIET_SAM)

bench-aws: build-stack install .tools/usual-libraries ## Measure what docs/aws-figures.md reports.
	$(BIN)/python -m benchmarks.aws_turn
	$(BIN)/python -m benchmarks.aws_cold_start

# `sam build` calls these three, with ARTIFACTS_DIR. Bytecode is checked by no timestamp, since a zip keeps none exact.
PRECOMPILE = $(LAMBDA_PYTHON) -m compileall -q -f -j 0 --invalidation-mode unchecked-hash -s "$(ARTIFACTS_DIR)"
TERMINAL_ONLY := markdown-it-py platformdirs prompt-toolkit rich typer tzlocal

INSTALL_PINNED = $(UV) pip install --quiet --python $(LAMBDA_PYTHON) --python-platform $(PROCESSOR)-manylinux_2_34 \
	--only-binary :all: --no-deps --link-mode copy \
	--requirement "$(ARTIFACTS_DIR)/requirements.txt" --target "$(ARTIFACTS_DIR)/python" \
	&& rm -r "$(ARTIFACTS_DIR)/requirements.txt" "$(ARTIFACTS_DIR)/python/bin"
EXPORT_PINS = $(UV) export --quiet --frozen --no-dev --no-emit-project

.SILENT: layer browser-layer function
layer: $(LAMBDA_PYTHON)
	$(EXPORT_PINS) --extra aws $(TERMINAL_ONLY:%=--prune %) --output-file "$(ARTIFACTS_DIR)/requirements.txt"
	$(INSTALL_PINNED)
	$(PRECOMPILE) -p /opt "$(ARTIFACTS_DIR)"

# What the extra adds to the core layer. Playwright's Node.js is packed, or the two would pass Lambda's 250 MB.
browser-layer: $(LAMBDA_PYTHON)
	$(EXPORT_PINS) --extra browser --no-hashes | grep -E '^(playwright|greenlet)==' \
		> "$(ARTIFACTS_DIR)/requirements.txt"
	$(INSTALL_PINNED)
	cd "$(ARTIFACTS_DIR)/python/playwright" && gzip -n driver/node && rm -r sync_api driver/package/types
	$(PRECOMPILE) -p /opt "$(ARTIFACTS_DIR)"

# SAM publishes a version when a function changes, but not when its layer does. So the function holds the lock's sum.
function: $(LAMBDA_PYTHON) $(if $(wildcard web/package.json),web)
	tar -C shared --exclude __pycache__ --exclude parley/cli --exclude parley/local -cf - parley \
		| tar -C "$(ARTIFACTS_DIR)" -xf -
	cp functions/*.py "$(ARTIFACTS_DIR)"
	install -m 755 functions/run.sh "$(ARTIFACTS_DIR)"
	cat uv.lock stack.mk | cksum > "$(ARTIFACTS_DIR)/layer.sum"
	$(PRECOMPILE) -p /var/task "$(ARTIFACTS_DIR)"

$(LAMBDA_PYTHON): | $(UV)
	$(ON_LAMBDAS_PYTHON) .tools/lambda

$(LAMBDA_RUNTIME): | $(LAMBDA_PYTHON)
	$(UV) pip install --quiet --python $(LAMBDA_PYTHON) --target $@ awslambdaric==4.2.3

.tools/usual-libraries: | $(LAMBDA_PYTHON)
	$(UV) pip install --quiet --python $(LAMBDA_PYTHON) --target $@ --compile-bytecode openai==3.77.0 pillow-heif==1.9.0

# It has an environment of its own, because it pins an older boto3.
$(SAM): | $(UV)
	$(ON_LAMBDAS_PYTHON) $(STACK_TOOLS)
	$(UV) pip install --quiet --python $(STACK_TOOLS) aws-sam-cli==$(SAM_VERSION) statelint==3.1.0
	echo '{"telemetryEnabled": false, "lastVersionCheck": 32503680000.0}' > $(STACK_TOOLS)/metadata.json
