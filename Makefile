PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: setup demo test lint docs bench clean

setup: $(VENV)/.installed

# An editable install: changed kernels are compiled again on the next import.
$(VENV)/.installed: pyproject.toml
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet meson-python ninja cython numpy scipy
	$(VENV)/bin/pip install --quiet --no-build-isolation --editable '.[dev]'
	touch $@

demo: setup
	bash configs/demo.sh

test: setup
	$(VENV)/bin/pytest --quiet --numprocesses auto

# The editable install is stepped around, so that lint-imports reads the folder itself.
lint: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	MESONPY_EDITABLE_SKIP="$(wildcard $(CURDIR)/build/cp*)" $(VENV)/bin/lint-imports --no-cache --no-logo

docs: setup
	$(VENV)/bin/python -m genopred.cli.reference > docs/commands.md

bench: setup
	$(VENV)/bin/python benchmarks/width.py

clean:
	rm -rf $(VENV) build demo bench
