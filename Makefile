# Needs only Python 3.11 or later. `make PYTHON=python3.13 test` chooses the interpreter of a new .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo install test lint dist check-install clean

demo: install
	$(BIN)/lsa-dask fit data_samples/demo.csv -o out/demo/model --config jobs/demo.toml
	$(BIN)/lsa-dask transform out/demo/model data_samples/demo.csv -o out/demo/held-out --where split=test --overwrite
	$(BIN)/lsa-dask discriminant out/demo/model --label label -o out/demo/themes --overwrite
	$(BIN)/lsa-dask report out/demo/model -o out/demo/report.html --with out/demo/themes
	@echo "The vectors are in out/demo/model/documents, out/demo/model/terms and out/demo/held-out/documents."
	@echo "Open the report: $(CURDIR)/out/demo/report.html"

install: $(VENV)/.installed-report

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: $(VENV)/.installed-test $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

dist: $(VENV)/.installed-dist
	$(BIN)/uv build --python $(BIN)/python

check-install: $(VENV)/.installed-dist
	PATH="$$PATH:$(abspath $(BIN))" .ci/check-install

clean:
	rm -rf .venv dist out/demo

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
