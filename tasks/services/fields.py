"""Writes a task's own fields by their rules, and describes each change in words."""

from collections.abc import Iterable
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from tasks import signals
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Outdated, find, validate
from tasks.lib.json_types import JsonObject
from tasks.models import Priority, Repository, RepositoryGroup, Status, Tag, Task, TaskRepository
from tasks.models.task import CLOSED, StatusFacts
from tasks.parsing.choices import one_of
from tasks.parsing.dates import parse_deadline
from tasks.services.done_rule import require_may_close

MAX_TAGS = 50
MAX_DEPTH = 20


class TaskFields(StatusFacts, total=False):
    """The values that a write to a task may give."""

    title: str
    description: str
    status: str
    priority: str
    # Text is read as people type it, and blank text removes the deadline.
    deadline: datetime | str | None
    parent_id: int | None
    group_id: int | None
    metadata: JsonObject
    summary: str
    next_steps: list[JsonObject]
    tags: list[str]
    repository_ids: list[int]


def write_fields(task: Task, fields: TaskFields, force: bool = False) -> None:
    """Validate and save a task's fields and links. `force` lets a person set Done with checks unmet.

    The caller holds a transaction, and settles the task.
    """
    fields = _cleaned(task, fields.copy())
    is_new, is_moved = not task.pk, fields.get("resolution", task.resolution) != task.resolution
    # The task is closed last, so that the rule sees the checks of the repositories that this same write links.
    if resolution := fields.get("resolution") if is_moved and not is_new else "":
        fields["resolution"] = ""
    is_linked_anew = bool({"repository_ids", "group_id"} & fields.keys())
    is_moved |= is_linked_anew
    had = _repositories_of(task) if is_linked_anew and not is_new else set()
    repository_ids, tags = fields.pop("repository_ids", None), fields.pop("tags", None)
    if fields.get("summary", task.summary) != task.summary:
        task.context_updated_at = timezone.now()
    for name, value in fields.items():
        setattr(task, name, value)
    validate(task, exclude=["group", "parent"])
    task.save()
    if repository_ids is not None:
        repositories = [find(Repository, pk) for pk in dict.fromkeys(repository_ids)]
        if not is_new:
            if task.repository_ids[:1] not in ([], repository_ids[:1]) and task.checks.exclude(command="").exists():
                provenance.require_person(_("Only a person can change the repository that a task’s checks run in."))
            task.repository_links.all().delete()
        TaskRepository.objects.bulk_create(TaskRepository(task=task, repository=each) for each in repositories)
    if tags is not None:
        task.tags.set(_tags_named(tags))
    # Nothing was proposed to a new task, so there only a job's links matter.
    if is_linked_anew and (not is_new or provenance.current().is_job) and (gained := _repositories_of(task) - had):
        signals.repositories_added.send(Task, task=task, repository_ids=gained)
    if is_moved and not is_new:
        signals.repositories_changed.send(Task, task_ids=[task.pk])
    if resolution:
        require_may_close(task, resolution, force)
        task.resolution = one_of([each.value for each in CLOSED], resolution, _("Status"))
        task.save(update_fields=["resolution"])


def _repositories_of(task: Task) -> set[int]:
    """Return the ids of the repositories that the task has by a link or through its group, as stored."""
    linked = TaskRepository.objects.filter(task=task).values_list("repository", flat=True)
    return {*linked, *Repository.objects.filter(groups=task.group_id or 0).values_list("pk", flat=True)}


def require_unchanged(stored: str, seen: str | None, what: str) -> None:
    """Raise `Outdated` if the stored text is no longer the one that the editor has seen."""
    if seen is not None and seen.replace("\r\n", "\n").strip() != stored.replace("\r\n", "\n").strip():
        raise Outdated(
            _("The %(what)s has changed since you read it. Read the new one, then save again.") % {"what": what}
        )


