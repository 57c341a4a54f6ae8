PYTHON ?= python3
VENV := .venv
KERNEL_TESTS := bayes_blocks bayes_sampler folds fixed_point genotype_formats imputation large_models \
	linalg makeg meiosis packed pedigree qc quadratics reliabilities
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: setup develop demo test lint docs sanitize arm wheel bench clean

# Installs one list of pyproject.toml's requirements. Some come as source only and need pip's
# isolated builds, which the editable install below must go without.
require = $(VENV)/bin/python -c 'import tomllib; \
	print(*tomllib.load(open("pyproject.toml", "rb"))$(1), sep="\n")' > $@.txt && \
	$(VENV)/bin/pip install --quiet --requirement $@.txt

setup: $(VENV)/.installed
develop: $(VENV)/.developing

# An editable install: changed kernels are compiled again on the next import.
$(VENV)/.installed: pyproject.toml
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(call require,["build-system"]["requires"])
	$(call require,["project"]["dependencies"])
	$(VENV)/bin/pip install --quiet --no-build-isolation --no-deps --editable .
	touch $@

$(VENV)/.developing: $(VENV)/.installed
	$(call require,["project"]["optional-dependencies"]["dev"])
	touch $@

demo: setup
	bash configs/demo.sh

# Compiled first: where Python may not write its caches, each of the tests' processes would compile.
test: develop
	$(VENV)/bin/python -m compileall -q genopred
	$(VENV)/bin/pytest --quiet --numprocesses auto --dist loadgroup

# The editable install is stepped around, so that lint-imports reads the folder itself.
lint: develop
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	MESONPY_EDITABLE_SKIP="$(wildcard $(CURDIR)/build/cp*)" $(VENV)/bin/lint-imports --no-cache --no-logo

docs: setup
	$(VENV)/bin/python -m genopred.cli.reference .

bench: develop
	$(VENV)/bin/python benchmarks/width.py

arm: setup
	tests/on_arm.sh

# auditwheel tags the wheel with the oldest C library that it runs on.
wheel:
	rm -rf build/wheel
	$(PYTHON) -m venv build/wheel
	build/wheel/bin/pip install --quiet auditwheel patchelf
	build/wheel/bin/pip wheel --quiet --no-deps --wheel-dir build/wheel/plain .
	PATH="$(CURDIR)/build/wheel/bin:$$PATH" auditwheel repair --wheel-dir dist build/wheel/plain/*.whl

clean:
	rm -rf $(VENV) build dist demo bench

# Python itself is not instrumented, so the sanitizer's library is loaded ahead of it.
sanitize:
	$(PYTHON) -m venv build/sanitized
	build/sanitized/bin/pip install --quiet '.[pgen]' pytest hypothesis bed-reader cyvcf2 \
		-Csetup-args=-Dboundscheck=true -Csetup-args=-Db_sanitize=address -Csetup-args=-Doptimization=1
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0 build/sanitized/bin/pytest --quiet \
		-W error::pytest.PytestUnraisableExceptionWarning $(wildcard $(KERNEL_TESTS:%=tests/*/test_%.py))
