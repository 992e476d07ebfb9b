# The first of these that is Python 3.11 or later, unless PYTHON is given.
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
INSTALL = $(or $(PYTHON),$(error Python 3.11 or later is needed. Install it, or name it with PYTHON=...)) -m scripts.install
# Elsewhere there may be no such package, and the tests use the whole browser.
HEADLESS_SHELL = $(if $(shell grep -sx ID=debian /etc/os-release),chromium-headless-shell)
FOR_TESTS = postgresql fonts chromium $(HEADLESS_SHELL) redis nginx pgbouncer curl

.PHONY: demo test soak install lint bench messages

demo: install
	@exec .venv/bin/ticketing demo $(ARGS)

test:
	@$(INSTALL) $(FOR_TESTS)
	@# Compiles the tests once, or each process would. The run itself reports any error.
	@PYTHONDONTWRITEBYTECODE= .venv/bin/pytest --collect-only $(ARGS) >/dev/null 2>&1 || true
	.venv/bin/pytest -n 4 --dist loadfile --no-loadscope-reorder $(ARGS)

soak:
	@$(INSTALL) $(FOR_TESTS)
	$(if $(BUYERS),.venv/bin/python -m tests.soak --buyers $(BUYERS),.venv/bin/pytest -n 2 -m soak) $(ARGS)

bench:
	@$(INSTALL) postgresql redis
	.venv/bin/python -m tests.bench $(ARGS)

install:
	@$(INSTALL) postgresql fonts

messages:
	@$(INSTALL)
	.venv/bin/python -m scripts.messages $(ARGS)

lint:
	@$(INSTALL)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/ticketing makemigrations --check --dry-run
