PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-minimum

demo: .venv/installed
	$(BIN)/gtnrec demo

test: .venv/tools-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

# The tests again, with every dependency at the lowest version that pyproject.toml admits.
test-minimum: .venv-minimum/installed
	.venv-minimum/bin/pytest

.venv-minimum/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-minimum
	grep -v '^requires' pyproject.toml | grep -oE '"[a-z-]+>=[0-9.]+' | sed 's/"//; s/>=/==/' > .venv-minimum/lowest.txt
	.venv-minimum/bin/python -m pip install --quiet --constraint .venv-minimum/lowest.txt --editable '.[dev]'
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/tools-installed: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
