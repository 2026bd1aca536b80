"""The toolchains that Agentic knows. To add one, add a row to `TOOLCHAINS`."""

import re
from collections.abc import Iterator

from agents.toolchains import node, python
from agents.toolchains.base import LINT, SETUP, TESTS, TYPES, Command, Toolchain, has
from agents.toolchains.files import ProjectFiles, table_at

MAKEFILES = ("GNUmakefile", "Makefile", "makefile")
PYTHON_HOSTS = ("pypi.org", "files.pythonhosted.org")
NODE_HOSTS = ("registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "nodejs.org", "jsr.io", "npm.jsr.io")
# Not `install`, which by custom writes to the system.
MAKE_TARGETS = {
    SETUP: ("setup", "bootstrap", "deps", "install-dev", "dev-install"),
    TESTS: ("test", "tests", "check"),
    LINT: ("lint",),
    TYPES: ("typecheck", "type-check", "types", "mypy"),
}


def has_cargo_workspace(files: ProjectFiles) -> bool:
    return "workspace" in table_at(files.parsed("Cargo.toml"))


def cargo_commands(files: ProjectFiles) -> Iterator[Command]:
    every = " --workspace" * has_cargo_workspace(files)
    yield Command(SETUP, "cargo fetch" + " --locked" * ("Cargo.lock" in files), files.first("Cargo.lock", "Cargo.toml"))
    yield Command(TESTS, f"cargo test{every}", "Cargo.toml")
    yield Command(LINT, f"cargo clippy{every}", "Cargo.toml")


def go_commands(files: ProjectFiles) -> Iterator[Command]:
    yield Command(SETUP, "go mod download", "go.mod")
    yield Command(TESTS, "go test ./...", "go.mod")
    yield Command(LINT, "go vet ./...", "go.mod")


def make_commands(files: ProjectFiles) -> Iterator[Command]:
    source = files.first(*MAKEFILES)
    rules = re.findall(r"^(\w[\w. -]{0,200})::?(?![:=])", files.text(source), re.MULTILINE)
    targets = {name for rule in rules for name in rule.split()}
    for purpose, names in MAKE_TARGETS.items():
        yield from (Command(purpose, f"make {name}", source) for name in names if name in targets)


def node_row(manager: str, variables: tuple[str, ...], folders: tuple[str, ...], *settings: str) -> Toolchain:
    return Toolchain(
        manager,
        "JavaScript",
        manager,
        node.uses(manager),
        node.commands,
        inputs=(node.MANIFEST, *node.LOCKFILES[manager], "pnpm-workspace.yaml"),
        lockfiles=node.LOCKFILES[manager],
        has_workspace=lambda files: bool(node.workspace_file(files)),
        cache_variables=variables,
        cache_folders=folders,
        settings=settings,
        hosts=NODE_HOSTS,
    )


TOOLCHAINS = (
    Toolchain(
        "uv",
        "Python",
        "uv",
        python.uses_uv,
        python.uv_commands,
        inputs=("uv.lock", "pyproject.toml"),
        lockfiles=("uv.lock",),
        has_workspace=python.has_workspace,
        cache_variables=("UV_CACHE_DIR",),
        cache_folders=("$XDG_DATA_HOME/uv/python",),
        settings=("$XDG_CONFIG_HOME/uv/uv.toml", "$UV_CONFIG_FILE"),
        hosts=(*PYTHON_HOSTS, "releases.astral.sh"),
    ),
    Toolchain(
        "Poetry",
        "Python",
        "poetry",
        python.uses_poetry,
        python.poetry_commands,
        inputs=("poetry.lock", "pyproject.toml"),
        lockfiles=("poetry.lock",),
        cache_variables=("POETRY_CACHE_DIR",),
        settings=("$XDG_CONFIG_HOME/pypoetry/config.toml", "$XDG_CONFIG_HOME/pypoetry/auth.toml"),
        hosts=PYTHON_HOSTS,
    ),
    Toolchain(
        "pip",
        "Python",
        "python3",
        python.uses_pip,
        python.pip_commands,
        inputs=("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "requirements/*.txt"),
        cache_variables=("PIP_CACHE_DIR",),
        settings=("$XDG_CONFIG_HOME/pip/pip.conf", "$HOME/.pip/pip.conf", "$PIP_CONFIG_FILE", "$HOME/.netrc"),
        hosts=PYTHON_HOSTS,
        has_workspace=python.has_workspace,
        is_fallback=True,
    ),
    node_row(
        "pnpm",
        ("npm_config_store_dir", "pnpm_config_store_dir"),
        ("$XDG_CACHE_HOME/pnpm", "$XDG_DATA_HOME/pnpm/.tools"),
        "$XDG_CONFIG_HOME/pnpm/rc",
    ),
    node_row("yarn", ("YARN_CACHE_FOLDER", "YARN_GLOBAL_FOLDER"), (), "$HOME/.yarnrc", "$HOME/.yarnrc.yml"),
    node_row("bun", ("BUN_INSTALL_CACHE_DIR",), (), "$HOME/.bunfig.toml", "$XDG_CONFIG_HOME/.bunfig.toml"),
    node_row(
        "npm",
        ("npm_config_cache",),
        ("$XDG_CACHE_HOME/node/corepack/v1", "$XDG_CACHE_HOME/node-gyp"),
        *("$HOME/.npmrc", "$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig"),
    ),
    Toolchain(
        "Cargo",
        "Rust",
        "cargo",
        has("Cargo.toml"),
        cargo_commands,
        inputs=("Cargo.lock", "Cargo.toml"),
        lockfiles=("Cargo.lock",),
        has_workspace=has_cargo_workspace,
        cache_folders=("$CARGO_HOME/registry", "$CARGO_HOME/git"),
        settings=("$CARGO_HOME/config.toml", "$CARGO_HOME/config", "$CARGO_HOME/credentials.toml"),
        hosts=("index.crates.io", "static.crates.io", "static.rust-lang.org"),
    ),
    Toolchain(
        "Go",
        "Go",
        "go",
        has("go.mod"),
        go_commands,
        inputs=("go.mod", "go.sum"),
        lockfiles=("go.mod",),
        cache_variables=("GOMODCACHE", "GOCACHE"),
        settings=("$XDG_CONFIG_HOME/go/env",),
        hosts=("proxy.golang.org", "sum.golang.org"),
    ),
    # Beside another toolchain, it adds only checks. Its row also has what belongs to no one language.
    Toolchain(
        "Make",
        "",
        "make",
        has(*MAKEFILES),
        make_commands,
        inputs=("Gemfile.lock", "composer.lock", "Pipfile.lock", "pdm.lock", "mix.lock", "deno.lock", "flake.lock"),
        cache_folders=("$XDG_CACHE_HOME/pre-commit", "$XDG_CACHE_HOME/prek"),
        hosts=(
            *("rubygems.org", "index.rubygems.org", "repo.packagist.org", "repo.hex.pm", "conda.anaconda.org"),
            *("repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "services.gradle.org"),
            *("codeload.github.com", "objects.githubusercontent.com", "release-assets.githubusercontent.com"),
        ),
    ),
)
