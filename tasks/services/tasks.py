"""Services that change one task."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Unpack

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from tasks import signals
from tasks.lib import provenance
from tasks.lib.errors import NotFound, Refused
from tasks.lib.json_types import JsonObject
from tasks.lib.provenance import Actor
from tasks.models import Check, Status, Tag, Task
from tasks.models.task import CLOSED, EDITABLE_FIELDS
from tasks.parsing.choices import one_of
from tasks.services.done_rule import expire_stale_passes, unmet_checks
from tasks.services.fields import TaskFields, describe, require_unchanged, write_fields
from tasks.services.status import settle
from tasks.services.timeline import record

COLUMN_NAMES = {each.name: each.attname for each in Task._meta.concrete_fields}
# The timeline notes each change to these, in this order.
WATCHED = [COLUMN_NAMES[name] for name in ("title", "description", "status", *EDITABLE_FIELDS, "held")]
# These links cost a query, so they are looked at only when they are written.
LINKS = {"repository_ids": "repository_ids", "tags": "tag_names"}
# Passes are refreshed for at most this many tasks. A larger batch is refused anyway.
MOST_LOOKED_AT = 1000
CONTEXT = ("summary", "next_steps")
DERIVED = ["status", "urgency", "due", "open_blockers", "check_count", "met_count"]


class TaskChanges(TaskFields, total=False):
    """The keyword arguments of `update_task`."""

    expected: dict[str, str]
    add_tags: Sequence[str]
    remove_tags: Sequence[str]
    force: bool


@transaction.atomic
def update_task(
    task: Task,
    *,
    expected: dict[str, str] | None = None,
    add_tags: Sequence[str] = (),
    remove_tags: Sequence[str] = (),
    force: bool = False,
    **fields: Unpack[TaskFields],
) -> Task:
    """Change only the fields given. The timeline keeps what each held before.

    `expected` has the description or summary as the editor last read it. `force` sets Done with checks unmet.
    """
    task.refresh_from_db()
    for name, what in (("description", _("description")), ("summary", _("summary"))):
        if fields.get(name, getattr(task, name)) != getattr(task, name):
            require_unchanged(getattr(task, name), (expected or {}).get(name), what)
    written = {*fields, "tags"} if add_tags or remove_tags else set(fields)
    watched = [*WATCHED, *(name for field, name in LINKS.items() if field in written)]
    before = {name: getattr(task, name) for name in watched}
    if add_tags or remove_tags:
        dropped = {Tag.key_for(name) for each in remove_tags for name in each.split(",")}
        names = [*fields.get("tags", before["tag_names"]), *add_tags]
        fields["tags"] = [name for name in names if Tag.key_for(name) not in dropped]
    write_fields(task, fields, force)
    settle(task.pk)
    task.refresh_from_db(fields=DERIVED)
    changed = {name: {"from": old, "to": new} for name, old in before.items() if (new := getattr(task, name)) != old}
    if "status" in changed:
        changed.pop("held", None)
    elif "status" in fields and "held" not in changed:
        _require_status(task, one_of(Status.values, fields["status"], _("Status")))
    if details := {name: change for name, change in changed.items() if name not in CONTEXT}:
        message = "; ".join(describe(task, name) for name in details)
        is_forced = "status" in details and task.status == Status.DONE and task.met_count < task.check_count
        forced = {"forced": True, "unmet_checks": [each.text for each in unmet_checks(task)]} if is_forced else {}
        record("updated", message, task.pk, changes=details, **forced)
    if context := {name: change for name, change in changed.items() if name in CONTEXT}:
        message = _("Updated the summary") if "summary" in context else _("Updated the next steps")
        record("context_updated", message, task.pk, changes=context)
    return task


def look_before(fields: Mapping[str, object], task_ids: Sequence[int]) -> None:
    """Bring the tasks' passes up to date if `fields` would set them to Done. Call it outside any transaction."""
    if fields.get("status") and one_of(Status.values, str(fields["status"]), _("Status")) == Status.DONE:
        expire_stale_passes(pk for pk in task_ids[:MOST_LOOKED_AT] if 0 < pk < 2**63)


def edit_task(task: Task, **changes: Unpack[TaskChanges]) -> Task:
    """Carry out a person's edit. Setting Done first brings the passes up to date, so it cannot be in a transaction."""
    look_before(changes, [task.pk])
    return update_task(task, **changes)


def approve_task(task: Task) -> Task:
    """Accept finished work, which frees the tasks that wait on it."""
    signals.task_approving.send(Task, task=task)
    return close_as_approved(task)


