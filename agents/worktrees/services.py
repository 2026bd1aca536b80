"""Creates and removes a task's worktrees."""

import os
from uuid import uuid4

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.text import slugify
from django.utils.translation import gettext as _

from agents import signals
from agents.options import WORKTREE_ROOT
from agents.processes.models import Process
from agents.processes.services import start_process, stop_and_wait
from agents.worktrees import fetching, folders, orphans, recipes
from agents.worktrees.bases import Base
from agents.worktrees.checkpoints import content, edits
from agents.worktrees.checkpoints.services import folder_lock, require_idle, require_ours, take_checkpoint
from agents.worktrees.layout import has_parts_outside_git
from agents.worktrees.models import Checkpoint, Recipe, Worktree
from tasks.lib import provenance
from tasks.lib.branches import Branches, main_remote, numbered
from tasks.lib.errors import Invalid, Refused, find
from tasks.lib.git import ask_git, git, resolve_commit
from tasks.lib.git_dirs import OWNER_FILE
from tasks.lib.locks import locked
from tasks.models import Gate, Repository, Task
from tasks.services import gates
from tasks.services.repositories import require_in_place, require_on_disk
from tasks.services.tasks import set_repository_link
from tasks.services.timeline import record

SLUG_LENGTH = 48
SCRATCH = "_scratch"


class HasUnlandedWork(Refused):
    pass


def create_worktree(
    task: Task,
    repository_id: int | None = None,
    branch: str | None = None,
    base: str | None = None,
    is_side: bool = False,
    with_files: str = "",
) -> Worktree:
    """Check out a new branch from `base`, or an existing one as it is. Asking again returns the same worktree.

    `with_files` is a checkpoint's commit, whose files it gets before its hook and its setup run.
    """
    provenance.require_person(_("Only a person can create a worktree."))
    if not repository_id and not task.repository_ids:
        raise Invalid(_("This task has no repository; link one, or name one for the worktree."))
    repository = find(Repository, repository_id or task.repository_ids[0])
    require_on_disk(repository)
    if not is_side and (branch or not task.worktrees.active().filter(repository=repository).exists()):
        _fetch_base(repository, base or repository.default_branch)  # Before the locks, which others wait for.
    with locked(f"task-{task.pk}"), locked(f"repository-{repository.pk}"):
        made = task.worktrees.filter(repository=repository, is_side=is_side)
        if existing := (made.filter(branch=branch) if branch else made).active().first():
            if base and base != existing.base:
                raise Refused(_("The worktree %(branch)s exists; name a new branch.") % {"branch": existing})
            require_usable(existing)
            return existing
        # After a removal the task goes on with the branch that it had.
        earlier = None if base else made.first()
        if branch:
            _require_branch_name(repository, branch)
        branches = Branches(repository.path)
        branch = branch or (earlier.branch if earlier else branches.unused(_branch_name(task)))
        worktree = Worktree(task=task, repository=repository, branch=branch, path=unused_path(task, branch))
        worktree.is_side = is_side
        worktree.base = _base(branches, base or (earlier.base if earlier else repository.default_branch))
        new_branch_at = _check_out(worktree, branches, is_base_chosen=bool(base))
        try:
            if with_files:
                edits.apply(worktree.path, with_files, content.capture(worktree.path, with_files).commit)
            warnings = [worktree.warning, folders.fill_submodules(worktree, with_files or "HEAD")]
            warnings.append(folders.announce_filled(worktree, is_restored=bool(with_files)))
            worktree.warning = "\n".join(filter(None, warnings))
            worktree.stays_home = has_parts_outside_git(worktree.path)
            _open(worktree, not_copied=recipes.copy_ignored_files(worktree))
        except Refused:
            _undo_check_out(worktree, new_branch_at)
            raise
    signals.worktree_checked_out.send(Worktree, worktree=worktree)
    return worktree


