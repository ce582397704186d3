PYTHON ?= python3
BIN := .venv/bin
# uv lives outside .venv, which it keeps exactly as the lock file says.
UV := .tools/bin/uv
EXTRAS := $(if $(OPENAI_API_KEY)$(OPENAI_BASE_URL),,--extra local)
# Each of these starts the whole program, most of them several times or with a browser.
LONG_TESTS := tests/browser tests/releases

.PHONY: setup demo test test-long test-model test-peers bench lint format docs requirements

setup: $(UV)
	$(UV) sync --frozen --inexact --compile-bytecode --python "$(PYTHON)" $(EXTRAS)

demo: setup
	$(BIN)/cuga start demo

test: setup
	$(BIN)/pytest -n 3 --dist worksteal -q $(addprefix --ignore=,$(LONG_TESTS))

test-long: setup
	$(BIN)/pytest -n 3 --dist worksteal -q $(LONG_TESTS)

test-model: $(UV)
	$(UV) sync --frozen --inexact --compile-bytecode --python "$(PYTHON)" --extra local
	$(BIN)/pytest -m local_model -s

test-peers: setup
	$(UV) sync --frozen --inexact --python "$(PYTHON)" --extra mem0
	$(BIN)/pytest -m peers -q -rs

bench: setup
	$(BIN)/python -u -m benchmarks.speed
	$(BIN)/python -u -m benchmarks.recognition speed

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python manage.py makemigrations --check --dry-run
	$(UV) lock --check
	$(EXPORT) | diff -q requirements.txt - || (echo "requirements.txt is stale: run make requirements" && false)

format: setup
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: setup
	DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python manage.py reference docs

EXPORT := $(UV) export --frozen --no-dev --extra local --no-hashes --no-annotate --no-header --quiet

requirements: $(UV)
	$(UV) lock
	$(EXPORT) > requirements.txt

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet "uv>=0.8"
