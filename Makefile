# Each target sets up what it needs in .venv. Choose the interpreter with `make PYTHON=python3.12`.
PYTHON ?= python3
BIN := .venv/bin
MODEL := demo.model

.PHONY: demo test
.NOTPARALLEL:

demo: .venv/product.stamp
	$(BIN)/classmark train examples/train.jsonl -o $(MODEL) --vocabulary examples/vocabulary.tsv
	$(BIN)/classmark evaluate $(MODEL) examples/test.jsonl
	$(BIN)/classmark predict $(MODEL) --text "Acute carbon monoxide poisoning during pregnancy"

test: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("classmark needs Python 3.11 or later: run make PYTHON=/path/to/python")'
	$(PYTHON) -m venv .venv

.venv/product.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --quiet --editable .
	@touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --quiet --editable '.[dev]'
	@touch $@ .venv/product.stamp
