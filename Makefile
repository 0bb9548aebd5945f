PYTHON ?= python3
# Development is on the CPU, with one known release of torch.
DEV_TORCH ?= torch==2.13.0
LOWEST_TESTS = tests/cli/test_unsigned_scan.py tests/io/test_dicom_series.py tests/io/test_table.py tests/io/test_table_workbooks.py

.PHONY: demo test lint lowest

demo: .venv-demo/installed
	.venv-demo/bin/softvox demo

# Neighboring tests share their phantoms, so they stay on one worker; and memory is reused, as fresh pages are slow.
test: .venv/installed
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=2000000000 \
		.venv/bin/pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

lowest: .venv-lowest/installed
	.venv-lowest/bin/pytest -q $(LOWEST_TESTS) $(wildcard tests/anatomy/test_engine.py)

.venv-lowest/installed: pyproject.toml .ci/lower_bounds.py
	$(PYTHON) -m venv --clear .venv-lowest
	$(PYTHON) .ci/lower_bounds.py > .venv-lowest/bounds.txt
	.venv-lowest/bin/pip install --quiet --no-compile -c .venv-lowest/bounds.txt -e . hypothesis openpyxl pydicom pytest xlwt
	touch $@

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet -e .
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet $(DEV_TORCH) -e '.[dev]'
	touch $@
