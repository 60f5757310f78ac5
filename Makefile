PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.product
	@echo "Fitting simulated answers, 10% of them wrong. The first run compiles for about 30 s."
	$(BIN)/oddleaf fit examples/train.csv --method posterior -o example.oddleaf
	@echo; echo "On simulated answers that the fit has not seen, where about 90% is the ceiling:"
	$(BIN)/oddleaf score example.oddleaf examples/test.csv
	@echo; echo "Comparing tree and forest, for a page to open in a browser:"
	$(BIN)/oddleaf report example.oddleaf examples/test.csv -o example.html

test: .venv/.test
	$(BIN)/python -m pytest -q -rfEs -n auto --maxprocesses 4 --dist loadfile

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.bench .venv-cblearn/.ready
	@test -d "$(DATA)" || { echo "Name the data folder: make bench DATA=path"; exit 2; }
	$(BIN)/python benchmarks/build.py
	$(BIN)/python benchmarks/ladders.py
	$(BIN)/python benchmarks/noise.py
	$(BIN)/python benchmarks/check.py
	$(BIN)/python benchmarks/supertrees.py "$(DATA)"
	$(BIN)/python benchmarks/compare.py "$(DATA)"
	$(BIN)/python benchmarks/audit.py "$(DATA)"
	$(BIN)/python benchmarks/posterior.py
	$(BIN)/python benchmarks/plan.py
	$(BIN)/python benchmarks/asking.py
	$(BIN)/python benchmarks/collect.py
	$(BIN)/python benchmarks/human.py "$(DATA)" .venv-cblearn/bin/python
	$(BIN)/python benchmarks/forest.py "$(DATA)" .venv-cblearn/bin/python

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "oddleaf needs Python 3.11 or later; name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.test .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@ .venv/.product

# cblearn pins NumPy 1, so it has an environment of its own.
.venv-cblearn/.ready:
	$(PYTHON) -m venv .venv-cblearn
	.venv-cblearn/bin/python -m pip install --quiet cblearn
	@touch $@
