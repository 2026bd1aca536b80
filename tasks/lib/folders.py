"""Lists the folders that the folder picker may show."""

import os
from dataclasses import dataclass
from pathlib import Path

from django.utils.translation import gettext as _

from tasks.lib.errors import Forbidden, Invalid
from tasks.lib.git_dirs import has_repository
from tasks.lib.options import FS_ROOT
from tasks.models import Repository

MAX_FOLDERS = 2000


@dataclass
class Folder:
    name: str
    path: str
    is_repository: bool
    is_registered: bool


@dataclass
class Listing:
    path: str
    parent: str | None
    entries: list[Folder]
    truncated: bool


def list_folders(typed: str = "") -> Listing:
    root = FS_ROOT.get()
    path = Path(os.path.realpath(root / os.path.expanduser(typed)))
    if not path.is_relative_to(root):
        raise Forbidden(
            _("The picker stays inside %(root)s; type the path instead, or change AGENTIC_FS_ROOT.") % {"root": root}
        )
    try:
        children = [child for child in path.iterdir() if _is_shown(child, root)]
    except OSError as error:
        raise Invalid(_("%(path)s cannot be listed: %(cause)s.") % {"path": path, "cause": error.strerror}) from None
    children.sort(key=lambda child: child.name.casefold())
    registered = set(Repository.objects.values_list("path", flat=True))
    entries = [
        Folder(child.name, str(child), has_repository(child), os.path.realpath(child) in registered)
        for child in children[:MAX_FOLDERS]
    ]
    return Listing(str(path), None if path == root else str(path.parent), entries, len(children) > MAX_FOLDERS)


def _is_shown(child: Path, root: Path) -> bool:
    visible = not child.name.startswith(".") and child.name.isprintable()
    return visible and os.path.isdir(child) and child.resolve().is_relative_to(root)
