# The first Python here that is new enough.
PYTHON ?= $(or $(shell for name in python3 python3.15 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; \
	done),$(error dent8 needs Python 3.11 or later. Name one, as in make PYTHON=/path/to/python))
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
UV_INSTALL := $(BIN)/uv pip install --quiet -c constraints.txt

.PHONY: install demo test lint format docs constraints
.PHONY: test-adapters test-original test-released test-wheel test-python test-lowest test-agents
.PHONY: test-semantic test-formatters test-litewitness test-race test-reftable
.PHONY: explore mutants fuzz crashes bench yardsticks

# Every day

install: .venv/installed

# Installs dent8 alone, with none of the development tools.
demo: .venv/runnable
	$(BIN)/dent8 demo

test: install
	$(BIN)/pytest -n auto $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: install
	$(BIN)/ruff check --quiet --fix-only .
	$(BIN)/ruff format --quiet .

docs: install
	$(BIN)/python tests/docs/reference.py

# Pins what pyproject.toml has gained, and keeps the pins that are there.
constraints: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --all-extras --group dev --group adapters --group original -o constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	$(PIP_INSTALL) uv

.venv/runnable: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP_INSTALL) --no-compile -e .
	touch $@

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(UV_INSTALL) --python $(BIN)/python -e . --group dev
	touch $@ .venv/runnable

# Tests against other people's programs, and of the package

# LangGraph, Mem0, the OpenAI Agents SDK and Pydantic AI, with scripted models.
test-adapters: install .venv/adapters/installed
	$(BIN)/mypy --python-executable .venv/adapters/bin/python $(shell find src/dent8/adapters -name "*.py")
	.venv/adapters/bin/pytest tests/adapters $(ARGS)

.venv/adapters/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(UV_INSTALL) --python $(@D)/bin/python -e '.[langgraph,mem0]' --group adapters
	touch $@

# Search by meaning, with the real model. It is fetched from Hugging Face, 24 MB.
test-semantic: .venv/semantic/installed
	.venv/semantic/bin/pytest tests/semantic $(ARGS)

.venv/semantic/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(UV_INSTALL) --python $(@D)/bin/python -e '.[semantic,postgres]' hypothesis pexpect pytest
	touch $@

# The original dent8's Python client, driving this command line.
test-original: install .venv/original/installed
	DENT8_BIN=$(CURDIR)/$(BIN)/dent8 .venv/original/bin/pytest --noconftest tests/original $(ARGS)

.venv/original/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(UV_INSTALL) --python $(@D)/bin/python --group original
	touch $@

# Release 0.1.0, from this repository's history, as a teammate of today's code.
RELEASE := bd1643e26272e8e610798f986898151259ec9b96
test-released: install .venv/released/installed
	PYTEST_RELEASED=$(CURDIR)/.venv/released/bin $(BIN)/pytest tests/released $(ARGS)

.venv/released/installed: | $(BIN)/uv
	git cat-file -e $(RELEASE) || git fetch --quiet origin $(RELEASE)
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	mkdir -p $(@D)/source
	git archive $(RELEASE) | tar -x -C $(@D)/source
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(@D)/bin/python \
		-c $(@D)/source/constraints.txt $(@D)/source
	touch $@

# Builds the wheel, installs it outside the checkout, and uses it there.
# FROM=git+file:///a/clone installs that instead, and ON=/path/to/python picks the Python.
test-wheel: install
	PYTEST_FROM='$(FROM)' PYTEST_ON='$(ON)' $(BIN)/pytest tests/installed $(ARGS)

# What must come out the same on every Python, run on one: the newest supported, or VERSION=3.12.
# That Python is taken from the PATH, or else from conda-forge with micromamba.
VERSION := 3.15
ON_EVERY_PYTHON := tests/golden tests/test_promises.py tests/core/test_unicode14.py \
	tests/core/test_names.py tests/core/test_hidden.py tests/log/test_words.py tests/log/test_stems.py \
	tests/test_quick_json.py
test-python: .venv/python$(VERSION)/installed
	.venv/python$(VERSION)/bin/pytest -n auto $(ON_EVERY_PYTHON) $(ARGS)

define make_environment
	python=python$(1); \
	if ! $$python -c '' 2>/dev/null; then \
		prefix=$(CURDIR)/.venv/conda$(1); python=$$prefix/bin/python; \
		test -x $$python || micromamba create --quiet --yes -p $$prefix -c conda-forge python=$(1); \
	fi && $(BIN)/uv venv --quiet --allow-existing --python $$python $(@D)
endef

.venv/python$(VERSION)/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(call make_environment,$(VERSION))
	$(UV_INSTALL) --python $(@D)/bin/python -e . hypothesis pytest pytest-xdist
	touch $@

