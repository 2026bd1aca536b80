"""Lists the files that differ between two states of a worktree."""

import os
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import quote, unquote_to_bytes

from django.db.models import Q
from django.utils.translation import gettext as _

from agents.worktrees.models import Worktree
from agents.worktrees.submodules.unseen import unseen_in_words, unseen_work
from reviews.diffs.models import DiffView
from reviews.diffs.work import Work, worktrees_of
from tasks.lib.errors import Invalid, NotFound, Refused, find
from tasks.lib.git import GITLINK, ask_git, git
from tasks.lib.text import storable
from tasks.models import Task
from tasks.services.repositories import require_on_disk

MAX_FILES = 3000
MAX_PATCH = 5_000_000
CHANGES = {"A": "added", "D": "deleted", "R": "renamed"}


@dataclass
class FileChange:
    # As the system has them, which may be no valid text.
    path: str
    old_path: str
    change: str
    old_mode: str
    new_mode: str
    # Blank on the side where it is absent.
    old_blob: str
    new_blob: str
    # None for a binary file.
    added: int | None = None
    removed: int | None = None
    is_viewed: bool = False
    # Why a change to it may change what a check means.
    guards: str = ""

    @property
    def name(self) -> str:
        return storable(self.path)

    @property
    def old_name(self) -> str:
        return storable(self.old_path)

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def is_repository(self) -> bool:
        return GITLINK in (self.old_mode, self.new_mode)

    @property
    def kind_in_words(self) -> str:
        return {"100755": _("executable"), "120000": _("symbolic link")}.get(self.new_mode, _("repository"))

    @property
    def key(self) -> str:
        """The file's path, quoted for a URL or a form. `path_of` reverses that."""
        return quote(os.fsencode(self.path))

    @property
    def anchor(self) -> str:
        return f"{zlib.crc32(os.fsencode(self.path)):x}"

    @property
    def version(self) -> str:
        return f"{self.new_mode}:{self.new_blob}"

    @property
    def lines(self) -> int:
        return (self.added or 0) + (self.removed or 0)

    @property
    def has_new_mode(self) -> bool:
        return bool(self.old_blob and self.new_blob) and self.old_mode != self.new_mode


@dataclass
class Comparison:
    worktree: Worktree
    old: str
    new: str
    # Its new side is the worktree as it is now.
    is_present: bool = False
    files: list[FileChange] = field(init=False)
    left_out: int = field(init=False)

    def __post_init__(self) -> None:
        require_on_disk(self.worktree.repository)
        files = _read_files(self.worktree.repository.path, self.old, self.new)
        self.files, self.left_out = files[:MAX_FILES], max(len(files) - MAX_FILES, 0)

    @cached_property
    def notice(self) -> str:
        """A sentence on the work that the diff cannot show, if there is any."""
        paths = unseen_work(self.worktree.path, self.new) if self.is_present else []
        return unseen_in_words(self.worktree.path, paths) if paths else ""

    def file(self, path: str) -> FileChange:
        if found := next((each for each in self.files if path.removeprefix("./") in (each.path, each.name)), None):
            return found
        raise NotFound(_("%(path)s is not among the changed files.") % {"path": storable(path)})

    def patch(self) -> str:
        text = storable(git(self.worktree.repository.path, "diff-tree", "-r", "-p", "-M", self.old, self.new))
        cut = _("[The other %(count)s characters are left out.]") % {"count": len(text) - MAX_PATCH}
        return text if len(text) <= MAX_PATCH else f"{text[:MAX_PATCH]}\n{cut}"


def path_of(key: str) -> str:
    return os.fsdecode(unquote_to_bytes(key))


def against_base(worktree: Worktree) -> Comparison:
    work = Work.of(worktree)
    return Comparison(worktree, work.fork_point(), work.tree, is_present=True)


def compare(task: Task, scope: str = "base") -> list[Comparison]:
    """Return a comparison for each of the task's repositories. `scope` is base, seen, run:ID or landing:ID."""
    kind, _colon, pk = scope.partition(":")
    if kind == "run":
        run = find(task.runs.select_related("before__worktree__repository", "after"), pk)
        if not (run.before and run.after and run.before.worktree):
            raise Refused(_("Run %(id)s has no checkpoints in a worktree yet.") % {"id": run.pk})
        return [Comparison(run.before.worktree, run.before.commit, run.after.commit)]
    if kind == "landing":
        return [
            Comparison(part.worktree, part.base, part.result)
            for part in find(task.landings.all(), pk)
            .parts.filter(Q(is_landed=True) | Q(pull_request__isnull=False))
            .exclude(result="")
        ]
    if scope not in ("base", "seen"):
        raise Invalid(_("The scope must be base, seen, run:ID or landing:ID."))
    return [(_since_last_look if scope == "seen" else against_base)(each) for each in worktrees_of(task)]


def _since_last_look(worktree: Worktree) -> Comparison:
    """Compare with what the reviewer last saw, or with the base if git no longer has that."""
    work, look = Work.of(worktree), DiffView.objects.filter(worktree=worktree).first()
    old = "" if not look else look.earlier_tree if look.tree == work.tree else look.tree
    is_there = old and ask_git(work.store, "cat-file", "-t", old)
    return Comparison(worktree, old if is_there else work.fork_point(), work.tree, is_present=True)


def _read_files(store: str, old: str, new: str) -> list[FileChange]:
    """Parse `git diff-tree`, which gives a raw entry for each file and then its counts. A rename has two paths."""
    fields = iter(git(store, "diff-tree", "-r", "-z", "-M", "--raw", "--numstat", old, new).split("\0")[:-1])
    files: list[FileChange] = []
    counted = 0
    for entry in fields:
        if entry.startswith(":"):
            old_mode, new_mode, *blobs, status = entry[1:].split()
            old_path = next(fields)
            path = next(fields) if status[0] == "R" else old_path
            old_blob, new_blob = (each if each.strip("0") else "" for each in blobs)
            files.append(
                FileChange(path, old_path, CHANGES.get(status[0], "modified"), old_mode, new_mode, old_blob, new_blob)
            )
            continue
        added, removed, path = entry.split("\t", 2)
        if not path:
            next(fields), next(fields)
        if added != "-":
            files[counted].added, files[counted].removed = int(added), int(removed)
        counted += 1
    return sorted(files, key=lambda file: (file.path.split("/")[:-1], file.path))
