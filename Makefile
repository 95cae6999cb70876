PYTHON ?= python3
READY := .venv/.ready
export PATH := $(CURDIR)/.venv/bin:$(PATH):$(CURDIR)/.tools/bin

.PHONY: demo test test-quick lint install

demo: install
	@examples/demo/run.sh

test: install
	@scripts/install-tools.sh test
	.venv/bin/pytest

test-quick: $(READY)
	.venv/bin/pytest -m "not slow"

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

install: $(READY)
	@scripts/install-tools.sh

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet -r requirements-dev.txt -e .
	@touch $@