def remove_worktree(worktree: Worktree, with_task: bool = False, only_if_landed: bool = False) -> None:
    """Save a checkpoint, run the teardown command, then move the folder to the trash. The branch stays.

    Whatever cleans up without a person's look at this worktree passes `only_if_landed`.
    """
    provenance.require_person(_("Only a person can remove a worktree."))
    with folder_lock(worktree.path):
        worktree.refresh_from_db()
        if worktree.removed_at:
            raise Refused(_("The worktree %(branch)s was already removed.") % {"branch": worktree})
        require_removable(worktree)
        if only_if_landed:
            signals.worktree_cleaning_up.send(Worktree, worktree=worktree)
        signals.folder_needed.send(Worktree, path=worktree.path)
        stop_and_wait(worktree.processes.filter(kind=Process.Kind.DEV))
        is_orphan = orphans.is_orphan(worktree)
        outside = None  # So that a restore can name what is missing.
        if is_there := os.path.lexists(worktree.path):
            # Restoring an untrusted one would check all of it out, and set it up.
            if not worktree.is_untrusted and not is_orphan:
                take_checkpoint(worktree.path, Checkpoint.Reason.REMOVAL, worktree.task_id, worktree.pk)
                outside = folders.outside_checkpoints(worktree.path)
            worktree.trash_path = folders.new_trash_path(worktree)
            if is_orphan:
                orphans.mark(worktree.trash_path)
        # The row goes first: from then on no run can start here, and a crash leaves only a folder too many.
        with transaction.atomic():
            require_idle(worktree.path, worktree)
            worktree.removed_at, worktree.removed_with_task = timezone.now(), with_task
            worktree.save()
            message = _("Removed the worktree %(branch)s") % {"branch": worktree}
            if is_orphan:
                kept = {"path": os.path.join(worktree.trash_path, "files")}
                message += _("; git could save no checkpoint, so its files stay in %(path)s") % kept
            asked = Gate.objects.filter(kind=Gate.Kind.ACCESS)
            own = Q(processes__worktree=worktree) | Q(runs__session__worktree=worktree)
            gates.withdraw(asked.filter(own).distinct(), _("its worktree was removed"))
            record("worktree_removed", message, worktree.task_id, worktree_id=worktree.pk, outside_checkpoints=outside)
            if is_there and not worktree.is_untrusted and (teardown := Recipe.of(worktree.repository).teardown):
                # Whoever throws work away has not chosen to run it.
                start_process(Process.Kind.TEARDOWN, teardown, worktree, is_by_person=False)
    put_away(worktree.pk)


def put_away(worktree_id: int) -> None:
    """Move a removed worktree's folder to the trash, once its teardown has ended."""
    worktree = Worktree.objects.get(pk=worktree_id)
    with folder_lock(worktree.path):
        worktree.refresh_from_db()
        if not worktree.removed_at or worktree.processes.active().exists():
            return
        if Gate.objects.open().filter(processes__worktree=worktree, processes__kind=Process.Kind.TEARDOWN).exists():
            return  # It runs again if a person allows what it lacked.
        if orphans.is_marked(worktree):
            if os.path.isdir(worktree.path) and not os.path.lexists(os.path.join(worktree.trash_path, "files")):
                folders.move_to_trash(worktree)
        elif worktree.trash_path and folders.is_ours(worktree):
            if worktree.processes.filter(created_at__gte=worktree.removed_at):  # The teardown may have written files.
                take_checkpoint(worktree.path, Checkpoint.Reason.REMOVAL, worktree.task_id, worktree.pk)
            folders.move_to_trash(worktree)
        else:
            folders.forget(worktree)


def tidy_up() -> None:
    """Finish the removals that a crash cut off, and empty the trash."""
    for worktree in Worktree.objects.exclude(trash_path=""):
        if os.path.lexists(worktree.path):
            put_away(worktree.pk)
    folders.empty_trash()


def require_removable(worktree: Worktree) -> None:
    require_idle(worktree.path, worktree)
    if terminal := worktree.processes.active().filter(kind=Process.Kind.TERMINAL).first():
        raise Refused(_("%(terminal)s is open in %(name)s; close it first.") % {"terminal": terminal, "name": worktree})
    if orphans.is_orphan(worktree):
        orphans.require_not_just_moved(worktree)
    elif os.path.lexists(worktree.path):
        require_ours(worktree)


def require_usable(worktree: Worktree) -> None:
    if worktree.removed_at:
        raise Refused(_("The worktree %(branch)s was removed; restore it first.") % {"branch": worktree})
    if not os.path.isdir(worktree.path):
        raise Refused(
            _("The folder %(path)s is gone; restore a checkpoint, or remove the worktree and create another.")
            % {"path": worktree.path}
        )
    orphans.require_no_orphan(worktree)


def scratch_folder(task: Task | None) -> str:
    """Make the folder where an agent works without a repository. It gets git, so that turns can be undone."""
    folder = WORKTREE_ROOT.get().joinpath(*((str(task.pk), SCRATCH) if task else ("chats", uuid4().hex[:8])))
    folder.mkdir(parents=True, exist_ok=True)
    with folder_lock(str(folder)):
        if content.checkout_of(str(folder)) != str(folder):
            content.start_repository(str(folder))
        (folder / ".git" / OWNER_FILE).touch()  # So that no git filter runs what an agent leaves here.
    return str(folder)


