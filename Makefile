PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test generated benchmark

demo: .venv/installed
	$(BIN)/dyneff demo

test: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest -n 2 --dist worksteal

generated: .venv/installed
	$(BIN)/python tests/generated.py

benchmark: .venv/installed
	$(BIN)/python benchmarks/run.py

# torch goes first and is pinned: an open range would fetch a CUDA build of several GB.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet torch==2.13.0 --editable ".[dev]"
	touch $@