# The oldest Python, with the lowest version that pyproject.toml allows of each package and extra.
# These files use every one of those packages. TESTS=tests runs the main suite instead.
TESTS := $(filter-out %_across_pythons.py,$(wildcard tests/golden/test_*.py)) \
	tests/store/test_file.py tests/store/test_pgbouncer.py \
	tests/server/test_mcp_door.py tests/cli/test_progress.py \
	tests/server/test_app.py::test_the_log_and_the_counters_name_outcomes_and_no_value \
	tests/keys/test_references.py tests/keys/test_keychain.py tests/agents/files/test_reading.py \
	tests/console/test_listing.py tests/memory/transfer/test_exports.py \
	tests/memory/witnessed/test_other_witnesses.py \
	tests/adapters/test_langgraph.py::test_a_real_graph_keeps_notes_until_a_person_approves_one \
	tests/adapters/test_mem0.py::test_an_edited_record_is_dropped_and_reported_and_sync_mends_it
test-lowest: .venv/lowest/installed
	.venv/lowest/bin/pytest -n auto $(TESTS) $(ARGS)
	PYTHONPATH=$(CURDIR)/.venv/lowest/semantic .venv/lowest/bin/pytest tests/semantic -k identifier_beats

# All other packages keep their pins where they can, since uv prefers those in its output file.
# The semantic extra lies apart: where it can be imported, every `dent8 init` fetches the model.
.venv/lowest/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(call make_environment,3.11)
	$(BIN)/uv pip compile --quiet --python $(@D)/bin/python --resolution lowest-direct --no-deps \
		pyproject.toml --all-extras > $(@D)/floors.txt
	cp constraints.txt $(@D)/pins.txt
	$(BIN)/uv pip compile --quiet --python $(@D)/bin/python -c $(@D)/floors.txt \
		pyproject.toml --all-extras --group lowest -o $(@D)/pins.txt
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python -c $(@D)/pins.txt --exact \
		-e '.[keychain,langgraph,mem0,parquet,postgres]' --group lowest
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python -c $(@D)/pins.txt \
		--target $(@D)/semantic onnxruntime tokenizers
	touch $@

# Drives the real coding agents against a scripted model. Needs Linux, Node 20 and iproute2.
CLIENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 \
	@github/copilot@1.0.102
test-agents: install .venv/clients/installed
	PYTEST_CLIENTS=$(CURDIR)/.venv/clients/node_modules/.bin $(BIN)/pytest tests/clients $(ARGS)

.venv/clients/installed: Makefile | $(BIN)/uv
	npm install --prefix .venv/clients --no-package-lock --no-audit --no-fund --loglevel=error $(CLIENTS)
	touch $@

# An exported block under Prettier and markdownlint. Needs Node 20.
test-formatters: install .venv/formatters/installed
	PYTEST_FORMATTERS=$(CURDIR)/.venv/formatters/node_modules/.bin $(BIN)/pytest tests/formatters $(ARGS)

.venv/formatters/installed: Makefile | $(BIN)/uv
	npm install --prefix $(@D) --no-package-lock --no-audit --no-fund --loglevel=error \
		prettier@3.10.3 markdownlint-cli@0.48.0
	touch $@

# Repositories that keep their refs in reftables. A git older than 2.45 skips these in `make test`,
# so this takes conda-forge's, with micromamba.
test-reftable: install .venv/git/bin/git
	PYTEST_GIT=$(CURDIR)/.venv/git/bin $(BIN)/pytest -k reftable tests/test_reftable.py tests/sync/test_pulling.py $(ARGS)

.venv/git/bin/git: | $(BIN)/uv
	micromamba create --quiet --yes -p $(CURDIR)/.venv/git -c conda-forge 'git>=2.45'

# Checks our client against an independent witness. Needs Debian's apt, and installs nothing.
test-litewitness: install .venv/litewitness
	PYTEST_LITEWITNESS=$(CURDIR)/.venv/litewitness/usr/bin $(BIN)/pytest tests/witness/test_litewitness.py

.venv/litewitness: | $(BIN)/uv
	tests/witness/fetch-litewitness.sh $@

# Two servers, one PostgreSQL, 16 clients and 10,000 writes, with a server killed and the database crashed.
test-race: install
	PYTEST_NEED_POSTGRES=1 PYTEST_RACE_WRITES=10000 $(BIN)/pytest -s tests/server/test_race.py

# Longer searches for faults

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

# Benchmarks

# The speed targets, side by side with other memory tools. ARGS names the parts to run.
bench: .venv-bench/installed .venv/clients/installed .venv/released/installed
	PYTEST_CLIENTS=$(CURDIR)/.venv/clients/node_modules/.bin BENCH_RELEASED=$(CURDIR)/.venv/released/bin \
		PYTHONPATH=benchmarks:tests .venv-bench/bin/python -m speed $(ARGS)

# Other people's attack benchmarks, and the overwrite attacks on other memory tools.
yardsticks: .venv-bench/installed
	.venv-bench/bin/python benchmarks/amsb.py
	.venv-bench/bin/python benchmarks/dojo.py
	.venv-bench/bin/python benchmarks/overwrite.py
	.venv-bench/bin/python benchmarks/held_notes.py

# The other tools get an environment of their own. Needs Node 20.
.venv-bench/installed: benchmarks/requirements.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-bench
	$(BIN)/uv pip install --quiet --python .venv-bench/bin/python -r $< -e '.[postgres,semantic]' --compile-bytecode
	npm install --prefix .venv-bench/npm --no-package-lock --no-audit --no-fund --loglevel=error \
		@modelcontextprotocol/server-memory@2026.8.31
	touch $@
