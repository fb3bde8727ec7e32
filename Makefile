# Each target makes its own virtual environment. Needs Python 3.11 or later.
PYTHON ?= python3

.PHONY: demo test lint

demo: .venv/installed
	@.venv/bin/edge-agent demo

test: .venv-dev/installed
	.venv-dev/bin/pytest -n 2

lint: .venv-dev/installed
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	.venv-dev/bin/lint-imports --no-logo

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	@touch $@

.venv-dev/installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/pip install --quiet --editable '.[dev]'
	@touch $@
