"""Services that link tasks. Writers take turns, so two links that would close a cycle cannot both pass."""

from django.db import connection, transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from tasks.lib import provenance
from tasks.lib.errors import Invalid, NotFound, find, validate
from tasks.models import Dependency, Task
from tasks.services.fields import path_in_words
from tasks.services.status import settle
from tasks.services.timeline import record

LINKS_ONWARD = """
    WITH RECURSIVE reached(id) AS (
        SELECT CAST(%s AS bigint) UNION
        SELECT link.after_id FROM reached JOIN tasks_dependency AS link ON link.before_id = reached.id
        JOIN tasks_task AS task ON task.id = link.after_id WHERE task.deleted_at IS NULL
    )
    SELECT link.before_id, link.after_id FROM reached JOIN tasks_dependency AS link ON link.before_id = reached.id
    JOIN tasks_task AS task ON task.id = link.after_id WHERE task.deleted_at IS NULL
"""


@transaction.atomic
def link(before: Task, after: Task, reason: str = "") -> Dependency:
    """Make `after` wait on `before`. Linking again changes only the reason, if one is given."""
    for task in (before, after):
        find(Task.objects.only("pk"), task.pk)
    existing = Dependency.objects.filter(before=before, after=after).first()
    if existing and reason.strip() in ("", existing.reason):
        return existing
    if not existing:
        require_no_cycle(before.pk, after.pk)
    dependency = existing or Dependency(before=before, after=after)
    dependency.reason = " ".join(reason.split())
    validate(dependency, exclude=["before", "after"])
    dependency.save()
    _record(dependency, "dependency_added", _("Waits on #%(id)s"), _("Comes before #%(id)s"))
    return dependency


@transaction.atomic
def unlink(task: Task, other_id: int, is_rerouted: bool = False) -> Dependency:
    """Remove the link between two tasks, whichever way round it goes."""
    both_ways = Q(before=task, after_id=other_id) | Q(after=task, before_id=other_id)
    if not (dependency := Dependency.objects.live().filter(both_ways).first()):
        raise NotFound(_("Tasks %(id)s and %(other)s are not linked.") % {"id": task.pk, "other": other_id})
    if dependency.actor != provenance.Actor.AGENT and not is_rerouted:
        provenance.require_person(_("Only a person can remove a person’s dependency; propose it in a comment."))
    dependency.delete()
    _record(dependency, "dependency_removed", _("No longer waits on #%(id)s"), _("No longer comes before #%(id)s"))
    return dependency


def require_no_cycle(before_id: int, after_id: int) -> None:
    if before_id == after_id:
        raise Invalid(_("A task cannot wait on itself."))
    came_from = reached_from(after_id)
    if before_id in came_from:
        path = [before_id]
        while path[-1] != after_id:
            path.append(came_from[path[-1]])
        raise Invalid(_("That would close a cycle: %(path)s.") % {"path": path_in_words([before_id, *reversed(path)])})


def reached_from(task_id: int) -> dict[int, int]:
    """Map each task that waits on this one, directly or not, to the task before it on a shortest way there."""
    onward: dict[int, list[int]] = {}
    with connection.cursor() as cursor:
        for before, after in cursor.execute(LINKS_ONWARD, [task_id]).fetchall():
            onward.setdefault(before, []).append(after)
    came_from: dict[int, int] = {}
    queue = [task_id]
    for before in queue:
        for after in onward.get(before, []):
            if after not in came_from:
                came_from[after] = before
                queue.append(after)
    return came_from


def drop_links_that_close_cycles(task: Task) -> None:
    """Remove a restored task's links that now close a cycle, as its neighbours were relinked meanwhile."""
    later = reached_from(task.pk)
    for dependency in [each for each in task.links_back.live() if each.before_id in later]:
        dependency.delete()
        message = _("No longer waits on #%(id)s, which now comes after it")
        _record(dependency, "dependency_removed", message, _("No longer comes before #%(id)s"))


def _record(dependency: Dependency, type: str, to_after: str, to_before: str) -> None:
    before_id, after_id = dependency.before_id, dependency.after_id
    settle(after_id)
    why = f": {dependency.reason}" if dependency.reason else ""
    record(type, to_before % {"id": after_id} + why, before_id, before_id=before_id, after_id=after_id)
    record(type, to_after % {"id": before_id} + why, after_id, before_id=before_id, after_id=after_id)
