"""Lets a person edit or discard a worktree's files. A checkpoint is taken before each change."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from django.db import transaction
from django.utils.translation import gettext as _

from agents.worktrees.checkpoints import content, lfs
from agents.worktrees.checkpoints.services import folder_lock, require_idle, require_ours, take_checkpoint
from agents.worktrees.checkpoints.store import saving
from agents.worktrees.models import Checkpoint, Worktree
from agents.worktrees.services import require_usable
from reviews.comments.models import LineComment
from reviews.diffs.comparisons import against_base, path_of
from reviews.verification.staleness import expire_stale
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Outdated, Refused
from tasks.lib.git import git, run_git
from tasks.lib.plain_files import open_plain, read_plain
from tasks.lib.text import storable
from tasks.models import Event
from tasks.services.timeline import record

MAX_BYTES = 1024 * 1024
BOM = "\ufeff"


@dataclass
class Editable:
    # With plain line ends and no BOM, as a text field holds it.
    text: str
    version: str
    start: str
    line_end: str


def read_file(worktree: Worktree, path: str) -> Editable:
    require_usable(worktree)
    return as_editable(read_plain(worktree.path, path, MAX_BYTES))


def as_editable(data: bytes) -> Editable:
    text = data.decode(errors="replace")
    line_end = "\r\n" if "\r\n" in text else "\n"
    plain = text.removeprefix(BOM).replace(line_end, "\n")
    if (
        len(data) > MAX_BYTES
        or text.encode() != data
        or {"\0", "\r"} & set(plain)
        or text.count("\n") != text.count(line_end)
    ):
        raise Invalid(
            _("Only UTF-8 text of up to 1 MB, with one kind of line end, can be edited here; use your editor.")
        )
    return Editable(plain, hashlib.sha256(data).hexdigest(), BOM * text.startswith(BOM), line_end)


def write_file(worktree: Worktree, path: str, text: str, version: str = "") -> Checkpoint:
    """Save a file's text, and keep its line ends, BOM and mode. `version` is the one that the person read."""
    read_file(worktree, path)
    with _touching(worktree, "file_edited", _("Edited %(path)s by hand") % {"path": storable(path)}, path) as undo:
        try:
            with open_plain(worktree.path, path, for_writing=True) as file:
                if (old := as_editable(file.read(MAX_BYTES + 1))).version != (version or old.version):
                    raise Outdated(_("The file has changed since you opened it. Copy your text, and open it again."))
                file.seek(0)
                file.write((old.start + text.replace("\r\n", "\n").replace("\n", old.line_end)).encode())
                file.truncate()
        except OSError as error:
            raise Refused(
                _("%(path)s cannot be written: %(cause)s.") % {"path": storable(path), "cause": error.strerror}
            ) from None
    return undo


def discard_file(worktree: Worktree, path: str) -> Checkpoint:
    """Make a file as it is in the base. A renamed file gets its old name back. Its draft comments go with it."""
    comparison = against_base(worktree)
    if (file := comparison.file(path)).is_repository:
        raise Refused(_("%(path)s is a repository of its own, which Agentic never changes.") % {"path": file.name})
    with _touching(
        worktree,
        "file_discarded",
        _("Discarded the changes to %(path)s") % {"path": file.name},
        file.path,
        file.old_path,
    ) as undo:
        if file.change in ("added", "renamed"):
            git(worktree.path, "update-index", "--force-remove", "--", file.path)
            Path(worktree.path, file.path).unlink(missing_ok=True)
        if file.change != "added":
            restore = ("restore", "--source", comparison.old, "--staged", "--worktree")
            git(worktree.path, "--literal-pathspecs", *restore, "--", file.old_path)
        with transaction.atomic():  # At the checkpoint's time, by which `take_back` knows them.
            worktree.line_comments.filter(path=file.name, run=None).update(removed_at=undo.created_at)
    return undo


def take_back(undo: Checkpoint) -> Checkpoint:
    """Undo an edit or a discard. Other files stay as they are now."""
    events = Event.objects.filter(task=undo.task_id, data__checkpoint_id=undo.pk, data__has_key="paths")
    if not (worktree := undo.worktree) or not (event := events.first()):
        raise Invalid(_("That is no version of a file."))
    paths = [path_of(each) for each in event.data["paths"]]
    message = _("Took back the change to %(path)s") % {"path": storable(paths[0])}
    with _touching(worktree, "file_restored", message, *paths) as present:
        changed = content.changes_between(worktree.path, present.commit, undo.commit)
        for path in changed.keys() & set(paths):
            if changed[path] == "D":
                Path(worktree.path, path).unlink(missing_ok=True)
            else:
                _hand_over_lfs_content(undo, path)
                restore = ("--literal-pathspecs", "restore", "--source", undo.commit, "--worktree", "--", path)
                git(worktree.path, *restore, env=saving(worktree.path))
        with transaction.atomic():
            LineComment.with_removed.filter(worktree=worktree, removed_at=undo.created_at).update(removed_at=None)
    return present


def _hand_over_lfs_content(undo: Checkpoint, path: str) -> None:
    entry = git(undo.path, "--literal-pathspecs", "ls-tree", undo.commit, "--", path)
    lfs.hand_over(undo.path, entry.split()[2:3])


def _require_saved(undo: Checkpoint, path: str) -> None:
    """Refuse a file that the checkpoint does not hold whole: an ignored one, or one that a clean filter strips."""
    file = Path(undo.path, path)
    if file.is_symlink() or not file.exists():
        is_saved = not any(each.is_file() for each in file.parents)
    elif file.is_dir():
        is_saved = False
    else:
        _hand_over_lfs_content(undo, path)
        saved = run_git(undo.path, "cat-file", "--filters", f"{undo.commit}:{path}")
        is_saved = not saved.returncode and saved.stdout.replace(b"\r\n", b"\n") == file.read_bytes().replace(
            b"\r\n", b"\n"
        )
    if not is_saved:
        cause = _(
            "What is at %(path)s could not be brought back, as git ignores or filters it, "
            "or it is a folder or too big; use your editor."
        )
        raise Refused(cause % {"path": storable(path)})


@contextmanager
def _touching(worktree: Worktree, event: str, message: str, *paths: str) -> Iterator[Checkpoint]:
    provenance.require_person(_("Only a person can change a file from the review."))
    with folder_lock(worktree.path):
        require_idle(worktree.path, worktree)
        require_ours(worktree)
        undo = take_checkpoint(worktree.path, Checkpoint.Reason.BEFORE_EDIT, worktree.task_id, worktree.pk)
        for path in dict.fromkeys(paths):
            _require_saved(undo, path)
        yield undo
        with transaction.atomic():
            record(
                event,
                message,
                worktree.task_id,
                checkpoint_id=undo.pk,
                paths=[quote(os.fsencode(each)) for each in paths],
            )
    expire_stale(worktree.task)
