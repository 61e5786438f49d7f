PYTHON ?= python3
BIN := .venv/bin
NODE_BIN := node_modules/.bin
CAN_APT := [ -f /etc/debian_version ] && ! grep -qi ubuntu /etc/os-release && [ "$$(id -u)" = 0 ]
# Or every server and worker that a test starts would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run quick test test-all test-oldest lint scripts bench format docs screenshots chromium firefox nginx llama

run: .venv/.run
	$(BIN)/tokviz serve $(ARGS)

quick: lint
	$(BIN)/pytest -n logical --quick $(ARGS)

test: lint scripts chromium
	$(BIN)/mypy
	$(BIN)/pytest -n logical -m "not exhaustive" $(ARGS)

test-all: test test-oldest firefox nginx llama .venv-all/.ready
	.venv-all/bin/pytest -n logical -m exhaustive $(ARGS)

# Without Gradio, as beside a trainer: the quick tests that need no page, then downloads from the Hub.
test-oldest: export PYTHONPATH = $(CURDIR)
test-oldest: .venv-oldest/.ready
	.venv-oldest/bin/pytest -n logical --quick --ignore tests/web --ignore tests/browser \
		--ignore tests/test_dependencies.py $(ARGS)
	.venv-oldest/bin/pytest tests/loading/hub/test_real_hub.py $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

scripts: node_modules/.ready
	$(NODE_BIN)/eslint .
	$(NODE_BIN)/prettier --check '**/*.js'
	$(NODE_BIN)/tsc

bench: .venv/.dev chromium
	$(BIN)/python -m benchmarks $(ARGS)

format: .venv/.dev node_modules/.ready
	$(NODE_BIN)/prettier --write --log-level warn '**/*.js'
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: .venv/.dev
	$(BIN)/python -m docs.cli_page
	$(BIN)/python -m docs.findings_page

screenshots: .venv/.dev chromium
	$(BIN)/python -m docs.screenshots

# Debian's build where it can be installed without asking; elsewhere, Playwright's own.
chromium: .venv/.dev
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || \
	if $(CAN_APT); then \
		apt-get update -q && apt-get install -qy --no-install-recommends \
			chromium fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji; \
	else $(BIN)/playwright install chromium; fi

firefox:
	@command -v firefox >/dev/null || command -v firefox-esr >/dev/null || \
	if $(CAN_APT); then apt-get update -q && apt-get install -qy --no-install-recommends firefox-esr; \
	else echo "The tests of the page in Firefox need it. Install it." >&2; exit 1; fi
	@command -v geckodriver >/dev/null || [ -x .cache/geckodriver/bin/geckodriver ] || \
	if command -v micromamba >/dev/null; then \
		micromamba create -qy -p "$(CURDIR)/.cache/geckodriver" -c conda-forge geckodriver; \
	else echo "The tests of the page in Firefox need geckodriver. Install it, or micromamba to get it." >&2; exit 1; fi

nginx:
	@command -v nginx >/dev/null || [ -x /usr/sbin/nginx ] || \
	if $(CAN_APT); then apt-get update -q && apt-get install -qy --no-install-recommends nginx-light curl; \
	else echo "The test of a reverse proxy needs nginx. Install it." >&2; exit 1; fi

llama:
	@command -v llama-server >/dev/null || [ -x .cache/llama/bin/llama-server ] || \
	if command -v micromamba >/dev/null; then \
		micromamba create -qy -p "$(CURDIR)/.cache/llama" -c conda-forge 'llama.cpp=*=cpu*'; \
	else echo "The tests of inference servers need llama-server. Install llama.cpp, or micromamba to get it." >&2; exit 1; fi

node_modules/.ready: package.json
	@command -v npm >/dev/null || \
	if $(CAN_APT); then apt-get update -q && apt-get install -qy --no-install-recommends nodejs npm; \
	else echo "The checks of JavaScript need Node.js 20 or later. Install it." >&2; exit 1; fi
	npm install --no-package-lock --no-audit --no-fund --loglevel error
	@touch $@

.venv/.run: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("tokviz needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -r requirements.txt -e .
	@touch $@

.venv/.dev: .venv/.run
	$(BIN)/python -m pip install -q -r requirements.txt -e '.[dev]'
	@touch $@

# Apart from .venv, where transformers would import PyTorch in every test that uses it.
# In two steps, since mistral-common needs an older NumPy than requirements.txt pins.
.venv-all/.ready: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv-all
	.venv-all/bin/python -m pip install -q -r requirements.txt
	.venv-all/bin/python -m pip install -q -e '.[dev,exhaustive]'
	@touch $@

# tokviz-slim is installed for its dependencies. The tests run on the checkout.
.venv-oldest/.ready: slim/pyproject.toml slim/oldest.txt
	$(PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/python -m pip install -q -r slim/oldest.txt './slim[dask]' \
		gguf hypothesis pandas psutil pytest pytest-xdist
	@touch $@
