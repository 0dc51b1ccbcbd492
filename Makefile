PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# pip does this for a wheel, but not for an editable install.
COMPILE := @$(BIN)/python -m compileall -q src

.PHONY: demo test test-slow test-all lint format bench

demo: .venv/installed
	@$(BIN)/medmagi demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/pytest -q -n auto -m slow

test-all: test test-slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	$(COMPILE)
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	$(COMPILE)
	@touch $@ .venv/installed
