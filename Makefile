PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

SEEDS ?= $(shell seq 0 19)
AVX2 := ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2 OPENBLAS_CORETYPE=Haswell \
	NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma


# Many tests start Python, which would compile the package anew each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: api demo test test-seeds

demo: .venv/installed
	$(BIN)/gtnrec demo

# The API reference, from the docstrings.
api: .venv/tools-installed
	$(BIN)/python docs/build_api.py build/api

# The tests' workers fill the cores, so more threads of BLAS would only wait for each other.
test: export OPENBLAS_NUM_THREADS := 1

test: .venv/tools-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The tests whose outcome depends on a seed, for each seed: as this processor runs them, and with AVX2 alone.
test-seeds: .venv/tools-installed
	for seed in $(SEEDS); do \
		GTNREC_TEST_SEED=$$seed $(BIN)/pytest -m statistical && \
		GTNREC_TEST_SEED=$$seed $(AVX2) $(BIN)/pytest -m statistical || exit 1; \
	done

# Python compiles the modules that are used as it goes, which is a small part of them.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/tools-installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed
