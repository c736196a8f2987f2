PYTHON ?= python3
VENV ?= .venv
PYTEST_FLAGS ?= --numprocesses=auto
BIN := $(VENV)/bin

.PHONY: setup lint test test-oldest hunt demo clean

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/onnxc pat format --check patterns docs
	$(BIN)/mypy

test: lint
	$(BIN)/pytest --quiet $(PYTEST_FLAGS)

test-oldest: $(VENV)-oldest/installed
	$(VENV)-oldest/bin/pytest --quiet $(PYTEST_FLAGS)

$(VENV)-oldest/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)-oldest
	$(VENV)-oldest/bin/python -m pip install --quiet --editable '.[oldest]'
	touch $@

hunt: setup
	$(BIN)/onnxc pat test

demo: setup
	$(BIN)/python docs/examples/demo.py

clean:
	rm -rf $(VENV) $(VENV)-oldest build dist
