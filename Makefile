PYTHON ?= python3
# Development is on the CPU, with one known release of torch.
DEV_TORCH ?= torch==2.13.0

.PHONY: demo test lint

demo: .venv-demo/installed
	.venv-demo/bin/softvox demo

test: .venv/installed
	.venv/bin/pytest

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet -e .
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet $(DEV_TORCH) -e '.[dev]'
	touch $@
