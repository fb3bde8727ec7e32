# Each target makes its own virtual environment. Needs Python 3.11 or later.
PYTHON ?= python3

.PHONY: demo test test-experiments test-core lint

# What a phone has to run: no radio, onnxruntime, receiver or workshop.
NUMPY ?= numpy
CORE = agent brush cli config decide files forecast hosts routine store

demo: .venv/installed
	@.venv/bin/edge-agent demo

test: .venv-dev/installed
	.venv-dev/bin/pytest -n 2 --dist worksteal -m 'not experiment'

test-experiments: .venv-dev/installed
	.venv-dev/bin/pytest -n 2 --dist worksteal -m experiment

test-core:
	$(PYTHON) -m venv --clear .venv-core
	.venv-core/bin/pip install --quiet '$(NUMPY)' --editable . hypothesis jsonschema pytest pytest-xdist
	.venv-core/bin/pip uninstall --quiet --yes bleak dbus-fast onnxruntime
	.venv-core/bin/pytest -n 2 $(CORE:%=tests/%) -m 'not slow'

lint: .venv-dev/installed
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	.venv-dev/bin/lint-imports --no-logo

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	@.venv/bin/pip install --quiet --editable '.[onnxruntime]' 2>/dev/null \
		|| echo 'onnxruntime could not be installed here, so numpy will run the network.'
	@touch $@

.venv-dev/installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/pip install --quiet --editable '.[dev]'
	@touch $@
