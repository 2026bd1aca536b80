"""Finding the extensions that there are, and reading those that have changed. No repository is looked in."""

import re
import textwrap
from collections.abc import Iterator
from functools import lru_cache
from importlib import metadata
from pathlib import Path

import yaml
from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from agents.workflows.extensions import host_client
from agents.workflows.extensions.host import GROUP
from agents.workflows.extensions.models import Extension
from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject
from tasks.lib.locks import locked
from tasks.lib.text import storable
from tasks.models import Repository
from tasks.services.timeline import record

PACKAGES = "packages"


def folder_for(repository_id: int | None) -> Path:
    top = settings.DATA_DIR / "extensions"
    return top / "repositories" / str(repository_id) if repository_id else top


def scan(is_thorough: bool = False) -> None:
    """Read new and changed extensions, outside any transaction. `is_thorough` also rereads the installed packages."""
    if is_thorough:
        _installed.cache_clear()
    with locked("extensions"):
        known = {each.location: each for each in Extension.objects.defer("tools", "workflows")}
        present = {each.location: each for each in _present()}
        for location, found in present.items():
            if location not in known or known[location].stamp != found.stamp:
                found.pk, found.origin = (
                    (known[location].pk, known[location].origin) if location in known else (None, "")
                )
                read(found)
                store(found)
        if gone := known.keys() - present.keys():
            with transaction.atomic():
                Extension.objects.filter(location__in=gone).delete()


def read(extension: Extension) -> None:
    try:
        answer, extension.error = host_client.describe(extension), ""
    except Refused as cause:
        answer, extension.error = {"tools": [], "workflows": []}, str(cause)
    extension.tools = answer["tools"]
    extension.workflows = [
        {"place": Path(each["place"]).name, "source": storable(_as_yaml(each))} for each in answer["workflows"]
    ]


@transaction.atomic
def store(extension: Extension) -> None:
    extension.save()
    message = (
        _("The extension %(name)s is broken. %(cause)s") if extension.error else _("Loaded the extension %(name)s")
    )
    record("extension_loaded", message % {"name": extension, "cause": extension.error}, extension_id=extension.pk)


def stamp_of(path: Path) -> str:
    facts = path.stat()
    return f"{facts.st_ino}-{facts.st_size}-{facts.st_mtime_ns}"


def _present() -> Iterator[Extension]:
    for name, location, version in _installed():
        yield Extension(name=name, kind=Extension.Kind.INSTALLED, location=location, stamp=version)
    ids = [
        int(each.name) for each in folder_for(None).glob("repositories/*") if re.fullmatch(r"[0-9]{1,18}", each.name)
    ]
    for repository_id in [None, *(Repository.objects.filter(pk__in=ids).values_list("pk", flat=True) if ids else [])]:
        folder = folder_for(repository_id)
        for kind, pattern in ((Extension.Kind.FILE, "[!._]*.py"), (Extension.Kind.PACKAGE, f"{PACKAGES}/[!.]*/")):
            for path in sorted(folder.glob(pattern)):
                if path.exists() and storable(str(path)) == str(path):
                    facts = {"location": str(path), "stamp": stamp_of(path), "repository_id": repository_id}
                    yield Extension(name=path.name.removesuffix(".py"), kind=kind, **facts)


@lru_cache(1)
def _installed() -> list[tuple[str, str, str]]:
    points = metadata.entry_points(group=GROUP)
    return [
        (each.name, f"{each.dist.locate_file('')}|{each.module}:{each.attr or ''}", each.dist.version)
        for each in points
        if each.dist
    ]


def _as_yaml(given: JsonObject) -> str:
    if given["source"]:
        return textwrap.dedent(str(given["source"])).strip() + "\n"
    return yaml.safe_dump(given["fields"], sort_keys=False, allow_unicode=True, width=120)
