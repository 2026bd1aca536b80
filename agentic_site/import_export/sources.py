"""Finds the files that hold tasks under a path. It reads none, so a source past the limit is refused at once."""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid

MAX_BYTES = 256 * 1024 * 1024
MAX_FILES = 250_000
WORKBOOKS = (".xlsx", ".xlsm")
SHEETS = (".csv", ".tsv", *WORKBOOKS)
BACKLOG_FOLDERS = ("tasks", "completed", "drafts", "archive/tasks", "archive/drafts", "milestones")
# Each tracker's folders in a project, and its files in there. The folder itself may be named too.
LAYOUTS = {
    "Backlog.md": (("backlog", ".backlog"), [f"{folder}/*.md" for folder in BACKLOG_FOLDERS]),
    "beads": ((".beads",), ["issues.jsonl"]),
    "Task Master": ((".taskmaster",), ["tasks/tasks.json", "tasks.json"]),
    "Octie": ((".octie",), ["project.json"]),
    "autosk": ((".autosk",), ["tasks/*/task.json", "tasks/*/comments.jsonl"]),
    "Taskwarrior": ((".task", "data"), ["taskchampion.sqlite3", "pending.data", "completed.data"]),
    "Agentic": (("tasks", ".agentic-tasks"), ["[0-9]*.md"]),
}


@dataclass
class Source:
    # Blank for a single file, whose content tells.
    tracker: str
    files: list[Path]

    @property
    def size(self) -> int:
        return sum(map(_unpacked_size, self.files))


def locate(path: Path) -> Source:
    if not os.path.isfile(path) and not os.path.isdir(path):
        raise Invalid(_("There is no file or folder %(path)s.") % {"path": path})
    source = Source("", [path]) if path.is_file() else _in_folder(path)
    require_size(source.size)
    return source


@contextmanager
def opened(path: Path) -> Iterator[Source]:
    """Locate a source. A zip archive is unpacked for as long as the block runs."""
    source = locate(path)
    if source.tracker or path.suffix.lower() != ".zip":
        yield source
        return
    with tempfile.TemporaryDirectory() as folder:
        source = _unpack(path, Path(folder, "outer").resolve())
        if source.files[0].suffix.lower() == ".zip":  # Notion wraps its archive in another.
            source = _unpack(source.files[0], Path(folder, "inner").resolve())
        yield source


def _unpack(path: Path, folder: Path) -> Source:
    folder.mkdir()
    try:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder, [name for name in archive.namelist() if not name.startswith("__MACOSX/")])
    except (zipfile.BadZipFile, zlib.error, OSError, RuntimeError, EOFError) as error:
        raise Invalid(_("%(name)s cannot be unpacked: %(cause)s.") % {"name": path.name, "cause": error}) from None
    source = _in_archive(folder, path.name)
    require_size(source.size)
    return source


def _in_archive(root: Path, name: str) -> Source:
    inside = list(root.iterdir())
    for folder in [root, *(inside if len(inside) == 1 else [])]:
        with suppress(Invalid):
            return _in_folder(folder)
    files = sorted(each for each in root.rglob("*") if each.is_file())
    # Notion writes each table twice: as its view shows it, and whole.
    twins = {each.with_stem(each.stem.removesuffix("_all")) for each in files if each.stem.endswith("_all")}
    sheets = [each for each in files if each.suffix.lower() in SHEETS and each not in twins]
    if len(found := sheets or files) == 1:
        return Source("", found)
    if sheets:
        names = ", ".join(each.name for each in sheets[:20])
        raise Invalid(
            _("%(name)s holds several sheets; unpack it, and name one of %(names)s.") % {"name": name, "names": names}
        )
    raise Invalid(
        _("%(name)s holds no one tracker’s tasks; unpack it and name a file, or for a backup use “agentic restore”.")
        % {"name": name}
    )


def _unpacked_size(path: Path) -> int:
    if path.suffix.lower() in (".zip", *WORKBOOKS):
        with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
            if len(archive.infolist()) > MAX_FILES:
                raise Invalid(_("It has more than 250,000 files; import it in parts."))
            return sum(each.file_size for each in archive.infolist())
    return path.stat().st_size


def require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Invalid(_("It is over the limit of 256 MB; import it in parts, or move a whole home with a backup."))


def _in_folder(root: Path) -> Source:
    found: dict[Path, Source] = {}
    for tracker, (names, patterns) in LAYOUTS.items():
        # Any project may have Markdown in a folder named tasks.
        is_own = tracker != "Backlog.md" or root.name in names or (root / "config.yml").exists()
        for folder in [*(root / name for name in names), *([root] if is_own else [])]:
            files = [each for pattern in patterns for each in sorted(folder.glob(pattern), key=_by_number)]
            # A stranger's link must not bring in a file from elsewhere.
            files = [each for each in files if each.is_file() and each.resolve().is_relative_to(root)]
            if files := [each for each in files if tracker != "Agentic" or each.stem.isdecimal()]:
                found.setdefault(folder, Source(tracker, files))
                break
    if len(found) > 1:
        folders = ", ".join(f"{folder} ({source.tracker})" for folder, source in found.items())
        raise Invalid(_("It holds several trackers; name one of %(folders)s.") % {"folders": folders})
    if not found:
        raise Invalid(
            _("%(path)s holds no tasks of %(trackers)s; name a file instead, such as a CSV or a Markdown checklist.")
            % {"path": root, "trackers": ", ".join(LAYOUTS)}
        )
    return found.popitem()[1]


def _by_number(path: Path) -> tuple[int, str]:
    return len(path.stem.partition(" ")[0].partition(".")[0]), str(path)
