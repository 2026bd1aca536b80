"""A backup's zip file: the database, the other files, and a manifest of what a zip cannot say."""

import json
import os
import shutil
import stat
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from agentic_site.database.configuration import FILE_NAME
from agentic_site.import_export.backup_contents import Contents, LinkedWorktree
from tasks.lib.errors import Refused

MANIFEST = ".backup.json"
MOST_PASSES = 3


@dataclass
class Manifest:
    """What a backup says of itself. The first release wrote no manifest, so its backups get these defaults."""

    data_dir: str = ""
    # Which database a daily backup is of. Only later backups of that database replace it.
    daily_of: str = ""
    roots: dict[str, str] = field(default_factory=dict)
    worktrees: dict[str, LinkedWorktree] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    # The true names of members whose names are not UTF-8.
    renamed: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)


def write(draft: Path, database: Path, target: Path, daily_of: str = "", keep_free: int = 0) -> Manifest:
    """Write the archive that will become `target` to `draft`, whose folder is scratch."""
    contents, manifest = Contents(), Manifest(str(settings.DATA_DIR), daily_of)
    with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        require_room(draft.parent, database.stat().st_size, keep_free)
        archive.write(database, FILE_NAME)
        saved = {MANIFEST}
        for _pass in range(MOST_PASSES):  # Where a file went missing, git may have packed it into a new one.
            has_missed = False
            for path, name in contents.paths():
                if name not in saved and path != target and not path.is_relative_to(draft.parent):
                    saved.add(name)
                    try:
                        _add(archive, path, name, manifest, keep_free)
                    except (FileNotFoundError, NotADirectoryError):
                        has_missed = True
                    except PermissionError:
                        contents.left_out.add(str(path))
            if not has_missed:
                break
        manifest.roots, manifest.worktrees = contents.roots, contents.worktrees
        manifest.left_out = sorted(map(_printable, contents.left_out))
        archive.writestr(MANIFEST, json.dumps(asdict(manifest)))
    return manifest


def require_room(folder: Path, size: int, keep_free: int) -> None:
    if keep_free and shutil.disk_usage(folder).free - size < keep_free:
        cause = _("The disk of %(folder)s has too little room; free some, or keep fewer daily backups.")
        raise Refused(cause % {"folder": settings.DATA_DIR})


def manifest_of(archive: zipfile.ZipFile) -> Manifest:
    facts = json.loads(archive.read(MANIFEST)) if MANIFEST in archive.namelist() else {}
    worktrees = {name: LinkedWorktree(**each) for name, each in facts.pop("worktrees", {}).items()}
    return Manifest(**facts, worktrees=worktrees)


def unpack(path: Path, to: Path) -> Manifest:
    with zipfile.ZipFile(path) as archive:
        archive.getinfo(FILE_NAME)
        if sum(each.file_size for each in archive.infolist()) > shutil.disk_usage(to).free:
            raise Refused(_("The disk has no room to unpack %(path)s; nothing was changed.") % {"path": path})
        manifest = manifest_of(archive)
        for member in [each for each in archive.infolist() if each.filename != MANIFEST]:
            target = _inside(to, manifest.renamed.get(name := member.filename.rstrip("/"), name))
            if member.is_dir():
                target.mkdir(exist_ok=True)
                continue
            with archive.open(member) as packed, target.open("wb") as file:
                shutil.copyfileobj(packed, file)
            target.chmod(member.external_attr >> 16 & 0o755 | 0o600)
    for name, link in manifest.links.items():
        _inside(to, name).symlink_to(link)
    (to / FILE_NAME).chmod(0o600)
    return manifest


def _add(archive: zipfile.ZipFile, path: Path, name: str, manifest: Manifest, keep_free: int) -> None:
    facts = path.lstat()
    if stat.S_ISLNK(facts.st_mode):
        manifest.links[name] = os.readlink(path)
    elif stat.S_ISDIR(facts.st_mode) or stat.S_ISREG(facts.st_mode):  # Not a socket or a pipe.
        if (printable := _printable(name)) != name:
            manifest.renamed[printable] = name
        require_room(Path(str(archive.filename)).parent, facts.st_size, keep_free)
        # Git has compressed its objects already.
        archive.write(path, printable, zipfile.ZIP_STORED if "/objects/" in name else None)


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _inside(folder: Path, name: str) -> Path:
    """Return where a member goes, with its folder made."""
    if not Path(os.path.realpath(target := folder / name)).is_relative_to(folder):
        raise zipfile.BadZipFile(f"{name} leads outside it")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target
