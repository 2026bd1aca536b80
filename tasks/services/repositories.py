"""Services that register, edit and remove repositories and their groups."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypedDict, Unpack

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from tasks import signals
from tasks.lib.branches import Branches, main_remote, remote_urls
from tasks.lib.errors import Invalid, Refused, find, validate
from tasks.lib.git import GitError, ask_git, git, resolve_commit
from tasks.lib.git_dirs import OWNER_FILE, git_dir_of, has_repository
from tasks.lib.git_repair import repair_worktrees
from tasks.models import Repository, RepositoryGroup, Task
from tasks.services.timeline import record

OUR_WORKTREES = f"worktrees/*/{OWNER_FILE}"


class RepositoryFields(TypedDict, total=False):
    name: str
    path: str
    default_branch: str
    review_scan: str


class GroupFields(TypedDict, total=False):
    name: str
    description: str


def add_repository(path: str, name: str = "") -> Repository:
    """Register the repository that holds `path`. Adding one again returns the one that is there."""
    top = _top_of_checkout(path)
    facts = {"remote_url": _remote_url(top), "default_branch": Branches(top).default()}
    with transaction.atomic():
        repository = Repository.with_removed.filter(path=top).first() or Repository(path=str(top), name=top.name)
        if repository.pk and not repository.removed_at:
            return repository
        _save(repository, {**facts, "name": name or repository.name, "removed_at": None})
        record("repository_added", _("Added the repository %(name)s") % {"name": repository}, id=repository.pk)
        _announce(open_tasks_of(repository))
    return repository


def open_tasks_of(repository: Repository) -> list[int]:
    """Return the ids of the open tasks that have the repository, by a link or through their group."""
    linked = Task.repositories.through._base_manager.filter(repository=repository).values("task")
    theirs = Q(pk__in=linked) | Q(group__in=repository.groups.values("pk"))
    return list(Task.objects.in_flight().filter(theirs).order_by("pk").values_list("pk", flat=True))


def add_repositories(paths: Iterable[str]) -> tuple[list[Repository], dict[str, str]]:
    """Register each path that can be. Return those repositories, and why each other path was refused."""
    added, errors = {}, {}
    for path in paths:
        try:
            repository = add_repository(path)
            added[repository.pk] = repository
        except Refused as refusal:
            errors[path] = str(refusal)
    return list(added.values()), errors


def update_repository(repository: Repository, **fields: Unpack[RepositoryFields]) -> Repository:
    """Change a repository. A new `path` is for a checkout that was moved."""
    old_path = repository.path
    if fields.get("path", old_path) != old_path:
        repository.path = fields["path"] = str(_top_of_checkout(fields["path"]))
        if repository.path != old_path and has_repository(old_path) and not _is_new_clone(old_path, repository.path):
            raise Refused(_("%(path)s is still there; add the other as a repository of its own.") % {"path": old_path})
    branch = fields.get("default_branch", repository.default_branch)
    if branch != repository.default_branch and branch and not Branches(repository.path).resolve(branch):
        raise Invalid(_("%(name)s has no branch “%(branch)s”.") % {"name": repository, "branch": branch})
    with transaction.atomic():
        _save(repository, fields)
        record("repository_updated", _("Edited the repository %(name)s") % {"name": repository}, id=repository.pk)
    if repository.path != old_path:
        repair_worktrees(repository.path)
    return repository


def present_remote(repository: Repository) -> str:
    """Return the remote's URL as git has it now, and store it if it has changed."""
    if (url := _remote_url(Path(repository.path))[:2000]) and url != repository.remote_url:
        repository.remote_url = url
        with transaction.atomic():
            repository.save(update_fields=["remote_url"])
    return repository.remote_url


def require_in_place(repository: Repository) -> None:
    """Refuse with the cause if git cannot open the repository."""
    require_on_disk(repository)
    git(repository.path, "rev-parse", "--git-dir")


