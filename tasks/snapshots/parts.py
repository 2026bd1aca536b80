"""Reads and writes a task's state as flat keys, such as `field:title` or `check:12`, so that states compare.

Each `Part` reads and writes the keys with its prefix. A higher app declares its own.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Model, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from tasks.lib.errors import Refused
from tasks.lib.json_types import Json, JsonObject
from tasks.models import Check, Comment, Dependency, Involvement, RepositoryGroup, Task, TaskRepository
from tasks.services import comments
from tasks.services.dependencies import require_no_cycle
from tasks.services.fields import require_possible_parent, tag_named

# A state is stored as JSON.
State = JsonObject
# A task's id, the key without its prefix, and the value.
Facts = Iterable[tuple[int, object, Json]]

PARTS: dict[str, "Part"] = {}
IS_DELETED = "field:is_deleted"
# What the app derives or stamps is not editable, and is left out. Metadata has a part of its own, key by key.
FIELDS = [each.attname for each in Task._meta.concrete_fields if each.editable and each.name not in ("id", "metadata")]


class Absent:
    """The value of a key that a state does not have."""


@dataclass(frozen=True)
class Part:
    prefix: str
    read: Callable[[list[int]], Facts]
    # Takes the task, the key without its prefix, and the value or `Absent`. It may raise Refused.
    write: Callable[[Task, str, Json], object]
    # Whether the keys are things of their own, such as comments. A restore keeps those made since the snapshot.
    keeps_new: bool = False
    # Takes the task's id, the key and the value. It raises Refused if it is already known that `write` cannot succeed.
    check: Callable[[int, str, object], object] | None = None

    def __post_init__(self) -> None:
        PARTS[self.prefix] = self


def read_states(ids: list[int]) -> dict[int, State]:
    states: dict[int, State] = {pk: {} for pk in ids}
    for part in PARTS.values():
        for task_id, key, value in part.read(ids):
            states[task_id][f"{part.prefix}:{key}"] = _as_json(value)
    return states


def _as_json(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return {key: _as_json(each) for key, each in value.items()} if isinstance(value, dict) else value


def _read_fields(ids: list[int]) -> Iterator[tuple[int, str, Json]]:
    for pk, deleted_at, *values in Task.with_deleted.filter(pk__in=ids).values_list("pk", "deleted_at", *FIELDS):
        yield pk, "is_deleted", bool(deleted_at)
        yield from ((pk, name, value) for name, value in zip(FIELDS, values, strict=True))


def _check_field(task_id: int, name: str, value: object) -> None:
    if name == "group_id" and value and not RepositoryGroup.objects.filter(pk=str(value)).exists():
        raise Refused(_("Its group of repositories has been deleted since."))


def _write_field(task: Task, name: str, value: Json) -> None:
    if name == "parent_id" and value:
        require_possible_parent(task, value)
    Task.with_deleted.filter(pk=task.pk).update(**{name: value})


def _read_metadata(ids: list[int]) -> Facts:
    bags = Task.with_deleted.filter(pk__in=ids).values_list("pk", "metadata")
    return [(pk, key, value) for pk, bag in bags for key, value in bag.items()]


def _write_metadata(task: Task, key: str, value: Json) -> None:
    task.metadata = {name: each for name, each in {**task.metadata, key: value}.items() if each is not Absent}
    Task.with_deleted.filter(pk=task.pk).update(metadata=task.metadata)


def _write_tag(task: Task, name: str, value: Json) -> None:
    (task.tags.remove if value is Absent else task.tags.add)(tag_named(name))


def _write_link(task: Task, before_id: str, reason: Json) -> None:
    if reason is Absent:
        task.links_back.filter(before_id=int(before_id)).delete()
        return
    if Task.objects.filter(pk__in=[before_id, task.pk]).count() == 2:
        require_no_cycle(int(before_id), task.pk)
    Dependency.objects.update_or_create(before_id=before_id, after=task, defaults={"reason": reason})


def _read_checks(ids: list[int]) -> Facts:
    """Read the tasks' checks. A command's outcome is left out, since it holds only for the files that it ran on."""
    read = _rows(Check.objects.all(), "pk", "kind", "text", "command", "met_at", "met_by", "evidence")
    for task_id, pk, fields in read(ids):
        yield task_id, pk, fields | ({"met_at": None, "met_by": "", "evidence": ""} if fields["command"] else {})


def _write_check(task: Task, pk: str, fields: Json) -> None:
    changes: dict[str, object] = {"removed_at": timezone.now()} if fields is Absent else {**fields, "removed_at": None}
    Check.with_removed.filter(pk=pk).update(**changes)
    Check.objects.filter(pk=pk).exclude(command="").update(met_at=None, met_by="", evidence="")


def _write_comment(task: Task, pk: str, text: Json) -> None:
    comment = Comment.with_removed.get(pk=pk)
    comment.text, comment.removed_at = (comment.text, timezone.now()) if text is Absent else (text, None)
    comments.store(comment)


def _rows(rows: QuerySet[Model], key: str, *values: str) -> Callable[[list[int]], Facts]:
    """Make a reader for rows that belong to a task. With no `values`, a row is just there or not."""

    def read(ids: list[int]) -> Facts:
        for task_id, name, *found in rows.filter(task_id__in=ids).values_list("task_id", key, *values):
            yield task_id, name, dict(zip(values, found, strict=True)) if len(found) > 1 else [*found, True][0]

    return read


def _link_part(prefix: str, rows: QuerySet[Model], key: str, keeps_new: bool = False, **fixed: str) -> Part:
    def write(task: Task, pk: str, value: Json) -> None:
        link = {"task_id": str(task.pk), key: pk, **fixed}
        if value is Absent:
            rows.filter(**link).delete()
        else:
            rows.get_or_create(defaults=None, **link)

    return Part(prefix, _rows(rows.filter(**fixed), key), write, keeps_new)


Part("field", _read_fields, _write_field, check=_check_field)
Part("metadata", _read_metadata, _write_metadata)
Part("tag", _rows(Task.tags.through.objects.all(), "tag__name"), _write_tag)
Part("check", _read_checks, _write_check, keeps_new=True)
Part("comment", _rows(Comment.objects.all(), "pk", "text"), _write_comment, keeps_new=True)
Part(
    "waits_on",
    lambda ids: Dependency.objects.filter(after__in=ids).values_list("after", "before", "reason"),
    _write_link,
    keeps_new=True,
)
_link_part("repository", TaskRepository._base_manager.order_by("pk"), "repository_id", keeps_new=True)
for role in Involvement.Role.values:
    _link_part(role, Involvement._base_manager.all(), "person_id", role=role)
