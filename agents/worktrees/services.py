import itertools
import os

from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify
from django.utils.translation import gettext as _

from agents.models import Checkpoint, Worktree
from agents.options import WORKTREE_ROOT
from agents.worktrees import folders
from agents.worktrees.checkpoints import require_idle, require_ours, take_checkpoint
from tasks import provenance
from tasks.errors import Invalid, Refused, find
from tasks.git import ask_git, git, resolve_commit
from tasks.locks import locked
from tasks.models import Repository, Task
from tasks.services.tasks import set_repository_link
from tasks.services.timeline import record

SLUG_LENGTH = 48
SCRATCH = "_scratch"


def create_worktree(
    task: Task, repository_id: int | None = None, branch: str | None = None, base: str | None = None
) -> Worktree:
    """Check out a new branch from `base`, or an existing one as it is. Asking again returns the same worktree."""
    provenance.require_person(_("Only a person can create a worktree."))
    if not repository_id and not task.repository_ids:
        raise Invalid(_("This task has no repository; link one, or name one for the worktree."))
    repository = find(Repository, repository_id or task.repository_ids[0])
    if not resolve_commit(repository.path, "HEAD"):
        raise Refused(
            _("%(path)s is no longer a git repository with a commit; put it back, or add its new place.")
            % {"path": repository.path}
        )
    with locked(f"task-{task.pk}"), locked(f"repository-{repository.pk}"):
        made = task.worktrees.filter(repository=repository)
        if existing := (made.filter(branch=branch) if branch else made).active().first():
            if base and base != existing.base:
                raise Refused(_("The worktree %(branch)s exists; name a new branch.") % {"branch": existing})
            return existing
        # After a removal the task goes on with the branch that it had.
        earlier = None if base else made.first()
        branch = branch or (earlier.branch if earlier else _unused_branch(task, repository))
        worktree = Worktree(task=task, repository=repository, branch=branch, path=_unused_path(task, branch))
        worktree.base = base or (earlier.base if earlier else repository.default_branch) or "HEAD"
        _check_out(worktree, is_base_chosen=bool(base))
        with transaction.atomic():
            worktree.save()
            set_repository_link(task, repository.pk, linked=True)
            message = _("Created the worktree %(branch)s") % {"branch": branch}
            record("worktree_created", message, task.pk, worktree_id=worktree.pk, path=worktree.path)
    return worktree


def remove_worktree(worktree: Worktree, with_task: bool = False) -> None:
    """Save a checkpoint, then move the folder to the trash. The branch stays."""
    provenance.require_person(_("Only a person can remove a worktree."))
    with locked(f"task-{worktree.task_id}"):
        worktree.refresh_from_db()
        if worktree.removed_at:
            raise Refused(_("The worktree %(branch)s was already removed.") % {"branch": worktree})
        require_removable(worktree)
        if is_there := os.path.lexists(worktree.path):
            take_checkpoint(worktree, Checkpoint.Reason.REMOVAL)
            worktree.trash_path = folders.new_trash_path(worktree)
        # The row goes first: from then on no run can start here, and a crash leaves only a folder too many.
        with transaction.atomic():
            require_idle(worktree)
            worktree.removed_at, worktree.removed_with_task = timezone.now(), with_task
            worktree.save()
            message = _("Removed the worktree %(branch)s") % {"branch": worktree}
            record("worktree_removed", message, worktree.task_id, worktree_id=worktree.pk)
        if is_there:
            folders.move_to_trash(worktree)
        else:
            folders.forget(worktree)


def require_removable(worktree: Worktree) -> None:
    require_idle(worktree)
    if os.path.lexists(worktree.path):
        require_ours(worktree)


def require_usable(worktree: Worktree) -> None:
    if worktree.removed_at:
        raise Refused(_("The worktree %(branch)s was removed; restore it first.") % {"branch": worktree})
    if not os.path.isdir(worktree.path):
        raise Refused(
            _("The folder %(path)s is gone; restore a checkpoint, or remove the worktree and create another.")
            % {"path": worktree.path}
        )


def scratch_folder(task: Task) -> str:
    """Where an agent works on a task that has no repository."""
    folder = WORKTREE_ROOT.get() / str(task.pk) / SCRATCH
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder)


def _check_out(worktree: Worktree, is_base_chosen: bool) -> None:
    repository, branch = worktree.repository, worktree.branch
    if len(branch) > 200 or ask_git(repository.path, "check-ref-format", "--branch", branch) != branch:
        raise Invalid(_("“%(branch)s” cannot be a branch name; leave out spaces and ~^:?*[.") % {"branch": branch})
    if resolve_commit(repository.path, f"refs/heads/{branch}"):
        if is_base_chosen:
            raise Invalid(_("The branch %(branch)s exists, so it cannot take a base.") % {"branch": branch})
        folders.add(worktree, branch)
        return
    on_remote = not is_base_chosen and resolve_commit(repository.path, f"refs/remotes/origin/{branch}")
    start = on_remote or resolve_commit(repository.path, worktree.base)
    if not start:
        raise Invalid(
            _("%(name)s has no branch or commit “%(base)s”; name another base.")
            % {"name": repository, "base": worktree.base}
        )
    git(repository.path, "branch", "--no-track", branch, start)
    try:
        folders.add(worktree, branch)
    except Refused:
        git(repository.path, "update-ref", "-d", f"refs/heads/{branch}", start)
        raise


def _unused_branch(task: Task, repository: Repository) -> str:
    name = f"agentic/{task.pk}-{_slug(task.title) or 'task'}"
    return next(each for each in _numbered(name) if not resolve_commit(repository.path, f"refs/heads/{each}"))


def _unused_path(task: Task, branch: str) -> str:
    path = str(WORKTREE_ROOT.get() / str(task.pk) / (_slug(branch) or "worktree"))
    taken = set(task.worktrees.values_list("path", flat=True))  # A removed one may be restored to its path.
    return next(each for each in _numbered(path) if each not in taken and not os.path.lexists(each))


def _numbered(name: str) -> "itertools.chain[str]":
    return itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))


def _slug(text: str) -> str:
    return slugify(text.translate(str.maketrans("/_.", "---")))[:SLUG_LENGTH].strip("-")
