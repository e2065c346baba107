PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: reproduce test lint bench calibration docs clean

# The physiology study, on the synthetic dataset unless ARGS="--data TABLE".
reproduce: $(VENV)/.installed
	$(BIN)/emorun reproduce kolodyazhniy $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 8 $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# All benchmarks, or some: make bench BENCHMARKS="study speech".
BENCHMARKS ?= study shapes commands speech extraction
bench: $(VENV)/.installed-dev
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit 1; done

calibration: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.calibration

docs: $(VENV)/.installed
	$(BIN)/python -m emorun.config.reference docs/config.md

clean:
	rm -rf $(VENV) .mypy_cache .pytest_cache .ruff_cache .hypothesis

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $(VENV)/.installed $@
