"""A worktree's folder: making it, knowing that it is ours, and the trash that removed ones go to."""

import contextlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import Worktree
from agents.options import TRASH_DAYS
from agents.worktrees.snapshots import GITLINK
from tasks.errors import Refused
from tasks.git import GitError, ask_git, git, resolve_commit

# Kept in git's private folder for the worktree, where no checkout, copy or look-alike has it.
OWNER_FILE = "agentic-owner"
TRASH = ".trash"


def add(worktree: Worktree, *checkout: str, hooks: bool = True) -> None:
    """Run `git worktree add` with `checkout` as its branch arguments, and mark the result as ours."""
    path = Path(worktree.path)
    if os.path.lexists(path):
        raise Refused(_("%(path)s is in the way; move it and try again.") % {"path": path})
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refused(
            _("%(path)s cannot be made (%(cause)s); check AGENTIC_WORKTREE_ROOT.")
            % {"path": path.parent, "cause": error.strerror}
        ) from None
    forget(worktree)
    try:
        git(worktree.repository.path, "worktree", "add", "--quiet", str(path), *checkout, hooks=hooks)
    except GitError:
        discard(worktree)  # A failing post-checkout hook leaves the folder behind.
        raise
    (_git_dir(worktree) / OWNER_FILE).write_text(_signature(worktree))


def discard(worktree: Worktree) -> None:
    """Undo an `add` that nobody has worked in yet."""
    ask_git(worktree.repository.path, "worktree", "remove", "--force", worktree.path)
    _remove_if_empty(Path(worktree.path).parent)


def forget(worktree: Worktree) -> None:
    """Drop git's record of a folder that is gone. `git worktree prune` would drop other people's too."""
    if not os.path.lexists(worktree.path):
        ask_git(worktree.repository.path, "worktree", "remove", "--force", "--force", worktree.path)


def is_ours(worktree: Worktree) -> bool:
    try:
        return not os.path.islink(worktree.path) and (_git_dir(worktree) / OWNER_FILE).read_text() == _signature(
            worktree
        )
    except (OSError, GitError):
        return False


def checked_out_at(repository: str, branch: str) -> str:
    """The folder in which `branch` is checked out, if it is."""
    entries = git(repository, "worktree", "list", "--porcelain").split("\n\n")
    found = (lines[0] for entry in entries if f"branch refs/heads/{branch}" in (lines := entry.split("\n")))
    return next(found, "").removeprefix("worktree ")


def recent_branches(repository: str) -> list[str]:
    listing = ("for-each-ref", "--sort=-committerdate", "--count=200", "--format=%(refname:short)")
    names = ask_git(repository, *listing, "refs/heads", "refs/remotes/origin").split()
    return [name.removeprefix("origin/") for name in names if name not in ("origin", "origin/HEAD")]


def unused_branch(repository: str, name: str) -> str:
    return next(each for each in numbered(name) if not resolve_commit(repository, f"refs/heads/{each}"))


def numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))


def new_trash_path(worktree: Worktree) -> str:
    trash = Path(worktree.path).parents[1] / TRASH  # On the same disk, so that moving there is one rename.
    trash.mkdir(exist_ok=True)
    return tempfile.mkdtemp(prefix=f"{worktree.task_id}-{Path(worktree.path).name}-", dir=trash)


def move_to_trash(worktree: Worktree) -> None:
    """A checkpoint lacks ignored files and inner repositories, so the folder itself is kept for a while."""
    submodules = _git_dir(worktree) / "modules"
    os.rename(worktree.path, Path(worktree.trash_path, "files"))
    if submodules.is_dir():
        shutil.move(submodules, Path(worktree.trash_path, "modules"))
    forget(worktree)
    _remove_if_empty(Path(worktree.path).parent)


def recover_from_trash(worktree: Worktree) -> bool:
    """Move back what no checkpoint holds. False if the trash no longer has it."""
    files, submodules = Path(worktree.trash_path, "files"), Path(worktree.trash_path, "modules")
    if not worktree.trash_path or not files.is_dir():
        return False
    if submodules.is_dir():
        shutil.move(submodules, _git_dir(worktree) / "modules")
    elsewhere = ("--git-dir", str(_git_dir(worktree)), "--work-tree", str(files))
    ignored = git(files, *elsewhere, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    for name in filter(None, [*ignored.split("\0"), *inner_repositories(files, *elsewhere)]):
        source, target = files / name, Path(worktree.path, name)
        _remove_if_empty(target)
        if os.path.lexists(source) and not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
    return True


def inner_repositories(folder: Path | str, *git_options: str) -> list[str]:
    """Staged or not. No checkpoint holds their files."""
    listing = (*git_options, "ls-files", "-z")
    staged = git(folder, *listing, "--stage").split("\0")
    untracked = git(folder, *listing, "--others", "--exclude-standard").split("\0")
    linked = [line.partition("\t")[2] for line in staged if line.startswith(GITLINK)]
    return [*linked, *(name for name in untracked if name.endswith("/"))]


def empty_trash() -> None:
    expired = Worktree.objects.filter(removed_at__lt=timezone.now() - timedelta(days=TRASH_DAYS.get()))
    for worktree in expired.exclude(trash_path=""):
        delete_trash(worktree)
        Worktree.objects.filter(pk=worktree.pk).update(trash_path="")


def delete_trash(worktree: Worktree) -> None:
    if Path(worktree.trash_path).parent.name == TRASH:
        shutil.rmtree(worktree.trash_path, ignore_errors=True)


def _git_dir(worktree: Worktree) -> Path:
    return Path(git(worktree.path, "rev-parse", "--absolute-git-dir"))


def _signature(worktree: Worktree) -> str:
    return f"{settings.HOME_ID} {'/'.join(Path(worktree.path).parts[-2:])}\n"


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()
