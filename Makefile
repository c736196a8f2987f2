PYTHON ?= python3
VENV ?= .venv
PYTEST_FLAGS ?= --numprocesses=auto
BIN := $(VENV)/bin
# What depends most on the releases of onnx, onnxruntime and protobuf.
QUICK_TESTS := tests/schema tests/serde tests/test_api.py tests/passes/simplify/fusions.test \
  tests/patterns/test_onnxruntime_faults.py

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
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/mypy --no-namespace-packages --ignore-missing-imports --follow-imports=skip dialects/targets/runners

test: lint
	$(BIN)/pytest --quiet $(PYTEST_FLAGS)
	$(MAKE) test-oldest OLDEST_TESTS="$(QUICK_TESTS)"

test-oldest: $(VENV)-oldest/installed
	$(VENV)-oldest/bin/pytest --quiet $(PYTEST_FLAGS) $(OLDEST_TESTS)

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
