PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: setup lint test hunt demo clean

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(BIN)/pytest --quiet --numprocesses=auto

hunt: setup
	$(BIN)/onnxc pat test

demo: setup
	$(BIN)/python docs/examples/demo.py

clean:
	rm -rf $(VENV) build dist
