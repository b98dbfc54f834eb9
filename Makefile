PYTHON ?= python3
LOCALSTACK_PYTHON ?= python3.13
BIN := .venv/bin
LOCK := requirements.lock
# Tests and benchmarks start many interpreters, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup test test-slow test-unit test-install test-providers test-localstack test-faults lint bench simulate demo survey lock node

setup: .venv/.installed node_modules/.installed

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m "not slow"

# Large runs and limits, real time, large downloads, and tests with a stack of their own.
test-slow: setup
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m "slow and not providers"

test-unit: .venv/.installed
	$(BIN)/pytest tests/unit --numprocesses 2 -m "not slow"

# Installs from a wheel and from the last commit, and uses each outside the checkout.
test-install: setup
	$(BIN)/pytest tests/install

# Imports eighteen providers here and under a real Airflow, and runs many of their operators.
test-providers: setup
	$(BIN)/python -m tests.providers.imports
	$(BIN)/pytest tests/providers

# The state machine's tests on LocalStack's engine, which needs no Docker.
test-localstack: .venv/.installed .venv/localstack/.installed
	TIDEGATE_TEST_LOCALSTACK_PYTHON=$(CURDIR)/.venv/localstack/bin/python $(BIN)/pytest tests/engines

# In an environment of its own, because it needs a newer Python, and older dependencies.
.venv/localstack/.installed: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(LOCALSTACK_PYTHON) $(@D)
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python --exclude-newer 2026-03-31 \
		'localstack-core[runtime]==2026.3.0'
	@touch $@

test-faults: setup
	$(BIN)/pytest tests/e2e/test_faults.py
	$(BIN)/python -m benchmarks.faults_on_ministack

lint: .venv/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test demo: setup

bench: setup
	$(BIN)/python -m benchmarks.speed

simulate: .venv/.installed
	$(BIN)/python -m tests.simulation --seeds 25000

demo:
	$(BIN)/tidegate demo

# Asks real Airflows for their import paths, and providers' releases for what they have dropped.
survey: .venv/.installed
	$(BIN)/python -m tests.airflow_paths.surveying
	$(BIN)/python -m tests.airflow_paths.dropped_classes

# Keeps the versions that are pinned. To move one: make lock UPGRADE="-P boto3"
lock: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" --quiet --output-file $(LOCK) $(UPGRADE)
	$(BIN)/uv pip compile tests/providers/services.txt --universal --python-version 3.11 \
		--constraint $(LOCK) --no-annotate --custom-compile-command "make lock" --quiet \
		--output-file tests/providers/services.lock

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Tidegate needs Python 3.11 or later: name one with PYTHON=python3.11." >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint $(LOCK) uv

.venv/.installed: $(LOCK) pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r $(LOCK) --editable .
	@touch $@

node_modules/.installed: package.json | node
	npm install --no-audit --no-fund --no-package-lock
	@touch $@

node:
	@node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' 2>/dev/null || \
		{ echo "The AWS CDK needs Node.js 20 or later: install it from nodejs.org." >&2; exit 1; }
