BIN := .venv/bin
GENERATED ?= libs
BUF ?= $(shell command -v buf || echo npx --yes @bufbuild/buf@1.76.0)
export UV_SYSTEM_CERTS := 1

.PHONY: install run test test-cluster chaos test-mysql lint lock protos bench soak planted conformance memory-soak manifests

install:
	@sh deploy/install.sh

run: install
	@exec $(BIN)/feedmesh dev --demo $(ARGS)

# Each worker starts its own stacks. tests/conftest.py groups and orders the tests.
test: install
	$(BIN)/python -m compileall -q libs services
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder $(ARGS)

# The tests that run on every storage engine.
STORE_TESTS := $(addprefix tests/integration/,common counter fanout feed post profile relation)

test-cluster: install
	@sh deploy/install.sh spider
	$(BIN)/python -m pytest --engines cluster $(STORE_TESTS) tests/cluster $(ARGS)

MYSQLD ?= .venv/mysql/bin/mysqld
test-mysql: install
	@[ -x "$(MYSQLD)" ] || sh deploy/install.sh mysql
	MYSQLD="$(MYSQLD)" $(BIN)/python -m pytest --engines mysql $(STORE_TESTS) $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache
	$(BUF) lint
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && $(MAKE) -s protos GENERATED="$$fresh" && \
		diff -rq -x __pycache__ -x __init__.py "$$fresh/feedmesh/v1" libs/feedmesh/v1 || \
		{ echo 'The generated code is out of date: run `make protos`.' >&2; exit 1; }
	$(BIN)/python -m tools --check

# Keeps the locked versions where possible; ARGS=--upgrade upgrades all of them.
lock: install
	$(BIN)/uv pip compile --quiet --universal --python-version $$(cat .python-version) --custom-compile-command 'make lock' \
		pyproject.toml --group dev --output-file requirements.lock $(ARGS)

protos: install
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -Iprotos \
		--python_out="$(GENERATED)" --mypy_out=quiet:"$(GENERATED)" protos/feedmesh/v1/*.proto
	$(BIN)/python -m tools.response_types "$(GENERATED)/feedmesh/v1"

# Generates the API and settings references, and the client's methods.
.PHONY: docs
docs: install
	$(BIN)/python -m tools

# These targets have extra dependencies: Chromium, Schemathesis and Node.js, respectively.
.PHONY: test-console test-fuzz test-node
test-console test-fuzz: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.lock --group checks
	$(BIN)/python -m pytest tests/integration/gateway/check_$(@:test-%=%).py $(ARGS)

test-node: install
	$(BIN)/python -m pytest tests/integration/gateway/check_node.py $(ARGS)

bench: install
	$(BIN)/python -m tests.benchmarks $(ARGS)

.PHONY: plot timings
timings: install
	$(BIN)/python -m tools.timings build/bench.json

plot: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.lock --group plot
	$(BIN)/python -m tools.plot build/bench.json

soak: install
	$(BIN)/python -m tests.model.soak $(ARGS)

chaos: install
	$(BIN)/python -m tests.chaos $(ARGS)

planted: install
	$(BIN)/python -m tests.model.mutations $(ARGS)

memory-soak: install
	$(BIN)/python -m tests.benchmarks memory --json build/memory.json $(ARGS)

manifests: install
	$(BIN)/python deploy/render.py

# Needs `opensearch` on the PATH, or OPENSEARCH=/path/to/bin/opensearch; conda-forge has it.
.PHONY: test-opensearch recall
test-opensearch: install
	TEST_OPENSEARCH="$(or $(OPENSEARCH),opensearch)" $(BIN)/python -m pytest tests/integration/search/test_search.py \
		tests/integration/search/test_word_matching.py tests/integration/search/test_index_version.py $(ARGS)

recall: install
	$(BIN)/python -m tests.integration.discovery.recall $(FILE) $(ARGS)

conformance: install
	$(BIN)/python -m tests.unit.text.conformance $(FILE)
