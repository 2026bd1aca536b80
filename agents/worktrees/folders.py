"""A worktree's folder: making it, knowing that it is ours, and the trash that removed ones go to."""

import contextlib
import os
import shutil
import tempfile
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.options import TRASH_DAYS
from agents.signals import worktree_filled
from agents.worktrees import checkout, orphans
from agents.worktrees.commits import some_of
from agents.worktrees.dependencies import is_made_again
from agents.worktrees.inner_work import inner_checkouts, only_copies
from agents.worktrees.layout import checked_out_at as checked_out_at
from agents.worktrees.models import Worktree
from agents.worktrees.submodules.checkout import fill, with_user_checkouts
from agents.worktrees.submodules.unseen import unseen_work
from tasks.lib.errors import Refused
from tasks.lib.git import GITLINK, GitError, git
from tasks.lib.git_dirs import OWNER_FILE, git_dir_of
from tasks.lib.git_errors import LfsContentMissing
from tasks.lib.text import storable
from tasks.models import Event
from tasks.services.timeline import record

TRASH = ".trash"
# Beside the files of a worktree that outlasts the trash, since it holds the only copy of some work.
KEPT_MARK = "only-copy"
IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
MOST_NAMES = 100


def add(worktree: Worktree, *branch_arguments: str) -> str:
    """Make the worktree with its files, and with no hook. Return a warning if it lacks some."""
    add_empty(worktree, *branch_arguments)
    try:
        try:
            checkout.write_files(worktree.path)
        except LfsContentMissing as cause:
            checkout.write_files(worktree.path, checkout.WITHOUT_LFS_CONTENT)
            with contextlib.suppress(GitError):
                git(worktree.path, "lfs", "checkout")  # Those that it does have.
            return str(cause)
    except GitError:
        discard(worktree)
        raise
    return ""


def add_empty(worktree: Worktree, *branch_arguments: str) -> None:
    """Run `git worktree add` without writing files, and mark the result as ours."""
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
    # Git may still have a record of that path. Force would also take an existing branch from another worktree.
    if len(branch_arguments) == 1:
        forget(worktree)
    else:
        branch_arguments = ("--force", "--force", *branch_arguments)
    try:
        checkout.add_empty(worktree.repository.path, worktree.path, _signature(worktree), *branch_arguments)
    except GitError:
        discard(worktree)
        raise


def fill_submodules(worktree: Worktree, tree: str = "HEAD") -> str:
    """Fill the empty submodules from the user's checkout. Return a warning of those that stay empty."""
    if not Path(worktree.path, ".gitmodules").exists() and not checkout.is_sparse(worktree.path):
        return ""
    store, *others = submodule_sources(worktree)
    if not (empty := fill(worktree.path, tree, with_user_checkouts([store]), others)):
        return ""
    warning = _(
        "The submodule %(paths)s was left empty, as it could not be copied from your checkout; "
        "run “git submodule update --init --recursive” in the worktree if the work needs it."
    )
    return warning % {"paths": some_of(empty)}


def submodule_sources(worktree: Worktree) -> list[str]:
    """Return where to look for submodules: the repository, then the task's other worktrees of it."""
    others = Worktree.objects.active().filter(task=worktree.task_id, repository=worktree.repository_id)
    return [worktree.repository.path, *others.exclude(path=worktree.path).values_list("path", flat=True)[:20]]


def discard(worktree: Worktree) -> None:
    """Undo an `add` that nobody has worked in yet."""
    checkout.remove(worktree.repository.path, worktree.path)
    _remove_if_empty(Path(worktree.path).parent)


def forget(worktree: Worktree) -> None:
    """Drop git's record of a folder that is gone. `git worktree prune` would drop other people's too."""
    if not os.path.lexists(worktree.path):
        checkout.remove(worktree.repository.path, worktree.path)


def is_ours(worktree: Worktree) -> bool:
    try:
        mark = (git_dir_of(worktree.path) / OWNER_FILE).read_text()
    except OSError:
        return False
    return not os.path.islink(worktree.path) and mark == _signature(worktree)


def new_trash_path(worktree: Worktree) -> str:
    trash = Path(worktree.path).parents[1] / TRASH  # On the same disk, so that moving there is one rename.
    trash.mkdir(exist_ok=True)
    return tempfile.mkdtemp(prefix=f"{worktree.task_id}-{Path(worktree.path).name}-", dir=trash)


def move_to_trash(worktree: Worktree) -> None:
    """Move the folder to the trash, since a checkpoint lacks ignored files and inner repositories."""
    submodules = git_dir_of(worktree.path) / "modules"
    os.rename(worktree.path, Path(worktree.trash_path, "files"))
    if not orphans.is_marked(worktree):  # Else git's record of it is needed, should the repository come back.
        if submodules.is_dir():
            shutil.move(submodules, Path(worktree.trash_path, "modules"))
        forget(worktree)
    _remove_if_empty(Path(worktree.path).parent)