def require_approvable(task: Task, checks: QuerySet[Check], ahead: Collection[int] = ()) -> None:
    provenance.require_person(_("Only a person can approve a task."))
    task.refresh_from_db()
    if task.resolution:
        raise Refused(_("Task %(id)s is already closed.") % {"id": task.pk})
    require_checks_met(task, checks, ahead)


def require_checks_met(task: Task, checks: QuerySet[Check], ahead: Collection[int] = ()) -> None:
    """Refuse unless these checks are met and the task waits on no other, but for those `ahead` of it in a queue."""
    if unmet := list(checks.filter(met_at=None)[:5]):
        raise Refused(_("Some checks are not met: %(checks)s.") % {"checks": "; ".join(map(str, unmet))})
    if task.open_blockers and task.links_back.blocking().exclude(before__in=ahead).exists():
        raise Refused(_waits_on(task))


@transaction.atomic
def close_as_approved(task: Task) -> Task:
    """Set a task to Done as approved. The caller has sent `task_approving` outside the transaction."""
    require_approvable(task, task.checks.all())
    write_fields(task, {"status": Status.DONE})
    settle(task.pk)
    record("approved", _("Approved the task"), task.pk)
    task.refresh_from_db()
    return task


@transaction.atomic
def reopen(task: Task, because: str) -> None:
    record("reopened", because, task.pk)
    update_task(task, resolution="", submitted_at=None)


def was_closed_since(task: Task, moment: datetime) -> bool:
    closings = Q(type="approved") | Q(data__changes__status__to__in=[each.value for each in CLOSED])
    return task.events.filter(closings, created_at__gt=moment).exists()


@transaction.atomic
def claim_task(candidates: QuerySet[Task], by: str = "") -> Task:
    """Start the best ready task among `candidates`. No two callers get the same one."""
    who = provenance.current()
    by = " ".join(by.split())[:200] or (f"run {who.run_id}" if who.run_id else who.actor)
    while task := candidates.filter(status=Status.OPEN).order_by("urgency", "due", "id").first():
        if Task.objects.ready().filter(pk=task.pk).update(started_at=timezone.now(), claimed_by=by):
            record("claimed", _("Claimed it as %(name)s") % {"name": by}, task.pk)
            return task
    raise Refused(_("No task is ready to be claimed."))


@transaction.atomic
def change_metadata(task: Task, values: JsonObject | None = None, unset: Sequence[str] = ()) -> Task:
    task.refresh_from_db()
    if missing := [key for key in unset if key not in task.metadata]:
        raise NotFound(_("Task %(id)s has no metadata “%(key)s”.") % {"id": task.pk, "key": missing[0]})
    kept = {key: value for key, value in task.metadata.items() if key not in unset}
    return update_task(task, metadata=kept | (values or {}))


@transaction.atomic
def rewrite_context(task: Task, summary: str, next_steps: list[JsonObject] | None, as_of: datetime) -> None:
    """Store an agent's summary and next steps, written as of `as_of`. A person's later edits win."""
    edits = task.events.filter(type="context_updated", actor=Actor.HUMAN, created_at__gt=as_of)
    if edits.filter(data__changes__has_key="summary").exists():
        raise Refused(_("You edited it while the agent was writing; the agent’s text is in its run."))
    if next_steps is None or edits.filter(data__changes__has_key="next_steps").exists():
        next_steps = task.next_steps
    update_task(task, summary=summary, next_steps=next_steps)
    Task.objects.filter(pk=task.pk).update(context_updated_at=as_of)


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
    """Note that work has begun, on a blocked task too, so that it is not offered as ready once it is freed."""
    task.refresh_from_db()
    if not task.started_at:
        update_task(task, started_at=timezone.now())


def _require_status(task: Task, wanted: str) -> None:
    """Refuse with the cause if the derived status is not the one that was asked for."""
    if task.status == wanted:
        return
    if task.open_blockers:
        raise Refused(_waits_on(task))
    if task.status == Status.IN_REVIEW:
        raise Refused(
            _("All checks of task %(id)s are met, so it is in review; untick one, or add a fix.") % {"id": task.pk}
        )
    raise Refused(_("A check of task %(id)s is met, so it is in progress; untick that first.") % {"id": task.pk})


def _waits_on(task: Task) -> str:
    blockers = task.links_back.blocking().values_list("before_id", flat=True)[:10]
    facts = {"id": task.pk, "others": ", ".join(f"#{pk}" for pk in blockers)}
    return _("Task %(id)s waits on %(others)s; close or unlink that first.") % facts
