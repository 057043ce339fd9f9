PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test test-wheel install pins reference

demo: $(READY)
	$(BIN)/dialect-hub demo

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -rfEs

test-wheel:
	.ci/wheel

install: $(READY)

$(READY): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

reference: $(READY)
	$(BIN)/python docs/make_reference.py

# Pin what is installed. Without its +cpu suffix, torch's pin fits every build.
pins:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt
