"""Does what follows a pull request's merge: it fetches the base, closes the task, and moves the work above it on."""

import contextlib

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.workflows import moves
from agents.workflows.models import Enrollment
from agents.worktrees import fetching
from agents.worktrees.bases import Base
from agents.worktrees.models import Worktree
from agents.worktrees.services import remove_worktree
from items.forges.registry import forge_of
from items.models.item import ISSUE, Source
from items.refresh.queue import want
from reviews.landing import unlanded
from reviews.landing.sync import bring_forward
from reviews.pull_requests.models import TaskPullRequest
from tasks.lib.branches import HEADS, main_remote
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git, resolve_commit
from tasks.models import Status, Task
from tasks.services.done_rule import unmet_checks
from tasks.services.tasks import update_task
from tasks.services.timeline import record


def conclude(pull: TaskPullRequest) -> None:
    """Deal with a merge by any method. The base is fetched first, as the task's dependents start once it closes."""
    own, facts = pull.worktree, pull.item.metadata
    base = None
    with contextlib.suppress(Refused):  # The task is done even if its repository has moved.
        base = fetching.fetch(Base.named(own.repository, facts["base"]))
    names = (own.branch, f"{main_remote(own.repository.path)}/{own.branch}")
    above = list(own.repository.worktrees.active().filter(base__in=names, is_side=False))
    merged = {each: _merged_part_of(each, pull) for each in (own, *above)}
    with transaction.atomic():
        if not pull.row().filter(concluded_at=None).update(concluded_at=timezone.now()):
            return
        for worktree, commit in merged.items():
            row = Worktree.objects.filter(pk=worktree.pk)
            row.update(merged_up_to=commit, merged_as=facts["merge_sha"] or "")
            if worktree in above:
                row.update(base=own.base)
                message = _("Moved it onto %(base)s, since %(name)s was merged") % {"base": facts["base"], "name": pull}
                record("worktree_retargeted", message, worktree.task_id, worktree_id=worktree.pk)
        _close(pull)
    dependents = pull.task.links_onward.live().filter(after__resolution="").values("after")
    for worktree in own.repository.worktrees.active().filter(task__in=dependents, is_side=False) if base else []:
        with contextlib.suppress(Refused):  # Its page says how far behind it is.
            bring_forward(worktree, Base.of(worktree))
    _clean_up(Task.objects.get(pk=pull.task_id))


def retarget(pull: TaskPullRequest) -> None:
    """Point a stacked pull request at the branch that the one below it was merged into."""
    below = TaskPullRequest.objects.filter(
        worktree__repository=pull.worktree.repository_id, worktree__branch=pull.item.metadata.get("base") or ""
    ).last()
    if below and below.concluded_at and not pull.item.is_pending:
        forge_of(pull.item).edit(pull.item, base=below.item.metadata["base"])
        with transaction.atomic():
            want(pull.item)


def _merged_part_of(worktree: Worktree, pull: TaskPullRequest) -> str:
    """Return the last commit of the worktree's branch that the pull request had."""
    store, push = worktree.repository.path, pull.last_push()
    head = resolve_commit(store, pull.item.metadata["head_sha"] or "") or (push and push.result)
    return ask_git(store, "merge-base", head, HEADS + worktree.branch) if head else ""


def _close(pull: TaskPullRequest) -> None:
    """Close the task, once the last pull request of each of its worktrees is merged."""
    task = Task.objects.get(pk=pull.task_id)
    for link in (
        task.associations.live().light().filter(item__source=Source.GITHUB, item__kind=ISSUE, item__state="OPEN")
    ):
        want(link.item)  # The merge may have closed it.
    latest = {each.worktree_id: each for each in task.pull_requests.live()}
    if task.resolution or not all(each.concluded_at for each in latest.values()):
        return
    words = _("Merged as %(name)s.") % {"name": pull}
    if unmet := unmet_checks(task):
        words += " " + _("Checks not met: %(count)s.") % {"count": len(unmet)}
    record("pull_request_concluded", words, task.pk, item_id=pull.item_id)
    moves.note_landed(task.pk, words)
    update_task(task, status=Status.DONE, force=True)


def _clean_up(task: Task) -> None:
    """Remove the worktrees that the task's workflow would have removed, had they not had a pull request."""
    last = task.enrollments.first()
    has_cleanup = (
        last
        and last.status == Enrollment.Status.DONE
        and any(each.step.text == "cleanup" for each in last.visits.all())
    )
    for worktree in task.worktrees.active() if task.resolution and has_cleanup else []:
        with contextlib.suppress(Refused):  # The inbox offers it.
            remove_worktree(worktree, only_if_landed=True)
    unlanded.look_at_task(task.pk)
