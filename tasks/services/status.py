"""Updates what follows from a change to a task: the counts behind statuses, and the search index."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection, transaction

from tasks import signals
from tasks.models import Check, SearchDocument, Task
from tasks.search import index

BATCH = 500
# Raw SQL, since every write runs these while holding the write lock, and the ORM takes ten times as long to build.
# CROSS JOIN fixes the order: with no statistics, SQLite would start from all open tasks.
COUNTS = {
    "open_blockers": """
        SELECT COUNT(*) FROM tasks_dependency AS link CROSS JOIN tasks_task AS blocker
        WHERE link.after_id = tasks_task.id AND blocker.id = link.before_id
        AND blocker.resolution = '' AND blocker.deleted_at IS NULL
    """,
    "check_count": "SELECT COUNT(*) FROM tasks_check WHERE task_id = tasks_task.id AND removed_at IS NULL",
    "met_count": "SELECT COUNT(met_at) FROM tasks_check WHERE task_id = tasks_task.id AND removed_at IS NULL",
}
IS_MISCOUNTED = " OR ".join(f"{name} <> ({query})" for name, query in COUNTS.items())

_gathered: ContextVar[set[int] | None] = ContextVar("gathered", default=None)


def settle(*task_ids: int) -> None:
    """Recount, index and announce tasks. Call it in the transaction that changes them, their checks or their links."""
    ids = sorted(set(task_ids))
    recount(ids)
    if (gathered := _gathered.get()) is not None:
        gathered.update(ids)
    else:
        _announce(ids)


def recount(ids: list[int]) -> None:
    """Update only the counts behind statuses. That is enough for default checks, which search leaves out."""
    for start in range(0, len(ids), BATCH):
        _recount(ids[start : start + BATCH])


@contextmanager
def one_change() -> Iterator[None]:
    """Open a transaction of several steps. Statuses are right after each; search and other apps hear at the end."""
    if _gathered.get() is not None:
        yield
        return
    gathered: set[int] = set()
    with transaction.atomic():
        reset = _gathered.set(gathered)
        try:
            yield
        finally:
            _gathered.reset(reset)
        _announce(sorted(gathered))


def miscounted_task_ids() -> list[int]:
    with connection.cursor() as cursor:
        return [row[0] for row in cursor.execute(f"SELECT id FROM tasks_task WHERE {IS_MISCOUNTED}").fetchall()]


def _recount(ids: Collection[int]) -> None:
    listed = ", ".join(str(int(pk)) for pk in ids)
    with connection.cursor() as cursor:
        cursor.execute(f"""
            UPDATE tasks_task SET {", ".join(f"{name} = ({query})" for name, query in COUNTS.items())}
            WHERE (id IN ({listed}) OR id IN (SELECT after_id FROM tasks_dependency WHERE before_id IN ({listed})))
            AND ({IS_MISCOUNTED})
        """)


def _announce(ids: list[int]) -> None:
    for start in range(0, len(ids), BATCH):
        _index(ids[start : start + BATCH])
        signals.tasks_settled.send(Task, task_ids=ids[start : start + BATCH])


def _index(ids: list[int]) -> None:
    more: dict[int, list[str]] = {pk: [] for pk in ids}
    checks = Check.objects.filter(task_id__in=ids, is_default=False).values_list("task_id", "text")
    tags = Task.tags.through.objects.filter(task_id__in=ids).values_list("task_id", "tag__name")
    for task_id, text in [*checks, *tags]:
        more[task_id].append(text)
    texts = Task.with_deleted.filter(pk__in=ids).values_list("pk", "title", "description", "summary", "next_steps")
    index.put(
        SearchDocument(
            kind=index.TASK.name,
            object_id=pk,
            task_id=pk,
            title=title,
            body="\n".join(filter(None, [description, summary, *(step["text"] for step in steps), *more[pk]])),
        )
        for pk, title, description, summary, steps in texts
    )
