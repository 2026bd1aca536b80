"""Which of a task's repositories its sandbox may see. An agent can link more, but that widens no sandbox.

A link that an agent made to a repository out of its own sight is only proposed, until a person confirms it.
The timeline holds both facts.
"""

from collections.abc import Iterable

from django.db import transaction
from django.utils.translation import gettext as _

from agents.runs.models import Run
from agents.worktrees.models import Worktree
from agents.worktrees.services import create_worktree
from tasks.lib import provenance
from tasks.lib.errors import Refused
from tasks.models import Event, Repository, Task
from tasks.services.timeline import record

PROPOSED, CONFIRMED = "repository_proposed", "repository_confirmed"


def trusted_repositories(task: Task, with_group: bool = False) -> list[Repository]:
    """Return the task's repositories without the proposed ones, in the order of linking."""
    grouped = task.group.repositories.all() if with_group and task.group else []
    proposed = _proposed_to(task.pk)
    return [each for each in (*task.linked_repositories, *grouped) if each.pk not in proposed]


def note_new_links(task: Task, repository_ids: set[int]) -> None:
    """Mark as proposed what a job's agent has linked beyond its sight. A person's own link confirms a proposal."""
    if (who := provenance.current()).is_job:
        worked_in = Worktree.objects.filter(task=task).values_list("repository", flat=True)
        unseen = repository_ids - _in_sight_of(who, task, repository_ids) - set(worked_in) - _proposed_to(task.pk)
        for repository in Repository.objects.filter(pk__in=unseen):
            message = _("An agent linked %(name)s, which stays out of the sandbox until you start work there")
            record(PROPOSED, message % {"name": repository}, task.pk, repository_id=repository.pk)
    elif provenance.is_person():
        confirm(task, repository_ids)


@transaction.atomic
def confirm(task: Task, repository_ids: Iterable[int]) -> None:
    for repository in Repository.objects.filter(pk__in=_proposed_to(task.pk).intersection(repository_ids)):
        message = _("Let its agents work in %(name)s") % {"name": repository}
        record(CONFIRMED, message, task.pk, repository_id=repository.pk)


def confirm_at_first_start(task: Task) -> None:
    """Confirm the task's first repository when a person starts its first agent, who has chosen it by that."""
    if provenance.is_person() and not Run.objects.writing().filter(task=task).exists():
        confirm(task, task.repository_ids[:1])


def require_a_trusted_one(task: Task, accepted: str = "") -> None:
    """Refuse to start work where only an agent has said to. `accepted` is a refusal that a person has overruled."""
    if not task.repository_ids or trusted_repositories(task):
        return
    refusal = _(
        "An agent linked %(name)s to this task, and work there would show it that repository’s files and secrets. "
        "To allow that, create a worktree there or resume the workflow; otherwise unlink it."
    ) % {"name": task.linked_repositories[0]}
    if refusal != accepted:
        raise Refused(refusal)
    confirm(task, task.repository_ids[:1])


def _proposed_to(task_id: int) -> set[int]:
    events = Event.objects.filter(task=task_id, type__in=(PROPOSED, CONFIRMED)).order_by("pk")
    latest = dict(events.values_list("data__repository_id", "type"))
    return {pk for pk, type in latest.items() if type == PROPOSED}


def _in_sight_of(who: provenance.Provenance, changed: Task, added: set[int]) -> set[int]:
    """Return the repositories that this job could read before it `added` some to the task `changed`."""
    own = Task.objects.filter(pk=who.task_id or 0).first()
    of_task = {each.pk for each in trusted_repositories(own, with_group=True)} if own else set()
    checkouts = Run.objects.filter(pk=who.run_id or 0).values("session__checkout")
    at_work_in = Repository.objects.filter(path__in=checkouts).values_list("pk", flat=True)
    return (of_task - added if own == changed else of_task) | set(at_work_in)


def own_worktrees(task: Task) -> list[Worktree]:
    """Return a worktree for each of the task's repositories, the main one's first. Missing ones are made."""
    present = {each.repository_id: each for each in task.worktrees.active().filter(is_side=False).reverse()}
    trusted = [each.pk for each in trusted_repositories(task)] or [*present][: len(task.repository_ids)]
    return [present.get(pk) or create_worktree(task, pk) for pk in trusted]
