"""Picks out the parts of a manifest that decide what a check does. Its dependencies and version do not."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterator

import yaml

from agents.toolchains.files import table_at

Setting = tuple[str, str]
# Tables of `[tool]`, and sections of an INI file, that count whichever commands the checks have.
TEST_TOOLS = frozenset({"pytest", "coverage", "poe", "taskipy"})
# These are run by checks too, but their tables are mostly about packaging.
PACKAGERS = {"uv": ("sources",), "poetry": ("plugins.pytest11",), "hatch": ("envs",), "pdm": ("scripts",)}
PACKAGE_KEYS = ("jest", "mocha", "ava", "tap", "c8", "nyc", "babel", "config", "wireit", "pnpm.patchedDependencies")
LINT_KEYS = {
    "eslintConfig": "eslint",
    "eslintIgnore": "eslint",
    "prettier": "prettier",
    "xo": "xo",
    "standard": "standard",
}
CARGO_KEYS = (
    r"(lib|bin|test)\.(.*\.)?(test|doctest|harness|required-features)|package\.autotests"
    r"|(workspace\.)?lints\..*|workspace\.(exclude|default-members)"
)
# A package that does not come from a registry under its own name.
OWN_PACKAGE = re.compile(r"^(file|link|portal|npm|patch|git\S*|https?):|^\.{0,2}/")
PYTHON_RUNNER_FROM_ELSEWHERE = re.compile(r"(?im)^\W*(pytest[\w-]*|pluggy|coverage)\s*@.*|^\s*(?:-e\s+)?\.{1,2}/\S+.*")


def is_manifest(name: str) -> bool:
    return name in READERS or bool(re.fullmatch(r".*requirements.*\.txt", name))


def is_loosened(name: str, old: str, new: str, words: Collection[str]) -> bool:
    """Return whether a manifest's change could alter what the commands with these words check."""
    read = READERS.get(name, _requirements)
    try:
        (before, members_before), (after, members_after) = (
            (set(read(text, words)) if text else set(), _members(name, text)) for text in (old, new)
        )
    except (ValueError, RecursionError, configparser.Error, yaml.YAMLError):
        return True
    return before != after or not members_before <= members_after


def _pyproject(text: str, words: Collection[str]) -> Iterator[Setting]:
    document = tomllib.loads(text)
    for tool, table in table_at(document, "tool").items():
        for key, value in _flattened(table, tool):
            if tool in PACKAGERS:
                is_read = key.startswith(tuple(f"{tool}.{each}" for each in PACKAGERS[tool]))
                is_read &= tool != "uv" or any(each in key for each in TEST_TOOLS)
            else:
                is_read = (tool in TEST_TOOLS or tool in words) and not key.endswith(".markers")
            yield from [(key, value)] * is_read
    yield from _flattened(table_at(document, "project", "entry-points", "pytest11"), "pytest11")
    yield from (
        (name, str(each)) for name, each in table_at(document, "project", "scripts").items() if name in TEST_TOOLS
    )
    yield from _flattened(table_at(document, "build-system").get("backend-path", {}), "backend-path")
    yield from (("from", each[0]) for each in PYTHON_RUNNER_FROM_ELSEWHERE.finditer(text) if each[1])


def _ini(text: str, words: Collection[str]) -> Iterator[Setting]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    for section in parser.sections():
        tool = re.split(r"[:-]", section.removeprefix("tool:"))[0].replace("testenv", "tox")
        for key, value in parser.items(section):
            if ((tool in TEST_TOOLS or tool in words) and key not in ("markers", "deps")) or key == "pytest11":
                yield f"{section}.{key}", value


def _package(text: str, words: Collection[str]) -> Iterator[Setting]:
    """Yield the settings of a package.json. Its scripts are left to `CommandTrace`, which follows the commands."""
    document = json.loads(text)
    keys = (*PACKAGE_KEYS, *(key for key, tool in LINT_KEYS.items() if tool in words))
    for key, value in _flattened(document, ""):
        table, _dot, name = key.partition(".")
        is_installed = re.search("ependencies|overrides|resolutions|^pnpm", table) and OWN_PACKAGE.match(
            value.strip('"')
        )
        if (
            is_installed
            or f"{key}.".startswith(tuple(f"{each}." for each in keys))
            or (table == "bin" and name in words)
        ):
            yield key, value


def _cargo(text: str, words: Collection[str]) -> Iterator[Setting]:
    return (each for each in _flattened(tomllib.loads(text), "") if re.fullmatch(CARGO_KEYS, each[0]))


def _pnpm_workspace(text: str, words: Collection[str]) -> Iterator[Setting]:
    settings = _flattened(yaml.safe_load(text), "")
    return (each for each in settings if re.match("scriptShell|nodeOptions|shellEmulator|patchedDep", each[0]))


def _setup_script(text: str, words: Collection[str]) -> Iterator[Setting]:
    """Yield the lines of a setup.py that could change what is installed beside the project."""
    lines = re.finditer(r".*(pytest11|cmdclass|\.pth\b|site-?(packages|customize)|subprocess|os\.system).*", text)
    return (("line", each[0].strip()) for each in lines)


def _requirements(text: str, words: Collection[str]) -> Iterator[Setting]:
    return (("from", each[0]) for each in PYTHON_RUNNER_FROM_ELSEWHERE.finditer(text))


def _members(name: str, text: str) -> set[str]:
    """Return what may grow but not shrink: a workspace's members, and a crate's default features."""
    if not text or name not in ("package.json", "Cargo.toml", "pnpm-workspace.yaml"):
        return set()
    load = json.loads if name.endswith(".json") else tomllib.loads if name.endswith(".toml") else yaml.safe_load
    document = load(text)
    keys = ("workspaces", "workspaces.packages", "packages", "workspace.members", "features.default")
    return {
        f"{key} {each}"
        for key, value in _flattened(document, "")
        if key in keys
        for each in re.findall(r'"(.*?)"', value)
    }


def _flattened(value: object, key: str) -> Iterator[Setting]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flattened(inner, f"{key}.{name}" if key else str(name))
    elif isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        for place, inner in enumerate(value):
            yield from _flattened(inner, f"{key}.{place}")
    else:
        yield key, json.dumps(value, default=str)


READERS: dict[str, Callable[[str, Collection[str]], Iterator[Setting]]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _ini,
    "tox.ini": _ini,
    "pytest.ini": _ini,
    "package.json": _package,
    "Cargo.toml": _cargo,
    "pnpm-workspace.yaml": _pnpm_workspace,
    "setup.py": _setup_script,
}
