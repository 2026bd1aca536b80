"""Finds the files that hold tasks under a path. It opens none, so a source past the limit is refused at once."""

import os
from dataclasses import dataclass
from pathlib import Path

from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid

MAX_BYTES = 256 * 1024 * 1024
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
        return sum(each.stat().st_size for each in self.files)


def locate(path: Path) -> Source:
    if not os.path.isfile(path) and not os.path.isdir(path):
        raise Invalid(_("There is no file or folder %(path)s.") % {"path": path})
    source = Source("", [path]) if path.is_file() else _in_folder(path)
    require_size(source.size)
    return source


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
