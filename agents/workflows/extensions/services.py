"""Adding, updating and removing extensions. Each is copied in, so an edit in a repository changes nothing that runs."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.processes.environment import inherited_environment
from agents.workflows.catalog import Catalog
from agents.workflows.extensions import discovery
from agents.workflows.extensions.host import GROUP
from agents.workflows.extensions.models import Extension
from tasks.lib import provenance
from tasks.lib.errors import Invalid, NotFound, Refused, find
from tasks.lib.locks import locked
from tasks.models import Repository
from tasks.services.timeline import record

PIP = "pip:"
PIP_SECONDS = 600
MAX_FILE = 5_000_000
NAME = re.compile(r"[^\W_][\w-]{0,49}")
TEMPLATE = Path(__file__).with_name("template.py.txt")


def add_extension(origin: str, repository_id: int | None = None, replacing: Extension | None = None) -> Extension:
    """Copy in a Python file, or install `pip:` and what pip takes. One that does not load changes nothing."""
    provenance.require_person(_("Only a person can add an extension."))
    folder, origin = _folder(repository_id), origin.strip()
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        new = _install(origin, Path(scratch)) if origin.startswith(PIP) else _copy(origin, Path(scratch))
        discovery.read(new)
        if new.error:
            raise Invalid(
                _("%(name)s does not load, so nothing was changed. %(cause)s") % {"name": new, "cause": new.error}
            )
        place = folder / Path(new.location).relative_to(scratch)
        with locked("extensions"):
            old = Extension.objects.filter(location=str(place)).first()
            if os.path.lexists(place) and (not old or (old != replacing and old.origin != origin)):
                raise Refused(_("There is an extension %(name)s already; remove it first.") % {"name": new})
            _put_aside(place)
            place.parent.mkdir(exist_ok=True)
            os.rename(new.location, place)
            new.pk, new.repository_id, new.origin = old.pk if old else None, repository_id, origin
            new.location, new.stamp = str(place), discovery.stamp_of(place)
            discovery.store(new)
    return new


def update_extension(extension: Extension) -> Extension:
    """Add an extension again from its origin. One that has none is only read again."""
    provenance.require_person(_("Only a person can update an extension."))
    if (
        extension.origin
        and not extension.origin.startswith(PIP)
        and not os.path.isfile(os.path.expanduser(extension.origin))
    ):
        raise Refused(
            _("It was added from %(path)s, which is gone. Agentic’s copy still works.") % {"path": extension.origin}
        )
    if extension.origin:
        return add_extension(extension.origin, extension.repository_id, replacing=extension)
    discovery.read(extension)
    discovery.store(extension)
    return extension


def remove_extension(extension: Extension) -> str:
    """Remove an extension, and return where its files are kept."""
    provenance.require_person(_("Only a person can remove an extension."))
    if extension.kind == Extension.Kind.INSTALLED:
        raise Refused(_("%(name)s is installed beside Agentic; uninstall its package there.") % {"name": extension})
    with locked("extensions"):
        kept = _put_aside(Path(extension.location))
        with transaction.atomic():
            record("extension_removed", _("Removed the extension %(name)s") % {"name": extension}, kept=kept)
            extension.delete()
    return kept


def new_extension(name: str, repository_id: int | None = None) -> Extension:
    """Write a working file to start from, with a tool and a workflow of that name."""
    provenance.require_person(_("Only a person can add an extension."))
    if not NAME.fullmatch(name := name.strip().removesuffix(".py")):
        raise Invalid(_("“%(name)s” cannot be a name; use up to 50 letters, digits, “-” and “_”.") % {"name": name})
    if os.path.lexists(path := _folder(repository_id) / f"{name}.py"):
        raise Refused(_("There is an extension %(name)s already; remove it first.") % {"name": name})
    if name in (catalog := Catalog(repository_id)).workflows or name in catalog.tools:
        raise Refused(_("There is a workflow or tool “%(name)s” already; pick another name.") % {"name": name})
    path.write_text(TEMPLATE.read_text().replace("NAME", name), encoding="utf-8")
    discovery.scan()
    return Extension.objects.get(location=str(path))


def find_extension(name: str, repository_id: int | None = None) -> Extension:
    discovery.scan()
    if found := Extension.objects.filter(name=name, repository=repository_id).first():
        return found
    raise NotFound(_("There is no extension “%(name)s”; a repository’s own needs --local.") % {"name": name})


def _folder(repository_id: int | None) -> Path:
    folder = discovery.folder_for(repository_id and find(Repository, repository_id).pk)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _copy(origin: str, scratch: Path) -> Extension:
    path = Path(os.path.expanduser(origin))
    if not path.is_absolute() or path.suffix != ".py" or not os.path.isfile(path):
        raise Invalid(
            _("%(path)s is no Python file; give a .py file’s full path, or pip: and a package.") % {"path": origin}
        )
    if not NAME.fullmatch(path.stem) or path.stat().st_size > MAX_FILE:
        raise Invalid(_("An extension’s file has at most 5 MB, and a name of letters, digits, “-” and “_”."))
    try:
        shutil.copyfile(path, scratch / path.name)
    except OSError as error:
        raise Invalid(_("%(path)s cannot be read: %(cause)s.") % {"path": path, "cause": error.strerror}) from None
    return Extension(name=path.stem, kind=Extension.Kind.FILE, location=str(scratch / path.name))


def _install(origin: str, scratch: Path) -> Extension:
    """Install a package into a folder of its own, so that its requirements cannot change Agentic's."""
    target = scratch / discovery.PACKAGES / "new"
    pip = [sys.executable, "-I", "-m", "pip", "install", "--no-input", "--disable-pip-version-check", "--quiet"]
    try:
        result = subprocess.run(
            [*pip, "--target", str(target), "--", origin.removeprefix(PIP)],
            cwd=scratch,
            env=inherited_environment(),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PIP_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Refused(_("pip did not finish in ten minutes.")) from None
    if result.returncode:
        raise Invalid(_("pip could not install it: %(cause)s") % {"cause": result.stderr.strip()[-1000:]})
    names = [each.name for each in metadata.distributions(path=[str(target)]) if each.entry_points.select(group=GROUP)]
    if not names:
        raise Invalid(_("That package has no entry point in the group “%(group)s”.") % {"group": GROUP})
    name = re.sub(r"[^\w-]+", "-", min(names))
    return Extension(name=name, kind=Extension.Kind.PACKAGE, location=str(target.rename(target.with_name(name))))


def _put_aside(path: Path) -> str:
    """Move an extension's files to `removed`, since they may hold edits that are nowhere else. Return the path."""
    if not os.path.lexists(path):
        return ""
    (folder := discovery.folder_for(None) / "removed").mkdir(exist_ok=True)
    return str(path.rename(folder / f"{timezone.localtime():%Y%m%d-%H%M%S-%f}_{path.name}"))
