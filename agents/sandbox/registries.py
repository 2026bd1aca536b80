"""The hosts that a project's packages come from. Only the user's settings and checkout say so, never the work."""

import contextlib
import os
import re
from pathlib import Path
from string import Template

from agents.sandbox.registry_settings import sources_in
from agents.sandbox.state import places_in
from agents.toolchains.table import TOOLCHAINS
from tasks.git import ask_git

PUBLIC_HOSTS = tuple(dict.fromkeys(host for row in TOOLCHAINS for host in row.hosts))
URL = re.compile(r"https?://[^\s\"',|]+")
LOCKFILES = (
    *(name for row in TOOLCHAINS for name in row.lockfiles),
    *("*requirements*.txt", ".pre-commit-config.yaml", ".npmrc", "Gemfile.lock"),
)
# A line of those that says where a package is fetched from. Others name its home page, or where to give money.
FETCHED_FROM = (
    r'(resolved"?:?|tarball:|(registry|git|source) =|repo:|remote:|^url =|-url[ =]| @) *"?([a-z]+\+)?https?://[^/"]+'
)


def user_settings(env: dict[str, str]) -> dict[Path, str]:
    """The user's files that name registries, with their texts."""
    named = (Template(each).safe_substitute(env | places_in(env)) for row in TOOLCHAINS for each in row.settings)
    texts = {}
    for path in map(Path, filter(os.path.isabs, named)):
        with contextlib.suppress(OSError):
            texts[path] = path.read_text(errors="surrogateescape")
    return texts


def configured_urls(env: dict[str, str]) -> list[str]:
    """The registries that settings and variables name."""
    system = (path.read_text(errors="replace") for path in map(Path, ("/etc/pip.conf", "/etc/npmrc")) if path.is_file())
    sources = sources_in([*user_settings(env).values(), *system], env)
    return [url for each in sources for url in URL.findall(each["value"])]


def locked_urls(checkout: str) -> list[str]:
    """Where the lockfiles of the user's HEAD fetch from."""
    specs = [f":(glob)**/{name}" for name in LOCKFILES]
    return [*{*URL.findall(ask_git(checkout, "grep", "-hoIE", FETCHED_FROM, "HEAD", "--", *specs))}]