def recover_from_trash(worktree: Worktree, undo: contextlib.ExitStack) -> bool:
    """Move back what no checkpoint holds, and note in `undo` how to return it. Return False if it is gone."""
    files, submodules = Path(worktree.trash_path, "files"), Path(worktree.trash_path, "modules")
    if not worktree.trash_path or not files.is_dir():
        return False
    git_dir = git_dir_of(worktree.path)
    if submodules.is_dir():
        _remove_if_empty(git_dir / "modules")
        shutil.move(submodules, git_dir / "modules")
        undo.callback(shutil.move, git_dir / "modules", submodules)
    elsewhere = ("--git-dir", str(git_dir), "--work-tree", str(files))
    ignored = git(files, *elsewhere, *IGNORED)
    for name in filter(None, [*ignored.split("\0"), *inner_repositories(files, *elsewhere)]):
        _move_back(files / name, Path(worktree.path, name), undo)
    for folder in list(inner_checkouts(files)):  # Git lists none that was started in a folder of tracked files.
        _move_back(folder / ".git", Path(worktree.path, folder.relative_to(files), ".git"), undo)
    return True


def _move_back(source: Path, target: Path, undo: contextlib.ExitStack) -> None:
    _remove_if_empty(target)
    if os.path.lexists(source) and not os.path.lexists(target):
        with contextlib.suppress(FileExistsError, NotADirectoryError):  # A file has taken its folder's place.
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            undo.callback(target.rename, source)


def outside_checkpoints(path: str) -> list[str]:
    """Name what of a worktree only the trash will hold, and no setup makes again."""
    inner = [name for name in inner_repositories(path) if Path(path, name, ".git").is_dir()]
    found = [*inner, *unseen_work(path, "HEAD"), *git(path, *IGNORED).split("\0")[:-1]]
    names = dict.fromkeys(name.rstrip("/") for name in found)
    return [storable(name) for name in names if not is_made_again(Path(path, name))][:MOST_NAMES]


def not_recovered(worktree: Worktree, has_its_files: bool) -> str:
    """Return a warning of what a restore could not bring back. Call it after `recover_from_trash`."""
    if has_its_files:
        if not (left := _only_copies_in_trash(worktree)):
            return ""
        warning = _("The repository %(names)s could not be put back, as its place is taken; it is in %(path)s.")
        return warning % {"names": some_of(left), "path": Path(worktree.trash_path, "files")}
    removal = Event.objects.filter(type="worktree_removed", data__worktree_id=worktree.pk).first()
    if not worktree.removed_at or not removal or (names := removal.data.get("outside_checkpoints")) is None:
        return _("Its folder was gone, so any ignored files and repositories inside it did not come back.")
    paths = {name: Path(worktree.path, name) for name in names}
    if gone := [name for name, path in paths.items() if not path.exists() or (path.is_dir() and not os.listdir(path))]:
        return _("%(names)s did not come back, as the trash has been emptied since.") % {"names": some_of(gone)}
    return ""


def inner_repositories(folder: Path | str, *git_options: str) -> list[str]:
    """Return the repositories inside a folder, staged or not. No checkpoint holds their files."""
    listing = (*git_options, "ls-files", "-z")
    staged = git(folder, *listing, "--stage").split("\0")
    untracked = git(folder, *listing, "--others", "--exclude-standard").split("\0")
    linked = [line.partition("\t")[2] for line in staged if line.startswith(GITLINK)]
    return [*linked, *(name for name in untracked if name.endswith("/"))]


def empty_trash() -> None:
    expired = Worktree.objects.filter(removed_at__lt=timezone.now() - timedelta(days=TRASH_DAYS.get()))
    for worktree in expired.exclude(trash_path=""):
        # No checkpoint has the work of either.
        is_kept = orphans.is_marked(worktree) or Path(worktree.trash_path, KEPT_MARK).exists()
        if not is_kept and delete_trash(worktree):
            Worktree.objects.filter(pk=worktree.pk).update(trash_path="")


def delete_trash(worktree: Worktree) -> bool:
    """Delete its folder in the trash, unless that holds the only copy of some work. Return whether it is gone."""
    if names := _only_copies_in_trash(worktree):
        message = _("The trash keeps %(path)s until you delete it, as %(names)s in it has work that is nowhere else")
        facts = {"path": Path(worktree.trash_path, "files"), "names": some_of(names)}
        record("trash_kept", message % facts, worktree.task_id, worktree_id=worktree.pk)
        Path(worktree.trash_path, KEPT_MARK).touch()
    elif Path(worktree.trash_path).parent.name == TRASH:
        shutil.rmtree(worktree.trash_path, ignore_errors=True)
    return not names


def _only_copies_in_trash(worktree: Worktree) -> list[str]:
    return only_copies(Path(worktree.trash_path, "files"), worktree.repository.path) if worktree.trash_path else []


def _signature(worktree: Worktree) -> str:
    return f"{settings.HOME_ID} {'/'.join(Path(worktree.path).parts[-2:])}\n"


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def announce_filled(worktree: Worktree, is_restored: bool = False) -> str:
    """Let the post-checkout hook run, now that the files are there. Return any warning."""
    answers = worktree_filled.send(Worktree, worktree=worktree, is_restored=is_restored)
    return "\n".join(warning for _receiver, warning in answers if warning)
