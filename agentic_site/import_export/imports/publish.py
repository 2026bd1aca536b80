"""Publishes, discards or undoes a staged import. Each step can be repeated from the database after a crash."""

import logging
from datetime import UTC, datetime
from typing import TypeVar

from django.apps import apps
from django.db import OperationalError, connection, models, transaction
from django.db.models import BigIntegerField, Q, QuerySet
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agentic_site.import_export.imports.bulk import Progress, batches, rows_of
from agentic_site.import_export.imports.links import in_order
from agentic_site.import_export.models import Import
from agentic_site.import_export.tables import Model, all_rows, export_name
from agents.runs.models import Run
from agents.runs.search import index_ended_runs
from items.models import Item
from items.search import index_item
from reviews.verification.defaults import follow_defaults
from tasks.lib.locks import locked_if_free
from tasks.models import Check, Comment, Dependency, Event, Gate, Person, Repository, SearchDocument, Tag, Task
from tasks.models.hideable import Hideable
from tasks.search import index
from tasks.services import timeline
from tasks.services.deletion import hide
from tasks.services.status import one_change, settle

logger = logging.getLogger(__name__)
M = TypeVar("M", bound=models.Model)

# Held by whatever works on an import, so one that is unfinished while nobody holds it was cut off.
LOCK = "import"
# A staged task counts as deleted at this time, which hides it everywhere.
STAGED = datetime(1970, 1, 1, tzinfo=UTC)
MAX_ID = 10**12
SAMPLE = 10
# What reaches a task's timeline although nobody has changed the task.
NO_EDIT = (
    Q(type__in=("item_fetched", "item_changed"))
    | Q(type__startswith="stack_")
    | Q(type__startswith="dependency_", task=Cast(KT("data__before_id"), BigIntegerField()))
)
TO_ITS_TASKS = {Tag: "tasks", Person: "involvements__task", Item: "associations__task", Repository: "tasks"}


def finish_interrupted() -> None:
    if Import.objects.unfinished().exists():
        with locked_if_free(LOCK) as is_free:
            for record in Import.objects.unfinished() if is_free else []:
                finish(record)


def finish(record: Import) -> None:
    if record.state == Import.State.STAGING:
        discard(record, _("It was interrupted, and nothing was imported; import it again."))
    elif record.state == Import.State.PUBLISHING:
        try:
            publish(record)
        except OperationalError:  # Such as a full disk. The next try goes on from here.
            raise
        except Exception:  # Left unfinished, it would fail again at every start.
            logger.exception("Import %s could not be published", record.pk)
            record.store(
                state=Import.State.UNDOING,
                error=_("Agentic failed to add it, and undid it; the server’s log has the cause."),
            )
            withdraw(record)
    else:
        withdraw(record)


def publish(record: Import) -> None:
    ids = _blockers_first(rows_of(record, Task).filter(deleted_at=STAGED))
    progress = Progress(record, 99, len(ids))
    for batch in batches(ids):
        with one_change():
            Task.with_deleted.filter(pk__in=batch).update(deleted_at=None)
            follow_defaults(batch)
            settle(*batch)
        progress.advance(len(batch))
    for batch in batches(list(rows_of(record, Task).exclude(deleted_at=None).values_list("pk", flat=True))):
        with one_change():  # These tasks were already deleted in their source.
            settle(*batch)
    comments = Comment.objects.filter(task__in=rows_of(record, Task)).values_list("pk", "task_id", "text")
    for some in batches(list(comments), 200):
        with transaction.atomic():
            index.put(
                SearchDocument(kind=index.COMMENT.name, object_id=pk, task_id=task_id, body=text)
                for pk, task_id, text in some
            )
    _index_items(record)
    if rows_of(record, Run).exists():
        index_ended_runs()
    count = record.counts["tasks"]
    message = ngettext("Imported %(count)s task from %(name)s", "Imported %(count)s tasks from %(name)s", count)
    with transaction.atomic():
        record.store(state=Import.State.DONE, percent=100)
        timeline.record("import_done", message % {"count": count, "name": record}, import_id=record.pk)


