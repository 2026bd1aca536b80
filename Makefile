PYTHON ?= python3
BIN := .venv/bin
SHARING := -n 3 --dist loadgroup --no-loadscope-reorder
PYTEST := $(BIN)/pytest $(SHARING)
TOOLS := $(CURDIR)/.tools/agents/node_modules/.bin:$(CURDIR)/.tools/node/bin:$(CURDIR)/.tools/toolchains/node_modules/.bin:$(CURDIR)/.tools/bin

# A linked git worktree has a .git file. It keeps its data in ./.data, whatever the shell says.
ifeq ($(shell test -f .git && echo linked),linked)
unexport AGENTIC_DATA_DIR AGENTIC_WORKTREE_ROOT AGENTIC_TOKEN AGENTIC_API_URL AGENTIC_ACTOR
unexport AGENTIC_DATABASE_URL AGENTIC_QUEUE_URL AGENTIC_SHARED_SECRET
endif

.PHONY: run run-dev demo test test-extended test-all test-postgres test-agents lint format coverage docs bench peers agents toolchains more-toolchains reference diagrams messages requirements

run: .venv/base.installed
	@exec $(BIN)/agentic serve $(ARGS)

run-dev: .venv/base.installed
	@exec $(BIN)/agentic serve --reload $(ARGS)

demo: .venv/base.installed
	@exec $(BIN)/agentic demo $(ARGS)

test: .venv/dev.installed
	PATH="$(TOOLS):$$PATH" $(PYTEST) -m "not slow and not extended" $(ARGS)

test-extended: .venv/dev.installed
	PATH="$(TOOLS):$$PATH" $(PYTEST) -m "not slow and extended" $(ARGS)

test-all: .venv/dev.installed
	PATH="$(TOOLS):$$PATH" $(PYTEST) $(ARGS)

test-postgres: .venv/dev.installed
	PATH="$(TOOLS):$$PATH" AGENTIC_TEST_DATABASE=postgres $(PYTEST) $(ARGS)

# All five real agents, which need Node 22.19 or newer. It ends with the table that is in docs/agents.md.
test-agents: .venv/dev.installed agents
	PATH="$(TOOLS):$$PATH" CI=true AGENTIC_TEST_AGENTS="opencode pi claude codex gemini" \
		$(BIN)/pytest tests/agents/real_agents --junitxml .tools/agents.xml $(ARGS); \
		status=$$?; $(BIN)/python -m tests.agents.real_agents.table .tools/agents.xml; exit $$status

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

format: .venv/dev.installed
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# It also follows the servers, workers and commands that the tests start.
coverage: .venv/dev.installed
	rm -rf .tools/coverage && mkdir -p .tools/coverage
	PATH="$(TOOLS):$$PATH" COVERAGE_FILE=$(CURDIR)/.tools/coverage/data $(BIN)/coverage run -m pytest $(SHARING) -m "not slow" $(ARGS)
	export COVERAGE_FILE=.tools/coverage/data; $(BIN)/coverage combine -q && $(BIN)/coverage html && $(BIN)/coverage report --format total

docs: .venv/dev.installed
	$(BIN)/mkdocs $(or $(ARGS),serve) --strict --config-file docs/.site/mkdocs.yml

bench: .venv/dev.installed
	PATH="$(CURDIR)/.tools/peers/node_modules/.bin:$(TOOLS):$$PATH" $(BIN)/python -m tests.bench $(ARGS)

# For the benchmark against other trackers, acpx and ccusage. Taskwarrior comes from your system's packages.
peers:
	npm install --prefix .tools/peers --no-package-lock --no-audit --no-fund --ignore-scripts backlog.md@1.52.0 acpx@0.19.1 ccusage@18.0.11

# The real agents that tests use, at the versions in tests/agents-npm/package.json. AGENTS names some of them.
agents:
	mkdir -p .tools/agents
	PATH="$(TOOLS):$$PATH" npm install --prefix .tools/agents --no-package-lock --no-audit --no-fund \
		$$(node -p 'Object.entries(require("./tests/agents-npm/package.json").dependencies) \
			.filter(([name]) => !"$(AGENTS)" || "$(AGENTS)".split(" ").includes(name)) \
			.map((pin) => pin.join("@")).join(" ")')

# The package managers and the hook installer that tests prepare projects with, and srt. uv comes with the other packages.
toolchains:
	npm install --prefix .tools/toolchains --no-package-lock --no-audit --no-fund --ignore-scripts \
		pnpm@10.14.0 yarn@1.22.22 husky@9.1.7 @anthropic-ai/sandbox-runtime@0.0.78

# For the slow tests, which also need Go and Cargo from your system's packages.
more-toolchains: .venv/dev.installed
	npm install --prefix .tools/bun --no-package-lock --no-audit --no-fund --ignore-scripts bun@1
	cd .tools/bun/node_modules/bun && node install.js
	UV_TOOL_DIR=$(CURDIR)/.tools/uv UV_TOOL_BIN_DIR=$(CURDIR)/.tools/bin $(BIN)/uv tool install --quiet --python $(BIN)/python "poetry>=2,<3"
	ln -sf ../bun/node_modules/.bin/bun .tools/bin/bun

reference: .venv/base.installed
	$(BIN)/python -m agentic_site.client.cli.reference > docs/cli-reference.md

# Needs Graphviz.
diagrams: .venv/base.installed
	$(BIN)/python manage.py draw_models --settings tests.settings

# Needs gettext. It adds new strings to the catalogues, and compiles those. Run it again after translating them.
messages: .venv/dev.installed
	$(BIN)/python manage.py makemessages --all --no-wrap --no-location --no-obsolete --ignore tests --settings tests.settings
	$(BIN)/python manage.py compilemessages --ignore .venv --ignore .tools --settings tests.settings

# Needs uv. Run it after changing the dependencies in pyproject.toml.
requirements:
	uv pip compile -q --universal --python-version 3.11 --custom-compile-command "make requirements" \
		pyproject.toml -o requirements/base.txt
	uv pip compile -q --universal --python-version 3.11 --custom-compile-command "make requirements" \
		pyproject.toml --extra dev --extra tray --extra docs -c requirements/base.txt -o requirements/dev.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"Agentic needs Python 3.11 or newer. Name one: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/%.installed: requirements/%.txt pyproject.toml | $(BIN)/pip
	@echo "Installing requirements/$*.txt into .venv"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $<
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps -e .
	@touch $@
