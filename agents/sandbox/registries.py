"""The hosts that a project's packages come from. Only the user's settings and checkout say so, never the work."""

import contextlib
import hashlib
import os
import re
from pathlib import Path
from string import Template
from uuid import uuid4

from django.conf import settings

from agents.sandbox.machine import places_in
from agents.sandbox.registry_settings import SOURCE, project_settings
from agents.toolchains.table import TOOLCHAINS
from tasks.lib.git import ask_git
from tasks.lib.secrets import LOGIN_IN_URL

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
    """Return the user's files that name registries, with their texts."""
    named = (Template(each).safe_substitute(env | places_in(env)) for row in TOOLCHAINS for each in row.settings)
    texts = {}
    for path in map(Path, filter(os.path.isabs, named)):
        with contextlib.suppress(OSError):
            texts[path] = path.read_text(errors="surrogateescape")
    return texts


def configured_urls(env: dict[str, str]) -> list[str]:
    """Return the registries that the user's settings and variables name."""
    system = (path.read_text(errors="replace") for path in map(Path, ("/etc/pip.conf", "/etc/npmrc")) if path.is_file())
    return _urls_in([*user_settings(env).values(), *system, *(f"{name}={value}" for name, value in env.items())])


def project_urls(checkout: str) -> list[str]:
    """Return the registries that the checkout's settings and lockfiles named when first used or last prepared.

    Work can land with no person, and must not allow a host by that.
    """
    if not (note := _note_of(checkout)).exists():
        specs = [f":(glob)**/{name}" for name in LOCKFILES]
        locked = URL.findall(ask_git(checkout, "grep", "-hoIE", FETCHED_FROM, "HEAD", "--", *specs))
        urls = {LOGIN_IN_URL.sub("", each) for each in (*locked, *_urls_in(project_settings(checkout)))}
        note.parent.mkdir(parents=True, exist_ok=True)
        (draft := note.with_name(uuid4().hex)).write_text("\n".join(urls), errors="replace")
        draft.replace(note)
    return note.read_text().split()


def forget_project_urls(checkout: str) -> None:
    _note_of(checkout).unlink(missing_ok=True)


def _note_of(checkout: str) -> Path:
    return settings.DATA_DIR / "registries" / hashlib.sha256(os.fsencode(checkout)).hexdigest()[:16]


def _urls_in(texts: list[str]) -> list[str]:
    return [url for text in texts for each in SOURCE.finditer(text) for url in URL.findall(each["value"])]
