PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CLIENTS ?= $(VENV)/clients
WINDOWS ?= $(VENV)/windows

.PHONY: test test-hosts test-windows fuzz lint format bench bench-verdicts wheel

test: $(VENV)/ready
	$(BIN)/python -m pytest -n auto

# The real Claude Code, Codex, pi, OpenCode and Gemini CLI against a scripted model. Needs Linux, Node.js 20 and `ip`.
test-hosts: $(VENV)/ready $(CLIENTS)/ready
	PIXEL_RETRO_CLIENTS="$(abspath $(CLIENTS))" sh tests/hosts/offline.sh $(BIN)/python -m pytest -n 2 tests/hosts

# Windows' Python under Wine. Needs `wine` and `micromamba`.
test-windows: $(VENV)/ready $(WINDOWS)/ready
	PIXEL_RETRO_WINDOWS_PYTHON="$(abspath $(WINDOWS))/python.exe" $(BIN)/python -m pytest tests/windows

fuzz: $(VENV)/ready
	HYPOTHESIS_PROFILE=fuzz $(BIN)/python -m pytest -n auto

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: $(VENV)/ready
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench:
	$(PYTHON) bench/speed.py $(BENCH_HOME) $(BENCH_OPTIONS)

bench-verdicts:
	$(PYTHON) bench/verdicts.py

wheel: $(VENV)/ready
	$(BIN)/python -m hatchling build --target wheel

$(VENV)/ready: requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	touch $@

$(CLIENTS)/ready: tests/hosts/package.json | $(VENV)/ready
	mkdir -p $(CLIENTS)
	cp tests/hosts/package.json $(CLIENTS)
	cd $(CLIENTS) && npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel error
	touch $@

$(WINDOWS)/ready: | $(VENV)/ready
	rm -rf "$(WINDOWS)"
	micromamba create --yes --quiet --prefix "$(abspath $(WINDOWS))" --platform win-64 --override-channels --channel conda-forge python=3.11
	touch $@
