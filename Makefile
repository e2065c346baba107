PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST_VENV ?= .venv-lowest

.PHONY: reproduce test test-lowest lint bench calibration docs clean

# The physiology study, on the synthetic dataset unless ARGS="--data TABLE".
reproduce: $(VENV)/.installed
	$(BIN)/emorun reproduce kolodyazhniy $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 8 $(ARGS)

# The tests with the lowest version of each direct dependency. Run it on the lowest supported Python.
# The stored SVC is from scikit-learn 1.9, and an older scikit-learn cannot use it.
test-lowest: $(LOWEST_VENV)/.installed
	$(LOWEST_VENV)/bin/pytest -n auto --maxprocesses 8 \
		--deselect 'tests/formats/test_version_1.py::test_model_predicts_as_it_did[svm]' $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# All benchmarks, or some: make bench BENCHMARKS="study speech".
BENCHMARKS ?= study shapes commands speech extraction quality_page large_table
bench: $(VENV)/.installed-dev
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit 1; done

calibration: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.calibration
	$(BIN)/python -m benchmarks.speech_calibration

docs: $(VENV)/.installed
	$(BIN)/python -m emorun.config.reference docs/config.md

clean:
	rm -rf $(VENV) $(LOWEST_VENV) .mypy_cache .pytest_cache .ruff_cache .hypothesis

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $(VENV)/.installed $@

$(LOWEST_VENV)/.installed: pyproject.toml .ci/lowest_versions.py
	$(PYTHON) -m venv --clear $(LOWEST_VENV)
	$(PYTHON) .ci/lowest_versions.py > $(LOWEST_VENV)/constraints.txt
	$(LOWEST_VENV)/bin/pip install --quiet --constraint $(LOWEST_VENV)/constraints.txt --editable '.[dev,embeddings]'
	touch $@
