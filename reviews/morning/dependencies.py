"""Names the packages that a change adds to a project's manifests."""

import json
import re
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatch

from agents.toolchains.table import TOOLCHAINS
from reviews.diffs.blobs import read_blob
from reviews.diffs.comparisons import FileChange
from tasks.lib.errors import Refused

PATTERNS = {each for toolchain in TOOLCHAINS for each in toolchain.inputs}
# The keys under which package.json, pyproject.toml and Cargo.toml list packages.
LISTS = re.compile(r"(.*-|dev|peer|optional)?dependencies|dependency-groups|requires", re.IGNORECASE)
REQUIREMENT = re.compile(r"^\s*([A-Za-z0-9][\w.-]*)", re.MULTILINE)
GO_MODULE = re.compile(r"^\s*(?:require\s+)?(\S+\.\S+)\s+v\d", re.MULTILINE)


def lists_packages(file: FileChange) -> bool:
    return any(fnmatch(file.name, each) or fnmatch(file.name, f"*/{each}") for each in PATTERNS)


def added_packages(store: str, file: FileChange) -> list[str]:
    """Return the names that only the new side of a manifest has. A lockfile or a broken manifest gives none."""
    if not file.name.endswith(("package.json", ".toml", ".txt", "go.mod")):
        return []
    try:
        old, new = (
            _names(file.name, read_blob(store, blob).decode()) if blob else set()
            for blob in (file.old_blob, file.new_blob)
        )
    except (Refused, ValueError, RecursionError):
        return []
    return sorted(new - old)


def _names(path: str, text: str) -> set[str]:
    if path.endswith((".txt", "go.mod")):
        return set((REQUIREMENT if path.endswith(".txt") else GO_MODULE).findall(text))
    return set(_listed(tomllib.loads(text) if path.endswith(".toml") else json.loads(text)))


def _listed(value: object, is_list: bool = False) -> Iterator[str]:
    if isinstance(value, list) and is_list:
        yield from (name for each in value if isinstance(each, str) for name in REQUIREMENT.findall(each)[:1])
    elif isinstance(value, dict):
        for key, inner in value.items():
            if is_list and not isinstance(inner, list):
                yield key
            else:  # A list inside a table of dependencies is a named group of them.
                yield from _listed(inner, is_list or bool(LISTS.fullmatch(key)))
