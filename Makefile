# Every target sets up what it needs. PYTHON=... chooses the interpreter for a new .venv.

BIN := .venv/bin
DEMO := build/demo
DEMO_INPUTS := examples/perf/perf.txt.gz examples/pytorch/gpu/trace.json.gz \
	examples/pytorch/cpu examples/python/profile.prof examples/mpi/imbalanced
BENCHMARKS := run steps long_archive year
# Variables also reach the build backend's own environment: the first in old pips, the second in new.
PIP_INSTALL := PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt \
	$(BIN)/python -m pip install --quiet --disable-pip-version-check

ifeq ($(shell uname),Darwin)
# The browsers are not on PATH there, nor Homebrew's Pango on the library path. That is set on each
# command, because macOS drops DYLD_ variables when it starts a shell.
export CHROMIUM ?= /Applications/Google Chrome.app/Contents/MacOS/Google Chrome
export FIREFOX ?= /Applications/Firefox.app/Contents/MacOS/firefox
WITH_PANGO := DYLD_FALLBACK_LIBRARY_PATH=/opt/homebrew/lib:/usr/local/lib:/usr/lib
endif

.PHONY: help demo test quick lint docs bench pins clean
.NOTPARALLEL:

help:
	@echo "make demo    build $(DEMO)/report.html, .pdf and .json from examples/"
	@echo "make test    run all tests, those in a browser too"
	@echo "make quick   run the tests that are not marked slow, in about a minute"
	@echo "make lint    run ruff, mypy and tsc"
	@echo "make docs    write the lists in docs/reference/ from the declarations in the source"
	@echo "make bench   measure time, memory and the regression gate against their goals"
	@echo "make pins    write constraints.txt anew, with the latest releases"
	@echo "make clean   remove build/ and dist/"

demo: .venv/.installed
	@scripts/system-packages.sh pango fonts
	@mkdir -p $(DEMO)
	$(WITH_PANGO) $(BIN)/reportgen build $(DEMO_INPUTS) \
		--title "Five slow programs" --notes examples/notes.md \
		-o $(DEMO)/report.html --pdf $(DEMO)/report.pdf --json $(DEMO)/report.json

test: .venv/.installed-dev node_modules/.installed
	@scripts/system-packages.sh pango fonts browser firefox poppler git cc
	@if command -v apt-get >/dev/null; then scripts/system-packages.sh profilers sshd; fi
	@scripts/install-actionlint.sh
	@$(BIN)/python -m compileall -q reportgen
	$(WITH_PANGO) $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile

quick: .venv/.installed-dev
	@scripts/system-packages.sh pango fonts poppler git cc node
	@$(BIN)/python -m compileall -q reportgen
	$(WITH_PANGO) $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile -m "not slow"

lint: .venv/.installed-dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	node_modules/.bin/tsc --project tsconfig.json

docs: .venv/.installed
	$(BIN)/python scripts/generate_reference.py

bench: .venv/.installed-dev
	@scripts/system-packages.sh pango fonts browser
	@status=0; for script in $(BENCHMARKS); do \
		$(WITH_PANGO) $(BIN)/python benchmarks/$$script.py || status=1; echo; \
	done; exit $$status

pins:
	scripts/pin-versions.sh

clean:
	rm -rf build dist

$(BIN)/pip:
	@scripts/system-packages.sh venv
	"$$(scripts/find-python.sh)" -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP_INSTALL) -e .
	@$(BIN)/python -m compileall -q reportgen
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP_INSTALL) -e ".[dev]"
	@touch $@ .venv/.installed

node_modules/.installed: package.json
	@scripts/system-packages.sh node
	npm install --no-package-lock --no-audit --no-fund
	@touch $@
