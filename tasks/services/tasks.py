from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from tasks import provenance, signals
from tasks.errors import Forbidden, Invalid, Refused, find, validate
from tasks.models import Priority, Repository, RepositoryGroup, Status, Task, TaskRepository
from tasks.models.task import CLOSED
from tasks.services import gates
from tasks.services.timeline import record

DETAILS = ("title", "description", "status", "priority", "group_id", "repository_ids")
CONTEXT = ("summary", "next_steps")


@transaction.atomic
def create_task(title: str, **fields: Any) -> Task:
    task = Task()
    _write(task, {"title": title, **fields})
    record("created", _("Created the task"), task.pk)
    return task


@transaction.atomic
def update_task(task: Task, **fields: Any) -> Task:
    """Change only the fields given. The timeline keeps what each held before."""
    task.refresh_from_db()
    before = {name: getattr(task, name) for name in (*DETAILS, *CONTEXT)}
    _write(task, fields)
    changed = {name: {"from": old, "to": new} for name, old in before.items() if (new := getattr(task, name)) != old}
    if details := {name: change for name, change in changed.items() if name in DETAILS}:
        record("updated", "; ".join(_describe(task, name) for name in details), task.pk, changes=details)
    if context := {name: change for name, change in changed.items() if name in CONTEXT}:
        message = _("Updated the summary") if "summary" in context else _("Updated the next steps")
        record("context_updated", message, task.pk, changes=context)
    return task


@transaction.atomic
def rewrite_context(task: Task, summary: str, next_steps: list[dict[str, Any]]) -> None:
    """Replace the summary and next steps, which count as fresh even if they read the same."""
    update_task(task, summary=summary, next_steps=next_steps)
    Task.objects.filter(pk=task.pk).update(context_updated_at=timezone.now())


@transaction.atomic
def tick_step(task: Task, text: str, done: bool) -> None:
    task.refresh_from_db()
    if not any(step["text"] == text for step in task.next_steps):
        raise Refused(_("That step has been rewritten; tick it in the new list."))
    update_task(task, next_steps=[{**step, "done": done} if step["text"] == text else step for step in task.next_steps])


@transaction.atomic
def set_repository_link(task: Task, repository_id: int, linked: bool) -> None:
    task.refresh_from_db()
    ids = task.repository_ids
    update_task(task, repository_ids=[*ids, repository_id] if linked else [pk for pk in ids if pk != repository_id])


@transaction.atomic
def mark_started(task: Task) -> None:
    task.refresh_from_db()
    if task.status == Status.OPEN:
        update_task(task, status=Status.IN_PROGRESS)


def delete_task(task: Task) -> None:
    """Hide the task, once every area has put its work somewhere safe. `restore_task` undoes it."""
    provenance.require_person(_("Only a person can delete a task."))
    signals.task_deleting.send(Task, task=task)
    with transaction.atomic():
        if Task.objects.filter(pk=task.pk).update(deleted_at=timezone.now()):
            gates.withdraw(task.gates.all(), _("its task was deleted"))
            record("deleted", _("Deleted the task"), task.pk)


def restore_task(task: Task) -> Task:
    with transaction.atomic():
        if not Task.with_deleted.filter(pk=task.pk).exclude(deleted_at=None).update(deleted_at=None):
            raise Refused(_("Task %(id)s is not deleted.") % {"id": task.pk})
        record("restored", _("Restored the task"), task.pk)
    task.refresh_from_db()
    signals.task_restored.send(Task, task=task)
    return task


def _write(task: Task, fields: dict[str, Any]) -> None:
    repository_ids = fields.pop("repository_ids", None)
    if "status" in fields:
        fields.update(task.facts_for(one_of(Status.values, fields.pop("status"), _("Status"))))
    if fields.get("resolution") in CLOSED and task.pk and provenance.current().task_id == task.pk:
        raise Forbidden(_("An agent cannot close its own task; set the status to in_review instead."))
    if "priority" in fields:
        fields["priority"] = one_of(Priority.values, fields["priority"], _("Priority"))
    if "title" in fields:
        fields["title"] = " ".join(fields["title"].split())
        if not fields["title"]:
            raise Invalid(_("Give the task a title."))
    if fields.get("group_id") is not None:
        find(RepositoryGroup, fields["group_id"])
    if fields.get("summary", task.summary) != task.summary:
        task.context_updated_at = timezone.now()
    for name, value in fields.items():
        setattr(task, name, value)
    validate(task)
    task.save()
    if repository_ids is not None:
        _link_repositories(task, repository_ids)
    task.refresh_from_db()


def one_of(words: list[str], typed: str, name: str) -> str:
    """The choice that was meant: “In progress” is `in_progress`."""
    word = "_".join(typed.lower().replace("-", " ").split())
    if word not in words:
        raise Invalid(
            _("%(name)s must be one of %(words)s, not “%(typed)s”.")
            % {"name": name, "words": ", ".join(words), "typed": typed}
        )
    return word


def _link_repositories(task: Task, ids: Iterable[int]) -> None:
    repositories = [find(Repository, pk) for pk in dict.fromkeys(ids)]
    task.repository_links.all().delete()
    TaskRepository.objects.bulk_create(TaskRepository(task=task, repository=each) for each in repositories)


def _describe(task: Task, field: str) -> str:
    match field:
        case "title":
            return _("Renamed it to “%(title)s”") % {"title": task.title}
        case "status":
            return _("Set the status to %(status)s") % {"status": Status(task.status).label}
        case "priority":
            return _("Set the priority to %(priority)s") % {"priority": Priority(task.priority).label}
        case "group_id":
            return _("Set the repository group to %(name)s") % {"name": task.group or _("none")}
        case "repository_ids":
            names = ", ".join(map(str, task.linked_repositories))
            return _("Set the repositories to %(names)s") % {"names": names or _("none")}
    return _("Edited the description")
