"""The service that creates a task, with its checks, links and people."""

from collections.abc import Sequence
from typing import Unpack

from django.utils.translation import gettext as _

from tasks import signals
from tasks.lib.errors import Invalid, find
from tasks.lib.json_types import JsonObject
from tasks.models import Involvement, Status, Task
from tasks.parsing.advice import advice_for
from tasks.parsing.capture import Capture, read_line
from tasks.parsing.choices import one_of
from tasks.services.checks import add_check
from tasks.services.dependencies import link
from tasks.services.fields import TaskFields, write_fields
from tasks.services.people import involve
from tasks.services.status import one_change, settle
from tasks.services.tasks import update_task
from tasks.services.timeline import record


class NewTask(TaskFields, total=False):
    """The keyword arguments of `create_task`, for the services that pass them on."""

    line: str
    checks: Sequence[JsonObject]
    before_ids: Sequence[int]
    after_ids: Sequence[int]
    people: Sequence[str]
    requesters: Sequence[str]
    atomic: bool
    force: bool


def create_task(
    title: str = "",
    /,
    *,
    line: str = "",
    checks: Sequence[JsonObject] = (),
    before_ids: Sequence[int] = (),
    after_ids: Sequence[int] = (),
    people: Sequence[str] = (),
    requesters: Sequence[str] = (),
    atomic: bool = False,
    force: bool = False,
    **fields: Unpack[TaskFields],
) -> Task:
    """Create a task from a `title`, or from a `line` that may also hold #tags, a !priority and a due:date.

    `before_ids` are the tasks that come first. With `atomic` a vague task is refused.
    """
    if (title := fields.pop("title", title)) and line:
        raise Invalid(_("Give either a title or a line to read one from."))
    marks = read_line(line) if line else Capture(title=title)
    tags = [*fields.get("tags", []), *marks.pop("tags", [])]
    fields = {**marks, **fields}
    if tags:
        fields["tags"] = tags
    if resolution := fields.pop("resolution", ""):
        fields["status"] = resolution
    with one_change():
        task = Task()
        if fields.get("parent_id") and not fields.get("repository_ids"):
            fields["repository_ids"] = find(Task, fields["parent_id"]).repository_ids
        # The status comes last where its rules must see checks: the task's own, or a repository's for Done.
        is_done = "status" in fields and one_of(Status.values, fields["status"], _("Status")) == Status.DONE
        is_judged = checks or (is_done and (fields.get("repository_ids") or fields.get("group_id")))
        status = fields.pop("status", None) if is_judged else None
        write_fields(task, fields)
        record("created", _("Created the task"), task.pk)
        if fields.get("repository_ids") or fields.get("group_id"):
            signals.repositories_changed.send(Task, task_ids=[task.pk])
        settle(task.pk)
        for check in checks:
            add_check(task, **check)
        if status and status != Status.OPEN:
            update_task(task, status=status, force=force)
        for pk in before_ids:
            link(find(Task, pk), task)
        for pk in after_ids:
            link(task, find(Task, pk))
        for role, names in ((Involvement.Role.PERSON, people), (Involvement.Role.REQUESTER, requesters)):
            for name in names:
                involve(task, name, role)
        if atomic and (faults := advice_for(task)):
            raise Invalid("\n- ".join([_("The task is not atomic:"), *faults]))
    task.refresh_from_db()
    return task
