PYTHON ?= python3
BIN := .venv/bin
# torch is pinned in every call: an open range would fetch a CUDA build of several GB.
INSTALL := $(BIN)/pip install --quiet torch==2.13.0

.PHONY: demo test examples generated benchmark

demo: .venv/installed
	$(BIN)/dyneff demo

test: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest -n 2 --dist worksteal

examples: .venv/installed-examples
	$(BIN)/python examples/gpt2/download.py
	$(BIN)/python examples/repeat.py

generated: .venv/installed-dev
	$(BIN)/python tests/generated.py

benchmark: .venv/installed-dev .venv/installed-examples
	$(BIN)/python benchmarks/run.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL)
	$(INSTALL) --editable .
	touch $@

# One stamp for each extra.
.venv/installed-%: .venv/installed
	$(INSTALL) --editable ".[$*]"
	touch $@
