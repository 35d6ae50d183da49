PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test test-agents test-litewitness test-race explore mutants fuzz crashes
.PHONY: bench yardsticks lint format constraints

install: $(INSTALLED)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt uv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt -e . --group dev
	touch $@

demo: install
	$(BIN)/dent8 demo

test: install
	$(BIN)/pytest -n auto $(ARGS)

# Drives the real coding agents against a scripted model. Needs Linux, Node 20 and iproute2.
CLIENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0
test-agents: install .venv/clients/installed
	PYTEST_CLIENTS=$(CURDIR)/.venv/clients/node_modules/.bin $(BIN)/pytest tests/clients $(ARGS)

.venv/clients/installed: Makefile | $(BIN)/uv
	npm install --prefix .venv/clients --no-package-lock --no-audit --no-fund --loglevel=error $(CLIENTS)
	touch $@

# Checks our client against an independent witness. Needs Debian's apt, and installs nothing.
test-litewitness: install .venv/litewitness
	PYTEST_LITEWITNESS=$(CURDIR)/.venv/litewitness/usr/bin $(BIN)/pytest tests/witness/test_litewitness.py

.venv/litewitness: | $(BIN)/uv
	tests/witness/fetch-litewitness.sh $@

# Two servers, one PostgreSQL, 16 clients and 10,000 writes, with a server killed and the database crashed.
test-race: install
	PYTEST_NEED_POSTGRES=1 PYTEST_RACE_WRITES=10000 $(BIN)/pytest -s tests/server/test_race.py

# Every short history over the real core, searched deeper than the tests do.
explore: install
	PYTHONPATH=tests $(BIN)/python -m assurance.explorer $(ARGS)

# ARGS="--sample 400" runs a seeded sample, and ARGS=slots.py one file.
mutants: install
	PYTHONPATH=tests nice $(BIN)/python -m assurance.mutants $(ARGS)

# Every parser under atheris, for longer than the tests run it.
fuzz: install
	PYTHONPATH=tests $(BIN)/python -m assurance.fuzz $(ARGS)

# Kills at random points of a write, I/O errors and a full disk, on SQLite and the file store.
crashes: install
	PYTHONPATH=tests $(BIN)/python -m assurance.crashes $(ARGS)

# The speed targets, side by side with other memory tools. ARGS names the ones to run.
bench: .venv-bench/installed
	.venv-bench/bin/python benchmarks/speed $(ARGS)

# Other people's attack benchmarks, and the overwrite attacks on other memory tools.
yardsticks: .venv-bench/installed
	.venv-bench/bin/python benchmarks/amsb.py
	.venv-bench/bin/python benchmarks/dojo.py
	.venv-bench/bin/python benchmarks/overwrite.py

# The other tools get an environment of their own. Needs Node 20.
.venv-bench/installed: benchmarks/requirements.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-bench
	$(BIN)/uv pip install --quiet --python .venv-bench/bin/python -r $< -e '.[postgres]'
	npm install --prefix .venv-bench/npm --no-package-lock --no-audit --no-fund --loglevel=error \
		@modelcontextprotocol/server-memory@2026.8.31
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: install
	$(BIN)/ruff check --quiet --fix-only .
	$(BIN)/ruff format --quiet .

# Pins what pyproject.toml has gained, and keeps the pins that are there.
constraints: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --group dev -o constraints.txt
