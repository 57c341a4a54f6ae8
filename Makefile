PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: setup demo test lint bench clean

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

lint: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

clean:
	rm -rf $(VENV) build demo bench
