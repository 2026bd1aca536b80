"""Services that change several tasks in one transaction. Each returns the snapshot that undoes it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Unpack

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from tasks import signals
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, find
from tasks.lib.provenance import Actor
from tasks.models import Check, Comment, Dependency, Snapshot, Status, Task
from tasks.parsing.choices import one_of
from tasks.services import comments
from tasks.services.checks import require_room
from tasks.services.deletion import hide, undelete
from tasks.services.dependencies import link, reached_from, unlink
from tasks.services.done_rule import ChecksUnmet, expire_stale_passes
from tasks.services.fields import TaskFields
from tasks.services.people import involve
from tasks.services.tasks import TaskChanges, close_as_approved, look_before, update_task
from tasks.services.timeline import record
from tasks.snapshots.create import undoable
from tasks.snapshots.restore import restore_snapshot

# More tasks would hold the write lock for over a second.
MAX_TASKS = 150
DEPENDENTS = ("free", "reconnect", "cascade")


def edit_tasks(ids: Sequence[int], change: Callable[[Task], object]) -> Snapshot:
    """Apply `change` to every task, or to none. A refusal for unmet checks names those of all the tasks."""
    tasks, unmet = _tasks(ids), list[Check]()
    label = ngettext("Edited %(count)s task", "Edited %(count)s tasks", len(tasks)) % {"count": len(tasks)}
    with undoable(Snapshot.Reason.BATCH, label, [task.pk for task in tasks]) as snapshot:
        for task in tasks:
            try:
                change(task)
            except ChecksUnmet as refusal:
                unmet += refusal.checks
            except Refused as refusal:
                raise type(refusal)(
                    _("Nothing was changed. Task %(id)s: %(cause)s") % {"id": task.pk, "cause": refusal}
                ) from None
        if unmet:
            raise ChecksUnmet(unmet)
    return snapshot


def update_tasks(ids: Sequence[int], **changes: Unpack[TaskChanges]) -> Snapshot:
    look_before(changes, ids)
    return edit_tasks(ids, lambda task: update_task(task, **changes))


def update_each(tasks: Sequence[Task], changes_for: Callable[[Task], TaskChanges]) -> list[tuple[Task, Refused]]:
    """Change any number of tasks, in batches that can each be undone. Return those that were refused, and why."""
    refusals = []
    for start in range(0, len(tasks), MAX_TASKS):
        batch = {task: changes_for(task) for task in tasks[start : start + MAX_TASKS]}
        expire_stale_passes(task.pk for task, changes in batch.items() if changes.get("status") == Status.DONE)
        label = ngettext("Edited %(count)s task", "Edited %(count)s tasks", len(batch)) % {"count": len(batch)}
        with undoable(Snapshot.Reason.BATCH, label, [task.pk for task in batch]):
            for task, changes in batch.items():
                try:
                    update_task(task, **changes)
                except Refused as refusal:
                    refusals.append((task, refusal))
    return refusals


def approve_tasks(ids: Sequence[int]) -> Snapshot:
    provenance.require_person(_("Only a person can approve a task."))
    for task in _tasks(ids):
        signals.task_approving.send(Task, task=task)
    return edit_tasks(ids, close_as_approved)


def delete_tasks(ids: Sequence[int], dependents: str = "free") -> Snapshot:
    """Delete tasks. What waits on them is freed, waits on their blockers (`reconnect`), or goes too (`cascade`)."""
    provenance.require_person(_("Only a person can delete a task."))
    dependents = one_of(DEPENDENTS, dependents, _("Dependents"))
    tasks = _tasks(with_descendants(ids) if dependents == "cascade" else ids)
    put_work_away(tasks)
    label = _("Deleted “%(title)s”") % {"title": tasks[0]}
    label += _(" and %(count)s more") % {"count": len(tasks) - 1} if len(tasks) > 1 else ""
    waiting = Dependency.objects.live().filter(before__in=tasks if dependents == "reconnect" else [])
    with undoable(
        Snapshot.Reason.DELETE, label, [*(task.pk for task in tasks), *waiting.values_list("after_id", flat=True)]
    ) as snapshot:
        for task in tasks:
            if dependents == "reconnect" and not task.resolution:  # A closed task held nothing back.
                _bridge(task)
            hide(task)
    return snapshot


def restore_task(task: Task) -> Task:
    """Bring back a deleted task. If it was merged away, undo that merge, which returns its work and its links."""
    deletion = task.events.filter(type="deleted").first()
    if task.deleted_at and deletion and (snapshot_id := deletion.data.get("merge_snapshot_id")):
        restore_snapshot(find(Snapshot, snapshot_id))
        return find(Task, task.pk)
    return undelete(task)


def merge_tasks(source: Task, target: Task) -> Snapshot:
    """Merge `source` into `target`, which keeps its title and priority and gets everything else."""
    provenance.require_person(_("Only a person can merge tasks."))
    if source == target:
        raise Invalid(_("Pick two different tasks to merge."))
    onward = source.links_onward.live().exclude(after=target).select_related("after")
    subtasks = source.subtasks.exclude(pk=target.pk)
    touched = [source.pk, target.pk, *(each.after_id for each in onward.all()), *(each.pk for each in subtasks.all())]
    with undoable(
        Snapshot.Reason.MERGE, _("Merged #%(id)s into “%(title)s”") % {"id": source.pk, "title": target}, touched
    ) as snapshot:
        source, target = find(Task, source.pk), find(Task, target.pk)
        if target.resolution and not source.resolution:
            raise Refused(
                _("Task %(id)s is closed, so that would close unfinished work; reopen it first.") % {"id": target.pk}
            )
        links = [(each.before, target, each.reason) for each in source.links_back.live().exclude(before=target)]
        links += [(target, each.after, each.reason) for each in onward]
        signals.tasks_merging.send(Task, source=source, target=target)
        _copy_contents(source, target)
        update_task(target, **_merged_fields(source, target))
        for subtask in subtasks:
            update_task(subtask, parent_id=target.pk)
        hide(source, _("Merged it into #%(id)s") % {"id": target.pk}, merge_snapshot_id=snapshot.pk)
        for before, after, reason in links:
            link(before, after, "" if Dependency.objects.filter(before=before, after=after) else reason)
        record(
            "merged",
            _("Took in #%(id)s, “%(title)s”") % {"id": source.pk, "title": source},
            target.pk,
            source_id=source.pk,
        )
    return snapshot


def wire_task(task: Task, after: Task, before: Task, reasons: tuple[str, str] = ("", "")) -> Snapshot:
    """Put `task` into the link from `after` to `before`."""
    if len({task, after, before}) < 3:
        raise Invalid(_("Wiring takes three different tasks."))
    label = _("Put #%(id)s between #%(after)s and #%(before)s") % {
        "id": task.pk,
        "after": after.pk,
        "before": before.pk,
    }
    with undoable(Snapshot.Reason.WIRE, label, [task.pk, before.pk]) as snapshot:
        if not Dependency.objects.filter(before=after, after=before).exists():
            raise Refused(
                _("Task %(before)s does not wait on task %(after)s, so nothing can go between them.")
                % {"after": after.pk, "before": before.pk}
            )
        old = unlink(after, before.pk, is_rerouted=True)
        new = [link(after, task, reasons[0]), link(task, before, reasons[1] or old.reason)]
        if old.actor != Actor.AGENT:  # Else an agent could undo a person's link in two steps.
            Dependency.objects.filter(pk__in=[each.pk for each in new]).update(actor=old.actor)
    return snapshot


def unlink_tasks(task: Task, other: Task) -> Snapshot:
    label = _("Unlinked #%(id)s and #%(other)s") % {"id": task.pk, "other": other.pk}
    with undoable(Snapshot.Reason.WIRE, label, [task.pk, other.pk]) as snapshot:
        unlink(task, other.pk)
    return snapshot


def with_descendants(ids: Iterable[int]) -> list[int]:
    """Return these ids, with those of their subtasks and of all that wait on any of them."""
    found, queue = dict.fromkeys(ids), list(ids)
    for pk in queue:
        more = [*reached_from(find(Task, pk).pk), *Task.objects.filter(parent=pk).values_list("pk", flat=True)]
        queue += [each for each in dict.fromkeys(more) if each not in found]
        found |= dict.fromkeys(more)
        if len(found) > MAX_TASKS:
            break
    return list(found)


def _tasks(ids: Collection[int]) -> list[Task]:
    if not 0 < len(set(ids)) <= MAX_TASKS:
        raise Invalid(
            _("Change from 1 to %(most)s tasks at a time, not %(count)s.") % {"most": MAX_TASKS, "count": len(set(ids))}
        )
    found = Task.objects.in_bulk([pk for pk in ids if 0 < pk < 2**63])
    return [found.get(pk) or find(Task, pk) for pk in dict.fromkeys(ids)]


def put_work_away(tasks: list[Task]) -> None:
    """Stop the tasks' work and remove their worktrees. If that is refused for one, bring back the others'."""
    for done, task in enumerate(tasks):
        try:
            signals.task_deleting.send(Task, task=task)
        except Refused:
            for earlier in tasks[:done]:
                signals.task_restored.send(Task, task=earlier)
            raise


def _bridge(task: Task) -> None:
    """Make the tasks that wait on this one wait on its blockers."""
    blockers = [each.before for each in task.links_back.live().select_related("before")]
    for onward in task.links_onward.live().select_related("after"):
        for blocker in blockers:
            if not Dependency.objects.filter(before=blocker, after=onward.after).exists():
                link(blocker, onward.after, onward.reason)


def _merged_fields(source: Task, target: Task) -> TaskFields:
    """Return the target's fields after a merge. The source's title goes into the description, so it is not lost."""
    addition = "\n\n".join(filter(None, [f"## {source.title} (#{source.pk})", source.description]))
    steps = {step["text"] for step in target.next_steps}
    return {
        "description": "\n\n".join(filter(None, [target.description, addition])),
        "summary": "\n\n".join(dict.fromkeys(filter(None, [target.summary, source.summary]))),
        "next_steps": [*target.next_steps, *(step for step in source.next_steps if step["text"] not in steps)],
        "deadline": min(filter(None, [source.deadline, target.deadline]), default=None),
        "metadata": source.metadata | target.metadata,
        "tags": [*target.tag_names, *source.tag_names],
        "repository_ids": [*target.repository_ids, *source.repository_ids],
        "group_id": target.group_id or source.group_id,
        "parent_id": None if target.parent_id == source.pk else target.parent_id,
    }


def _copy_contents(source: Task, target: Task) -> None:
    """Copy the source's checks, comments and people, so that the source is still whole if it comes back."""
    has = set(target.checks.values_list("kind", "text", "command"))
    checks = [check for check in source.checks.all() if (check.kind, check.text, check.command) not in has]
    for check in checks:
        check.forget_run()
    require_room(target, len(checks))
    rows: list[Check | Comment] = [*checks, *source.comments.all()]
    for row in rows:
        row.pk, row.task, row._state.adding = None, target, True
        if isinstance(row, Comment):
            comments.store(row)
        else:
            row.save()
    for involvement in source.involvements.select_related("person"):
        involve(target, involvement.person, involvement.role)