def require_on_disk(repository: Repository) -> None:
    """Refuse if the repository was moved or deleted. No git runs."""
    if not has_repository(repository.path):
        cause = _(
            "%(path)s is no longer a git repository, so it was moved or deleted; "
            "put it back, or set its new path in Settings."
        )
        raise Refused(cause % {"path": repository.path})


@transaction.atomic
def remove_repository(repository: Repository) -> None:
    """Hide the repository everywhere. Adding it again brings back its links; its folder is not touched."""
    signals.repository_removing.send(Repository, repository=repository)
    _save(repository, {"removed_at": timezone.now()})
    record("repository_removed", _("Removed the repository %(name)s") % {"name": repository}, id=repository.pk)
    _announce(open_tasks_of(repository))


@transaction.atomic
def save_group(
    group: RepositoryGroup, repository_ids: list[int] | None = None, **fields: Unpack[GroupFields]
) -> RepositoryGroup:
    _save(group, fields)
    if repository_ids is not None:
        group.repositories.set([find(Repository, pk) for pk in repository_ids])
        _announce(list(group.tasks.filter(resolution="").values_list("pk", flat=True)))
    record("group_saved", _("Saved the repository group %(name)s") % {"name": group}, id=group.pk)
    return group


@transaction.atomic
def delete_group(group: RepositoryGroup) -> None:
    message = _("Deleted the repository group %(name)s") % {"name": group}
    record("group_deleted", message, id=group.pk, repository_ids=group.repository_ids)
    task_ids = list(group.tasks.filter(resolution="").values_list("pk", flat=True))
    group.delete()
    _announce(task_ids)


def _announce(task_ids: list[int]) -> None:
    signals.repositories_changed.send(Task, task_ids=task_ids)


def _save(row: Repository | RepositoryGroup, fields: Mapping[str, object]) -> None:
    for name, value in fields.items():
        setattr(row, name, value.strip() if isinstance(value, str) else value)
    validate(row)
    row.save()


def _top_of_checkout(typed: str) -> Path:
    path = Path(os.path.expanduser(typed.strip()))
    if not path.is_absolute():
        raise Invalid(_("“%(path)s” is not a full path; start it with / or ~.") % {"path": typed})
    if not os.path.isdir(path):
        raise Invalid(_("There is no folder %(path)s; check the spelling.") % {"path": path})
    try:
        top = _top_of(path)
    except GitError as error:
        if "not a git repository" not in str(error):
            raise
        if (path / ".git").is_file():
            cause = _("The .git file in %(path)s names a repository that is gone; run “git worktree repair” there.")
        else:
            cause = _("%(path)s is not a git repository; run “git init” there, or pick another folder.")
        raise Invalid(cause % {"path": path}) from None
    if not resolve_commit(top, "HEAD") and not Branches(top).default():
        raise Invalid(_("%(path)s has no commit yet; make a first commit, then add it.") % {"path": top})
    return top


def _top_of(path: Path) -> Path:
    """Return the folder that stands for the repository: the top of a checkout, or the root of a bare one."""
    git_dir = Path(git(path, "rev-parse", "--absolute-git-dir")).resolve()
    files = ask_git(path, "rev-parse", "--show-toplevel")
    # With `core.worktree`, git may find no repository from the folder that has the files.
    places = [*([Path(files).resolve()] if files else []), git_dir.parent, path.resolve(), *path.resolve().parents]
    return next((each for each in places if git_dir_of(each) == git_dir), git_dir)


def _is_new_clone(old_path: str, new_path: str) -> bool:
    """Return whether our worktrees belong to the repository at `new_path`, and another took its old place."""
    return any(git_dir_of(new_path).glob(OUR_WORKTREES)) and not any(git_dir_of(old_path).glob(OUR_WORKTREES))


def _remote_url(top: Path) -> str:
    return remote_urls(top).get(main_remote(top), "")
