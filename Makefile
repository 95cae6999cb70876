PYTHON ?= python3
READY := .venv/.ready
PYTEST := .venv/bin/pytest -n logical --maxprocesses 4 --dist loadfile --no-loadscope-reorder
export PATH := $(CURDIR)/.venv/bin:$(PATH):$(CURDIR)/.tools/bin

.PHONY: demo test test-quick test-exhaustive test-longest lint install

demo: install
	@ICOUNT_VALGRIND=$$(scripts/install-valgrind.sh "$(CURDIR)/.tools") examples/demo/run.sh

test: install
	@scripts/install-tools.sh test
	$(PYTEST) -m "not exhaustive"

test-exhaustive: install
	@scripts/install-tools.sh test
	@scripts/install-tools.sh pythons
	$(PYTEST) -m "exhaustive and not longest"

test-longest: install
	@scripts/install-tools.sh pythons
	$(PYTEST) -m longest

test-quick: $(READY)
	$(PYTEST) -m "not slow"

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