def discard(record: Import, error: str) -> None:
    """Fail an import, and delete for good what it staged, which nobody has seen."""
    with connection.constraint_checks_disabled():  # Some rows refer to ones that were never staged.
        for model in _models_of(record):
            for batch in batches(list(_unneeded(rows_of(record, model)).values_list("pk", flat=True)), 200):
                with transaction.atomic():
                    all_rows(model).filter(pk__in=batch).delete()
    with transaction.atomic():
        record.commands.all().delete()
        record.store(state=Import.State.FAILED, error=error, counts={}, sample=[], rows={})


def split_tasks(record: Import) -> tuple[QuerySet[Task], QuerySet[Task]]:
    """Return the tasks that an undo deletes, and those that it keeps: edited, merged into or worked on since."""
    tasks = rows_of(record, Task).filter(deleted_at=None)
    if not (done := Event.objects.filter(type="import_done", data__import_id=record.pk).newest_id()):
        return tasks, tasks.none()
    changed = Event.objects.filter(~NO_EDIT, pk__gt=done, task__isnull=False).values("task")
    return tasks.exclude(pk__in=changed), tasks.filter(pk__in=changed)


def withdraw(record: Import) -> None:
    """Undo an import. Its unchanged tasks are deleted as any task is, so each can still be restored."""
    tasks, kept = split_tasks(record)
    ids = _blockers_first(tasks)[::-1]
    progress = Progress(record, 99, len(ids))
    for batch in batches(ids):
        with one_change():
            batch = list(tasks.filter(pk__in=batch).values_list("pk", flat=True))  # Some may be edited by now.
            for task in Task.objects.filter(pk__in=Gate.objects.open().filter(task__in=batch).values("task")):
                hide(task)
            Task.objects.filter(pk__in=batch).update(deleted_at=timezone.now())
            settle(*batch)
        progress.advance(len(batch))
    for model in _models_of(record):
        if issubclass(model, Hideable) and model not in (Check, Comment):
            rows = rows_of(record, model).filter(removed_at=None)
            for batch in batches(list(_unneeded(rows).values_list("pk", flat=True))):
                with transaction.atomic():
                    all_rows(model).filter(pk__in=batch).update(removed_at=timezone.now())
    _index_items(record)
    with transaction.atomic():
        record.commands.all().delete()
        record.store(state=Import.State.UNDONE, percent=100, counts=record.counts | {"kept": kept.count()})
        timeline.record("import_undone", _("Undid the import of %(name)s") % {"name": record}, import_id=record.pk)


def _models_of(record: Import) -> list[Model]:
    """Return the models that the import has rows of. Task is first, as it takes most other rows with it."""
    labels = sorted(record.rows, key=lambda label: label != "tasks.Task")
    by_name = {export_name(model): model for model in apps.get_models(include_auto_created=True)}
    return [by_name[label] for label in labels]


def _unneeded(rows: QuerySet[M]) -> QuerySet[M]:
    """Return those of the rows that no remaining task uses."""
    if not (task := TO_ITS_TASKS.get(rows.model)):
        return rows
    return rows.exclude(pk__in=rows.filter(**{f"{task}__deleted_at": None, f"{task}__isnull": False}).values("pk"))


def _blockers_first(tasks: QuerySet[Task]) -> list[int]:
    """Return the ids with blockers first, so that no task is ready for a moment while its blocker is hidden."""
    waits_on: dict[int, list[int]] = {pk: [] for pk in tasks.values_list("pk", flat=True)}
    for after, before in Dependency.objects.filter(after__in=tasks).values_list("after_id", "before_id"):
        waits_on.get(after, []).append(before)
    return in_order(waits_on)[0]


def _index_items(record: Import) -> None:
    for batch in batches(list(rows_of(record, Item).values_list("pk", flat=True)), 20):
        with transaction.atomic():
            for item in all_rows(Item).filter(pk__in=batch):
                index_item(item)