@transaction.atomic
def _open(worktree: Worktree, not_copied: list[str]) -> None:
    worktree.port = recipes.free_port()
    worktree.save()
    set_repository_link(worktree.task, worktree.repository_id, linked=True)
    message = _("Created the worktree %(branch)s") % {"branch": worktree}
    if not_copied:
        message += _("; did not copy %(names)s, which git does not ignore there") % {"names": ", ".join(not_copied[:5])}
    record("worktree_created", message, worktree.task_id, worktree_id=worktree.pk, path=worktree.path)
    for warning in worktree.warning.splitlines():
        record("worktree_warning", warning, worktree.task_id, worktree_id=worktree.pk)
    signals.worktree_created.send(Worktree, worktree=worktree)
    recipes.start_setup(worktree)


def _require_branch_name(repository: Repository, branch: str) -> None:
    if len(branch) > 200 or ask_git(repository.path, "check-ref-format", "--branch", branch) != branch:
        require_in_place(repository)
        raise Invalid(_("“%(branch)s” cannot be a branch name; leave out spaces and ~^:?*[.") % {"branch": branch})


def _check_out(worktree: Worktree, branches: Branches, is_base_chosen: bool) -> str:
    """Make the worktree's folder, on its branch. Return where the branch starts, if it had to be made."""
    repository, branch = worktree.repository, worktree.branch
    if branch in branches.local:
        if is_base_chosen:
            raise Invalid(_("The branch %(branch)s exists, so it cannot take a base.") % {"branch": branch})
        _require_not_checked_out(repository, branch)
        worktree.warning = folders.add(worktree, branch)
        return ""
    if other := branches.in_the_way_of(branch):
        cause = _("Git cannot have a branch %(branch)s beside the branch %(other)s; name another.")
        raise Invalid(cause % {"branch": branch, "other": other})
    if not (start := (not is_base_chosen and branches.tip(branch)) or _start_of(worktree, branches)):
        if is_base_chosen:
            cause = _("%(name)s has no branch or commit “%(base)s”; name another base.")
        else:
            cause = _(
                "%(name)s no longer has the branch “%(base)s”; name a base, or set its default branch in Settings."
            )
        raise Invalid(cause % {"name": repository, "base": worktree.base})
    try:
        worktree.warning = folders.add(worktree, "--no-track", "-b", branch, start)
    except Refused:
        _delete_new_branch(worktree, start)
        raise
    return start


def _fetch_base(repository: Repository, name: str) -> None:
    branches = Branches(repository.path)
    # A colleague's new branch is not known here until it is fetched.
    unknown = "" if branches.resolve(name) else name.removeprefix(f"{main_remote(repository.path)}/")
    if branch := branches.branch_named(name) or ask_git(repository.path, "check-ref-format", "--branch", unknown):
        fetching.refresh(Base.named(repository, branch, branches), fetching.BRIEF)


def _start_of(worktree: Worktree, branches: Branches) -> str:
    """Return the commit at which a new branch starts: its base at its newest, unless a remote's branch was named."""
    if (base := worktree.base) in branches.local and not worktree.is_side:
        return Base.named(worktree.repository, base, branches).tip
    return branches.resolve(base)


def _require_not_checked_out(repository: Repository, branch: str) -> None:
    if not (elsewhere := folders.checked_out_at(repository.path, branch)):
        return
    if os.path.isdir(elsewhere):
        cause = _("%(branch)s is checked out in %(path)s; switch away from it there, or take it as a base.")
    else:
        cause = _("%(branch)s is checked out in %(path)s, which is gone; run “git worktree prune” in your checkout.")
    raise Refused(cause % {"branch": branch, "path": elsewhere})


def _undo_check_out(worktree: Worktree, new_branch_at: str) -> None:
    folders.discard(worktree)
    if new_branch_at:
        _delete_new_branch(worktree, new_branch_at)


def _delete_new_branch(worktree: Worktree, start: str) -> None:
    ask_git(worktree.repository.path, "update-ref", "-d", f"refs/heads/{worktree.branch}", start)


def _base(branches: Branches, name: str) -> str:
    """Return a name for the base that git understands inside the worktree too, where HEAD means something else."""
    if name in ("", "HEAD"):
        current = git(branches.store, "branch", "--show-current")
        name = current if current in branches.local else resolve_commit(branches.store, "HEAD") or branches.default()
    return name if name in branches.local else branches.on_remote(name) or name


def _branch_name(task: Task) -> str:
    return f"agentic/{task.pk}-{_slug(task.title) or 'task'}"


def unused_path(task: Task, branch: str) -> str:
    path = str(WORKTREE_ROOT.get() / str(task.pk) / (_slug(branch) or "worktree"))
    taken = set(task.worktrees.values_list("path", flat=True))  # A removed one may be restored to its path.
    return next(each for each in numbered(path) if each not in taken and not os.path.lexists(each))


def _slug(text: str) -> str:
    return slugify(text.translate(str.maketrans("/_.", "---")))[:SLUG_LENGTH].strip("-")