def tag_named(typed: str) -> Tag:
    key = Tag.key_for(typed)
    if not (tag := Tag.objects.filter(key=key).first()):
        tag = Tag(name=Tag.spelling(typed), key=key)
        if len(tag.name) > 50:
            raise Invalid(_("A tag has at most 50 characters."))
        tag.save()
    return tag


def require_possible_parent(task: Task, parent_id: int) -> None:
    line = [find(Task, parent_id).pk]
    while line[-1] != task.pk and len(line) <= MAX_DEPTH:
        if not (above := Task.with_deleted.values_list("parent_id", flat=True).get(pk=line[-1])):
            return
        line.append(above)
    if line[-1] == task.pk:
        raise Invalid(_("A task cannot be part of itself: %(path)s.") % {"path": path_in_words([task.pk, *line])})
    raise Invalid(_("Subtasks go at most 20 levels deep."))


def path_in_words(ids: list[int]) -> str:
    steps = [f"#{pk}" for pk in ids]
    return " → ".join(steps if len(steps) <= 30 else [*steps[:15], "…", *steps[-15:]])


def describe(task: Task, field: str) -> str:
    """Return the timeline's sentence for a change to this field."""
    none = _("none")
    match field:
        case "title":
            return _("Renamed it to “%(title)s”") % {"title": task.title}
        case "status" if task.status == Status.DONE and (unmet := task.check_count - task.met_count):
            return _("Set the status to Done, with %(unmet)s of %(all)s checks unmet") % {
                "unmet": unmet,
                "all": task.check_count,
            }
        case "status":
            return _("Set the status to %(status)s") % {"status": Status(task.status).label}
        case "priority":
            return _("Set the priority to %(priority)s") % {"priority": Priority(task.priority).label}
        case "deadline":
            when = f"{timezone.localtime(task.deadline):%Y-%m-%d %H:%M}" if task.deadline else none
            return _("Set the deadline to %(when)s") % {"when": when}
        case "tag_names":
            return _("Set the tags to %(names)s") % {"names": ", ".join(task.tag_names) or none}
        case "parent_id":
            return _("Set the parent to %(name)s") % {"name": f"#{task.parent_id}" if task.parent_id else none}
        case "group_id":
            return _("Set the repository group to %(name)s") % {"name": task.group or none}
        case "repository_ids":
            return _("Set the repositories to %(names)s") % {
                "names": ", ".join(map(str, task.linked_repositories)) or none
            }
        case "metadata":
            return _("Changed the metadata")
        case "held":
            return _("Put it on hold") if task.held else _("Took it off hold")
    return _("Edited the description")


def _cleaned(task: Task, fields: TaskFields) -> TaskFields:
    if "status" in fields:
        facts = task.facts_for(one_of(Status.values, fields.pop("status"), _("Status")))
        fields = {**fields, **facts}
    if task.resolution and fields.get("resolution", task.resolution) != task.resolution:
        provenance.require_person(_("Only a person can reopen a task; propose it in a comment."))
    if "priority" in fields:
        fields["priority"] = one_of(Priority.values, fields["priority"], _("Priority"))
    if "title" in fields:
        fields["title"] = " ".join(fields["title"].split())
        if not fields["title"]:
            raise Invalid(_("Give the task a title."))
    if isinstance(deadline := fields.get("deadline"), str):
        fields["deadline"] = parse_deadline(deadline) if deadline.strip() else None
    if fields.get("group_id") is not None:
        find(RepositoryGroup, fields["group_id"])
    if (parent_id := fields.get("parent_id")) is not None and parent_id != task.parent_id:
        require_possible_parent(task, parent_id)
    return fields


def _tags_named(typed: Iterable[str]) -> list[Tag]:
    names = [name for each in typed for name in each.split(",") if Tag.key_for(name)]
    if len({Tag.key_for(name) for name in names}) > MAX_TAGS:
        raise Invalid(_("A task has at most 50 tags."))
    known = Tag.objects.in_bulk([Tag.key_for(name) for name in names], field_name="key")
    return [known.get(Tag.key_for(name)) or tag_named(name) for name in names]
