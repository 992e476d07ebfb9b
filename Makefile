# The first of these that is Python 3.11 or later, unless PYTHON is given.
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
INSTALL = $(or $(PYTHON),$(error Python 3.11 or later is needed. Install it, or name it with PYTHON=...)) -m scripts.install

.PHONY: demo test install lint bench messages

demo: install
	@exec .venv/bin/ticketing demo $(ARGS)

test:
	@$(INSTALL) postgresql chromium redis nginx pgbouncer
	.venv/bin/pytest -n 4 --dist loadfile --no-loadscope-reorder $(ARGS)

bench:
	@$(INSTALL) postgresql redis
	.venv/bin/python -m tests.bench $(ARGS)

install:
	@$(INSTALL) postgresql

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
